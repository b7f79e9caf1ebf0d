"""The Python client. docs/reference/client.md shows it at work."""

from warmer.client.collections import Collection
from warmer.client.concepts import Concept
from warmer.client.connection import ServerWarning, Unreachable
from warmer.client.jobs import Job, JobFailed
from warmer.client.projects import Project
from warmer.client.server import Warmer
from warmer.client.sessions import Session
from warmer.schemas.problems import (
    Busy,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    Problem,
    TooLarge,
    Unauthorized,
    Unavailable,
)

__all__ = [
    "Busy",
    "Collection",
    "Concept",
    "Conflict",
    "Forbidden",
    "Invalid",
    "Job",
    "JobFailed",
    "NotFound",
    "Problem",
    "Project",
    "ServerWarning",
    "Session",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "Unreachable",
    "Warmer",
]
