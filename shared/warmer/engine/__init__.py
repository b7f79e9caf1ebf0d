"""The use cases: collections, items, sessions, ranking, indexing and jobs."""
