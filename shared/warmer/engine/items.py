"""Writing items with the user's own vectors: upserts, metadata changes and deletes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa

from warmer.engine import documents, vectors
from warmer.engine.access import find_collection, lock_collection, read_collection
from warmer.engine.receipts import once
from warmer.engine.resources import Resources
from warmer.engine.writing import Entry, Write, check_room
from warmer.schemas.base import check_metadata
from warmer.schemas.items import Deletion, MetadataChanges, Upsert, Written
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Invalid, NotFound, Unavailable
from warmer.storage import tables
from warmer.storage.catalog import replace_rows
from warmer.storage.parts import read_parts
from warmer.storage.records import Collection


def check_distinct(ids: Iterable[str]) -> None:
    for item_id, times in Counter(ids).most_common(1):
        if times > 1:
            raise Invalid(f"the id {item_id!r} appears {times} times in this request")


def _commit(
    resources: Resources, caller: Caller, collection: Collection, change: Callable[[Write], int]
) -> Written:
    with resources.catalog.write() as tx:
        write = Write(resources, tx, lock_collection(tx, collection.id))
        return Written(
            **once(tx, caller, lambda: {"count": change(write), "revision": write.finish()})
        )


def upsert(resources: Resources, caller: Caller, name: str, request: Upsert) -> Written:
    collection = read_collection(resources, caller, name)
    check_room(resources, collection)  # again under the lock; this spares the work below
    ids = [item.id for item in request.items]
    check_distinct(ids)
    sent = [item.vectors for item in request.items]
    parsed = vectors.parse_sets(
        collection.all_features, collection.features, sent, lambda index: f"item {ids[index]!r}"
    )
    data: list[dict[int, bytes]] = [{} for _ in ids]
    for feature, (having, array) in parsed.items():
        for index, vector in zip(having, array, strict=True):
            data[index][feature.id] = vector.tobytes()
    entries = [
        Entry(item.id, item.parent, documents.dump(**vars(item) | {"vectors": None}), stored)
        for item, stored in zip(request.items, data, strict=True)
    ]

    def change(write: Write) -> int:
        if write.collection.definitions != collection.definitions:
            raise Unavailable("the collection's features have just changed; send this again")
        check_room(resources, write.collection)
        write.release_claims(ids)
        write.put(entries, write.files_among(ids))
        return len(entries)

    return _commit(resources, caller, collection, change)


def with_metadata(document: bytes, metadata: Mapping[str, Any], replace: bool) -> bytes:
    fields = orjson.loads(document)
    if not replace:
        merged = {**fields.get("metadata", {}), **metadata}
        metadata = {key: value for key, value in merged.items() if metadata.get(key, 0) is not None}
    try:
        return documents.dump(**fields | {"metadata": check_metadata(dict(metadata))})
    except ValueError as error:
        raise Invalid(f"item {fields['id']!r}: {error}") from None


def change_metadata(
    resources: Resources, caller: Caller, name: str, request: MetadataChanges
) -> Written:
    ids = [item.id for item in request.items]
    check_distinct(ids)

    def change(write: Write) -> int:
        check_room(resources, write.collection)
        own = write.find(ids)
        addresses = {item.address for item in own}
        wanted = {write.collection.address(item.id): item for item in request.items}
        files = [item.id for address, item in wanted.items() if address not in addresses]
        parts = write.find_with_parts(files)
        addresses |= {item.parent_address for item in parts}
        if unknown := [item.id for address, item in wanted.items() if address not in addresses]:
            raise NotFound(f"there is no item {unknown[0]!r}")
        revised: dict[int, tuple[Any, bytes]] = {}
        for item, address in [(p, p.parent_address) for p in parts] + [(i, i.address) for i in own]:
            _, document = revised.get(item.row, (item, item.document))
            metadata = wanted[address].metadata
            revised[item.row] = item, with_metadata(document, metadata, request.replace)
        claims = [claim._asdict() for claim in write.release_claims(ids)]
        for claim in claims:  # an upload that is still queued gets the change too
            claim["changes"].append([wanted[claim["address"]].metadata, request.replace])
        replace_rows(write.tx, tables.claims, claims)
        write.revise(list(revised.values()))
        return len(revised)

    return _commit(resources, caller, read_collection(resources, caller, name), change)


def _matching(
    connection: sa.Connection, collection: Collection, clause: Mapping[str, Any], low: int
) -> list[str]:
    return [
        orjson.loads(document)["id"]
        for part in read_parts(connection, collection.id, [], low, collection.revision)
        for document in part.documents.take(np.flatnonzero(part.passing(clause)))
    ]


def delete(resources: Resources, caller: Caller, name: str, request: Deletion) -> Written:
    """Unknown ids are passed over, so that a repeat does no harm."""
    clause = request.filter
    with resources.catalog.read() as connection:
        collection = find_collection(connection, caller, name)
        # The long scan holds no lock. Under the lock, only what has changed since is scanned.
        ids = _matching(connection, collection, clause, 0) if clause else request.ids or []

    def change(write: Write) -> int:
        doomed = ids
        if clause:
            unchanged = (item for item in write.find(ids) if item.revision <= collection.revision)
            doomed = [orjson.loads(item.document)["id"] for item in unchanged]
            doomed += _matching(write.tx, write.collection, clause, collection.revision)
        found = write.find_with_parts(doomed)
        write.remove(found)
        # An id whose first upload is still queued counts too, though it has no item yet.
        present = {address for item in found for address in (item.address, item.parent_address)}
        return len(found) + sum(
            claim.address not in present for claim in write.release_claims(doomed)
        )

    return _commit(resources, caller, collection, change)


def delete_one(resources: Resources, caller: Caller, name: str, item_id: str) -> None:
    if not delete(resources, caller, name, Deletion(ids=[item_id])).count:
        raise NotFound(f"there is no item {item_id!r}")
