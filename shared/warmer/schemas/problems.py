"""Errors, as exceptions and as RFC 9457 documents."""

from warmer.schemas.base import Reply


class ProblemDocument(Reply):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


class Problem(Exception):
    """A refusal whose message is fit to show to the caller."""

    status = 400
    retry_after_seconds: int | None = None


class Unauthorized(Problem):
    status = 401


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class Conflict(Problem):
    status = 409


class TooLarge(Problem):
    status = 413


class Invalid(Problem):
    status = 422


class Busy(Problem):
    status = 429
    retry_after_seconds = 1


class Unavailable(Problem):
    status = 503
    retry_after_seconds = 1
