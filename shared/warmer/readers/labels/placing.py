"""Which items a label's seconds or box mean."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from warmer.media.errors import MediaError
from warmer.readers.labels.answers import Kind
from warmer.readers.labels.entries import Entry, Extent, box_of, in_shares, size_of
from warmer.schemas.items import Item

COVERED = 0.8  # of a part, for a longer label to count for it
ROUNDING = {1: 0.011, 2: 0.002}  # by the number of axes: seconds, and shares of a picture
_PICTURE = box_of(0, 0, 1, 1)


@dataclass
class Said:
    """The answers for one item, with their weights.

    The `exact` ones name it, or give just its place. The `fitted` ones have a place that it is the
    best fit for. Those that `touch` it reach into it, so it cannot be a negative of theirs.
    """

    exact: dict[str, float] = field(default_factory=dict)
    fitted: dict[str, float] = field(default_factory=dict)
    touch: set[str] = field(default_factory=set)

    def kind(self, item_id: str, kinds: Mapping[str, Kind]) -> Kind | None:
        """An item may be of several classes, but not both a match and none."""
        exact, fitted = ({kinds[answer] for answer in each} for each in (self.exact, self.fitted))
        if {"positive", "negative"} <= exact:
            both = " and ".join(map(repr, sorted(self.exact)))
            raise MediaError(f"{item_id!r} is labelled both {both}; keep one")
        if "negative" in exact:
            return "negative"
        if "positive" in exact | fitted:
            return "positive"
        if "skip" in exact | fitted:
            return "skip"
        is_near_a_match = any(kinds[answer] == "positive" for answer in self.touch)
        return "negative" if (exact or fitted) and not is_near_a_match else None

    def classes(self, classes: Mapping[str, str | None]) -> list[str] | None:
        """None if they are not known, since a class may or may not be there."""
        given = {classes[answer] for answer in self.exact | self.fitted}
        is_known = given and {classes[answer] for answer in self.touch} <= {None, *given}
        return sorted(filter(None, given)) if is_known else None


class _Parts:
    """Of one file. Each is `stated` as an export gives it, and stands for its `stretch`."""

    def __init__(self, ids: list[str], stated: Sequence[Extent], are_frames: bool = False) -> None:
        self.ids, self._are_frames = np.array(ids, object), are_frames
        self._stated = np.array(stated, float)  # (parts, axes, 2)
        self._stretch = self._stated.copy()
        if are_frames:
            self._stretch[:, 0, 0] = [0, *self._stated[:-1, 0, 1]]

    def is_spanned_by(self, span: Extent) -> bool:
        ends = self._stretch[0, 0, 0], self._stretch[:, 0, 1].max()
        return bool(span[0][0] <= ends[0] + ROUNDING[1] and span[0][1] >= ends[1] - ROUNDING[1])

    def at(self, extent: Extent) -> list[str]:
        starts_only = size_of(extent) == 0 and len(extent) == 1
        gaps = np.abs(self._stated - extent)[..., : 1 if starts_only else 2]
        return list(self.ids[(gaps <= ROUNDING[len(extent)]).all(axis=(1, 2))][:1])

    def fitting(self, extent: Extent, denies: bool) -> tuple[list[str], list[str]]:
        """The parts that a label counts for, and all that it reaches into.

        Those are the parts that it covers, or else those that hold it, or else the best one. That
        there is no owl in one second says nothing of the window around it.
        """
        starts, ends = np.transpose(extent)
        lows, highs, slack = self._stretch[..., 0], self._stretch[..., 1], ROUNDING[len(extent)]
        sides = np.minimum(highs, ends) - np.maximum(lows, starts)
        shared, sizes = sides.clip(0).prod(axis=1), (highs - lows).prod(axis=1)
        holds = ((lows <= starts + slack) & (ends - slack <= highs)).all(axis=1)
        touched = holds | (sides > slack).all(axis=1)
        if self._are_frames:  # a frame shows one moment
            times = self._stated[:, 0, 0]
            chosen = (starts[0] - slack <= times) & (times < ends[0])
        else:
            chosen = touched & (shared >= COVERED * sizes)
        if not chosen.any() and not denies:
            chosen = holds
        if not chosen.any():
            best = int(shared.argmax())
            least = sizes[best] if denies else min(sizes[best], size_of(extent))
            chosen = (np.arange(len(shared)) == best) & (shared > least / 2)
        return list(self.ids[chosen]), list(self.ids[touched])


class _File(NamedTuple):
    """`is_item` is false for a file that only has parts."""

    is_item: bool
    timed: _Parts | None
    regions: _Parts | None
    size: tuple[float, float] | None


def _file(file_id: str, items: Sequence[Item], sees_pictures: bool) -> _File:
    metadata = items[0].metadata if items else {}

    def number(name: str) -> float:
        return metadata[name] if type(metadata.get(name)) in (int, float) else 0

    starts = {each.id: each.time for each in items if each.time is not None and not each.region}
    parts = sorted((each for each in items if each.id in starts), key=lambda each: starts[each.id])
    times = [starts[each.id] for each in parts]
    timed = None
    if parts:  # as in an export, a part without an end lasts until the next
        last = number("duration") or 2 * times[-1] - times[max(-2, -len(times))]
        ends = [each.end or end for each, end in zip(parts, [*times[1:], last], strict=True)]
        are_frames = sees_pictures and bool(parts[0].media_type)
        timed = _Parts(
            [x.id for x in parts], [(x,) for x in zip(times, ends, strict=True)], are_frames
        )
    elif number("duration"):
        timed = _Parts([file_id], [((0, number("duration")),)])
    boxes = {each.id: box_of(*each.region) for each in items if each.region and each.time is None}
    size = number("width"), number("height")
    return _File(
        any(each.id == file_id for each in items),
        timed,
        _Parts([*boxes], [*boxes.values()]) if boxes else None,
        size if all(size) else None,
    )


@dataclass
class Placing:
    """Gathers what is `said` of each item, and the entries that fit none.

    `denials` are the answers that say only that something is not there. A session takes labels on
    files and regions, and a project only on pictures, frames and windows of sound.
    """

    denials: Container[str]
    sees_pictures: bool
    target: Literal["session", "project"]
    said: defaultdict[str, Said] = field(default_factory=lambda: defaultdict(Said))
    unplaced: list[Entry] = field(default_factory=list)

    def add(self, file_id: str, entries: Iterable[Entry], items: Sequence[Item]) -> None:
        """`items` are the file's parts, and the file itself if it is an item."""
        file = _file(file_id, items, self.sees_pictures)
        for entry in entries:
            exact, fitted, touched = self._in(file_id, file, entry, entry.answer in self.denials)
            if not (exact or fitted):
                self.unplaced.append(entry)
            for item_id in exact:
                self.said[item_id].exact[entry.answer] = entry.weight
            for item_id in fitted:
                self.said[item_id].fitted[entry.answer] = entry.weight
            for item_id in touched:
                self.said[item_id].touch.add(entry.answer)

    def _in(
        self, file_id: str, file: _File, entry: Entry, denies: bool
    ) -> tuple[list[str], list[str], list[str]]:
        """The ids for `Said`: exact, fitted and touched."""
        if entry.fault and file.timed and not file.is_item:
            raise MediaError(entry.fault)
        if entry.span and file.timed:
            parts, extent = file.timed, entry.span
            if self.target == "session" and parts.is_spanned_by(extent) and not parts.at(extent):
                return [file_id], [], []  # as an export gives a label on a whole file
        elif entry.box and not file.timed:
            extent = entry.box
            if max(end for _, end in extent) > 1 + ROUNDING[2] and file.size:
                extent = in_shares(extent, *file.size)
            if np.allclose(extent, _PICTURE, atol=ROUNDING[2]):
                return [file_id], [], []
            if not file.regions or (file.is_item and self.target == "project"):
                return [], [] if denies else [file_id], []
            parts = file.regions
        else:
            return [file_id], [], []
        if exact := parts.at(extent):
            return exact, [], []
        fitted, touched = parts.fitting(extent, denies)
        if not (fitted or denies) and parts is file.regions and file.is_item:
            fitted = [file_id]  # the box lies across the borders of its regions
        return [], fitted, touched
