"""Reads what users bring besides media: folders, and tables of metadata, vectors and labels.

The ways in are `folders.walk`, `metadata_files.read_metadata`, `vector_files.open_vectors` and
`labels.opening.read_labels`. `intake` checks the rows of any source of vectors for a collection.
Of Warmer, this package imports only the schemas, `storage.features`, and of `media` its errors
and what tells files apart: their suffixes, tags and looks.
"""
