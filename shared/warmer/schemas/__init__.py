"""The shape of every request, reply and job."""
