"""The catalog, blobs, feature cache, candidate index and job transport."""
