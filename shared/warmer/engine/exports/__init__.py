"""Writing matches and labels to files, in each format."""
