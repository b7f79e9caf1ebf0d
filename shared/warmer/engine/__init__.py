"""The use cases, which both forms of Warmer share. There is no SQL and no HTTP here.

A use case is a method of a small frozen class whose fields are all that it needs. `use_cases`
builds them all. `pyproject.toml` gives the order in which the folders may import each other.
"""
