"""Webhooks, the events that wait to be sent to them, and how far each has followed each concept.

An event is inserted in the transaction that causes it, and is deleted once it has been delivered.
"""

import time
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from warmer.storage.catalog import collection_table, concept_table
from warmer.storage.catalog.statements import Whole, metadata, required, upsert_into

TABLE = sa.Table(
    "webhooks",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("tenant", sa.Text, nullable=False, index=True),
    required("url", sa.Text()),
    required("events", sa.JSON()),
    required("secret", sa.Text()),
    required("created_at", sa.Double()),
)
DELIVERIES = sa.Table(
    "deliveries",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    required("webhook_id", sa.Text()),
    required("body", sa.Text()),
    required("created_at", sa.Double()),
    sa.Column("due_at", sa.Double),
    required("attempts", Whole),
    sa.Column("error", sa.Text),
    sa.Index("deliveries_by_webhook", "webhook_id", "due_at"),
)
WATCHES = sa.Table(
    "concept_watches",
    metadata,
    sa.Column("webhook_id", sa.Text, primary_key=True),
    sa.Column("collection_id", Whole, primary_key=True),
    sa.Column("concept", sa.Text, primary_key=True),
    required("revision", Whole),
    required("cursor", sa.Text()),
)
_HOOK, _DELIVERY, _WATCH = TABLE.c, DELIVERIES.c, WATCHES.c
_COLLECTION, _CONCEPT = collection_table.TABLE.c, concept_table.TABLE.c
_OF_TENANT = sa.select(TABLE).where(_HOOK.tenant == sa.bindparam("tenant"))
_IS_WATCHED = sa.and_(
    _CONCEPT.owner == concept_table.SHARED,
    _WATCH.collection_id == _CONCEPT.collection_id,
    _WATCH.concept == _CONCEPT.name,
)


class WebhookRecord(NamedTuple):
    id: str
    tenant: str
    url: str
    events: list[Any]
    secret: str
    created_at: float


class Delivery(NamedTuple):
    id: str
    webhook_id: str
    body: str
    created_at: float
    due_at: float | None  # the end of its lease while it is being sent; None once given up
    attempts: int = 0
    error: str | None = None


class Watch(NamedTuple):
    """The matches up to `revision` have been announced, and later ones up to `cursor`, if any."""

    webhook_id: str
    collection_id: int
    concept: str
    revision: int
    cursor: str = ""


def insert(tx: sa.Connection, webhook: WebhookRecord) -> None:
    tx.execute(TABLE.insert(), webhook._asdict())


def of_tenant(connection: sa.Connection, tenant: str) -> list[WebhookRecord]:
    found = [WebhookRecord(*row) for row in connection.execute(_OF_TENANT, {"tenant": tenant})]
    return sorted(found, key=lambda webhook: webhook.created_at)


def every(connection: sa.Connection) -> list[WebhookRecord]:
    return [WebhookRecord(*row) for row in connection.execute(sa.select(TABLE))]


def delete(tx: sa.Connection, webhook_id: str) -> None:
    for column in (_HOOK.id, _WATCH.webhook_id, _DELIVERY.webhook_id):
        tx.execute(column.table.delete().where(column == webhook_id))


def expire(tx: sa.Connection, before: float) -> None:
    """Also deletes what was being written for a webhook while that was deleted."""
    living = sa.select(_HOOK.id)
    old = _DELIVERY.created_at < before
    tx.execute(DELIVERIES.delete().where(old | _DELIVERY.webhook_id.not_in(living)))
    has_concept = sa.exists().where(_IS_WATCHED).correlate(WATCHES)
    tx.execute(WATCHES.delete().where(~has_concept | _WATCH.webhook_id.not_in(living)))


def add_delivery(tx: sa.Connection, webhook_id: str, body: str, error: str | None = None) -> None:
    """One with an `error` is only listed, and never sent."""
    now = time.time()
    delivery = Delivery(uuid.uuid4().hex, webhook_id, body, now, None if error else now, 0, error)
    tx.execute(DELIVERIES.insert(), delivery._asdict())


def with_due_deliveries(connection: sa.Connection) -> list[WebhookRecord]:
    due = sa.exists().where(_DELIVERY.webhook_id == _HOOK.id, _DELIVERY.due_at <= time.time())
    return [WebhookRecord(*row) for row in connection.execute(sa.select(TABLE).where(due))]


def take_delivery(tx: sa.Connection, webhook_id: str, lease_seconds: float) -> Delivery | None:
    """The one that has been due for longest."""
    now = time.time()
    due = sa.select(_DELIVERY.id).where(_DELIVERY.webhook_id == webhook_id, _DELIVERY.due_at <= now)
    first = due.order_by(_DELIVERY.due_at).limit(1).with_for_update(skip_locked=True)
    statement = DELIVERIES.update().where(_DELIVERY.id == first.scalar_subquery())
    taken = statement.values(due_at=now + lease_seconds, attempts=_DELIVERY.attempts + 1)
    row = tx.execute(taken.returning(*_DELIVERY)).first()
    return None if row is None else Delivery(*row)


def note_failure(tx: sa.Connection, delivery_id: str, error: str, due_at: float | None) -> None:
    statement = DELIVERIES.update().where(_DELIVERY.id == delivery_id)
    tx.execute(statement.values(error=error, due_at=due_at))


def delete_delivery(tx: sa.Connection, delivery_id: str) -> None:
    tx.execute(DELIVERIES.delete().where(_DELIVERY.id == delivery_id))


def failures(
    connection: sa.Connection, webhook_id: str, before: tuple[float, str], limit: int
) -> list[Delivery]:
    """Newest first, from before a time of creation and an id."""
    statement = sa.select(DELIVERIES).where(
        _DELIVERY.webhook_id == webhook_id,
        _DELIVERY.error.is_not(None),
        sa.tuple_(_DELIVERY.created_at, _DELIVERY.id) < before,
    )
    newest = statement.order_by(_DELIVERY.created_at.desc(), _DELIVERY.id.desc())
    return [Delivery(*row) for row in connection.execute(newest.limit(limit))]


def count_failing(connection: sa.Connection) -> int:
    """The events that have failed and will be sent again."""
    failing = _DELIVERY.error.is_not(None), _DELIVERY.due_at.is_not(None)
    return connection.scalars(sa.select(sa.func.count()).where(*failing)).one()


def _concepts(
    revision: sa.ColumnElement[int], *wanted: sa.ColumnElement[bool]
) -> sa.Select[Any, Any, Any, int, str]:
    """A `Watch` from this revision on, for each webhook and each shared concept of its tenant."""
    return sa.select(_HOOK.id, _COLLECTION.id, _CONCEPT.name, revision, sa.literal("")).where(
        _COLLECTION.tenant == _HOOK.tenant,
        _COLLECTION.name.is_not(None),
        _CONCEPT.collection_id == _COLLECTION.id,
        _CONCEPT.owner == concept_table.SHARED,
        *wanted,
    )


def watch_from_now(tx: sa.Connection, webhook_id: str) -> None:
    existing = _concepts(_COLLECTION.revision, _HOOK.id == webhook_id)
    tx.execute(WATCHES.insert().from_select(Watch._fields, existing))


def unwatched(connection: sa.Connection, webhook_ids: Sequence[str]) -> list[Watch]:
    """For the concepts that are newer than a webhook, from when each was saved."""
    watched = sa.exists().where(_IS_WATCHED, _WATCH.webhook_id == _HOOK.id)
    saved = _CONCEPT.summary["revision"].as_integer()
    statement = _concepts(saved, _HOOK.id.in_(webhook_ids), ~watched)
    return [Watch(*row) for row in connection.execute(statement)]


def add_watch(tx: sa.Connection, watch: Watch) -> None:
    tx.execute(upsert_into(tx, WATCHES).on_conflict_do_nothing(), watch._asdict())


def behind(connection: sa.Connection) -> list[tuple[Watch, str, str]]:
    """The watches whose collection has been written to, each with its tenant and name."""
    statement = sa.select(WATCHES, _COLLECTION.tenant, _COLLECTION.name).where(
        _IS_WATCHED,
        _COLLECTION.id == _WATCH.collection_id,
        _COLLECTION.name.is_not(None),
        _COLLECTION.revision > _WATCH.revision,
    )
    return [(Watch(*row[:-2]), row.tenant, row.name) for row in connection.execute(statement)]


def move_watch(tx: sa.Connection, watch: Watch, revision: int, cursor: str | None) -> bool:
    """Says whether it still stood where it was read. Another replica may have been quicker."""
    same = (_WATCH[name] == value for name, value in watch._asdict().items())
    statement = WATCHES.update().where(*same).values(revision=revision, cursor=cursor or "")
    return bool(tx.execute(statement).rowcount)


def delete_watches(tx: sa.Connection, collection_id: int, concept: str) -> None:
    named = _WATCH.collection_id == collection_id, _WATCH.concept == concept
    tx.execute(WATCHES.delete().where(*named))
