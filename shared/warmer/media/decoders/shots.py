"""Chooses the frames that stand for a video or an animation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from warmer.backports import cached_property
from warmer.media.decoders.decoder import Stretch
from warmer.media.records import Gap, Span

F = TypeVar("F")  # a frame

CHECKS_PER_STEP = 10
MINIATURE_SIDE = 64
# Differences between two frames' miniatures, out of 255.
CUT_LEVELS = 24  # the mean over 16 x 16 cells, above which a new shot starts
REPEAT_LEVELS = 8  # the largest, up to which a frame repeats another
EVENT_LEVELS = 32  # the largest, above which something has entered a still view
BLANK_LEVELS = 8  # between all pixels and channels of one miniature, up to which it is blank
# A frame is in a fade if one that is this near shows the same with more contrast.
FADE_SECONDS, FADE_CONTRAST, FADE_CORRELATION = 0.5, 0.85, 0.95
BLANK = Gap("Blank frames are not indexed.")


@dataclass
class _Check(Generic[F]):
    time: float
    frame: F
    miniature: NDArray[np.int16]
    is_fading: bool = False

    @cached_property
    def cells(self) -> NDArray[np.float64]:
        """Mean colours (3, 16, 16). Channels come first, as NumPy is slow along a short axis."""
        side = MINIATURE_SIDE // 16
        rows = self.miniature.reshape(16, side, 16, side, 3).sum(axis=1, dtype=np.int16)
        return np.ascontiguousarray(sum(rows.transpose(2, 3, 0, 1)) / side**2, np.float64)

    @property
    def is_blank(self) -> bool:
        """Evenly black, grey or white. Such frames would make all videos that have them alike."""
        return bool(np.ptp(self.miniature) <= BLANK_LEVELS)


def choose(
    frames: Iterator[tuple[float, F]],
    reduce: Callable[[F, int], NDArray[np.uint8]],
    stretch: Stretch,
    gaps: list[Gap],
) -> Iterator[tuple[float, float | None, F]]:
    """Times, ends and frames. `reduce` gives a frame as a square of RGB with that side.

    Adds to `gaps` if a whole step is blank.
    """

    def check(time: float, frame: F) -> _Check[F]:
        return _Check(time, frame, reduce(frame, MINIATURE_SIDE).astype(np.int16))

    if stretch.spans is None:
        return _by_shots(_spans(frames, check, stretch), stretch, gaps)
    asked = _at_times(frames, stretch.spans)
    return (each for each in asked if stretch.may_be_blank or not check(0, each[2]).is_blank)


def _at_times(
    frames: Iterator[tuple[float, F]], spans: Sequence[Span]
) -> Iterator[tuple[float, float | None, F]]:
    """For each span, the first frame from its time on, or else the last there is."""
    current = next(frames, None)
    for time, end in spans:
        while current and current[0] < (time or 0) and (following := next(frames, None)):
            current = following
        if current:
            yield time or 0, end, current[1]


def _by_shots(
    spans: Iterator[tuple[list[_Check[F]], float]], stretch: Stretch, gaps: list[Gap]
) -> Iterator[tuple[float, float, F]]:
    """A frame that repeats the one before only makes that one end later."""
    kept, kept_end, blank = None, 0.0, None
    for span, end in spans:
        if not (shown := [each for each in span if not (each.is_blank or each.is_fading)]):
            blank = blank or (span[0].time, stretch.duration, span[0].frame)
            if end - span[0].time > stretch.step - 1e-3 and BLANK not in gaps:
                gaps.append(BLANK)
            continue
        chosen = _standing_for(shown)
        for check, until in zip(chosen, [*(each.time for each in chosen[1:]), end], strict=True):
            if kept is None or _largest_change(kept, check) > REPEAT_LEVELS:
                if kept:
                    yield kept.time, kept_end, kept.frame
                kept = check
            kept_end = round(max(until, check.time), 3)
    if kept:
        yield kept.time, kept_end, kept.frame
    elif blank and stretch.may_be_blank:
        gaps[:] = (gap for gap in gaps if gap != BLANK)
        yield blank


def _spans(
    frames: Iterator[tuple[float, F]],
    checked: Callable[[float, F], _Check[F]],
    stretch: Stretch,
) -> Iterator[tuple[list[_Check[F]], float]]:
    """Runs of frames, and where each ends: at a cut, or when it has lasted a step."""
    span, step = list[_Check[F]](), stretch.step
    for time, frame in frames:
        if span and time < min(span[-1].time + step / CHECKS_PER_STEP, span[0].time + step) - 1e-3:
            continue
        check = checked(time, frame)
        if span:
            _note_fade(span[-1], check)
        if span and (time - span[0].time > step - 1e-3 or _is_cut(span[-1], check)):
            yield span, time
            span = []
        span.append(check)
    if span:
        yield span, min(stretch.stop, stretch.duration)


def _standing_for(span: list[_Check[F]]) -> list[_Check[F]]:
    """The middle frame. In a still view, also the one that best shows what passed through."""
    middle = span[len(span) // 2]
    changes = np.array([_largest_change(middle, check) for check in span])
    if np.median(changes) <= REPEAT_LEVELS and changes.max() > EVENT_LEVELS:
        return sorted([middle, span[changes.argmax()]], key=lambda check: check.time)
    return [middle]


def _note_fade(before: _Check[F], after: _Check[F]) -> None:
    """Marks the fainter of the two, which is on its way from or to a blank frame."""
    first, second = (x.cells - x.cells.mean(axis=(1, 2), keepdims=True) for x in (before, after))
    contrasts, brighter = (first.std(), second.std()), (after.miniature - before.miniature).mean()
    if (
        after.time - before.time <= FADE_SECONDS
        and min(contrasts) < FADE_CONTRAST * max(contrasts)
        and abs(brighter) > np.ptp(contrasts) / 2  # or else something has only left the view
        and (first * second).mean() > FADE_CORRELATION * np.prod(contrasts) > 0
    ):
        (before if contrasts[0] < contrasts[1] else after).is_fading = True


def _is_cut(before: _Check[F], after: _Check[F]) -> bool:
    return bool(np.abs(after.cells - before.cells).mean() > CUT_LEVELS)


def _largest_change(one: _Check[F], other: _Check[F]) -> int:
    return int(np.abs(one.miniature - other.miniature).max())
