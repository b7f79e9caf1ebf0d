"""Sources: the media files that have been ingested."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from warmer.storage.catalog.statements import (
    Whole,
    chunks,
    metadata,
    replace_rows,
    required,
)

SOURCES_PER_READ = 200

TABLE = sa.Table(
    "sources",
    metadata,
    sa.Column("collection_id", Whole, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    required("sha256", sa.Text()),
    sa.Column("blob", sa.Text),
    sa.Column("path", sa.Text),
    required("content_type", sa.Text()),
    required("found_metadata", sa.JSON()),
    sa.Column("stamp", sa.Text),
    sa.Column("origin", sa.Text),
    sa.Column("step", sa.Double),
    sa.Column("resume_at", sa.Double),
    sa.Column("gaps", sa.JSON, server_default="[]", nullable=False),
    sa.Column("given", sa.JSON, server_default="{}", nullable=False),
    sa.Column("edits", sa.JSON, server_default="{}", nullable=False),
    sa.Column("part_edits", sa.JSON, server_default="{}", nullable=False),
    sa.Column("missing", sa.Boolean, server_default=sa.false(), nullable=False),
    sa.Column("former_id", sa.Text),
    sa.Column("speech", sa.JSON, server_default="{}", nullable=False),
    sa.Index("sources_by_digest", "collection_id", "sha256"),
    sa.Index("sources_by_state", "collection_id", "missing", "id"),
)


class SourceRecord(NamedTuple):
    collection_id: int
    id: str
    sha256: str
    blob: str | None  # the key of an upload, or
    path: str | None  # where a file that was indexed in place lies
    content_type: str
    found_metadata: dict[str, Any]
    stamp: str | None
    origin: str | None
    step: float | None = None  # the seconds between parts, if the user chose them
    resume_at: float | None = None  # the second from which parts are missing, if any are
    gaps: Sequence[dict[str, Any]] = ()  # what could not be indexed
    given: Mapping[str, Any] = {}  # see `engine.collections.file_metadata`
    edits: Mapping[str, Any] = {}
    part_edits: Mapping[str, Mapping[str, Any]] = {}  # by what follows the file's id in the part's
    missing: bool = False
    former_id: str | None = None  # of a missing file, if another thing has taken that id
    speech: Mapping[str, Sequence[Any]] = {}  # see `engine.collections.speech`


def _of(collection_id: int) -> sa.ColumnElement[bool]:
    return TABLE.c.collection_id == collection_id


def put(tx: sa.Connection, sources: Sequence[SourceRecord]) -> None:
    replace_rows(tx, TABLE, [source._asdict() for source in sources])


def by_ids(connection: sa.Connection, collection_id: int, ids: Sequence[str]) -> list[SourceRecord]:
    statement = sa.select(TABLE).where(_of(collection_id))
    # Most bulk writes go to collections without files, which this spares a long statement.
    if len(ids) > 1 and connection.execute(statement.limit(1)).first() is None:
        return []
    return [
        SourceRecord(*row)
        for chunk in chunks(ids)
        for row in connection.execute(statement.where(TABLE.c.id.in_(chunk))).all()
    ]


def with_digest(connection: sa.Connection, collection_id: int, start: str) -> list[SourceRecord]:
    """Those whose SHA-256 starts so."""
    digests = TABLE.c.sha256.between(start.ljust(64, "0"), start.ljust(64, "f"))
    return [
        SourceRecord(*row)
        for row in connection.execute(sa.select(TABLE).where(_of(collection_id), digests))
    ]


def page(
    connection: sa.Connection,
    collection_id: int,
    after: str,
    limit: int,
    having: tuple[str, ...] = (),
    missing: bool | None = None,
) -> list[SourceRecord]:
    """In the order of their ids, and only those `having` one of these among their found fields."""
    statement = sa.select(TABLE).where(_of(collection_id), TABLE.c.id > after)
    if missing is not None:
        statement = statement.where(TABLE.c.missing == missing)
    if having:  # as text, since PostgreSQL's JSON operators fail on a tag that holds NUL
        text = sa.cast(TABLE.c.found_metadata, sa.Text)
        named = (text.contains(f'"{name}":', autoescape=True) for name in having)
        statement = statement.where(sa.or_(*named))
    rows = connection.execute(statement.order_by(TABLE.c.id).limit(limit))
    return [SourceRecord(*row) for row in rows]


def pages(
    connection: sa.Connection, collection_id: int, missing: bool | None = None
) -> Iterator[list[SourceRecord]]:
    """All of them, a few at a time. The caller may delete those that it has been given."""
    after = ""
    while found := page(connection, collection_id, after, SOURCES_PER_READ, missing=missing):
        yield found
        after = found[-1].id


def count_missing(connection: sa.Connection, collection_ids: Sequence[int]) -> dict[int, int]:
    """For the collections that have missing files."""
    collection = TABLE.c.collection_id
    counts = sa.select(collection, sa.func.count()).where(TABLE.c.missing == sa.true())
    among = (counts.where(collection.in_(x)).group_by(collection) for x in chunks(collection_ids))
    return {number: count for each in among for number, count in connection.execute(each)}


def blob_keys(connection: sa.Connection, collection_id: int) -> set[str]:
    uploaded = sa.select(TABLE.c.blob).where(_of(collection_id), TABLE.c.blob.is_not(None))
    return set(connection.scalars(uploaded))


def digests(connection: sa.Connection, collection_id: int) -> set[str]:
    """Of the files that are not missing."""
    present = sa.select(TABLE.c.sha256).where(_of(collection_id), ~TABLE.c.missing)
    return set(connection.scalars(present))


def delete(tx: sa.Connection, collection_id: int, ids: Sequence[str]) -> None:
    for chunk in chunks(ids):
        tx.execute(TABLE.delete().where(_of(collection_id), TABLE.c.id.in_(chunk)))


def delete_all(tx: sa.Connection, collection_id: int) -> None:
    tx.execute(TABLE.delete().where(_of(collection_id)))
