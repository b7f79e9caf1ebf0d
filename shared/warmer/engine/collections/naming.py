"""Between the ids that callers use and the keys that everything else does.

An item or a file has a key, a number that never changes and that nothing else ever gets. Its id is
only a name for the key. A request's ids become keys here, and keys become ids again for the reply.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from warmer.engine import documents
from warmer.engine.index.selections import Selection
from warmer.engine.index.snapshots import Snapshot
from warmer.engine.spellings import Spellings, look_alikes, respelled
from warmer.learning.arrays import Ints
from warmer.schemas.problems import Invalid
from warmer.storage.catalog import item_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Connection
from warmer.storage.hashes import id_hashes
from warmer.storage.segments.blocks import Column, ParentColumn

GONE = " (deleted)"
"""Follows the last known id of something that is gone, if something else has that id now."""


def as_array(keys: Iterable[int]) -> Ints:
    return np.fromiter(keys, np.int64)


@dataclass(frozen=True, eq=False)
class Located:
    """Where some keys are. A key may be that of an item, of a file with parts, or of both.

    `items` has each one's position, or -1. `parts[i]` is a part of the file `owners[i]`.
    """

    items: Ints
    owners: Ints
    parts: Ints

    def standing(self) -> Ints:
        """A position to stand for each key: its item's, or else its first part's, or else -1."""
        if not len(self.parts):
            return self.items
        files, first = np.unique(self.owners, return_index=True)
        positions = self.items.copy()
        positions[files] = np.where(positions[files] < 0, self.parts[first], positions[files])
        return positions


@dataclass(frozen=True, eq=False)
class Visible:
    """A snapshot as one caller sees it. What fails the caller's `filter` is as if deleted."""

    snapshot: Snapshot
    filter: Mapping[str, Any] | None

    def passing(self, *clauses: Mapping[str, Any] | None) -> Selection:
        return self.snapshot.passing(self.filter, *clauses)

    def items(self, values: Ints, column: Column = "key") -> Ints:
        """The position of the item with each key, or -1."""
        positions = self.snapshot.locate(column, values)
        if self.filter and (positions >= 0).any():
            positions[~self.passing().has(positions)] = -1
        return positions

    def locate(self, keys: Iterable[int]) -> Located:
        """A file's parts come in the order of their row ids."""
        return self._locate(as_array(keys), "key", "parent_key")

    def _locate(self, values: Ints, own: Column, parents: ParentColumn) -> Located:
        owners, parts = self.snapshot.parts(values, parents)
        if len(parts):
            order = np.lexsort((self.snapshot.column("row", parts), owners))
            order = order[self.passing().has(parts[order])] if self.filter else order
            owners, parts = owners[order], parts[order]
        return Located(self.items(values, own), owners, parts)

    def _read(self, located: Located, own: Column, parents: Column) -> Ints:
        """A column's value for each that was located, or -1. A file's is read from a part."""
        standing, values = located.standing(), np.full(len(located.items), -1)
        is_item = located.items >= 0
        for column, which in ((own, is_item), (parents, ~is_item & (standing >= 0))):
            if which.any():
                values[which] = self.snapshot.column(column, standing[which])
        return values

    def _exact_keys(self, ids: Sequence[str]) -> dict[str, int]:
        located = self._locate(id_hashes(ids), "id_hash", "parent_hash")
        keys = self._read(located, "key", "parent_key").tolist()
        return {name: key for name, key in zip(ids, keys, strict=True) if key >= 0}

    def keys_of(
        self, ids: Iterable[str], known: Callable[[], Mapping[int, str]] = dict
    ) -> dict[str, int]:
        """By id as it was typed, for those that name something.

        `known` gives the ids by which the caller knew some keys. So a label can still be changed
        after its item has gone.
        """
        ids = list(ids)
        keys = self._exact_keys(ids)
        if len(keys) < len(ids):
            shown = {name: key for key, name in self.ids_of(known()).items()}
            keys |= {each: shown[each] for each in ids if each in shown}
        if missing := [each for each in ids if each not in keys]:
            stored = respelled(missing, self._exact_keys)
            others = self._exact_keys(list(stored.values()))
            keys |= {typed: others[name] for typed, name in stored.items()}
        return keys

    def ids_of(self, known: Mapping[int, str]) -> dict[int, str]:
        """The id that each key has now. One that is gone, or hidden, keeps its known id."""
        ids, keys, located = dict(known), as_array(known), self.locate(known)
        hashes = self._read(located, "id_hash", "parent_hash")
        renamed = np.flatnonzero((hashes >= 0) & (hashes != id_hashes(list(known.values()))))
        found = map(orjson.loads, self.snapshot.documents(located.standing()[renamed]))
        for at, fields in zip(renamed.tolist(), found, strict=True):
            ids[int(keys[at])] = fields["id" if located.items[at] >= 0 else "parent"]
        gone = keys[hashes < 0].tolist()
        taken = set(self._exact_keys([ids[key] for key in gone])) if gone else set()
        for key in gone:
            while ids[key] in taken:
                ids[key] += GONE
            taken.add(ids[key])
        return ids

    def documents(self, keys: Sequence[int]) -> list[bytes]:
        """Of keys that are there. A file that is no item is told of by its first part."""
        located = self.locate(keys)
        found = zip(self.snapshot.documents(located.standing()), located.items >= 0, strict=True)
        return [each if is_item else documents.of_its_file(each) for each, is_item in found]


def check_known(ids: Iterable[str], keys: Mapping[str, int]) -> None:
    if unknown := [each for each in ids if each not in keys]:
        more = f", nor {len(unknown) - 1} more of the labelled ids" if len(unknown) > 1 else ""
        raise Invalid(f"there is no item {unknown[0]!r}{more}")


def in_catalog(
    connection: Connection,
    collection: Collection,
    ids: Iterable[str],
    clause: Mapping[str, Any] | None = None,
    spellings: Spellings = look_alikes,
) -> dict[str, str]:
    """As `spellings.respelled`, for a service that holds no snapshot."""

    def existing(some: list[str]) -> set[str]:
        items = item_table.with_children(connection, collection, some)
        seen = [orjson.loads(i.document) for i in items if documents.passes(i.document, clause)]
        return {name for each in seen for name in (each["id"], documents.file_id(each))}

    return respelled(ids, existing, spellings)
