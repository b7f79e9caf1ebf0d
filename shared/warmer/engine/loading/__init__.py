"""Imports: jobs in which workers read files of vectors where they lie.

`vector_imports` accepts an import and plans it, and `shard_jobs` writes it. What `children` does
runs in child processes. This folder may import `collections` and those below it.
"""
