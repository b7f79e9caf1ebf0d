"""Finding the material that is unlike what a search or a concept was taught on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import orjson

from warmer.backports import cached_property
from warmer.engine.access.fields import may_see
from warmer.engine.documents import Document, file_id
from warmer.engine.index.selections import Selection
from warmer.engine.index.snapshots import Snapshot
from warmer.engine.ranking.grouping import groups_at
from warmer.engine.ranking.scoring import CHUNK, ordered
from warmer.engine.ranking.views import View
from warmer.learning.arrays import Bools, Ints
from warmer.learning.estimates import novelty
from warmer.learning.estimates.novelty import Known
from warmer.storage.features import Feature
from warmer.storage.segments.terms import WHOLE

FEWEST_FILES, NEAR_SECONDS = 5, 10
"""Known parts are compared with those of other files, or among fewer files, of other moments."""

NAMED = 5
UNLIKE = "unlike what was taught, so matches there may be missed or wrong"


def named(noun: str, names: Sequence[object]) -> list[str]:
    """A warning about these files, folders or groups, if there are any."""
    subject = f"1 {noun} is" if len(names) == 1 else f"{len(names):,} {noun}s are"
    more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
    return [f"{subject} {UNLIKE}: {', '.join(map(repr, names[:NAMED]))}{more}"] if names else []


class Taught(NamedTuple):
    """What a search's items were like, up to a revision of their collection."""

    known: Known
    revision: int


def taught_in(view: View, features: Sequence[Feature], saved_at: int = 0) -> Taught | None:
    """No label can speak for the items that came after every labelled one.

    If too few came before, a concept goes by the revision that it was `saved_at`.
    """
    labelled = view.labelled.positions
    latest = int(view.snapshot.column("written", labelled[labelled >= 0]).max(initial=0))
    for revision in (min(latest, saved_at or latest), saved_at):
        if known := _known(view, features, revision):
            return Taught(known, revision)
    return None


def _known(view: View, features: Sequence[Feature], revision: int) -> Known | None:
    snapshot = view.snapshot
    positions = (view.eligible() & snapshot.passing(WHOLE)).positions()
    positions = positions[snapshot.column("written", positions) <= revision]
    if len(positions) < novelty.FEWEST_KNOWN:
        return None
    keys = snapshot.column("key", positions)  # they are hashes, so the highest are a random sample
    positions = positions[ordered(keys, keys, novelty.KNOWN)]

    def learn() -> Known:
        files = snapshot.files(positions)
        related = files[:, None] == files
        if len(np.unique(files)) < FEWEST_FILES:
            times = np.array([each.get("time", np.nan) for each in _items(snapshot, positions)])
            related &= np.abs(times[:, None] - times) < NEAR_SECONDS
            np.fill_diagonal(related, True)
        distances = {feature.name: feature.distance for feature in features}
        return Known.of(distances, snapshot.vectors(positions), related)

    rows = snapshot.column("row", positions).tobytes()
    key = "known", snapshot.collection.id, tuple(feature.id for feature in features), rows
    size_bytes = 8 * len(positions) * sum(feature.dim for feature in features)
    return view.source.results.get(key, size_bytes, learn)


class Found(NamedTuple):
    """`files` has the keys of the long files that are unlike."""

    files: Ints
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class NewMaterial:
    """The items of a view that were written after `revision`, and what they are compared with."""

    view: View
    known: Known
    revision: int

    @cached_property
    def _wholes(self) -> Selection:
        return self.view.snapshot.passing(WHOLE)

    def _are_new(self, positions: Ints) -> Bools:
        new: Bools = self.view.snapshot.column("written", positions) > self.revision
        return new

    def unlike_groups(self, positions: Ints, groups: Ints) -> Ints:
        """The numbers of those groups whose items are unlike. Regions have no say."""
        snapshot = self.view.snapshot
        order = np.lexsort((snapshot.column("key", positions), groups))
        order = order[self._wholes.has(positions[order])]
        order = order[
            np.arange(len(order)) - groups[order].searchsorted(groups[order]) < novelty.TESTED
        ]
        positions, groups = positions[order], groups[order]
        strangeness = np.full(len(positions), novelty.USUAL)
        new = np.flatnonzero(self._are_new(positions))
        for start in range(0, len(new), CHUNK):
            some = new[start : start + CHUNK]
            strangeness[some] = self.known.strangeness(snapshot.vectors(positions[some]))
        return novelty.unlike_sets(strangeness, groups)

    def find(self, among: Selection) -> Found:
        """A long file is tested alone, other items by folder, and those that are left together."""
        view, snapshot = self.view, self.view.snapshot
        positions = (among & self._wholes).positions()
        positions = positions[self._are_new(positions)]
        files = snapshot.files(positions)
        is_long = _are_many(files)
        unlike = self.unlike_groups(positions[is_long], files[is_long])
        warnings = named(
            "file", sorted(map(file_id, _one_each(snapshot, positions, files, unlike)))
        )
        positions = positions[~is_long]
        folders = np.full(len(positions), -1)
        if may_see(view.caller, "folder"):
            folders = groups_at(view.source.results, snapshot, "folder", positions)
            folders[~_are_many(folders)] = -1
        others = self.unlike_groups(positions, folders)
        items = _one_each(snapshot, positions, folders, others[others >= 0])
        warnings += named("folder", sorted(str(x["metadata"]["folder"]) or "." for x in items))
        return Found(unlike, warnings + [f"many of the new items are {UNLIKE}"] * (-1 in others))


def _items(snapshot: Snapshot, positions: Ints) -> list[Document]:
    return [orjson.loads(each) for each in snapshot.documents(positions)]


def _are_many(groups: Ints) -> Bools:
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    many: Bools = sizes[places] >= novelty.FEWEST_TESTED
    return many


def _one_each(snapshot: Snapshot, positions: Ints, groups: Ints, wanted: Ints) -> list[Document]:
    numbers, firsts = np.unique(groups, return_index=True)
    return _items(snapshot, positions[firsts[np.isin(numbers, wanted)]])
