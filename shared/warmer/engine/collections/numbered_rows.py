"""Rows whose ids are only their numbers in a file. Every such file has the same ids."""

from collections.abc import Sequence

from warmer.engine.collections.writes import Entry
from warmer.schemas.problems import Conflict
from warmer.storage.catalog import item_table, source_table, vector_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Connection


def check_no_clash(
    connection: Connection, collection: Collection, entries: Sequence[Entry]
) -> None:
    """A number may name an item only if that has the row's vectors, and so is that row.

    A file can then be loaded again, mended or extended, while no label passes to a stranger.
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
