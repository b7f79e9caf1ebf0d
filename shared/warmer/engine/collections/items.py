"""Writing items with the user's own vectors: upserts, metadata changes and deletes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import orjson

from warmer.engine import documents
from warmer.engine.access.lookup import find_collection, lock_collection, read_collection
from warmer.engine.access.open_conditions import Premise, check_all_met, premises, unmet_in
from warmer.engine.access.receipts import once
from warmer.engine.collections import vectors
from warmer.engine.collections.absent_fields import absence
from warmer.engine.collections.file_metadata import document_of, with_edit
from warmer.engine.collections.missing_files import files_passing
from warmer.engine.collections.naming import in_catalog
from warmer.engine.collections.time_fields import TimeCheck
from warmer.engine.collections.writes import Entry, Write, check_room, files_of
from warmer.engine.index.sizes import IndexSizes
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.spellings import Spellings, look_alikes, unicode_forms
from warmer.schemas.filters import named_fields
from warmer.schemas.items import Deletion, ItemIds, MetadataChanges, Upsert, Written
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict, Invalid, NotFound, Unavailable
from warmer.storage.catalog import (
    claim_table,
    item_table,
    missing_item_table,
    source_table,
    tombstone_table,
    vector_table,
)
from warmer.storage.catalog.claim_table import MetadataEdit
from warmer.storage.catalog.collection_table import Collection, id_at
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.item_table import ItemRecord
from warmer.storage.catalog.statements import chunks
from warmer.storage.segments.blocks import Block, read_blocks
from warmer.storage.segments.filters import Postings
from warmer.storage.subsets import Subset

FILES_IN_MEMORY = 50  # with the vectors of all their parts


def check_distinct(ids: Iterable[str]) -> None:
    for item_id, times in Counter(ids).most_common(1):
        if times > 1:
            raise Invalid(f"the id {item_id!r} appears {times} times in this request")


def check_no_clash(
    connection: Connection, collection: Collection, entries: Sequence[Entry]
) -> None:
    """For rows whose ids are only their numbers, which every such file has.

    A number may name an item only if that has the row's vectors, and so is that row. A file can
    then be loaded again, mended or extended, while no label passes to a stranger.
    """
    ids = [entry.id for entry in entries]
    rows = {item.address: item.row for item in item_table.by_ids(connection, collection, ids)}
    taken = [(e, rows[at]) for e in entries if (at := collection.address(e.id)) in rows]
    clashing = {source.id for source in source_table.by_ids(connection, collection.id, ids)}
    for feature in collection.features:
        stored = vector_table.of_rows(connection, feature.id, list(rows.values()))
        clashing.update(e.id for e, row in taken if stored.get(row) != e.vectors[feature.id])
    if clashing:
        raise Conflict(
            f"the id {next(filter(clashing.__contains__, ids))!r} belongs to an item with other "
            "vectors, which a row that has only a number may not replace. To add these rows, give "
            "them a new --id-prefix (`id_prefix` in an import); to replace items, load a file "
            "that has ids of its own"
        )


class _Scan(NamedTuple):
    """The ids that pass a filter, the fields of it that no item has, and its unmet premises."""

    ids: list[str]
    absent: list[str]
    unmet: list[Premise]


def _scan(
    connection: Connection, collection: Collection, clause: Mapping[str, Any], low: int
) -> _Scan:
    """Of the items that were written after revision `low`."""

    def parts() -> Iterator[tuple[Block, Subset]]:
        for block in read_blocks(connection, collection.id, [], low, collection.revision):
            block.postings = Postings.of(block.documents, only_for=clause)
            yield block, Subset.whole(len(block))

    ids: list[str] = []
    times = TimeCheck(clause if low == 0 else {})  # the latest few items may be unlike the rest
    absent, unmet = list(dict.fromkeys(named_fields(clause))), list(premises(clause))
    for block, whole in parts():
        times.see(block, whole)
        ids += map(documents.item_id, block.documents.take(np.flatnonzero(block.passing(clause))))
        absent = [name for name in absent if not block.passing({name: {"$exists": True}}).any()]
        unmet = unmet_in(block, unmet)
    times.finish(parts)
    return _Scan(ids, absent, unmet)


def _respelled(write: Write, ids: list[str], spellings: Spellings) -> dict[str, str]:
    """A missing file has no item, yet its id stands for no other."""
    stored = in_catalog(write.tx, write.collection, ids, spellings=spellings)
    files = {each.id for each in write.sources(list(stored))}
    return {typed: name for typed, name in stored.items() if typed not in files}


def as_stored(write: Write, ids: list[str]) -> list[str]:
    stored = _respelled(write, ids, look_alikes)
    return [stored.get(each, each) for each in ids]


def _to_delete(write: Write, ids: list[str]) -> list[str]:
    """An id that was just deleted stands for no other, or a repeat would delete its other form."""
    if not (stored := _respelled(write, ids, unicode_forms)):
        return ids
    gone = tombstone_table.lately_changed(write.tx, write.collection.id, list(stored))
    return [each if each in gone else stored.get(each, each) for each in ids]


def _edit_metadata(write: Write, request: MetadataChanges) -> int:
    """The edits of a file or of its part go into its source, and others into the item itself."""
    address, ids = write.collection.address, as_stored(write, [item.id for item in request.items])
    check_distinct(ids)
    changes = (MetadataEdit(item.metadata, request.replace) for item in request.items)
    edits = dict(zip(map(address, ids), changes, strict=True))
    own, files = write.find(ids), {each.id: each for each in write.sources(ids)}
    known = {item.address for item in own}
    parts = write.find_with_children([each for each in ids if address(each) not in known])
    named = [(part, part.parent_address or "") for part in parts] + [(i, i.address) for i in own]
    known |= {*map(address, files), *(name for _, name in named)}
    if unknown := [each for each in ids if address(each) not in known]:
        raise NotFound(f"there is no item {unknown[0]!r}")
    files = {name: with_edit(source, edits[address(name)]) for name, source in files.items()}
    for source in files.values():  # a missing one has no item that would be checked
        document_of(source, "", b"{}")
    revised = {item.row: (item, document) for item, document in write.redrawn(files)}
    files = {each.id: each for each in write.sources(list(files_of(own)))} | files
    for item, name in named:
        _, document = revised.get(item.row, (item, item.document))
        if "file" not in (fields := orjson.loads(document)):
            revised[item.row] = item, documents.with_metadata(document, *edits[name])
        elif name == item.address and (part := documents.part_of(fields)):
            source = files[fields["parent"]] = with_edit(files[fields["parent"]], edits[name], part)
            revised[item.row] = item, document_of(source, part, document)
    source_table.put(write.tx, list(files.values()))
    # An upload that is still queued gets the change too.
    claims = write.release_claims(ids)
    claim_table.put(write.tx, [c._replace(changes=[*c.changes, edits[c.address]]) for c in claims])
    write.revise(list(revised.values()))
    return len(revised)


def _forget_part_edits(write: Write, deleted: Sequence[ItemRecord]) -> None:
    ids = {id_at(item.address) for item in deleted}
    for source in write.sources(list(files_of(deleted) - ids)):
        if edits := source.part_edits:
            others = {part: own for part, own in edits.items() if source.id + part not in ids}
            source_table.put(write.tx, [source._replace(part_edits=others)])


def _delete_missing(write: Write, ids: Sequence[str]) -> int:
    missing = [each.id for each in write.sources(ids) if each.missing]
    if missing:
        write.forget(missing)
    return len(missing)


def _delete_missing_that_pass(write: Write, clause: Mapping[str, Any]) -> int:
    """Or else they would return with their files."""
    count = 0
    for doomed, others in files_passing(write.tx, write.collection.id, clause):
        missing_item_table.delete_items(write.tx, doomed)
        _delete_missing(write, list({i.file for i in doomed} - {i.file for i in others}))
        count += len(doomed)
    return count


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
                missing = _delete_missing_that_pass(write, clause)
                if doomed or missing:
                    check_all_met([each for each in unmet if each in newer.unmet], "deleted")
            else:
                missing = _delete_missing(write, doomed)
            found = write.find_with_children(doomed)
            _forget_part_edits(write, found)
            write.remove(found)
            write.forget_withdrawn([*doomed, *(id_at(item.address) for item in found)])
            # An id whose first upload is still queued counts too, though it has no item yet.
            present = {address for item in found for address in (item.address, item.parent_address)}
            return (
                missing
                + len(found)
                + sum(claim.address not in present for claim in write.release_claims(doomed))
            )

        written = self.commit(caller, collection, change, deletes=True)
        written.warnings = list(map(absence, absent))
        return written

    def withdraw(self, caller: Caller, name: str, request: ItemIds) -> Written:
        collection = read_collection(self.catalog, caller, name)
        return self.commit(caller, collection, partial(Write.withdraw, ids=request.ids))

    def mark_missing(self, caller: Caller, name: str, request: ItemIds) -> Written:
        def change(write: Write) -> int:
            self.catalog.check_room()
            ids = as_stored(write, request.ids)
            if unknown := set(ids) - {each.id for each in write.sources(ids)}:
                raise NotFound(f"there is no ingested file {min(unknown)!r}")
            return sum(map(write.mark_missing, chunks(ids, FILES_IN_MEMORY)))

        return self.commit(caller, read_collection(self.catalog, caller, name), change)

    def delete_missing(self, caller: Caller, name: str, request: ItemIds) -> Written:
        """Unlike `delete`, this spares a file that has come back since the caller looked."""
        collection = read_collection(self.catalog, caller, name)
        change = partial(_delete_missing, ids=request.ids)
        return self.commit(caller, collection, change, deletes=True)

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
        def changed() -> dict[str, Any]:
            count = change(write)
            warnings = [
                f"the missing file {each.id!r} is now called {each.kept_as!r}"
                for each in write.replaced
            ]
            return {"count": count, "revision": write.finish(), "warnings": warnings}

        with self.catalog.write() as tx:
            write = Write(tx, lock_collection(tx, collection.id), self.jobs, self.sizes)
            return Written(**once(tx, caller, changed, deletes))
