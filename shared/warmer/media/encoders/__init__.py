"""Turns a picture or a window of sound into a vector.

Each built-in encoder is one file here and one line in `table`. `neural` runs Hugging Face models,
`own` runs users' encoders, `service` calls the operator's, and `presets` names sets of encoders.
This folder may import the plain types and functions of `media`, but not `decoders`, `decoding` or
`pool`.
"""
