"""Whether a collection keeps positions. It does not if any of its files was to have none."""

import time
import uuid

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

SOURCES = sa.table("sources", sa.column("collection_id"), sa.column("stamp", sa.Text()))
COLLECTIONS = sa.table("collections", *map(sa.column, ("id", "name", "location")))
JOBS = sa.table(
    "jobs",
    *map(sa.column, ("id", "tenant", "owner", "collection_id", "kind", "queue", "status")),
    *map(sa.column, ("progress", "attempts", "failures", "due_at", "created_at")),
    sa.column("input", sa.JSON()),
)


def _without_location(connection: sa.Connection) -> set[int]:
    """`warmer ingest` said so in the fourth field of a stamp, and a waiting job with each file."""
    stamps = connection.execute(sa.select(SOURCES).where(SOURCES.c.stamp.contains("no-location")))
    found = {number for number, stamp in stamps if stamp.split(" ")[3:4] == ["no-location"]}
    media = sa.select(JOBS.c.collection_id, JOBS.c.input).where(JOBS.c.kind == "media")
    for number, work in connection.execute(media):
        if not all(file.get("location", True) for file in work.get("files", [])):
            found.add(number)
    return found


def upgrade() -> None:
    op.add_column(
        "collections", sa.Column("location", sa.Boolean(), server_default=sa.true(), nullable=False)
    )
    connection, now, row = op.get_bind(), time.time(), COLLECTIONS.c
    # The job removes the positions of the collection's other files.
    job = {"tenant": "", "owner": "", "kind": "positions", "queue": "upkeep", "status": "queued"}
    counts = {"progress": 0, "attempts": 0, "failures": 0, "due_at": now, "created_at": now}
    for number in _without_location(connection):
        living = COLLECTIONS.update().where(row.id == number, row.name.is_not(None))
        if connection.execute(living.values(location=sa.false())).rowcount:
            own = {"id": uuid.uuid4().hex, "collection_id": number, "input": {}}
            connection.execute(JOBS.insert().values({**job, **counts, **own}))
