"""Joins what is seen and what is heard of a file, for a collection that has both senses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from warmer.media.decoders import sound_tracks
from warmer.media.decoders.decoder import Stretch
from warmer.media.records import Part


def with_sound(frames: Sequence[Part], windows: Sequence[Part], track: Stretch) -> list[Part]:
    """Each frame with the sound at its time, and a part for each window that no frame has.

    So a view that stands still, or a blank screen, is cut into parts as long as its sound goes on.
    """
    by_span = {(each.time, each.end): each for each in windows}

    def heard(time: float | None) -> Part | None:
        span = sound_tracks.window_at(time or 0, track)
        return by_span.get(span) if span else None

    parts = {frame.time or 0: frame for frame in frames}
    taken = {window.time for time in parts if (window := heard(time))}
    for time, end in sound_tracks.steps(track):
        window, at = heard(time), time or 0
        if window and at not in parts and (track.spans or window.time not in taken):
            taken.add(window.time)
            shown = _on_show(frames, at, track.step) if track.spans is None else None
            until = max(end or 0, shown.end or 0) if shown else end
            parts[at] = replace(shown or window, time=at, end=until)
    times, joined = sorted(parts), []
    for time, following in zip(times, [*times[1:], np.inf], strict=False):
        part, window = parts[time], heard(time)
        end = part.end if track.spans else min(part.end or following, following)
        joined.append(
            replace(part, end=end, vectors=part.vectors | (window.vectors if window else {}))
        )
    return joined


def _on_show(frames: Sequence[Part], time: float, step: float) -> Part | None:
    """A frame's time lies in the middle of the step that it stands for."""
    shown = (f for f in frames if (f.time or 0) - step / 2 <= time < (f.end or 0))
    return next(shown, None)


def with_zeros(part: Part, dims: Mapping[str, int]) -> Part:
    """For the features of a sense that it lacks."""
    lacking = {name: np.zeros(dim, np.float32) for name, dim in dims.items()}
    return replace(part, vectors=lacking | part.vectors)
