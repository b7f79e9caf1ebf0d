"""Writing items with the user's own vectors: upserts, metadata changes and deletes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from warmer.engine import documents
from warmer.engine.access.lookup import find_collection, lock_collection, read_collection
from warmer.engine.access.open_conditions import Premise, check_all_met, premises, unmet_in
from warmer.engine.access.receipts import once
from warmer.engine.collections import vectors
from warmer.engine.collections.absent_fields import absence
from warmer.engine.collections.naming import in_catalog
from warmer.engine.collections.numbered_rows import check_no_clash
from warmer.engine.collections.writes import Entry, Write, check_room
from warmer.engine.index.sizes import IndexSizes
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.spellings import unicode_forms
from warmer.schemas.filters import named_fields
from warmer.schemas.items import Deletion, MetadataChanges, Upsert, Written
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Invalid, NotFound, Unavailable
from warmer.storage.catalog import claim_table, tombstone_table
from warmer.storage.catalog.claim_table import MetadataEdit
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.item_table import ItemRecord
from warmer.storage.segments.blocks import read_blocks


def check_distinct(ids: Iterable[str]) -> None:
    for item_id, times in Counter(ids).most_common(1):
        if times > 1:
            raise Invalid(f"the id {item_id!r} appears {times} times in this request")


class _Scan(NamedTuple):
    """The ids that pass a filter, the fields of it that no item has, and its unmet premises."""

    ids: list[str]
    absent: list[str]
    unmet: list[Premise]


def _scan(
    connection: Connection, collection: Collection, clause: Mapping[str, Any], low: int
) -> _Scan:
    """Of the items that were written after revision `low`."""
    ids: list[str] = []
    absent, unmet = list(dict.fromkeys(named_fields(clause))), list(premises(clause))
    for block in read_blocks(connection, collection.id, [], low, collection.revision):
        ids += map(documents.item_id, block.documents.take(np.flatnonzero(block.passing(clause))))
        absent = [name for name in absent if not block.passing({name: {"$exists": True}}).any()]
        unmet = unmet_in(block, unmet)
    return _Scan(ids, absent, unmet)


def _as_stored(write: Write, ids: list[str]) -> list[str]:
    stored = in_catalog(write.tx, write.collection, ids)
    return [stored.get(each, each) for each in ids]


def _to_delete(write: Write, ids: list[str]) -> list[str]:
    """An id that was just deleted stands for no other, or a repeat would delete its other form."""
    collection = write.collection
    if not (stored := in_catalog(write.tx, collection, ids, spellings=unicode_forms)):
        return ids
    gone = tombstone_table.lately_changed(write.tx, collection.id, list(stored))
    return [each if each in gone else stored.get(each, each) for each in ids]


def _edit_metadata(write: Write, request: MetadataChanges) -> int:
    address, ids = write.collection.address, _as_stored(write, [item.id for item in request.items])
    check_distinct(ids)
    changes = (MetadataEdit(item.metadata, request.replace) for item in request.items)
    edits = dict(zip(map(address, ids), changes, strict=True))
    own = write.find(ids)
    known = {item.address for item in own}
    parts = write.find_with_children([each for each in ids if address(each) not in known])
    named = [(part, part.parent_address or "") for part in parts] + [(i, i.address) for i in own]
    known |= {name for _, name in named}
    if unknown := [each for each in ids if address(each) not in known]:
        raise NotFound(f"there is no item {unknown[0]!r}")
    revised: dict[int, tuple[ItemRecord, bytes]] = {}
    for item, name in named:
        _, document = revised.get(item.row, (item, item.document))
        revised[item.row] = item, documents.with_metadata(document, *edits[name])
    # An upload that is still queued gets the change too.
    claims = write.release_claims(ids)
    claim_table.put(write.tx, [c._replace(changes=[*c.changes, edits[c.address]]) for c in claims])
    write.revise(list(revised.values()))
    return len(revised)


@dataclass(frozen=True)
class Items:
    catalog: Catalog
    jobs: JobQueue
    sizes: IndexSizes

    def upsert(self, caller: Caller, name: str, request: Upsert) -> Written:
        collection = read_collection(self.catalog, caller, name)
        check_room(self.catalog, self.sizes, collection)  # and again under the lock
        ids = [item.id for item in request.items]
        check_distinct(ids)
        sent = [item.vectors for item in request.items]
        parsed = vectors.parse_sets(
            collection.all_features, collection.features, sent, lambda index: f"item {ids[index]!r}"
        )
        data: list[dict[int, bytes]] = [{} for _ in ids]
        for feature, (having, array) in parsed.items():
            for index, vector in zip(having, feature.to_rows(array), strict=True):
                data[index][feature.id] = vector
        parents = [item.parent for item in request.items]
        entries = list(map(Entry, ids, parents, map(documents.of_new_item, request.items), data))
        if request.dry_run:
            with self.catalog.read() as connection:
                check_no_clash(connection, collection, entries if request.numbered else [])
            return Written(count=0, revision=collection.revision)

        def change(write: Write) -> int:
            if write.collection.all_features != collection.all_features:
                raise Unavailable("the collection's features have just changed; send this again")
            check_room(self.catalog, self.sizes, write.collection)
            if request.numbered:
                check_no_clash(write.tx, write.collection, entries)
            write.release_claims(ids)
            write.put(entries, ids)
            return len(entries)

        return self.commit(caller, collection, change)

    def change_metadata(self, caller: Caller, name: str, request: MetadataChanges) -> Written:
        def change(write: Write) -> int:
            check_room(self.catalog, self.sizes, write.collection)
            return _edit_metadata(write, request)

        return self.commit(caller, read_collection(self.catalog, caller, name), change)

    def delete(self, caller: Caller, name: str, request: Deletion) -> Written:
        """Unknown ids are passed over, so that a repeat does no harm."""
        clause = request.filter
        with self.catalog.read() as connection:
            collection = find_collection(connection, caller, name)
            # The long scan holds no lock. Under the lock, only what has changed since is scanned.
            ids, absent, unmet = (
                _scan(connection, collection, clause, 0) if clause else (request.ids or [], [], [])
            )

        def change(write: Write) -> int:
            doomed = ids if clause else _to_delete(write, ids)
            if clause:
                unchanged = (i for i in write.find(ids) if i.revision <= collection.revision)
                newer = _scan(write.tx, write.collection, clause, collection.revision)
                doomed = [documents.item_id(item.document) for item in unchanged] + newer.ids
                if doomed:
                    check_all_met([each for each in unmet if each in newer.unmet], "deleted")
            found = write.find_with_children(doomed)
            write.remove(found)
            # An id whose first upload is still queued counts too, though it has no item yet.
            present = {address for item in found for address in (item.address, item.parent_address)}
            return len(found) + sum(
                claim.address not in present for claim in write.release_claims(doomed)
            )

        written = self.commit(caller, collection, change, deletes=True)
        written.warnings = list(map(absence, absent))
        return written

    def delete_one(self, caller: Caller, name: str, item_id: str) -> None:
        if not self.delete(caller, name, Deletion(ids=[item_id])).count:
            raise NotFound(f"there is no item {item_id!r}")

    def commit(
        self,
        caller: Caller,
        collection: Collection,
        change: Callable[[Write], int],
        deletes: bool = False,
    ) -> Written:
        with self.catalog.write() as tx:
            write = Write(tx, lock_collection(tx, collection.id), self.jobs, self.sizes)
            return Written(
                **once(
                    tx,
                    caller,
                    lambda: {"count": change(write), "revision": write.finish()},
                    deletes,
                )
            )
