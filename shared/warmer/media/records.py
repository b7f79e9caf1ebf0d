"""What the media pool is asked of a file, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Sense = Literal["image", "audio"]

Box = tuple[float, float, float, float]
"""x, y, width and height, in shares of the upright picture."""

Span = tuple[float | None, float | None]
"""A part's `time` and `end`."""


class Cue(NamedTuple):
    """What is said from one second of a file to another."""

    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Sampling:
    """Which parts of a recording or video are wanted. A picture ignores it."""

    step: float | None = None  # seconds from one part to the next; None for the usual
    resume_at: float = 0  # the `until` of a piece that an earlier run gave, with the same step
    spans: Sequence[Span] | None = None  # just these, in order of time, as an earlier run gave them
    most_parts: int | None = None  # a longer file gets this many, spread evenly


@dataclass(frozen=True)
class Part:
    """A whole picture or short sound (`time` is None), or what lies from `time` to `end`."""

    time: float | None
    vectors: dict[str, NDArray[np.float32]]
    thumbnail: bytes  # JPEG
    end: float | None = None
    region: Box | None = None  # its thumbnail is that of the whole picture or frame


@dataclass(frozen=True)
class Gap:
    """Something of a file that no part covers. A track has no `start` and `end`."""

    reason: str
    start: float | None = None
    end: float | None = None
    may_mend: bool = False  # another try may succeed, as after a crash


@dataclass(frozen=True)
class EncodedFile:
    """One file's parts. `content_type` comes from its bytes, never from its name.

    A long file comes in pieces. All but the last have `until`: the second up to which they reach.
    """

    content_type: str
    metadata: dict[str, Any]
    parts: list[Part]
    gaps: list[Gap] = field(default_factory=list)
    until: float | None = None
    subtitles: Sequence[Cue] = ()  # those inside the whole file


@dataclass(frozen=True)
class Failure:
    reason: str


def nothing_decoded(gaps: Sequence[Gap]) -> Failure:
    """Why a file gave no part at all."""
    reasons = (gap.reason for gap in gaps if gap.start is not None)
    return Failure(next(reasons, "The file holds nothing that can be decoded."))
