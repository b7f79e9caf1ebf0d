"""Turning a search's labels into the examples that its model is fitted to.

Only this step knows that a label may be on a whole file, or on an item that a concept has kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import orjson

from warmer.backports import cached_property
from warmer.engine.collections.naming import Located, Visible
from warmer.engine.index.selections import Selection
from warmer.engine.index.snapshots import Snapshot
from warmer.engine.labels.state import State
from warmer.engine.ranking.recipes import Fitter, Recipe
from warmer.engine.ranking.witnesses import witnesses
from warmer.learning.arrays import Bools, Ints, Vectors
from warmer.storage.catalog.event_table import Label, LabelKind, Origin
from warmer.storage.segments.terms import WHOLE

FEWEST_SHARING = 3
"""Fewer positive files than this often have a region in common by chance."""

ByRow = dict[LabelKind, dict[int, int]]
"""The keys of the positives and of the negatives, by row id in rising order."""


@dataclass(frozen=True, eq=False)
class Labelled:
    """Where the things that a state has labels on are. Arrays follow the order of its labels."""

    visible: Visible
    state: State

    @cached_property
    def located(self) -> Located:
        return self.visible.locate(self.state.labels)

    @cached_property
    def positions(self) -> Ints:
        """One to stand for each label, or -1 if its item is deleted or hidden."""
        return self.located.standing()

    @cached_property
    def rows(self) -> Ints:
        """The row ids at `positions`, or 0."""
        rows, found = np.zeros(len(self.positions), np.int64), self.positions >= 0
        rows[found] = self.visible.snapshot.column("row", self.positions[found])
        return rows

    def has(self, kind: LabelKind) -> Bools:
        return np.array([label.kind == kind for label in self.state.labels.values()], bool)

    def present(self, kind: LabelKind) -> Ints:
        """The positions of the living items with this kind of label, oldest label first."""
        return self.positions.compress(self.has(kind) & (self.positions >= 0))


def are_regions(snapshot: Snapshot, positions: Ints) -> Bools:
    return np.array(["region" in orjson.loads(x) for x in snapshot.documents(positions)], bool)


@dataclass(frozen=True, eq=False)
class Examples:
    """`rows` has the row id that teaches for each label, or 0. `start` lacks only the examples.

    The vectors that the concept at `origin` has kept stand in for the items that are gone.
    """

    labelled: Labelled
    rows: Ints
    start: Recipe
    origin: Origin | None
    fitter: Fitter

    @property
    def _snapshot(self) -> Snapshot:
        return self.labelled.visible.snapshot

    @cached_property
    def _of_items(self) -> ByRow:
        rows, labels = self.rows.copy(), self.labelled.state.labels
        rows[self.labelled.located.owners] = 0
        examples: ByRow = {"positive": {}, "negative": {}}
        for row, key in sorted(zip(rows.tolist(), labels, strict=True)):
            if row and labels[key].kind in examples:
                examples[labels[key].kind][row] = key
        return examples

    def _witnesses(self, among: Selection | None) -> list[tuple[int, int]]:
        kinds = [label.kind for label in self.labelled.state.labels.values()]
        recipe = self.start.model_copy(update={k: [*rows] for k, rows in self._of_items.items()})
        located = self.labelled.located
        return witnesses(self.fitter, recipe, self.read, self._snapshot, located, kinds, among)

    def _count_regions(self, rows: Sequence[int]) -> int:
        positions = self._snapshot.locate("row", np.array(rows, np.int64))
        return int(are_regions(self._snapshot, positions[positions >= 0]).sum())

    @property
    def _compares_files(self) -> bool:
        return self.labelled.state.settings.by_file and self._snapshot.collection.has_regions

    @cached_property
    def ignores_regions(self) -> bool:
        """Whether this is a search for whole scenes, to which regions would only add noise.

        It is not if it has a sentence, a box or a positive region, nor if the positive files'
        witnesses are mostly regions.
        """
        query = self.labelled.state.settings.query
        if not self._compares_files or (query and (query.words or query.region)):
            return False
        if self._count_regions(list(self._of_items["positive"])):
            return False
        is_positive = self.labelled.has("positive")
        if not is_positive[self.labelled.located.owners].any():
            return True
        rows = [row for row, at in self._witnesses(None) if is_positive[at]]
        return self._count_regions(rows) < max(FEWEST_SHARING, len(rows) / 2)

    @cached_property
    def by_row(self) -> ByRow:
        """A label on a file has the rows of the parts that were chosen to speak for it."""
        if not len(self.labelled.located.parts):
            return self._of_items
        examples = {kind: dict(keys) for kind, keys in self._of_items.items()}
        labels = list(self.labelled.state.labels.items())
        among = self._snapshot.passing(WHOLE) if self.ignores_regions else None
        for row, at in self._witnesses(among):
            key, label = labels[at]
            examples[label.kind][row] = key
        return {kind: dict(sorted(keys.items())) for kind, keys in examples.items()}

    @cached_property
    def kept(self) -> dict[int, tuple[int | None, Label]]:
        """By negative row id, rising: what teaches through the vectors that a concept has kept."""
        if self.origin is None:
            return {}
        labels = self.labelled.state.labels
        absent = labels.keys() - {key for each in self.by_row.values() for key in each.values()}
        found = self.fitter.kept.standing_in(self.origin, self._snapshot.collection, absent)
        now = {row: (key, labels[key] if key else x) for row, (key, x) in sorted(found.items())}
        return {row: each for row, each in now.items() if each[1].kind != "skip"}

    def count(self, kind: LabelKind) -> int:
        """How many labels of this kind teach. One on a file counts once."""
        kept = [key or row for row, (key, each) in self.kept.items() if each.kind == kind]
        return len({*kept, *self.by_row[kind].values()})

    def _weights(self, kind: LabelKind) -> dict[int, float]:
        """By rising row id, of all that teaches as a positive or as a negative."""
        weights = self.labelled.state.weights
        kept = {
            row: weights.get(key, 1.0) if key else label.counts
            for row, (key, label) in self.kept.items()
            if label.kind == kind
        }
        return kept | {row: weights.get(key, 1.0) for row, key in self.by_row[kind].items()}

    @cached_property
    def recipe(self) -> Recipe:
        positive, negative = self._weights("positive"), self._weights("negative")
        weights = [*positive.values(), *negative.values()]
        filled = {
            "positive": list(positive),
            "negative": list(negative),
            "weights": [] if set(weights) <= {1.0} else weights,
            "origin": self.origin if self.kept else None,
            "by_best_region": self._compares_files and not self.ignores_regions,
        }
        return self.start.model_copy(update=filled)

    @cached_property
    def _positions(self) -> dict[int, int]:
        """By row id."""
        return dict(zip(self.labelled.rows.tolist(), self.labelled.positions.tolist(), strict=True))

    def read(self, rows: Sequence[int]) -> Vectors:
        """Any rows' vectors, from the snapshot if it has them all."""
        positions: Ints = np.array([self._positions.get(row, -1) for row in rows], np.int64)
        if (positions < 0).any():
            positions = self._snapshot.locate("row", np.array(rows, np.int64))
        if (positions >= 0).all():
            return self._snapshot.vectors(positions)
        return self.fitter.stored_vectors(self._snapshot.collection.features, rows)
