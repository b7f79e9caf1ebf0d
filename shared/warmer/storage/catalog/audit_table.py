"""Audits: the sample that was drawn, and the user's answers so far."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel

from warmer.storage.catalog.statements import (
    metadata,
    required,
)

TABLE = sa.Table(
    "audits",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column(
        "session_id", sa.ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    required("plan", sa.JSON()),
    required("answers", sa.JSON()),
)
_ANSWERS = (
    sa.select(TABLE.c.session_id, TABLE.c.answers)
    .where(TABLE.c.session_id.in_(sa.bindparam("sessions", expanding=True)))
    .order_by(TABLE.c.id)
)


class SampledStratum(BaseModel):
    """`keys` were drawn from `population` items, which lie above the cut-off or below it.

    `probability` is those items' mean. The first release stored none.
    """

    population: int
    above: bool
    keys: list[int]
    probability: float | None = None


class AuditPlan(BaseModel):
    """`confirmed` counts the session's positives, and `order` is how the sample is shown.

    `key_id` is the key that drew it. Audits of the first release lack that and what follows.
    In an audit of files, `shown` has the key of each one's best part. `ids` has those that were
    shown for `order` when it was drawn.
    """

    version: int
    cutoff: float
    confidence: float
    confirmed: int
    strata: list[SampledStratum]
    order: list[int]
    ids: list[str]
    key_id: str | None = None
    created_at: float = 0
    shown: dict[int, int] = {}


class Answer(NamedTuple):
    """`version` is that of the log with the session's labels, at that time.

    The first release stored only `matches`.
    """

    matches: bool
    version: int = 0
    given_at: float = 0


class AuditRecord(NamedTuple):
    id: str
    session_id: str
    plan: AuditPlan
    answers: dict[int, Answer]  # by key

    @property
    def created_at(self) -> float:
        return self.plan.created_at


def _answers(stored: dict[str, Any]) -> dict[int, Answer]:
    return {int(key): Answer(*x) if isinstance(x, list) else Answer(x) for key, x in stored.items()}


def _record(row: sa.Row[Any]) -> AuditRecord:
    return AuditRecord(row.id, row.session_id, AuditPlan(**row.plan), _answers(row.answers))


def insert(tx: sa.Connection, audit: AuditRecord) -> None:
    tx.execute(TABLE.insert(), audit._asdict() | {"plan": audit.plan.model_dump()})


def find(connection: sa.Connection, audit_id: str) -> AuditRecord | None:
    """In a transaction, this also locks the audit."""
    statement = sa.select(TABLE).where(TABLE.c.id == audit_id).with_for_update()
    row = connection.execute(statement).first()
    return None if row is None else _record(row)


def page(
    connection: sa.Connection,
    session_id: str,
    key_id: str | None,
    before: tuple[float, str],
    limit: int,
) -> list[AuditRecord]:
    """Newest first, from before a time of creation and an id. No key stands for any."""
    created_at = sa.func.coalesce(TABLE.c.plan["created_at"].as_float(), 0.0)
    drawn_by = sa.func.coalesce(TABLE.c.plan["key_id"].as_string(), key_id)
    statement = sa.select(TABLE).where(
        TABLE.c.session_id == session_id,
        sa.true() if key_id is None else drawn_by == key_id,
        sa.tuple_(created_at, TABLE.c.id) < before,
    )
    newest = statement.order_by(created_at.desc(), TABLE.c.id.desc())
    return [_record(row) for row in connection.execute(newest.limit(limit))]


def answers_of(
    connection: sa.Connection, session_ids: Sequence[str]
) -> list[tuple[str, int, Answer]]:
    """With their sessions' ids and items' keys, oldest first. An item may have several."""
    rows = connection.execute(_ANSWERS, {"sessions": session_ids})
    found = [(session, *pair) for session, answers in rows for pair in _answers(answers).items()]
    return sorted(found, key=lambda each: each[2].given_at)


def set_answers(tx: sa.Connection, audit_id: str, answers: dict[int, Answer]) -> None:
    stored = {key: list(answer) for key, answer in answers.items()}
    tx.execute(TABLE.update().where(TABLE.c.id == audit_id).values(answers=stored))
