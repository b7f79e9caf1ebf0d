"""Joins what is seen and what is heard of a file, for a collection that has both senses."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from warmer.media.decoders import sound_tracks
from warmer.media.decoders.decoder import Stretch
from warmer.media.records import Part


class _Windows:
    def __init__(self, windows: Sequence[Part], track: Stretch) -> None:
        self._by_span, self._track = {(each.time, each.end): each for each in windows}, track

    def at(self, time: float) -> Part | None:
        """None where the track is silent or has ended."""
        span = sound_tracks.window_at(time, self._track)
        return self._by_span.get(span) if span else None


def with_sound(frames: Sequence[Part], windows: Sequence[Part], track: Stretch) -> list[Part]:
    """Each frame with the sound at its time, and parts for the sound that no frame has."""
    heard = _Windows(windows, track)
    if track.spans is None:
        parts = _cut_by_sound(frames, heard, track)
    else:
        seen = {frame.time: frame for frame in frames}
        found = ((seen.get(time) or heard.at(time or 0), time, end) for time, end in track.spans)
        parts = [replace(part, time=time, end=end) for part, time, end in found if part]
    sounds = (heard.at(part.time or 0) for part in parts)
    return [
        replace(part, vectors=part.vectors | sound.vectors) if sound else part
        for part, sound in zip(parts, sounds, strict=True)
    ]


def _cut_by_sound(frames: Sequence[Part], heard: _Windows, track: Stretch) -> list[Part]:
    """A still view or a blank screen gets a part for each window, and the view one for silence."""
    parts = {frame.time or 0: frame for frame in frames}
    taken = {window.time for time in parts if (window := heard.at(time))}
    for time in sound_tracks.steps(track):
        # A frame's time lies in the middle of the step that it stands for.
        shown = [f for f in frames if (f.time or 0) - track.step / 2 <= time < (f.end or 0)]
        if window := heard.at(time):
            if window.time not in taken:
                taken.add(window.time)
                parts[time] = replace(shown[0] if shown else window, time=time)
        elif shown:
            last = heard.at(max((each for each in parts if each <= time), default=time))
            if last and time >= (last.end or 0):
                parts[time] = replace(shown[0], time=time)
    return [
        replace(parts[time], end=min(parts[time].end or following, following))
        for time, following in pairwise([*sorted(parts), math.inf])
    ]


def with_zeros(part: Part, dims: Mapping[str, int]) -> Part:
    """For the features of a sense that it lacks."""
    lacking = {name: np.zeros(dim, np.float32) for name, dim in dims.items()}
    return replace(part, vectors=lacking | part.vectors)
