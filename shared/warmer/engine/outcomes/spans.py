"""The stretch of its file that a part stands for, in exports and in counts of events."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from warmer.engine.documents import Document

WINDOW_SECONDS = 5  # of the first release, which stored no ends and might leave gaps


def number_in(item: Document, field: str) -> float | None:
    """A positive number from the metadata, which users may have filled with anything."""
    value = item["metadata"].get(field)
    return value if type(value) in (int, float) and value > 0 else None


def is_stored(item: Document, kind: str) -> bool:
    return "file" in item and item["metadata"].get("kind") == kind


def end_of(part: Document, times: Sequence[float]) -> float:
    """One without an end of its own lasts until the next of its file's rising `times`."""
    start: float = part["time"]
    duration, later = number_in(part, "duration"), bisect_right(times, start)
    if is_stored(part, "audio"):
        end = min(start + WINDOW_SECONDS, duration or start + WINDOW_SECONDS)
    elif later < len(times):
        end = times[later]
    else:
        end = duration or start + sum(after - before for before, after in pairwise(times[-2:]))
    return round(max(start, end), 6)


def start_of(part: Document, ends: Sequence[float]) -> float:
    """A video's frame stands for a stretch, which began at the last of its file's rising `ends`."""
    if not (ends and is_stored(part, "video")):
        return float(part["time"])
    earlier = bisect_right(ends, part["time"])
    return ends[earlier - 1] if earlier else 0.0
