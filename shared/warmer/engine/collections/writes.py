"""One write to a collection: the only code that changes items, vectors and tombstones."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

import orjson

from warmer.engine import documents
from warmer.engine.collections.profiles import with_new_profile
from warmer.engine.collections.spaces import learn_space_later
from warmer.engine.index.sizes import IndexSizes
from warmer.engine.jobs.inputs import IndexInput, SweepInput
from warmer.engine.jobs.queue import JobQueue
from warmer.schemas.problems import Busy
from warmer.storage.catalog import (
    claim_table,
    collection_table,
    item_table,
    source_table,
    tombstone_table,
    vector_table,
)
from warmer.storage.catalog.claim_table import Claim
from warmer.storage.catalog.collection_table import Collection, id_at
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.item_table import ItemRecord
from warmer.storage.hashes import new_keys, vector_hash

SWEEP_SECONDS = 3600


class Entry(NamedTuple):
    """An item to be written. `vectors` holds the stored bytes by feature id."""

    id: str
    parent: str | None
    document: bytes
    vectors: Mapping[int, bytes]
    is_sampled: bool = True


def check_room(catalog: Catalog, sizes: IndexSizes, collection: Collection) -> None:
    catalog.check_room()
    if collection.tail_rows >= sizes.most_tail_rows(collection):
        raise Busy("the index is catching up with earlier writes; send this again shortly")


def _files_of(items: Iterable[ItemRecord]) -> set[str]:
    loaded = (orjson.loads(item.document) for item in items if b'"file"' in item.document)
    return {documents.file_id(each) for each in loaded if "file" in each}


class Write:
    """Make it under the collection's lock, and end with `finish`. An item changes at most once."""

    def __init__(
        self, tx: Connection, collection: Collection, jobs: JobQueue, sizes: IndexSizes
    ) -> None:
        self.tx, self.collection, self._jobs, self._sizes = tx, collection, jobs, sizes
        self._revision = collection.revision + 1
        self._created = self._removed = self._revised = self._tail_rows = 0
        self._frees_ids = False  # whether some id may have lost its key
        self._vacated: set[str] = set()  # files that have lost an item
        self._occupied: set[str] = set()  # files that have gained one

    def find(self, ids: Iterable[str]) -> list[ItemRecord]:
        return item_table.by_ids(self.tx, self.collection, ids)

    def find_with_children(self, ids: Sequence[str]) -> list[ItemRecord]:
        return item_table.with_children(self.tx, self.collection, ids)

    def find_made_from(self, files: Sequence[str]) -> list[ItemRecord]:
        """The items that were made from these files, without the user's own children of them."""
        found = ((item, orjson.loads(item.document)) for item in self.find_with_children(files))
        wanted = set(files)
        return [
            item for item, each in found if "file" in each and documents.file_id(each) in wanted
        ]

    def release_claims(self, ids: Sequence[str]) -> list[Claim]:
        """Keep media jobs that were accepted earlier from writing these ids. Returns the claims."""
        return claim_table.take(self.tx, self.collection.addresses(ids))

    def put(self, entries: Sequence[Entry], replaced: Sequence[str]) -> int:
        """Upsert, and return how many of the ids are new.

        Where `replaced` names a file, its parts that are not among the entries go.
        """
        files = [each.id for each in source_table.by_ids(self.tx, self.collection.id, replaced)]
        addresses = self.collection.addresses([entry.id for entry in entries])
        old = {item.address: item for item in item_table.by_addresses(self.tx, addresses)}
        parts = [item for item in self.find_made_from(files) if item.address not in old]
        known = [(e, old[at]) for e, at in zip(entries, addresses, strict=True) if at in old]
        same = self._with_same_vectors(
            [(e, item) for e, item in known if item.vector_hash == vector_hash(e.vectors.values())]
        )
        keys = self._keys(entries, old.values())
        kept = {
            e.id: (item._replace(parent_key=keys.get(e.parent)), e.document)
            for e, item in known
            if item.row in same
        }
        self.remove(parts)
        replaced_items = [item for item in old.values() if item.row not in same]
        self._retire(replaced_items)
        self._removed += len(replaced_items)
        self._frees_ids |= any(
            item.parent_key not in (None, keys.get(e.parent)) for e, item in known
        )
        self.revise(list(kept.values()))
        self._insert([entry for entry in entries if entry.id not in kept], keys)
        return len(entries) - len(old)

    def _keys(self, entries: Sequence[Entry], old: Iterable[ItemRecord]) -> dict[str | None, int]:
        """By id, of the entries and their parents. An id has one key, whichever it is."""
        collection, parents = self.collection, list({e.parent for e in entries if e.parent})
        keys: dict[str | None, int] = {id_at(i.address): i.key for i in [*old, *self.find(parents)]}
        new = list({*parents, *(entry.id for entry in entries)} - keys.keys())
        keys |= zip(new, new_keys(new, collection.key_salt + self._frees_ids).tolist(), strict=True)
        held = item_table.keys_of_parents(self.tx, collection.addresses(new))
        return keys | {id_at(address): key for address, key in held.items()}

    def _with_same_vectors(self, pairs: Sequence[tuple[Entry, ItemRecord]]) -> set[int]:
        """A hash is only a hint: features may have been filled or switched since."""
        same = {item.row for _, item in pairs}
        for feature in {feature for entry, _ in pairs for feature in entry.vectors}:
            stored = vector_table.of_rows(self.tx, feature, sorted(same))
            for entry, item in pairs:
                if feature in entry.vectors and stored.get(item.row) != entry.vectors[feature]:
                    same.discard(item.row)
        return same

    def _insert(self, entries: Sequence[Entry], keys: Mapping[str | None, int]) -> None:
        """Column by column, since this is the inner loop of every bulk load."""
        collection, ids = self.collection, [entry.id for entry in entries]
        rows = range(first := collection.next_row + self._created, first + len(entries))
        digests = [vector_hash(entry.vectors.values()) for entry in entries]
        classes = [
            item_table.hash_class(collection.id, digest) if e.is_sampled else item_table.UNSAMPLED
            for e, digest in zip(entries, digests, strict=True)
        ]
        columns = zip(
            rows,
            repeat(collection.id),
            collection.addresses(ids),
            [entry.parent and collection.address(entry.parent) for entry in entries],
            repeat(self._revision),
            repeat(self._revision),
            map(keys.__getitem__, ids),
            [keys.get(entry.parent) for entry in entries],
            digests,
            classes,
            [entry.document for entry in entries],
        )
        items = list(map(ItemRecord._make, columns))
        vectors = [
            (row, feature, data)
            for row, entry in zip(rows, entries, strict=True)
            for feature, data in entry.vectors.items()
        ]
        item_table.insert(self.tx, items)
        vector_table.insert(self.tx, vectors)
        self._created += len(items)
        self._grow_tail(items)

    def revise(self, changes: Sequence[tuple[ItemRecord, bytes]]) -> None:
        """Give items new documents, and perhaps ids. They keep their keys, row ids and vectors."""
        changes = [(item, document) for item, document in changes if document != item.document]
        self._retire([item for item, _ in changes])
        revised = []
        for item, document in changes:
            fields, address = orjson.loads(document), self.collection.address
            own, parent = address(fields["id"]), fields.get("parent") and address(fields["parent"])
            self._frees_ids |= (own, parent) != (item.address, item.parent_address)
            revised.append(
                item._replace(
                    address=own, parent_address=parent, revision=self._revision, document=document
                )
            )
        item_table.insert(self.tx, revised)
        self._revised += len(revised)
        self._grow_tail(revised)

    def remove(self, items: Sequence[ItemRecord]) -> None:
        """Their vectors stay a while, for the cursors and jobs that still name them."""
        self._retire(items)
        self._removed += len(items)
        self._frees_ids |= bool(items)

    def _retire(self, items: Sequence[ItemRecord]) -> None:
        item_table.delete(self.tx, [item.row for item in items])
        tombstone_table.insert(self.tx, self._revision, items)
        self._vacated |= _files_of(items)

    def _grow_tail(self, items: Sequence[ItemRecord]) -> None:
        document_bytes = sum(len(item.document) for item in items)
        self._tail_rows += self.collection.as_tail_rows(len(items), document_bytes)
        self._occupied |= _files_of(items)

    def _forget_empty_files(self) -> None:
        doubtful = self._vacated - self._occupied
        empty = sorted(doubtful - _files_of(self.find_made_from([*doubtful])))
        self.release_claims(empty)
        source_table.delete(self.tx, self.collection.id, empty)
        self._jobs.ensure(self.tx, self.collection.id, SweepInput(), SWEEP_SECONDS)

    def finish(self) -> int:
        """Returns the collection's revision, which rises only if something changed."""
        before = self.collection
        if not (self._tail_rows or self._removed):
            return before.revision
        if self._vacated:
            self._forget_empty_files()
        now = replace(
            before,
            revision=self._revision,
            rows_created=before.rows_created + self._created,
            key_salt=before.key_salt + self._frees_ids,
            item_count=before.item_count + self._created - self._removed,
            writes=before.writes + self._created + self._removed + self._revised,
            tail_rows=before.tail_rows + self._tail_rows,
        )
        aged = now.writes >= now.profile_due
        now = collection_table.save(self.tx, with_new_profile(self.tx, now) if aged else now)
        if aged:
            learn_space_later(self.tx, self._jobs, now)
        may_be_stale = aged and (self._removed or self._revised) and now.indexed_revision
        if may_be_stale or self._sizes.is_build_due(now):
            self._jobs.ensure(self.tx, now.id, IndexInput())
        return now.revision
