"""Decoders, encoders and readers of users' files."""
