"""Rankers and batch selection: arrays in, arrays out, no I/O."""
