"""Putting a server together from its settings: its stores, its use cases and its services."""
