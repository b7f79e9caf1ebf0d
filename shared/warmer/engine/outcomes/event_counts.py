"""Counting the events among the matches of a search or a concept, by time, file or field."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import orjson

from warmer.engine.access.fields import check_fields, check_seen, may_see
from warmer.engine.collections.absent_fields import absent_fields
from warmer.engine.documents import Document, file_id
from warmer.engine.index.selections import Selection
from warmer.engine.outcomes.spans import end_of, number_in, start_of
from warmer.engine.outcomes.unlike import NewMaterial, named
from warmer.engine.ranking import by_file
from warmer.engine.ranking.grouping import first_of_each, value_in
from warmer.engine.ranking.scoring import CHUNK, ordered
from warmer.engine.ranking.views import View
from warmer.learning.arrays import Floats, Ints
from warmer.learning.estimates import events
from warmer.learning.estimates.probabilities import Belief
from warmer.schemas import limits
from warmer.schemas.filters import Filter, named_fields
from warmer.schemas.outcomes import EventCount, EventCounts, EventGroup
from warmer.schemas.problems import Invalid
from warmer.storage.segments.filters import encode
from warmer.storage.segments.times import DAY, MOMENT, read_time

CAPTURED = "captured"
CLOCKS: dict[str, Callable[[datetime], str | int]] = {
    "hour": lambda time: time.isoformat(timespec="hours") + ":00",
    "day": lambda time: time.date().isoformat(),
    "hour_of_day": lambda time: time.hour,
}
_QUANTILES = 0.05, 0.5, 0.95


class Counting(NamedTuple):
    """What is asked for. Parts that are at most `gap` seconds apart are one event."""

    by: str | None = None
    filter: Filter | None = None
    gap: float = 0

    @property
    def field(self) -> str | None:
        """The field of the metadata that the groups come from."""
        if self.by in (None, "file"):
            return None
        return CAPTURED if self.by in CLOCKS else (self.by or "").removeprefix("metadata.")


class Judge(NamedTuple):
    """`scores` takes rising positions. Without a `belief` there are no ranges."""

    scores: Callable[[Ints], Floats]
    cutoff: float
    belief: Belief | None


class _Part(NamedTuple):
    """`score` is infinite if a person has decided it."""

    span: events.Span
    score: float
    matches: bool
    group: int


def _clock_group(item: Document, offset: float, by: str) -> str | int | None:
    """A date alone tells the day, and no hour."""
    start = read_time(item["metadata"].get(CAPTURED))
    if start and (start.precision == MOMENT or (start.precision == DAY and by == "day")):
        with suppress(OverflowError):
            time = datetime.fromisoformat(start.clock[:19].decode()) + timedelta(seconds=offset)
            return CLOCKS[by](time)
    return None


@dataclass
class _Tally:
    """Groups are numbered as they are met. `peaks` has each one's top, saddle and group.

    `timed` counts each group's events in files that have a length, and so not its pictures.
    """

    asked: Counting
    numbers: dict[bytes, int] = field(default_factory=dict)
    groups: list[EventGroup] = field(default_factory=list)
    peaks: list[tuple[float, float, int]] = field(default_factory=list)
    timed: Counter[int] = field(default_factory=Counter)

    def group_of(self, item: Document, offset: float) -> int:
        by, name = self.asked.by, self.asked.field
        value: Any = None
        if by in CLOCKS:
            value = _clock_group(item, offset, by)
        elif by:
            value = file_id(item) if name is None else value_in(item["metadata"], name)
        # Two Unicode forms of one word are one value, but may be two files.
        number = self.numbers.setdefault(
            value.encode() if by == "file" else encode(value), len(self.groups)
        )
        if number == limits.EVENT_GROUPS:
            raise Invalid(
                f"counting by {by!r} gives more than {limits.EVENT_GROUPS:,} groups; "
                "count by something coarser, or give a filter"
            )
        if number == len(self.groups):
            self.groups.append(EventGroup(value=value))
        return number

    def add_file(self, parts: Sequence[_Part]) -> None:
        """`parts` are in the order of time. An event belongs to the group in which it starts."""
        spans, gap = [part.span for part in parts], self.asked.gap
        # A second counts once, for the last part that starts before it.
        reach, later = -np.inf, [*(start for start, _ in spans[1:]), np.inf]
        for part, following in zip(parts, later, strict=True):
            reach = max(reach, part.span[1])
            self.groups[part.group].seconds += min(reach, following) - part.span[0]
        matching = [at for at, part in enumerate(parts) if part.matches]
        homes = [part.group for part in parts]
        for run in events.runs([spans[at] for at in matching], gap):
            first = homes[matching[run[0]]]
            self.groups[first].events += 1
            self.timed[first] += reach > spans[0][0]
            for each in run:
                homes[matching[each]] = first
        for best, saddle in events.peaks(spans, [part.score for part in parts], gap):
            self.peaks.append((parts[best].score, saddle, homes[best]))


def _scores(view: View, judge: Judge, positions: Ints) -> tuple[Floats, Floats]:
    """Of rising positions: the scores for the ranges, and for the cut-off, which no skip passes."""
    settings = view.state.settings.model_copy(update={"group_by": None, "by_file": False})
    state = replace(view.state, settings=settings)  # events are made of parts, as in an export
    view = replace(view, state=state, only_whole=view.ignores_regions)
    scores = judge.scores(positions).astype(np.float64)
    is_skipped = np.isin(positions, view.labelled.present("skip"))
    sure, labels = by_file.confirming(view)
    rising, places = np.unique(sure, return_inverse=True)
    order = ordered(judge.scores(rising)[places], view.snapshot.column("key", sure))
    confirmed = sure[order[first_of_each(labels[order])]]  # a file's best part stands for it
    scores[~(view.unlabelled.has(positions) | is_skipped)] = -np.inf
    scores[np.isin(positions, confirmed)] = np.inf
    return scores, np.where(is_skipped, -np.inf, scores)


def _files(view: View, positions: Ints) -> Iterator[list[tuple[int, Document]]]:
    """Each file's items with their indexes in `positions`, in an order that replicas share."""
    snapshot, sees_duration = view.snapshot, may_see(view.caller, "duration")
    files = snapshot.files(positions)
    order = np.lexsort((snapshot.column("key", positions), files))

    def items() -> Iterator[tuple[int, Document]]:
        for start in range(0, len(order), CHUNK):
            some = order[start : start + CHUNK]
            for index, text in zip(some.tolist(), snapshot.documents(positions[some]), strict=True):
                item = {"metadata": {}} | orjson.loads(text)
                if not sees_duration:
                    item["metadata"].pop("duration", None)
                yield index, item

    return (list(parts) for _, parts in groupby(items(), lambda pair: files[pair[0]]))


def _spans(items: Sequence[Document]) -> list[events.Span]:
    """Those of a file that have no time, such as a picture and its regions, lie at its start."""
    times, ends = (sorted({x[name] for x in items if name in x}) for name in ("time", "end"))
    return [
        (start_of(item, ends), item["end"] if "end" in item else end_of(item, times))
        if "time" in item
        else (0, (not times and number_in(item, "duration")) or 0)
        for item in items
    ]


def _tally(
    view: View, judge: Judge, asked: Counting, among: Selection
) -> tuple[_Tally, Ints, Ints]:
    """With the positions of the counted items, and the group of each."""
    snapshot, tally = view.snapshot, _Tally(asked)
    # A part's span may depend on its neighbours, which the filters may leave out.
    positions = view.visible.passing().positions()
    files, is_counted = snapshot.files(positions), among.has(positions)
    is_read = np.isin(files, files[is_counted])
    positions, is_counted = positions[is_read], is_counted[is_read]
    scores, matches = np.zeros(len(positions)), np.zeros(len(positions), bool)
    if len(positions):
        scores[is_counted], passing = _scores(view, judge, positions[is_counted])
        matches[is_counted] = passing >= judge.cutoff
    groups = np.zeros(len(positions), np.int64)
    for file in _files(view, positions):
        parts = []
        for (index, item), span in zip(file, _spans([item for _, item in file]), strict=True):
            if is_counted[index]:
                groups[index] = group = tally.group_of(item, span[0])
                parts.append(_Part(span, scores.item(index), matches.item(index), group))
        tally.add_file(sorted(parts, key=lambda part: part.span))
    return tally, positions[is_counted], groups[is_counted]


def _finish(count: EventCount, timed: int, truths: Floats | None) -> None:
    count.seconds = round(count.seconds, 3)
    count.per_hour = 3600 * timed / count.seconds if count.seconds else None
    if truths is not None and not count.unlike:
        low, count.expected, high = map(int, np.quantile(truths, _QUANTILES, method="inverted_cdf"))
        count.range = low, high


def count_events(
    view: View, judge: Judge, asked: Counting, new: NewMaterial | None, since: int = 0
) -> EventCounts:
    """`view` has the labels that decide. Only items written after the revision `since` count."""
    caller, snapshot, names = view.caller, view.snapshot, [asked.field] if asked.field else []
    check_fields(caller, asked.filter)
    check_seen(caller, names)
    among = view.eligible() & snapshot.passing(asked.filter)
    if since:
        every = among.positions()
        among = among.only(every[snapshot.column("written", every) > since])
    tally, positions, members = _tally(view, judge, asked, among)
    groups, warnings = tally.groups, view.warnings()
    warnings += absent_fields(caller, snapshot, [*named_fields(asked.filter or {}), *names])
    if asked.by in CLOCKS and any(group.value is None for group in groups):
        warnings.append(
            f"the items whose field {CAPTURED!r} does not give the {asked.by.split('_')[0]} "
            "are in a group of their own"
        )
    total = EventCount(events=sum(x.events for x in groups), seconds=sum(x.seconds for x in groups))
    rising = (groups[number] for _, number in sorted(tally.numbers.items()))
    shown = sorted(rising, key=lambda group: group.value is None) if asked.by else []
    if new:
        found = new.find(among)
        in_files = members[np.isin(snapshot.files(positions), found.files)]
        for number in np.union1d(new.unlike_groups(positions, members), in_files):
            groups[number].unlike = True
        total.unlike = bool(found.warnings) or any(group.unlike for group in groups)
        warnings += found.warnings
        if not len(found.files):
            warnings += named("group", [group.value for group in shown if group.unlike])
    truths = None
    if judge.belief:
        tops, saddles, homes = np.reshape(tally.peaks, (-1, 3)).T
        truths = events.possible_counts(judge.belief, tops, saddles, homes.astype(int), len(groups))
    for number, group in enumerate(groups):
        _finish(group, tally.timed[number], None if truths is None else truths[:, number])
    _finish(total, tally.timed.total(), None if truths is None else truths.sum(axis=1))
    return EventCounts(cutoff=judge.cutoff, total=total, groups=shown, warnings=warnings)
