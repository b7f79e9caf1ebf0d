"""The examples that a search has from a concept, where the collection lacks their items.

In a recipe such an example stands as a negative row id: minus its number in the concept's set.
"""

from collections.abc import Collection as Among
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from warmer.engine.result_cache import ResultCache
from warmer.learning.arrays import Floats
from warmer.schemas.problems import Conflict
from warmer.storage.catalog import example_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.event_table import Label, Origin
from warmer.storage.catalog.example_table import Example
from warmer.storage.features import Feature

KEPT_TYPE = np.dtype("<f4")


@dataclass(frozen=True)
class KeptExamples:
    catalog: Catalog
    results: ResultCache

    def of(self, set_id: str) -> list[Example]:
        if (found := self.results.peek(("examples", set_id), None)) is None:
            with self.catalog.read() as connection:
                found = example_table.examples(connection, set_id)
            self.results.put(("examples", set_id), 300 * len(found), found)
        return list(found)

    def standing_in(
        self, origin: Origin, collection: Collection, absent: Among[int]
    ) -> dict[int, tuple[int | None, Label]]:
        """By row id, with their keys here: those without an item, and those whose is `absent`."""
        if any(str(feature.id) not in origin.columns for feature in collection.features):
            return {}
        found: dict[int, tuple[int | None, Label]] = {}
        for each in self.of(origin.example_set):
            key = each.key if origin.linked is None else origin.linked.get(each.number)
            if each.has_vectors and (key is None or key in absent):
                found[-each.number] = key, each.label
        return found

    def vectors(
        self, origin: Origin, features: Sequence[Feature], rows: Sequence[int]
    ) -> dict[str, Floats]:
        def load() -> Floats:
            with self.catalog.read() as connection:
                found = example_table.vectors(connection, origin.example_set, [-r for r in rows])
            if len(found) < len(rows):
                raise Conflict("the concept that this search started from has been deleted")
            data = b"".join([found[-row] for row in rows])
            return np.frombuffer(data, KEPT_TYPE).reshape(len(rows), -1)

        size_bytes = len(rows) * KEPT_TYPE.itemsize * sum(feature.dim for feature in features)
        whole = self.results.get((origin.example_set, tuple(rows)), size_bytes, load)
        starts = {feature: origin.columns[str(feature.id)] for feature in features}
        return {f.name: whole[:, start : start + f.dim] for f, start in starts.items()}
