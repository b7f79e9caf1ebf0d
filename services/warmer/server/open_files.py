"""The limit on open files. Each connection takes one, and so does each mapped file of a segment."""

import sys

# macOS reports no ceiling, but refuses more than its OPEN_MAX.
WANTED = 10_240 if sys.platform == "darwin" else 65_536


def raise_limit() -> None:
    """Shells start programs with 256 or 1,024, and let them take more. Children inherit it."""
    if sys.platform != "win32":
        import resource

        limit, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
        allowed = WANTED if ceiling == resource.RLIM_INFINITY else min(WANTED, ceiling)
        if limit != resource.RLIM_INFINITY and limit < allowed:
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, ceiling))
