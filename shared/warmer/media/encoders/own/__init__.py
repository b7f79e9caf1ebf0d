"""Users' own encoders: ONNX files, and Python objects that a package offers as entry points.

Like a Hugging Face model, each runs in a child process that `neural.host` starts. Either kind
becomes a `Plugin`, and `model` answers the host with it.
"""
