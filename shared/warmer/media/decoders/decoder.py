"""What a decoder's file defines."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

from warmer.media.records import Cue, Gap, Sampling, Sense, Span
from warmer.media.signals import Signal


@dataclass(frozen=True)
class FileInfo:
    """Fields of `metadata` that are None are left out of the file's items."""

    content_type: str
    metadata: dict[str, Any]
    gaps: Sequence[Gap] = ()
    subtitles: Sequence[Cue] = ()


AddPart = Callable[[float | None, Signal], None]
"""Takes a part's time in seconds, or None if it is the whole file, and its signal.

A picture is in mode RGB or RGBA.
"""

Decode = Callable[[BinaryIO, int, AddPart], FileInfo]
"""Takes a file that is decoded in one go and a resolution, and hands over the file's parts."""


class Mark(NamedTuple):
    """A packet at which decoding can start. `time` is in seconds, the others in ticks or bytes."""

    time: float
    position: int
    size: int
    stated: int  # its timestamp in the file
    ticks: int  # its timestamp after `packets.Clock.mend`
    times_repeat: bool = False  # anywhere in the stream, as in a chain of Ogg files


@dataclass(frozen=True, kw_only=True)
class Stretch:
    """Some seconds of a recording or video, which one call can decode in little time and memory."""

    start: float
    stop: float  # infinite for the last
    duration: float  # of the whole file
    mark: Mark | None  # where decoding starts, if not at the start of the file
    step: float
    window: float  # the seconds in a part of a sound
    spans: Sequence[Span] | None  # the parts to give, if they are not the decoder's choice
    may_be_blank: bool  # its spans are stored parts, or the file has nothing else to show
    effort: float  # how many times the usual time limit it may take
    track: "Stretch | None" = None  # the same seconds of a video's sound, if that is wanted too


@dataclass(frozen=True)
class Survey:
    info: FileInfo
    stretches: list[Stretch]
    gaps: list[Gap]


@dataclass(frozen=True)
class Moment:
    """A part of a stretch. `signal` gives it at a resolution."""

    time: float | None
    end: float | None
    signal: Callable[[int], Signal]


@dataclass(frozen=True)
class Timeline:
    """Decodes a file of any length, a stretch at a time. Each call may run in another process.

    `survey` also takes the seconds in a window of sound. The moments' times become the parts' ids,
    so they must depend on nothing but the file's bytes, the step and the window.
    """

    survey: Callable[[BinaryIO, Sampling, float], Survey]
    read: Callable[[BinaryIO, Stretch], Iterator[Moment | Gap]]


@dataclass(frozen=True, kw_only=True)
class Decoder:
    """One kind of file. Its functions get the file at position 0, and may raise MediaError.

    `accepts` tells from the bytes whether a file is of this kind, and `decode` has a function for
    each sense that the kind offers. `suffixes` and `signature`, a regular expression for a file's
    first 16 bytes, only choose which files of a folder are worth sending to the server.
    """

    noun: str  # completes "The file is a ..."
    suffixes: Sequence[str]
    signature: bytes
    accepts: Callable[[BinaryIO], bool]
    decode: Mapping[Sense, Decode | Timeline]
    with_sound: Timeline | None = None  # for both senses: its stretches also have a `track`
