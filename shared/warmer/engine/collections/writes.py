"""One write to a collection: the only code that changes items, vectors and tombstones."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count, repeat
from typing import NamedTuple

import orjson

from warmer.engine import documents
from warmer.engine.collections.file_metadata import document_of
from warmer.engine.collections.profiles import with_new_profile
from warmer.engine.collections.spaces import learn_space_later
from warmer.engine.index.sizes import IndexSizes
from warmer.engine.jobs.inputs import IndexInput, SweepInput
from warmer.engine.jobs.queue import JobQueue
from warmer.schemas import limits
from warmer.schemas.items import Replaced
from warmer.schemas.problems import Busy, Invalid
from warmer.storage.catalog import (
    claim_table,
    collection_table,
    item_table,
    missing_item_table,
    source_table,
    tombstone_table,
    vector_table,
    withdrawn_table,
)
from warmer.storage.catalog.claim_table import Claim
from warmer.storage.catalog.collection_table import Collection, id_at
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.item_table import ItemRecord
from warmer.storage.catalog.missing_item_table import MissingItem
from warmer.storage.catalog.source_table import SourceRecord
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


def files_of(items: Iterable[ItemRecord]) -> set[str]:
    loaded = (orjson.loads(item.document) for item in items if b'"file"' in item.document)
    return {documents.file_id(each) for each in loaded if "file" in each}


class Write:
    """Make it under the collection's lock, and end with `finish`.

    An item changes at most once in a revision. After `finish`, the write goes on with the next.
    """

    def __init__(
        self, tx: Connection, collection: Collection, jobs: JobQueue, sizes: IndexSizes
    ) -> None:
        self.tx, self._jobs, self._sizes = tx, jobs, sizes
        self.replaced: list[Replaced] = []  # the files that have been set aside
        self._begin(collection)

    def _begin(self, collection: Collection) -> None:
        self.collection, self._revision = collection, collection.revision + 1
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

    def sources(self, ids: Sequence[str]) -> list[SourceRecord]:
        return source_table.by_ids(self.tx, self.collection.id, ids)

    def redrawn(self, sources: Mapping[str, SourceRecord]) -> list[tuple[ItemRecord, bytes]]:
        """The items of the files that have these ids now, with their documents by the sources."""
        found = ((item, orjson.loads(item.document)) for item in self.find_made_from(list(sources)))
        return [
            (i, document_of(sources[documents.file_id(each)], documents.part_of(each), i.document))
            for i, each in found
        ]

    def mark_missing(self, files: Sequence[str]) -> int:
        """Their items leave the collection, and are kept with their keys. Counts the files."""
        sources = [each._replace(missing=True) for each in self.sources(files) if not each.missing]
        items = self.find_made_from([each.id for each in sources])
        rows, kept = [item.row for item in items], []
        stored = {
            f.id: vector_table.of_rows(self.tx, f.id, rows) for f in self.collection.all_features
        }
        for item in items:
            fields = orjson.loads(item.document)
            named = self.collection.id, documents.file_id(fields), documents.part_of(fields)
            keys = item.key, item.key if item.parent_key is None else item.parent_key
            document = documents.dump(**fields | {"metadata": None})
            vectors = {f: by_row[item.row] for f, by_row in stored.items() if item.row in by_row}
            kept.append(MissingItem(*named, *keys, document, vectors))
        missing_item_table.put(self.tx, kept)
        source_table.put(self.tx, sources)
        self.remove(items)
        return len(sources)

    def withdraw(self, ids: Sequence[str]) -> int:
        """Remove the user's own items, and keep their keys and their parents' for these ids."""
        items = self.find(ids)
        if files := files_of(items):
            raise Invalid(f"{min(files)!r} is an ingested file; mark it as missing instead")
        parents = {id_at(i.parent_address): i.parent_key or 0 for i in items if i.parent_address}
        keys = parents | {id_at(item.address): item.key for item in items}
        withdrawn_table.put(self.tx, self.collection.id, keys)
        self.remove(items)
        return len(items)

    def forget_withdrawn(self, ids: Sequence[str]) -> None:
        """What comes under one of these ids from now on is another thing."""
        withdrawn_table.take(self.tx, self.collection.id, ids)

    def move_sources(self, sources: Mapping[str, SourceRecord]) -> None:
        """By the ids that they had. Their missing items go along."""
        moved = [old for old, source in sources.items() if old != source.id]
        kept = missing_item_table.of_files(self.tx, self.collection.id, moved)
        self._drop_sources(moved)
        source_table.put(self.tx, list(sources.values()))
        missing_item_table.put(self.tx, [i._replace(file=sources[i.file].id) for i in kept])

    def move_missing(self, source: SourceRecord, to: str) -> None:
        """With the user's own items that have it as their parent. Ends the revision."""
        self.move_sources({source.id: source._replace(id=to)})
        children = (
            (item, orjson.loads(item.document)) for item in self.find_with_children([source.id])
        )
        self.revise([(item, documents.dump(**each | {"parent": to})) for item, each in children])
        self.finish()

    def set_aside(self, ids: Sequence[str]) -> None:
        """Free those of the ids that missing files have, for other things."""
        for source in (each for each in self.sources(ids) if each.missing):
            start = source.id.encode()[: limits.FILE_ID_BYTES - 100].decode(errors="ignore")
            tried = (f"{start} (replaced {source.sha256[:6]}{n or ''})" for n in count())
            to = next(t for t in tried if not (self.sources([t]) or self.find_with_children([t])))
            self.move_missing(source._replace(former_id=source.former_id or source.id), to)
            self.replaced.append(Replaced(id=source.id, kept_as=to))

    def forget(self, files: Sequence[str]) -> None:
        """Delete the sources of files that have no items in the collection."""
        self.release_claims(files)
        self._drop_sources(files)
        self._jobs.ensure(self.tx, self.collection.id, SweepInput(), SWEEP_SECONDS)

    def _drop_sources(self, files: Sequence[str]) -> None:
        source_table.delete(self.tx, self.collection.id, files)
        missing_item_table.delete(self.tx, self.collection.id, files)

    def release_claims(self, ids: Sequence[str]) -> list[Claim]:
        """Keep media jobs that were accepted earlier from writing these ids. Returns the claims."""
        return claim_table.take(self.tx, self.collection.addresses(ids))

    def put(
        self, entries: Sequence[Entry], replaced: Sequence[str], given_keys: Mapping[str, int] = {}
    ) -> int:
        """Upsert, and return how many of the ids are new. `given_keys` are those of missing items.

        Where `replaced` names a file, its parts that are not among the entries go.
        """
        files = [each.id for each in self.sources(replaced)]
        self.set_aside(files)
        addresses = self.collection.addresses([entry.id for entry in entries])
        old = {item.address: item for item in item_table.by_addresses(self.tx, addresses)}
        parts = [item for item in self.find_made_from(files) if item.address not in old]
        known = [(e, old[at]) for e, at in zip(entries, addresses, strict=True) if at in old]
        same = self._with_same_vectors(
            [(e, item) for e, item in known if item.vector_hash == vector_hash(e.vectors.values())]
        )
        keys = self._keys(entries, old.values(), given_keys)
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

    def _keys(
        self, entries: Sequence[Entry], old: Iterable[ItemRecord], given: Mapping[str, int]
    ) -> dict[str | None, int]:
        """By id, of the entries and their parents. An id has one key, whichever it is."""
        collection, parents = self.collection, list({e.parent for e in entries if e.parent})
        keys: dict[str | None, int] = {id_at(i.address): i.key for i in [*old, *self.find(parents)]}
        missing = missing_item_table.keys(self.tx, collection.id, parents)
        kept = {parent: missing[parent] for parent in parents if parent in missing} | {**given}
        keys |= {name: key for name, key in kept.items() if name not in keys}
        new = list({*parents, *(entry.id for entry in entries)} - keys.keys())
        keys |= zip(new, new_keys(new, collection.key_salt + self._frees_ids).tolist(), strict=True)
        keys |= withdrawn_table.take(self.tx, collection.id, new).items()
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
        self._vacated |= files_of(items)

    def _grow_tail(self, items: Sequence[ItemRecord]) -> None:
        document_bytes = sum(len(item.document) for item in items)
        self._tail_rows += self.collection.as_tail_rows(len(items), document_bytes)
        self._occupied |= files_of(items)

    def _forget_empty_files(self) -> None:
        doubtful = self._vacated - self._occupied
        empty = self.sources(sorted(doubtful - files_of(self.find_made_from([*doubtful]))))
        self.forget([each.id for each in empty if not each.missing])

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
        self._begin(now)
        return now.revision
