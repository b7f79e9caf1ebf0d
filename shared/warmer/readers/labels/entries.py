"""What every kind of file of labels gives."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from warmer.readers.metadata_files import with_slashes

Extent = tuple[tuple[float, float], ...]
"""A start and an end on each axis: one of seconds, or two across and down a picture."""

NONE = "none"
NOT = "not "

_UPLOADED = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio puts this before a file's name
_ROOTED = re.compile(r"/|[a-zA-Z][a-zA-Z0-9]*:/")


@dataclass(frozen=True)
class Name:
    """`ids` are those that an item may go by, the likeliest first.

    If none is known, the content of `file` is asked, and then `guesses`, which two names may share.
    """

    ids: tuple[str, ...]
    guesses: tuple[str, ...] = ()
    file: Path | None = None


@dataclass(frozen=True)
class Entry:
    """What one row says of an item, or of a `span` of seconds or a `box` in it.

    A `box` is in shares of the picture, unless it reaches past 1: then it is in pixels. `fault`
    says why the row's times cannot be read, which matters only if the item has parts. An entry
    `is_unsure` if it is a prediction that nobody has changed, or if people differ on it.
    """

    name: Name
    answer: str
    weight: float = 1.0
    span: Extent | None = None
    box: Extent | None = None
    fault: str | None = None
    is_unsure: bool = False


def unescaped(cell: str) -> str:
    """An export puts an apostrophe before text that a spreadsheet would run."""
    return re.sub(r"""^'(?=\s*[-=+@"])""", "", cell)


def name_of(text: str, is_from_a_tool: bool = False) -> Name:
    """Tools name a file by where it lay for them, so any end of that path may be its id."""
    path = with_slashes(unescaped(text))
    ids = tuple(dict.fromkeys([text, unescaped(text), path]))
    if not (is_from_a_tool or _ROOTED.match(path)):
        return Name(ids)
    if "://" in path or "?d=" in path:
        path = unquote(path.rpartition("?d=")[2].partition("?")[0])
    steps = path.split("/")
    ends = ["/".join(steps[at:]) for at in range(len(steps))]
    return Name(ids, (*ends, _UPLOADED.sub("", steps[-1])))


def box_of(x: float, y: float, width: float, height: float) -> Extent:
    return (x, x + width), (y, y + height)


def in_shares(box: Extent, width: float, height: float) -> Extent:
    """A box that hangs over the picture's edge is cut there."""
    sides = zip(box, (width, height), strict=True)
    return tuple((max(start / side, 0), min(end / side, 1)) for (start, end), side in sides)


def size_of(extent: Extent) -> float:
    return math.prod(end - start for start, end in extent)


def overlap(one: Extent, other: Extent) -> float:
    return math.prod(
        max(0, min(a[1], b[1]) - max(a[0], b[0])) for a, b in zip(one, other, strict=True)
    )
