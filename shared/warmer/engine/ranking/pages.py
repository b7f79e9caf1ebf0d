"""Pages of a ranking: its head, then all other items by exact score."""

from dataclasses import dataclass, replace

import numpy as np

from warmer.engine import documents
from warmer.engine.access.links import Links
from warmer.engine.access.signing import Signer
from warmer.engine.index.selections import Selection
from warmer.engine.ranking import candidates, grouping, scoring
from warmer.engine.ranking.cursors import RankingCursor
from warmer.engine.ranking.ids import in_files
from warmer.engine.ranking.steering import Steering
from warmer.engine.ranking.views import View
from warmer.learning.arrays import Ints, Vectors
from warmer.learning.models.model import HEAD
from warmer.schemas.sessions import Hit, Page, PageOptions

EXAMPLES_NAMED = 3
FEW_GROUPS = 100
"""Until a head has this many groups, the index is asked for more before every item is scored."""


@dataclass(frozen=True, eq=False)
class _Head:
    """The items of a cursor's head that are still there, and their `places` in that head."""

    places: Ints
    positions: Ints
    compared: int


def _start(steering: Steering, allowed: Selection, exact: bool) -> tuple[RankingCursor, _Head]:
    view, found = steering.view, steering.head(allowed, exact)
    size = len(found.positions)
    cursor = RankingCursor(view.moment, view.snapshot.column("row", found.positions), size)
    return cursor, _Head(np.arange(size), found.positions, size)


def _resume(view: View, allowed: Selection, cursor: RankingCursor) -> _Head:
    positions = view.snapshot.locate("row", cursor.head)
    places = np.flatnonzero(allowed.has(positions))
    return _Head(places, positions[places], cursor.compared)


def _first_of_groups(view: View, field: str, positions: Ints) -> Ints:
    return grouping.first_of_each(
        grouping.groups_at(view.source.results, view.snapshot, field, positions)
    )


def _one_of_each(view: View, head: _Head) -> tuple[Ints, dict[int, Ints]]:
    """Which of the head's items are shown, and the positions folded into each shown position."""
    shown: Ints = np.arange(len(head.positions))
    folded = {}
    if field := view.state.settings.group_by:
        shown = _first_of_groups(view, field, head.positions)
    if view.state.settings.collapse and len(best := shown[head.places[shown] < head.compared]):
        left = head.positions[best]
        copies = grouping.fold_copies(view.fitted.profile, view.snapshot.vectors(left))
        folded = {int(left[index]): left[others] for index, others in copies.items()}
        shown = np.append(best[list(copies)], shown[len(best) :])
    return shown, folded


def _rest(view: View, allowed: Selection, head: _Head, cursor: RankingCursor) -> Selection:
    """The items after the head: as old as the cursor, and in none of the head's groups."""
    snapshot, rest = view.snapshot, allowed.without(head.positions)
    if (field := view.state.settings.group_by) == "parent":
        files = candidates.files_of(view, head.positions)
        members = in_files(snapshot, np.unique(files))  # a file's own item may be another's part
        rest = rest.without(members[np.isin(candidates.files_of(view, members), files)])
    elif field:
        groups = grouping.all_groups(view.source.results, snapshot, field)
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
    view = steering.view
    room = min(
        FEW_GROUPS - len(_first_of_groups(view, field, head.positions)),
        HEAD + FEW_GROUPS - len(cursor.head),
    )
    while room > 0 and lacking > 0 and (rest := _rest(view, allowed, head, cursor)):
        found = steering.head(rest, reorder=False)
        if not len(best := _first_of_groups(view, field, found.positions)[:room]):
            break
        head = _Head(
            np.append(head.places, len(cursor.head) + np.arange(len(best))),
            np.append(head.positions, found.positions[best]),
            head.compared,
        )
        rows = view.snapshot.column("row", found.positions[best])
        cursor = replace(cursor, head=np.append(cursor.head, rows))
        room, lacking = room - len(best), lacking - len(best)
    return cursor, head


def _past_head(
    steering: Steering, rest: Selection, cursor: RankingCursor, limit: int
) -> tuple[Ints, RankingCursor | None]:
    view, snapshot, positions = steering.view, steering.view.snapshot, rest.positions()
    scores = steering.scores(view.exact_scores(positions), positions)
    id_hashes = snapshot.column("id_hash", positions)
    if field := view.state.settings.group_by:
        groups = grouping.all_groups(view.source.results, snapshot, field)
        order = scoring.ordered(scores, id_hashes)
        order = order[grouping.first_of_each(groups[positions[order]])]
        positions, scores, id_hashes = positions[order], scores[order], id_hashes[order]
    chosen, after = scoring.page_after(scores, id_hashes, cursor.after, limit)
    return positions[chosen], after and replace(cursor, after=after)


def _explain(view: View, hits: list[Hit], vectors: Vectors) -> None:
    ids = list(view.examples["positive"].values())
    support = view.fitted.model.support(vectors)
    support = support[:, support.shape[1] - len(ids) :]  # a concept's kept examples are no items
    for hit, shares in zip(hits, support, strict=True):
        raising = np.flatnonzero(shares > 0)
        strongest = raising[np.argsort(-shares[raising])[:EXAMPLES_NAMED]]
        hit.because = list(dict.fromkeys(ids[i] for i in strongest))


def page(
    signer: Signer,
    view: View,
    options: PageOptions,
    purpose: str,
    cursor: RankingCursor | None = None,
    exact: bool = False,
) -> Page:
    """`purpose` names the search, and a cursor is valid for that one alone."""
    snapshot, allowed = view.snapshot, view.unlabelled
    warnings = view.warnings()
    if not allowed:
        return Page(version=view.state.version, results=[], next_cursor=None, warnings=warnings)
    steering = Steering(view)
    cursor, head = (
        (cursor, _resume(view, allowed, cursor)) if cursor else _start(steering, allowed, exact)
    )
    shown, folded = _one_of_each(view, head)
    field = view.state.settings.group_by
    lacking = options.limit - int(np.count_nonzero(head.places[shown] >= cursor.offset))
    if field and lacking > 0 and not (exact or snapshot.is_small or cursor.after):
        size = len(head.positions)
        cursor, head = _with_more_groups(steering, field, allowed, cursor, head, lacking)
        shown = np.append(shown, np.arange(size, len(head.positions)))
    due = shown[head.places[shown] >= cursor.offset]
    chosen = due[: options.limit]
    positions = head.positions[chosen]

    onward: RankingCursor | None = None
    if len(due) > options.limit:
        onward = replace(cursor, offset=int(head.places[chosen[-1]]) + 1)
    elif rest := _rest(view, allowed, head, cursor):
        onward = replace(cursor, offset=len(cursor.head))
        if room := options.limit - len(chosen):
            more, onward = _past_head(steering, rest, onward, room)
            positions = np.concatenate([positions, more])

    # Scored as the cut-off and exports score them, whatever has decided their order.
    found, vectors = snapshot.documents(positions), snapshot.vectors(positions)
    scores = scoring.stable_scores(view.fitted.model, vectors)
    probabilities = view.fitted.calibration.probabilities(scores).tolist()
    links = Links(signer, view.caller, snapshot.collection.id)
    hits = links.hits(found, scores.tolist(), probabilities)
    if options.explain and hits:
        _explain(view, hits, vectors)
    if folded:
        for hit, position in zip(hits, positions.tolist(), strict=True):
            copies = snapshot.documents(folded.get(position, positions[:0]))
            hit.duplicates = [documents.item_id(document) for document in copies]
    token = onward and onward.write(signer, purpose)
    return Page(version=view.state.version, results=hits, next_cursor=token, warnings=warnings)
