"""The stored ids of the items and files that a request names, however it spells them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import orjson

from warmer.engine import documents
from warmer.engine.index.snapshots import Snapshot
from warmer.engine.spellings import Spellings, look_alikes, respelled
from warmer.schemas.base import Request
from warmer.schemas.keys import Caller
from warmer.storage.catalog import item_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Connection
from warmer.storage.hashes import id_hashes

R = TypeVar("R", bound=Request)
_LISTS = ("positive", "negative", "skip", "clear", "weights", "candidates", "answers")


def visible_ids(snapshot: Snapshot, caller: Caller, ids: Sequence[str]) -> set[str]:
    """Those that name an item, or a file with a part, that the caller may see."""
    hashes = id_hashes(ids)
    items, (files, parts) = snapshot.locate("id_hash", hashes), snapshot.parts(hashes)
    found = np.flatnonzero(items >= 0)
    named, positions = np.append(found, files), np.append(items[found], parts)
    if caller.filter and len(named):
        named = named[snapshot.passing(caller.filter).has(positions)]
    return {ids[at] for at in named.tolist()}


def in_snapshot(snapshot: Snapshot, caller: Caller, ids: Iterable[str]) -> dict[str, str]:
    """As `spellings.respelled`."""
    return respelled(ids, lambda some: visible_ids(snapshot, caller, some))


def in_catalog(
    connection: Connection,
    collection: Collection,
    ids: Iterable[str],
    clause: Mapping[str, Any] | None = None,
    spellings: Spellings = look_alikes,
) -> dict[str, str]:
    """The same, for a service that holds no snapshot."""

    def existing(some: list[str]) -> set[str]:
        items = item_table.with_children(connection, collection, some)
        seen = [orjson.loads(i.document) for i in items if documents.passes(i.document, clause)]
        return {name for each in seen for name in (each["id"], documents.file_id(each))}

    return respelled(ids, existing, spellings)


def with_stored_ids(snapshot: Snapshot, caller: Caller, request: R, kept: Iterable[str] = ()) -> R:
    """`kept` stay as typed: a label can be cleared after its item has gone."""
    given = {name: ids for name in _LISTS if (ids := getattr(request, name, None))}
    stored = in_snapshot(snapshot, caller, {each for ids in given.values() for each in ids})
    stored = stored and {typed: stored[typed] for typed in stored.keys() - set(kept)}
    if not stored:
        return request
    changed = {
        name: {stored.get(each, each): value for each, value in ids.items()}
        if isinstance(ids, dict)
        else [stored.get(each, each) for each in ids]
        for name, ids in given.items()
    }
    return request.model_copy(update=changed)
