"""Which seconds of a video's sound track go with each of its parts.

A part hears the window that has its time nearest the middle. Windows overlap by half, as those of
a recording do, so parts that follow each other quickly share one.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from warmer.media.decoders import sounds
from warmer.media.decoders.decoder import Moment, Stretch
from warmer.media.records import Gap, Span
from warmer.media.signals import AS_RECORDED, Sound

SILENT_PEAK = 1e-4  # -80 dB: what is left of a muted track after dither and a codec


def window_at(time: float, track: Stretch) -> tuple[float, float] | None:
    """None once the track has ended."""
    if time >= track.duration:
        return None
    half, last = track.window / 2, track.duration - track.window
    start = max(0, round(time / half) - 1) * half if time < track.duration - half else last
    start = round(min(start, last), 2) if last > sounds.PADDING_SECONDS else 0
    return start, round(min(start + track.window, track.duration), 2)


def steps(track: Stretch) -> list[Span]:
    """Where parts may be needed for the sound alone. Each starts in mid-step, as a frame's does."""
    if track.spans is not None:
        return list(track.spans)
    stop = min(track.stop, track.duration)
    starts = track.start + track.step * np.arange(math.ceil((stop - track.start) / track.step))
    ends = np.minimum(starts + track.step, stop)
    return [
        (round((a + b) / 2, 3), round(b, 3))
        for a, b in zip(starts.tolist(), ends.tolist(), strict=True)
    ]


def read(file: BinaryIO, track: Stretch, times: Iterable[float]) -> Iterator[Moment | Gap]:
    """The windows at these times, unless they are silent."""
    windows = sorted({window for time in times if (window := window_at(time, track))})
    for found in sounds.read(file, replace(track, spans=windows)):
        if isinstance(found, Gap) or not _is_silent(found):
            yield found


def _is_silent(moment: Moment) -> bool:
    sound = moment.signal(AS_RECORDED)
    assert isinstance(sound, Sound)
    return bool(np.abs(sound.channels).max() < SILENT_PEAK)
