"""The catalog's tables. A change here needs a migration in `migrations/versions`.

Times are seconds since the epoch. A row id holds its collection's id in its high bits, and an
address starts with it, so each lookup has one fitting index even when the statistics are stale.
"""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()
# SQLite stores a table by its primary key only if the type is spelled INTEGER.
Whole = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _required(name: str, kind: sa.types.TypeEngine[Any]) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


installation = sa.Table(
    "installation",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("signing_secret", sa.Text()),
    _required("collections_created", Whole),
)

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    _required("tenant", sa.Text()),
    _required("scope", sa.Text()),
    sa.Column("name", sa.Text),
    sa.Column("filter", sa.JSON),
    _required("created_at", sa.Double()),
    sa.Column("revoked_at", sa.Double),
)

# `records.Collection` explains the counters.
collections = sa.Table(
    "collections",
    metadata,
    sa.Column("id", Whole, primary_key=True, autoincrement=False),
    _required("tenant", sa.Text()),
    sa.Column("name", sa.Text),  # null once deleted, until the contents are purged
    sa.Column("preset", sa.Text),
    _required("definitions", sa.JSON()),
    *(
        sa.Column(counter, Whole, nullable=False, server_default="0")
        for counter in (
            "features_created",
            "generation",
            "revision",
            "rows_created",
            "item_count",
            "writes",
            "profile_revision",
            "profile_due",
            "layout",
            "indexed_revision",
            "tail_rows",
            "purged_revision",
            "horizon",
        )
    ),
    sa.UniqueConstraint("tenant", "name", name="collections_by_name"),
)

items = sa.Table(
    "items",
    metadata,
    sa.Column("row", Whole, primary_key=True, autoincrement=False),
    _required("collection_id", Whole),
    _required("address", sa.Text()),
    sa.Column("parent_address", sa.Text),
    _required("revision", Whole),  # of the last change
    _required("written", Whole),  # the revision that brought the vectors
    _required("key", Whole),  # a hash of the id
    _required("hash", Whole),  # a hash of the vectors
    _required("lot", Whole),  # the hash's size class: a cheap index for finding the smallest
    _required("document", sa.LargeBinary()),
    sa.Index("items_by_address", "address", unique=True),
    sa.Index("items_by_revision", "collection_id", "revision", "row"),
    sa.Index("items_by_lot", "lot"),
    sa.Index(
        "items_by_parent",
        "parent_address",
        sqlite_where=sa.text("parent_address IS NOT NULL"),
        postgresql_where=sa.text("parent_address IS NOT NULL"),
    ),
)

vectors = sa.Table(
    "vectors",
    metadata,
    sa.Column("row", Whole, primary_key=True),
    sa.Column("feature", Whole, primary_key=True),
    _required("data", sa.LargeBinary()),  # little-endian float32
)

# Any copy of `row` that was read before `revision` is out of date.
tombstones = sa.Table(
    "tombstones",
    metadata,
    sa.Column("collection_id", Whole, primary_key=True),
    sa.Column("revision", Whole, primary_key=True),
    sa.Column("row", Whole, primary_key=True),
    _required("key", Whole),
    _required("created_at", sa.Double()),
)

profiles = sa.Table(
    "profiles",
    metadata,
    sa.Column("collection_id", Whole, primary_key=True),
    sa.Column("revision", Whole, primary_key=True),
    _required("rows", sa.LargeBinary()),  # little-endian int64
    _required("item_count", Whole),
    _required("created_at", sa.Double()),
)

# A segment holds the items whose revision was in (low, high] when it was built, which was after
# revision `as_of`: only later tombstones concern it.
segments = sa.Table(
    "segments",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("collection_id", Whole, nullable=False, index=True),
    _required("low", Whole),
    _required("high", Whole),
    _required("as_of", Whole),
    _required("size", Whole),
    _required("index_kind", sa.Text()),
    _required("live", sa.Boolean()),
    _required("changed_at", sa.Double()),
)

sources = sa.Table(
    "sources",
    metadata,
    sa.Column("collection_id", Whole, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    _required("sha256", sa.Text()),
    sa.Column("blob", sa.Text),  # the key of an upload, or
    sa.Column("path", sa.Text),  # where a file that was indexed in place lies
    _required("content_type", sa.Text()),
    _required("found_metadata", sa.JSON()),
    sa.Column("stamp", sa.Text),
    sa.Column("origin", sa.Text),
)

# The media job that may write an id. A later upsert, delete or upload takes the claim away; later
# changes of metadata are kept in `changes`, for the job to apply.
claims = sa.Table(
    "claims",
    metadata,
    sa.Column("address", sa.Text, primary_key=True),
    sa.Column("job_id", sa.Text, nullable=False, index=True),
    _required("changes", sa.JSON()),
)

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("collection_id", Whole),
    _required("owner", sa.Text()),
    _required("version", Whole),
    _required("created_at", sa.Double()),
    sa.Column("used_at", sa.Double, nullable=False, index=True),
    sa.Index("sessions_by_collection", "collection_id", "created_at"),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("session_id", sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("version", Whole, primary_key=True),
    _required("change", sa.JSON()),
)

audits = sa.Table(
    "audits",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column(
        "session_id", sa.ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    _required("plan", sa.JSON()),
    _required("answers", sa.JSON()),
)

concepts = sa.Table(
    "concepts",
    metadata,
    sa.Column("collection_id", Whole, primary_key=True),
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    _required("summary", sa.JSON()),
    _required("definitions", sa.JSON()),
    _required("model", sa.LargeBinary()),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("tenant", sa.Text()),
    _required("owner", sa.Text()),
    _required("collection_id", Whole),
    _required("kind", sa.Text()),
    _required("queue", sa.Text()),
    _required("status", sa.Text()),
    _required("progress", sa.Double()),
    _required("attempts", Whole),
    _required("failures", Whole),  # attempts that crashed; an outage or a shutdown is no failure
    _required("due_at", sa.Double()),  # when it may be claimed; the lease's end while it runs
    _required("created_at", sa.Double()),
    sa.Column("ended_at", sa.Double),
    sa.Column("error", sa.Text),
    sa.Column("result", sa.JSON),
    _required("input", sa.JSON()),
    sa.Index("jobs_by_status", "status", "queue", "created_at"),
)

receipts = sa.Table(
    "receipts",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("fingerprint", sa.Text()),
    sa.Column("outcome", sa.JSON),
    sa.Column("created_at", sa.Double, nullable=False, index=True),
)
