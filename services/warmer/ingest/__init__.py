"""Routes for collections, items, media and keys."""
