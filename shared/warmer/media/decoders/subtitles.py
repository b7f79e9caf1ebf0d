"""The lines of subtitles, inside a video or in a file of their own."""

import html
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition
from av.subtitles.subtitle import AssSubtitle

from warmer.media.decoders.containers import open_container
from warmer.media.errors import MediaError
from warmer.media.records import Cue, Gap

# FFmpeg turns every format into ASS, whose text follows eight other fields.
_FIELDS = 8
_DRAWING = re.compile(r"\{[^{}]*\\p[1-9][^{}]*\}[^{]*")
_STYLE = re.compile(r"(?<!\\)\{[^{}]*\}|</?[a-z][^<>]*>|[\0\u200e\u200f\u2060]")
_BREAK = re.compile(r"\\[Nnh]")
UNREAD = Gap("Some of its subtitles are pictures or are damaged, and are not indexed.")


def inside(file: BinaryIO) -> tuple[list[Cue], list[Gap]]:
    """Of all languages. A forced track is left out, since it only translates a few lines."""
    with open_container(file) as container:
        streams = [s for s in container.streams.subtitles if not s.disposition & Disposition.forced]
        found = list(_read(container, streams)) if streams else []
    return sorted(set(filter(None, found))), [UNREAD] if None in found else []


def parse(text: str) -> list[Cue]:
    """SubRip, WebVTT or ASS, whichever it is."""
    text = text.lstrip()
    # FFmpeg's own test refuses much SubRip that it can read, such as that without numbers.
    kind = "webvtt" if text.startswith("WEBVTT") else "ass" if "[Events]" in text else "srt"
    cues: list[Cue] = []
    with suppress(av.FFmpegError), av.open(io.BytesIO(f"{text}\n".encode()), "r", kind) as file:
        cues = sorted(set(filter(None, _read(file, file.streams.subtitles))))
    if text and not cues:
        raise MediaError("it has no line of SubRip, WebVTT or ASS")
    return cues


def _read(container: InputContainer, streams: Sequence[Any]) -> Iterator[Cue | None]:
    """None stands for a line that cannot be read."""
    is_alone = not container.streams.video
    origin = 0 if is_alone else (container.start_time or 0) / av.time_base
    for packet in container.demux(*streams):
        if not packet.size or packet.pts is None:
            continue
        try:
            lines: list[Any] = packet.decode() if packet.stream.codec_context else [None]
        except av.FFmpegError:
            lines = [None]
        tick = float(packet.time_base or 0)
        start = max(0, packet.pts * tick - origin)
        end = start + max(0, packet.duration or 0) * tick
        for line in lines:
            if not isinstance(line, AssSubtitle):
                yield None
            elif words := _plain(line.ass.decode(errors="replace").split(",", _FIELDS)[-1]):
                yield Cue(round(start, 3), round(end, 3), words)


def _plain(text: str) -> str:
    bare = _STYLE.sub("", _DRAWING.sub("", text))
    return " ".join(html.unescape(_BREAK.sub(" ", bare)).split())
