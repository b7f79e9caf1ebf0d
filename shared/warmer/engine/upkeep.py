"""Periodic tidying. Every step is safe to repeat, and to run on several workers at once."""

import shutil
import time
from contextlib import suppress

import sqlalchemy as sa

from warmer.engine import indexing, jobs
from warmer.engine.access import lock_collection
from warmer.engine.exports import export_prefix
from warmer.engine.resources import Resources
from warmer.schemas import limits
from warmer.schemas.problems import NotFound
from warmer.storage import tables
from warmer.storage.blobs import delete_all
from warmer.storage.records import Collection, update_collection

HISTORY_SECONDS = limits.CURSOR_SECONDS + 300  # how long dead vectors and old profiles are kept
RETIRED_SECONDS = 60  # how long replicas get to leave a segment
RECEIPT_SECONDS = 86400
ROWS_PER_COMMIT = 5000


def _expire(resources: Resources, now: float) -> None:
    options, job = resources.options, tables.jobs.c
    old = job.ended_at < now - options.job_retention_seconds
    with resources.catalog.read() as connection:
        exports = connection.execute(
            sa.select(job.collection_id, job.id).where(old, job.kind == "export")
        ).all()
    for export in exports:
        delete_all(resources.blobs, export_prefix(*export))
    with resources.catalog.write() as tx:
        tx.execute(tables.jobs.delete().where(old))
        idle = tables.sessions.c.used_at < now - options.session_idle_seconds
        tx.execute(tables.sessions.delete().where(idle))
        tx.execute(
            tables.receipts.delete().where(tables.receipts.c.created_at < now - RECEIPT_SECONDS)
        )


def _remove_segments(resources: Resources, now: float) -> None:
    """Those that were retired, and those that a job built and never used."""
    table, job = tables.segments, tables.jobs.c
    # A running job's own segments are younger than the job.
    in_the_making = sa.exists().where(
        job.status == "running",
        job.kind.in_(["index", "switch"]),
        job.collection_id == table.c.collection_id,
        job.created_at <= table.c.changed_at,
    )
    unused = ~table.c.live, table.c.changed_at < now - RETIRED_SECONDS, ~in_the_making
    with resources.catalog.read() as connection:
        records = connection.execute(sa.select(table).where(*unused)).all()
    for record in records:
        if record.index_kind == resources.index.kind:
            resources.index.drop(record.id)
        delete_all(resources.blobs, indexing.segment_prefix(record.collection_id, record.id))
        with resources.catalog.write() as tx:
            tx.execute(table.delete().where(table.c.id == record.id))


def _forget_history(tx: sa.Connection, collection: Collection, before: float) -> bool:
    """Drop some of what no cursor, profile or replica can need. Says whether there is more."""
    profile, grave, segment = tables.profiles.c, tables.tombstones.c, tables.segments.c
    its_profiles, its_graves = (
        profile.collection_id == collection.id,
        grave.collection_id == collection.id,
    )
    # The profile that was current then may still be in use, and so may every row alive with it.
    oldest = tx.scalar(
        sa.select(sa.func.max(profile.revision)).where(its_profiles, profile.created_at < before)
    )
    if oldest is None:
        return False
    tx.execute(tables.profiles.delete().where(its_profiles, profile.revision < oldest))
    due = its_graves, grave.revision > collection.purged_revision, grave.revision <= oldest
    step = sa.select(grave.revision).where(*due).order_by(grave.revision).offset(ROWS_PER_COMMIT)
    reached = tx.scalar(step.limit(1)) or oldest
    lives = sa.exists().where(tables.items.c.row == grave.row)
    # A change of metadata leaves a tombstone too, and the row may have died only later.
    later = sa.select(grave.row).where(its_graves, grave.revision > oldest).correlate(None)
    dead = sa.select(grave.row).where(
        *due, grave.revision <= reached, ~lives, grave.row.not_in(later)
    )
    tx.execute(tables.vectors.delete().where(tables.vectors.c.row.in_(dead)))
    built = tx.scalar(
        sa.select(sa.func.min(segment.as_of)).where(segment.collection_id == collection.id)
    )
    horizon = max(collection.horizon, min(reached, built or reached))
    tx.execute(tables.tombstones.delete().where(its_graves, grave.revision <= horizon))
    update_collection(tx, collection.id, purged_revision=reached, horizon=horizon)
    return bool(reached < oldest)


def _tend(resources: Resources, collection_id: int, now: float) -> None:
    more = True
    while more and not resources.stopping.is_set():
        with resources.catalog.write() as tx:
            collection = lock_collection(tx, collection_id)
            if indexing.is_due(resources, collection):
                jobs.ensure(resources, tx, "index", collection_id)
            switching = jobs.active(tx, collection_id, "switch")
            more = not switching and _forget_history(tx, collection, now - HISTORY_SECONDS)


def _clear_workspaces(resources: Resources, now: float) -> None:
    """Those of processes that were killed."""
    for folder in resources.options.scratch.glob("work/*"):
        with suppress(FileNotFoundError):
            if folder.stat().st_mtime < now - indexing.BUILD_SECONDS:
                shutil.rmtree(folder)


def run(resources: Resources, now: float | None = None) -> None:
    now = now or time.time()
    _expire(resources, now)
    _remove_segments(resources, now)
    with resources.catalog.read() as connection:
        rows = connection.execute(sa.select(tables.collections)).all()
    for collection in map(Collection.from_row, rows):
        if collection.horizon < collection.profile_revision or indexing.is_due(
            resources, collection
        ):
            with suppress(NotFound):
                _tend(resources, collection.id, now)
    _clear_workspaces(resources, now)
    resources.builder.rest()
