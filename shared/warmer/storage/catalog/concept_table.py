"""Saved concepts. `owner` is the id of a search key, or `SHARED` for those that a tenant shares.

`TABLE` has each concept's latest version, and `EARLIER` the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import sqlalchemy as sa

from warmer.schemas.outcomes import Concept
from warmer.storage.catalog.statements import (
    Whole,
    metadata,
    required,
)
from warmer.storage.features import Feature, features_from

SHARED = ""
TABLE = sa.Table(
    "concepts",
    metadata,
    sa.Column("collection_id", Whole, primary_key=True),
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    required("summary", sa.JSON()),
    required("definitions", sa.JSON()),
    required("model", sa.LargeBinary()),
    sa.Column("labels", sa.JSON),
    sa.Column("example_set", sa.Text),
)
EARLIER = sa.Table(
    "concept_versions",
    metadata,
    sa.Column("collection_id", Whole, primary_key=True),
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("version", Whole, primary_key=True),
    required("summary", sa.JSON()),
    required("definitions", sa.JSON()),
    required("model", sa.LargeBinary()),
    sa.Column("example_set", sa.Text),
)


class ConceptLabels(NamedTuple):
    """The keys of the items that a concept was learned from. The first release kept none."""

    positive: list[int]
    negative: list[int]


class ConceptRecord(NamedTuple):
    summary: Concept
    features: Sequence[Feature]
    model: bytes
    example_set: str | None = None


def _owned(table: sa.Table, collection_id: int, owner: str, name: str) -> sa.ColumnElement[bool]:
    return sa.and_(
        table.c.collection_id == collection_id, table.c.owner == owner, table.c.name == name
    )


def put(
    tx: sa.Connection, collection_id: int, owner: str, concept: ConceptRecord, labels: ConceptLabels
) -> None:
    """As the latest version. The caller holds the collection's lock."""
    name, kept = concept.summary.name, [each.name for each in EARLIER.c if each.name != "version"]
    latest = _owned(TABLE, collection_id, owner, name)
    before = sa.select(*(TABLE.c[each] for each in kept), sa.literal(concept.summary.version - 1))
    tx.execute(EARLIER.insert().from_select([*kept, "version"], before.where(latest)))
    tx.execute(TABLE.delete().where(latest))
    statement = TABLE.insert().values(
        collection_id=collection_id,
        owner=owner,
        name=name,
        summary=concept.summary.model_dump(),
        definitions=[asdict(feature) for feature in concept.features],
        model=concept.model,
        labels=labels._asdict(),
        example_set=concept.example_set,
    )
    tx.execute(statement)


def _record(row: sa.Row[Any]) -> ConceptRecord:
    features = features_from(row.definitions)
    return ConceptRecord(Concept(**row.summary), features, row.model, row.example_set)


def of_collection(connection: sa.Connection, collection_id: int) -> Iterator[ConceptRecord]:
    """Of every owner, in every version."""
    for table in (TABLE, EARLIER):
        statement = sa.select(table).where(table.c.collection_id == collection_id)
        yield from map(_record, connection.execute(statement))


def find(
    connection: sa.Connection, collection_id: int, owner: str, name: str, version: int | None = None
) -> ConceptRecord | None:
    """By default the latest version."""
    row = connection.execute(
        sa.select(TABLE).where(_owned(TABLE, collection_id, owner, name))
    ).first()
    if row is not None and version not in (None, _record(row).summary.version):
        named = _owned(EARLIER, collection_id, owner, name), EARLIER.c.version == version
        row = connection.execute(sa.select(EARLIER).where(*named)).first()
    return None if row is None else _record(row)


def summaries(connection: sa.Connection, collection_id: int, owner: str) -> list[Concept]:
    owned = TABLE.c.collection_id == collection_id, TABLE.c.owner == owner
    return [
        Concept(**each) for each in connection.scalars(sa.select(TABLE.c.summary).where(*owned))
    ]


def versions(connection: sa.Connection, collection_id: int, owner: str, name: str) -> list[Concept]:
    """Newest first."""
    each_table = (
        sa.select(table.c.summary).where(_owned(table, collection_id, owner, name))
        for table in (TABLE, EARLIER)
    )
    found = [Concept(**summary) for summary in connection.scalars(sa.union_all(*each_table))]
    return sorted(found, key=lambda concept: -concept.version)


def newest_labels(
    connection: sa.Connection, collection_id: int, limit: int
) -> list[ConceptLabels | None]:
    """Of every owner's concepts."""
    statement = sa.select(TABLE.c.labels).where(TABLE.c.collection_id == collection_id)
    newest = statement.order_by(TABLE.c.summary["created_at"].as_string().desc()).limit(limit)
    return [labels and ConceptLabels(**labels) for labels in connection.scalars(newest)]


def collections_of(connection: sa.Connection, owner: str) -> list[int]:
    """The ids of those in which this owner has concepts, rising."""
    statement = sa.select(TABLE.c.collection_id).where(TABLE.c.owner == owner).distinct()
    return sorted(connection.scalars(statement))


def share(tx: sa.Connection, collection_id: int, owner: str, name: str, new_name: str) -> None:
    """With all its versions. The caller holds the collection's lock."""
    latest = _owned(TABLE, collection_id, owner, name)
    for concept in versions(tx, collection_id, owner, name):
        summary = concept.model_dump() | {"name": new_name}
        values = {"owner": SHARED, "name": new_name, "summary": summary}
        earlier = _owned(EARLIER, collection_id, owner, name), EARLIER.c.version == concept.version
        if not tx.execute(EARLIER.update().where(*earlier).values(values)).rowcount:
            tx.execute(TABLE.update().where(latest).values(values))


def count(connection: sa.Connection, collection_id: int) -> int:
    statement = sa.select(sa.func.count()).where(TABLE.c.collection_id == collection_id)
    return connection.scalars(statement).one()


def delete(tx: sa.Connection, collection_id: int, owner: str, name: str) -> bool:
    """Says whether there was such a concept."""
    tx.execute(EARLIER.delete().where(_owned(EARLIER, collection_id, owner, name)))
    return bool(
        tx.execute(TABLE.delete().where(_owned(TABLE, collection_id, owner, name))).rowcount
    )


def delete_all(tx: sa.Connection, collection_id: int) -> None:
    for table in (TABLE, EARLIER):
        tx.execute(table.delete().where(table.c.collection_id == collection_id))
