"""Routes for searches, sessions, concepts and jobs."""
