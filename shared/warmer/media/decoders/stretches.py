"""Cuts a recording or video into stretches, and gives the frames of one."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from av.stream import Stream

from warmer.media.decoders import packets
from warmer.media.decoders.containers import (
    main_stream,
    open_container,
    stated_seconds,
    streams_of,
)
from warmer.media.decoders.decoder import Mark, Stretch
from warmer.media.decoders.packets import Clock, Packet, decoding_ticks, seconds
from warmer.media.errors import MediaError
from warmer.media.records import Gap, Sampling, Sense, Span

MAX_HOURS = 24
STEPS_PER_STRETCH = 64
LEAD_SECONDS: dict[Sense, float] = {"image": 0, "audio": 1}  # a codec of sound needs a run-up
_TRACKS: dict[Sense, str] = {"image": "video tracks", "audio": "sound tracks"}


@dataclass(frozen=True)
class Outline:
    """`marks` has, by a stretch's number, the last mark that lies between it and the one before."""

    duration: float
    stretch_seconds: float
    marks: dict[int, Mark]
    gaps: list[Gap]


def check_duration(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise MediaError(f"The recording is longer than the limit of {MAX_HOURS} hours.")


def outline(file: BinaryIO, sense: Sense, stretch_seconds: float, lead: float = 0) -> Outline:
    """Reads the whole file, without decoding it. Marks lie `lead` seconds before their stretch."""
    lead += LEAD_SECONDS[sense]
    with open_container(file) as container:
        stream = main_stream(container, sense)
        marks: dict[int, Mark] = {}
        duration = longest = 0.0
        times_repeat = False
        for packet, mark in _marked(container, container.demux()):
            end = mark.time + (packet.duration or 0) * float(packet.time_base or 0)
            check_duration(end)
            longest = max(longest, end)
            if packet.stream_index != stream.index:
                continue
            times_repeat |= mark.ticks > mark.stated > 0
            if not packet.is_discard:  # what an editor has trimmed away
                duration = max(duration, end)
            if packet.is_keyframe and mark.position >= 0:
                marks[math.ceil((mark.time + lead) / stretch_seconds)] = mark
        gaps = [*_missing_end(longest, stated_seconds(container)), *_other_tracks(container, sense)]
    marks = {at: mark._replace(times_repeat=times_repeat) for at, mark in marks.items()}
    return Outline(duration, stretch_seconds, marks, gaps)


def _marked(container: InputContainer, found: Iterator[Packet]) -> Iterator[tuple[Packet, Mark]]:
    """Each packet with its place. The position is -1 unless it tells the packet from others."""
    clocks: dict[int, tuple[Clock, float]] = {}
    positions: dict[int, int | None] = {}
    origin = -(container.start_time or 0) / av.time_base
    for packet in found:
        if not packet.size:
            continue
        if (index := packet.stream_index) not in clocks:  # a broadcast may add streams midway
            clocks[index] = Clock(container, packet.stream), float(packet.stream.time_base or 0)
        (clock, tick_long), stated = clocks[index], decoding_ticks(packet) or 0
        ticks = clock.mend(packet)
        time = origin + (ticks if packet.pts is None else packet.pts) * tick_long
        position = -1 if packet.pos in (None, positions.get(index)) else packet.pos or 0
        positions[index] = packet.pos
        yield packet, Mark(time, position, packet.size, stated, ticks)


def _missing_end(found: float, stated: float) -> Iterator[Gap]:
    if found < 0.9 * stated - 0.5:
        raise MediaError(f"The file is truncated: it ends at {found:.1f} s of {stated:.1f} s.")
    if found < stated - 1:
        yield Gap("The file ends before its stated length.", round(found, 3), round(stated, 3))


def _other_tracks(container: InputContainer, sense: Sense) -> Iterator[Gap]:
    if (count := len(streams_of(container, sense))) > 1:
        yield Gap(f"The file has {count} {_TRACKS[sense]}, and only the first is indexed.")


def cut(
    whole: Outline,
    sampling: Sampling,
    *,
    step: float,
    window: float,
    last_start: float,
    usual_seconds: float,
) -> list[Stretch]:
    """The wanted stretches. Decoding `usual_seconds` of the file gets the usual time limit.

    No part starts after `last_start`.
    """
    spans, length = sampling.spans, whole.stretch_seconds
    if spans is None and sampling.most_parts and last_start / step > sampling.most_parts:
        apart = last_start / sampling.most_parts
        times = (round(at * apart, 2) for at in range(sampling.most_parts))
        spans = [(time, time + window) for time in times]
    count = max(1, math.ceil(last_start / length - 1e-6))
    stretches, mark = [], None
    for number in range(count):
        start = round(number * length, 3)
        stop = round((number + 1) * length, 3) if number + 1 < count else math.inf
        mark = whole.marks.get(number, mark) if number else None
        own = None if spans is None else _within(spans, start, stop)
        if stop > sampling.resume_at and (own is None or own):
            decoded = min(stop, whole.duration) - (mark.time if mark else 0)
            stretches.append(
                Stretch(
                    start=start,
                    stop=stop,
                    duration=whole.duration,
                    mark=mark,
                    step=step,
                    window=window,
                    spans=own,
                    may_be_blank=sampling.spans is not None or (spans is None and count == 1),
                    effort=max(1, decoded / usual_seconds),
                )
            )
    return stretches


def _within(spans: Sequence[Span], start: float, stop: float) -> Sequence[Span]:
    first, last = (bisect_left(spans, t, key=lambda span: span[0] or 0) for t in (start, stop))
    return spans[first:last]


@contextmanager
def frames_from(
    file: BinaryIO, sense: Sense, mark: Mark | None
) -> Iterator[tuple[Any, Iterator[tuple[float, Any]]]]:
    """The stream, and its frames with their times. A damaged packet gives the frame None."""
    for find in (packets.seek, packets.scan):
        with open_container(file) as container:
            stream = main_stream(container, sense)
            stream.codec_context.thread_count = 1
            found = find(container, stream, mark) if mark else container.demux(stream)
            if found is not None:
                yield stream, _decoded(container, stream, found, mark)
                return
    raise MediaError("The file has changed while it was being read.")


def _decoded(
    container: InputContainer, stream: Stream, found: Iterator[Packet], mark: Mark | None
) -> Iterator[tuple[float, Any]]:
    clock = Clock(container, stream, mark.ticks if mark else None)
    origin, tick_long = seconds(container, stream, 0), float(stream.time_base or 0)
    ticks = 0
    for packet in found:
        if packet.size:
            ticks = clock.mend(packet)
        try:
            frames: list[Any] = packet.decode()
        except MemoryError:
            raise
        except av.FFmpegError:  # players go on past a damaged packet, or a stray tag
            yield origin + ticks * tick_long, None
            continue
        for frame in frames:
            shown = next(each for each in (frame.pts, frame.dts, ticks) if each is not None)
            yield origin + shown * tick_long, frame
