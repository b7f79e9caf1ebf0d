"""One write to a collection: the only code that changes items, vectors and tombstones."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
import sqlalchemy as sa

from warmer.engine import documents, indexing, jobs
from warmer.engine.profiles import replace_profile
from warmer.engine.resources import Resources
from warmer.schemas.problems import Busy
from warmer.storage import tables
from warmer.storage.catalog import chunks, insert_many
from warmer.storage.feature_cache import stored_vectors
from warmer.storage.records import Collection, short_hash, update_collection, vector_hash

SWEEP_SECONDS = 3600

_ITEMS = tables.items
Stored = sa.Row[Any]


@dataclass(frozen=True, slots=True)
class Entry:
    """An item to be written. `vectors` holds float32 bytes by feature id."""

    id: str
    parent: str | None
    document: bytes
    vectors: Mapping[int, bytes]


def check_room(resources: Resources, collection: Collection) -> None:
    if collection.tail_rows >= indexing.most_tail_rows(resources.options, collection):
        raise Busy("the index is catching up with earlier writes; send this again shortly")


class Write:
    """Make it under the collection's lock, and end with `finish`. An item changes at most once."""

    def __init__(self, resources: Resources, tx: sa.Connection, collection: Collection) -> None:
        self._resources, self.tx, self.collection = resources, tx, collection
        self._revision = collection.revision + 1
        self._created = self._removed = self._tail_rows = 0
        self._vacated: set[str] = set()  # files that have lost an item

    def _among(self, column: sa.Column[str], ids: Iterable[str]) -> list[Stored]:
        addresses = [self.collection.address(each) for each in ids]
        statement = sa.select(_ITEMS).where(column.in_(sa.bindparam("among", expanding=True)))
        return [
            row
            for chunk in chunks(addresses)
            for row in self.tx.execute(statement, {"among": chunk}).all()
        ]

    def find(self, ids: Iterable[str]) -> list[Stored]:
        return self._among(_ITEMS.c.address, ids)

    def find_with_parts(self, ids: Sequence[str]) -> list[Stored]:
        found = [*self.find(ids), *self._among(_ITEMS.c.parent_address, ids)]
        return list({item.row: item for item in found}.values())

    def files_among(self, ids: Sequence[str]) -> list[str]:
        """The ids that belong to ingested files."""
        table = tables.sources
        files = sa.select(table.c.id).where(table.c.collection_id == self.collection.id)
        if self.tx.scalar(files.limit(1)) is None:
            return []
        found = (self.tx.scalars(files.where(table.c.id.in_(chunk))) for chunk in chunks(ids))
        return [each for chunk in found for each in chunk]

    def release_claims(self, ids: Sequence[str]) -> list[Stored]:
        """Keep media jobs that were accepted earlier from writing these ids. Returns the claims."""
        table = tables.claims
        if self.tx.scalar(sa.select(table.c.job_id).limit(1)) is None:
            return []
        release = table.delete().returning(table)
        return [
            claim
            for chunk in chunks([self.collection.address(each) for each in ids])
            for claim in self.tx.execute(release.where(table.c.address.in_(chunk))).all()
        ]

    def find_pieces(self, files: Sequence[str]) -> list[Stored]:
        """The items that were made from these files, without the user's own children of them."""
        found = ((item, orjson.loads(item.document)) for item in self.find_with_parts(files))
        wanted = set(files)
        return [
            item for item, each in found if "file" in each and documents.file_id(each) in wanted
        ]

    def put(self, entries: Sequence[Entry], files: Sequence[str] = ()) -> None:
        """Upsert. Parts of `files` that are not among the entries are removed."""
        address = self.collection.address
        old = {item.address: item for item in self.find(entry.id for entry in entries)}
        pieces = [item for item in self.find_pieces(files) if item.address not in old]
        hashes = [vector_hash(entry.vectors.values()) for entry in entries]
        pairs = [(entry, old.get(address(entry.id))) for entry in entries]
        same = self._with_same_vectors(
            [
                (e, item)
                for (e, item), h in zip(pairs, hashes, strict=True)
                if item and item.hash == h
            ]
        )
        gone = [item for item in [*old.values(), *pieces] if item.row not in same]
        self.remove(gone)
        self.revise([(item, e.document) for e, item in pairs if item and item.row in same])
        self._insert(
            [
                (entry, digest)
                for (entry, item), digest in zip(pairs, hashes, strict=True)
                if not (item and item.row in same)
            ]
        )

    def _with_same_vectors(self, pairs: Sequence[tuple[Entry, Stored]]) -> set[int]:
        """A hash is only a hint: features may have been filled or switched since."""
        same = {item.row for _, item in pairs}
        for feature in {feature for entry, _ in pairs for feature in entry.vectors}:
            stored = stored_vectors(self.tx, feature, sorted(same))
            for entry, item in pairs:
                if feature in entry.vectors and stored.get(item.row) != entry.vectors[feature]:
                    same.discard(item.row)
        return same

    def _insert(self, hashed: Sequence[tuple[Entry, int]]) -> None:
        collection, revision = self.collection, self._revision
        items, vectors = [], []
        for row, (entry, digest) in enumerate(hashed, collection.next_row + self._created):
            parent = entry.parent and collection.address(entry.parent)
            place = row, collection.id, collection.address(entry.id), parent, revision, revision
            hashes = short_hash(entry.id.encode()), digest, collection.lot(digest)
            items.append((*place, *hashes, entry.document))
            vectors += [(row, feature, data) for feature, data in entry.vectors.items()]
        insert_many(self.tx, _ITEMS, items)
        insert_many(self.tx, tables.vectors, vectors)
        self._created += len(items)
        self._grow_tail([entry.document for entry, _ in hashed])

    def revise(self, changes: Sequence[tuple[Stored, bytes]]) -> None:
        """Give items new documents. They keep their row ids, since their vectors stay."""
        changes = [(item, document) for item, document in changes if document != item.document]
        self._retire([item for item, _ in changes])
        revised = []
        for item, document in changes:
            parent = orjson.loads(document).get("parent")
            new = {"parent_address": parent and self.collection.address(parent)}
            new |= {"revision": self._revision, "document": document}
            revised.append(tuple((item._asdict() | new).values()))
        insert_many(self.tx, _ITEMS, revised)
        self._grow_tail([document for _, document in changes])

    def remove(self, items: Sequence[Stored]) -> None:
        """Their vectors stay a while, for the cursors and jobs that still name them."""
        self._retire(items)
        self._removed += len(items)

    def _retire(self, items: Sequence[Stored]) -> None:
        for chunk in chunks([item.row for item in items]):
            self.tx.execute(_ITEMS.delete().where(_ITEMS.c.row.in_(chunk)))
        now = time.time()
        graves = [(self.collection.id, self._revision, item.row, item.key, now) for item in items]
        insert_many(self.tx, tables.tombstones, graves)
        loaded = (orjson.loads(item.document) for item in items if b'"file"' in item.document)
        self._vacated |= {documents.file_id(each) for each in loaded if "file" in each}

    def _grow_tail(self, written: Sequence[bytes]) -> None:
        self._tail_rows += len(written) + sum(map(len, written)) // self.collection.row_bytes

    def _forget_empty_files(self) -> None:
        remaining = (orjson.loads(item.document) for item in self.find_pieces([*self._vacated]))
        empty = self._vacated - set(map(documents.file_id, remaining))
        self.release_claims(sorted(empty))
        table = tables.sources
        for chunk in chunks(sorted(empty)):
            named = table.c.collection_id == self.collection.id, table.c.id.in_(chunk)
            self.tx.execute(table.delete().where(*named))
        jobs.ensure(self._resources, self.tx, "sweep", self.collection.id, SWEEP_SECONDS)

    def finish(self) -> int:
        """Returns the collection's revision, which rises only if something changed."""
        before = self.collection
        if not (self._tail_rows or self._removed):
            return before.revision
        if self._vacated:
            self._forget_empty_files()
        now = update_collection(
            self.tx,
            before.id,
            revision=self._revision,
            rows_created=before.rows_created + self._created,
            item_count=before.item_count + self._created - self._removed,
            writes=before.writes + self._created + self._removed,
            tail_rows=before.tail_rows + self._tail_rows,
        )
        aged = now.writes >= now.profile_due
        if aged:
            replace_profile(self.tx, now)
        may_be_stale = aged and self._removed and now.indexed_revision
        if may_be_stale or indexing.is_due(self._resources, now):
            jobs.ensure(self._resources, self.tx, "index", now.id)
        return now.revision
