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
from warmer.media.records import Gap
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


def steps(track: Stretch) -> list[float]:
    """The times at which a part may be needed for the sound alone: mid-step, as a frame's are."""
    if track.spans is not None:
        return [time or 0 for time, _ in track.spans]
    stop = min(track.stop, track.duration)
    count = math.ceil((stop - track.start) / track.step)
    starts = (track.start + at * track.step for at in range(count))
    middles = (round((start + min(start + track.step, stop)) / 2, 3) for start in starts)
    return [time for time in middles if time < stop]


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
