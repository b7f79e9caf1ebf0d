"""Reading items, and the list of ingested files."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sqlalchemy as sa

from warmer.engine import documents
from warmer.engine.access import find_collection, read_collection
from warmer.engine.cursors import read_place, write_place
from warmer.engine.replica import snapshot_of
from warmer.engine.resources import Resources
from warmer.schemas.items import Items, ItemWithVectors, Source, Sources
from warmer.schemas.keys import Caller
from warmer.schemas.problems import NotFound
from warmer.storage import tables
from warmer.storage.filters import PARENT


def get_item(resources: Resources, caller: Caller, name: str, item_id: str) -> ItemWithVectors:
    items, vectors = tables.items.c, tables.vectors.c
    with resources.catalog.frozen() as connection:
        collection = find_collection(connection, caller, name)
        statement = sa.select(items.document, vectors.feature, vectors.data).where(
            items.address == collection.address(item_id), vectors.row == items.row
        )
        rows = connection.execute(statement).all()
    if not (rows and documents.passes(rows[0].document, caller.filter)):
        raise NotFound(f"there is no item {item_id!r}")
    stored = {row.feature: np.frombuffer(row.data, "<f4").tolist() for row in rows}
    return ItemWithVectors(
        vectors={f.name: stored[f.id] for f in collection.all_features if f.id in stored},
        **documents.shown(resources.signer, collection.id, rows[0].document),
    )


def list_items(
    resources: Resources,
    caller: Caller,
    name: str,
    limit: int,
    cursor: str | None,
    parent: str | None,
    clause: Mapping[str, Any] | None,
) -> Items:
    """In the order in which their vectors were written."""
    snapshot = snapshot_of(resources, read_collection(resources, caller, name))
    purpose = f"items {snapshot.collection.id}"
    passing = snapshot.passing(caller.filter, clause, None if parent is None else {PARENT: parent})
    positions = np.flatnonzero(passing)
    rows = snapshot.column("row", positions)
    later = np.flatnonzero(rows > read_place(resources.signer, purpose, cursor, -1))
    chosen = later[np.argsort(rows[later], kind="stable")[:limit]]
    found = snapshot.documents(positions[chosen])
    more = len(later) > limit
    return Items(
        items=documents.items(resources.signer, snapshot.collection.id, found),
        next_cursor=write_place(resources.signer, purpose, int(rows[chosen[-1]])) if more else None,
    )


def list_sources(
    resources: Resources, caller: Caller, name: str, limit: int, cursor: str | None
) -> Sources:
    table = tables.sources
    with resources.catalog.read() as connection:
        collection = find_collection(connection, caller, name)
        purpose = f"sources {collection.id}"
        after = table.c.id > read_place(resources.signer, purpose, cursor, "")
        statement = sa.select(table).where(table.c.collection_id == collection.id, after)
        rows = connection.execute(statement.order_by(table.c.id).limit(limit + 1)).all()
    more = len(rows) > limit
    return Sources(
        sources=[Source.model_validate(row._asdict()) for row in rows[:limit]],
        next_cursor=write_place(resources.signer, purpose, rows[limit - 1].id) if more else None,
    )
