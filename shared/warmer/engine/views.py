"""A session's state laid over a snapshot: its examples, its model and the items it may show."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import sqlalchemy as sa

from warmer.engine import queries, recipes
from warmer.engine.cursors import Moment
from warmer.engine.history import State
from warmer.engine.recipes import Fitted, Recipe
from warmer.engine.resources import Resources
from warmer.engine.snapshots import Snapshot
from warmer.learning.arrays import Bools, Ints, Vectors
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict, Invalid
from warmer.storage import tables
from warmer.storage.records import keys_of


def find_visible(snapshot: Snapshot, caller: Caller, ids: Sequence[str]) -> Ints:
    """Each id's position, or -1 if there is no such item for this caller."""
    positions = snapshot.locate("key", keys_of(ids))
    if caller.filter and (positions >= 0).any():
        positions[~snapshot.passing(caller.filter)[positions]] = -1
    return positions


def check_known(snapshot: Snapshot, caller: Caller, ids: Sequence[str]) -> None:
    if len(unknown := np.flatnonzero(find_visible(snapshot, caller, ids) < 0)):
        more = f", nor {len(unknown) - 1} more of the labelled ids" if len(unknown) > 1 else ""
        raise Invalid(f"there is no item {ids[unknown[0]]!r}{more}")


@dataclass(frozen=True, eq=False)
class View:
    """`since` is a cursor's moment. The model is then the one of that moment."""

    resources: Resources
    caller: Caller
    snapshot: Snapshot
    state: State
    since: Moment | None = None

    @cached_property
    def moment(self) -> Moment:
        now = self.snapshot.collection
        if self.since and self.since.generation != now.generation:
            raise Conflict("the collection's features have changed; start from the first page")
        counters = now.generation, now.revision, now.profile_revision, now.next_row
        return self.since or Moment(self.state.version, *counters, time.time())

    @cached_property
    def labelled(self) -> Ints:
        """The position of each of the state's labels, or -1."""
        return find_visible(self.snapshot, self.caller, list(self.state.labels))

    def present(self, label: str) -> Ints:
        """The positions of the living items with this label, oldest label first."""
        is_kind = np.array([each == label for each in self.state.labels.values()], bool)
        return self.labelled.compress(is_kind & (self.labelled >= 0))

    def eligible(self) -> Bools:
        """What passes the session's and the key's filters, labelled or not."""
        passing = self.snapshot.passing(self.caller.filter, self.state.settings["filter"])
        if (ids := self.state.settings["candidates"]) is not None:
            positions = self.snapshot.locate("key", keys_of(ids))
            named = np.zeros_like(passing)
            named[positions[positions >= 0]] = True
            passing &= named
        return passing

    def unlabelled(self) -> Bools:
        allowed = self.eligible()
        allowed[self.labelled[self.labelled >= 0]] = False
        return allowed

    @cached_property
    def examples(self) -> dict[str, dict[int, str]]:
        """The ids of the positives and of the negatives, by row id in rising order."""
        rows: Ints = np.zeros(len(self.labelled), np.int64)
        found = self.labelled >= 0
        rows[found] = self.snapshot.column("row", self.labelled[found])
        if self.moment.revision < self.snapshot.collection.revision:
            rows = self._rewound(rows)
        examples: dict[str, dict[int, str]] = {"positive": {}, "negative": {}}
        for row, (item_id, label) in sorted(
            zip(rows.tolist(), self.state.labels.items(), strict=True)
        ):
            if row and label in examples:
                examples[label][row] = item_id
        return examples

    def _rewound(self, rows: Ints) -> Ints:
        """The rows that the labelled ids had at the cursor's moment, or 0."""
        table, keys = tables.tombstones.c, keys_of(list(self.state.labels)).tolist()
        statement = sa.select(table.key, table.row).where(
            table.collection_id == self.snapshot.collection.id,
            table.revision > self.moment.revision,
            table.row < self.moment.next_row,
            table.key.in_(keys),
        )
        with self.resources.catalog.read() as connection:
            former = dict(connection.execute(statement).all())
        old = np.where(rows < self.moment.next_row, rows, 0).tolist()
        return np.array([former.get(k, row) for k, row in zip(keys, old, strict=True)], np.int64)

    @cached_property
    def recipe(self) -> Recipe:
        collection, settings = self.snapshot.collection, self.state.settings
        query, text = queries.resolve(self.resources, collection, settings["query"])
        return Recipe(
            collection_id=collection.id,
            generation=collection.generation,
            definitions=[asdict(feature) for feature in collection.features],
            profile_revision=self.moment.profile_revision,
            ranker=settings["ranker"],
            parameters=settings["parameters"],
            seed=settings["seed"],
            positive=list(self.examples["positive"]),
            negative=list(self.examples["negative"]),
            query=query,
            text=text,
        )

    def _read(self, rows: Sequence[int]) -> Vectors:
        positions = self.snapshot.locate("row", np.array(rows, np.int64))
        if (positions >= 0).all():
            return self.snapshot.vectors(positions)
        return recipes.cached_reader(self.resources, self.snapshot.collection.features)(rows)

    @cached_property
    def fitted(self) -> Fitted:
        """Only for a collection that has items."""
        return recipes.fit(self.resources, self.recipe, self._read)

    def check_taught(self) -> None:
        recipe = self.recipe
        if not (
            self.snapshot.collection.item_count and (recipe.positive or recipe.query or recipe.text)
        ):
            raise Conflict("the session knows of no match yet; give it a positive or a query first")
