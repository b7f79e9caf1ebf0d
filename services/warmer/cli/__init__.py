"""The commands, and the wiring of both forms."""
