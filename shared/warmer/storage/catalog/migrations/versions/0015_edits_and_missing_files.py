"""What people wrote on a file is stored apart from what was read, and a file may be missing.

Edits are what differs between an item's metadata and its source's found metadata.
"""

from collections import defaultdict
from hashlib import sha256
from typing import Any

import orjson
import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

Whole = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Json = dict[str, Any]
FILES_AT_ONCE = 100
WRITTEN = ("given", "edits", "part_edits")

SOURCES = sa.table(
    "sources",
    *map(sa.column, ("collection_id", "id", "stamp")),
    *(sa.column(name, sa.JSON()) for name in ("found_metadata", *WRITTEN)),
)
ITEMS = sa.table(
    "items", *map(sa.column, ("address", "parent_address")), sa.column("document", sa.LargeBinary())
)


def _beyond(known: Json, fields: Json) -> Json:
    return {name: value for name, value in fields.items() if (name, value) not in known.items()}


def _row(stamp: str | None, edits: Json) -> Json:
    """The first edits, if the digest in a stamp of `warmer ingest` shows that they are a row.

    As edits they would hide every later change to that table.
    """
    digest, fields = (stamp or "").split(" ")[1:2], list(edits.items())
    for count in range(len(fields), 0, -1) if any(digest) else ():
        if [sha256(orjson.dumps(row := dict(fields[:count]))).hexdigest()[:24]] == digest:
            return row
    return {}


def _written(source: Any, by_part: dict[str, Json]) -> Json:
    found = source.found_metadata
    changes = {
        part: _beyond(found, held) | {name: None for name in found if name not in held}
        for part, held in by_part.items()
    }
    edits = changes.get("")  # a picture's edits hold for its regions too
    if edits is None:
        edits = next(iter(changes.values()), {})
        for own in changes.values():
            edits = {name: value for name, value in edits.items() if (name, value) in own.items()}
    given = _row(source.stamp, edits)
    parts = {part: rest for part, own in changes.items() if (rest := _beyond(edits, own))}
    return dict(zip(WRITTEN, (given, _beyond(given, edits), parts), strict=True))


def _separate_edits(sources: list[Any]) -> None:
    tx, addresses = op.get_bind(), [f"{each.collection_id}:{each.id}" for each in sources]
    held = defaultdict[str, dict[str, Json]](dict)
    for column in (ITEMS.c.address, ITEMS.c.parent_address):
        for own, parent, document in tx.execute(sa.select(ITEMS).where(column.in_(addresses))):
            if "file" in (fields := orjson.loads(document)):
                held[parent or own][own.removeprefix(parent or own)] = fields.get("metadata", {})
    for source, address in zip(sources, addresses, strict=True):
        if any((written := _written(source, held[address])).values()):
            this = SOURCES.c.collection_id == source.collection_id, SOURCES.c.id == source.id
            tx.execute(SOURCES.update().where(*this).values(written))


def upgrade() -> None:
    for name in WRITTEN:
        op.add_column("sources", sa.Column(name, sa.JSON(), server_default="{}", nullable=False))
    op.add_column(
        "sources", sa.Column("missing", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("sources", sa.Column("former_id", sa.Text()))
    op.create_index("sources_by_state", "sources", ["collection_id", "missing", "id"])
    op.create_table(
        "missing_items",
        sa.Column("collection_id", Whole, nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("key", Whole, nullable=False),
        sa.Column("file_key", Whole, nullable=False),
        sa.Column("document", sa.LargeBinary(), nullable=False),
        sa.Column("vectors", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("collection_id", "file", "part"),
    )
    order = SOURCES.c.collection_id, SOURCES.c.id
    first = statement = sa.select(SOURCES).order_by(*order).limit(FILES_AT_ONCE)
    while sources := list(op.get_bind().execute(statement)):
        _separate_edits(sources)
        statement = first.where(sa.tuple_(*order) > tuple(sources[-1][:2]))
