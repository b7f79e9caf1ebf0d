"""Which items a page of a ranking lists: its head, then all other items by exact score."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from warmer.engine.index.selections import Selection
from warmer.engine.ranking import grouping, scoring
from warmer.engine.ranking.cursors import Moment, RankingCursor
from warmer.engine.ranking.rankings import Ranking
from warmer.engine.ranking.steering import Steering
from warmer.learning.arrays import Ints
from warmer.learning.models.model import HEAD

FEW_GROUPS = 100
"""Until a head has this many groups, the index is asked for more before every item is scored."""


@dataclass(frozen=True, eq=False)
class _Head:
    """The items of a cursor's head that are still there, and their `places` in that head."""

    places: Ints
    positions: Ints
    compared: int


def _resume(ranking: Ranking, allowed: Selection, cursor: RankingCursor) -> _Head:
    positions = ranking.snapshot.locate("row", cursor.head)
    places = np.flatnonzero(allowed.has(positions))
    return _Head(places, positions[places], cursor.compared)


def _first_of_groups(ranking: Ranking, field: str, positions: Ints) -> Ints:
    return grouping.first_of_each(
        grouping.groups_at(ranking.results, ranking.snapshot, field, positions)
    )


def _one_of_each(ranking: Ranking, head: _Head) -> tuple[Ints, dict[int, Ints]]:
    """Which of the head's items are shown, and the positions folded into each shown position."""
    shown: Ints = np.arange(len(head.positions))
    folded = {}
    if field := ranking.settings.group_by:
        shown = _first_of_groups(ranking, field, head.positions)
    if ranking.settings.collapse and len(best := shown[head.places[shown] < head.compared]):
        left = head.positions[best]
        copies = grouping.fold_copies(ranking.fitted.profile, ranking.snapshot.vectors(left))
        folded = {int(left[index]): left[others] for index, others in copies.items()}
        shown = np.append(best[list(copies)], shown[len(best) :])
    return shown, folded


def _rest(ranking: Ranking, allowed: Selection, head: _Head, cursor: RankingCursor) -> Selection:
    """The items after the head: as old as the cursor, and in none of the head's groups."""
    snapshot, rest = ranking.snapshot, allowed.without(head.positions)
    if (field := ranking.settings.group_by) == "parent":
        files = snapshot.files(head.positions)
        members = snapshot.in_files(np.unique(files))  # a file's own item may be another's part
        rest = rest.without(members[np.isin(snapshot.files(members), files)])
    elif field:
        groups = grouping.all_groups(ranking.results, snapshot, field)
        rest = rest.among(~np.isin(groups, groups[head.positions]))
    if cursor.moment.next_row < snapshot.collection.next_row:
        positions = rest.positions()
        rest = rest.without(positions[snapshot.column("row", positions) >= cursor.moment.next_row])
    return rest


def _with_more_groups(
    steering: Steering,
    field: str,
    allowed: Selection,
    cursor: RankingCursor,
    head: _Head,
    lacking: int,
) -> tuple[RankingCursor, _Head]:
    """A head of few groups, followed by the best items of at least `lacking` other groups.

    Each step is the same whatever the pages' sizes, so the ranking is too.
    """
    ranking = steering.ranking
    room = min(
        FEW_GROUPS - len(_first_of_groups(ranking, field, head.positions)),
        HEAD + FEW_GROUPS - len(cursor.head),
    )
    while room > 0 and lacking > 0 and (rest := _rest(ranking, allowed, head, cursor)):
        found = steering.head(rest, reorder=False)
        if not len(best := _first_of_groups(ranking, field, found.positions)[:room]):
            break
        head = _Head(
            np.append(head.places, len(cursor.head) + np.arange(len(best))),
            np.append(head.positions, found.positions[best]),
            head.compared,
        )
        rows = ranking.snapshot.column("row", found.positions[best])
        cursor = replace(cursor, head=np.append(cursor.head, rows))
        room, lacking = room - len(best), lacking - len(best)
    return cursor, head


def _past_head(
    steering: Steering, rest: Selection, cursor: RankingCursor, limit: int
) -> tuple[Ints, RankingCursor | None]:
    ranking, snapshot, positions = steering.ranking, steering.ranking.snapshot, rest.positions()
    scores = steering.scores(ranking.scores(positions), positions)
    keys = snapshot.column("key", positions)
    if field := ranking.settings.group_by:
        groups = grouping.all_groups(ranking.results, snapshot, field)
        order = scoring.ordered(scores, keys)
        order = order[grouping.first_of_each(groups[positions[order]])]
        positions, scores, keys = positions[order], scores[order], keys[order]
    chosen, after = scoring.page_after(scores, keys, cursor.after, limit)
    return positions[chosen], after and replace(cursor, after=after)


class Listed(NamedTuple):
    """`copies` has the positions that are folded into each of `positions`, if any are."""

    positions: Ints
    copies: dict[int, Ints]
    onward: RankingCursor | None


def next_page(
    ranking: Ranking, allowed: Selection, start: Moment | RankingCursor, limit: int, exact: bool
) -> Listed:
    steering = Steering(ranking)
    if isinstance(start, Moment):
        positions = steering.head(allowed, exact).positions
        cursor = RankingCursor(start, ranking.snapshot.column("row", positions), len(positions))
        head = _Head(np.arange(len(positions)), positions, len(positions))
    else:
        cursor, head = start, _resume(ranking, allowed, start)
    shown, folded = _one_of_each(ranking, head)
    field = ranking.settings.group_by
    lacking = limit - int(np.count_nonzero(head.places[shown] >= cursor.offset))
    if field and lacking > 0 and not (exact or ranking.snapshot.is_small or cursor.after):
        size = len(head.positions)
        cursor, head = _with_more_groups(steering, field, allowed, cursor, head, lacking)
        shown = np.append(shown, np.arange(size, len(head.positions)))
    due = shown[head.places[shown] >= cursor.offset]
    positions = head.positions[due[:limit]]

    onward: RankingCursor | None = None
    if len(due) > limit:
        onward = replace(cursor, offset=int(head.places[due[limit - 1]]) + 1)
    elif rest := _rest(ranking, allowed, head, cursor):
        onward = replace(cursor, offset=len(cursor.head))
        if room := limit - len(positions):
            more, onward = _past_head(steering, rest, onward, room)
            positions = np.concatenate([positions, more])
    return Listed(positions, folded, onward)
