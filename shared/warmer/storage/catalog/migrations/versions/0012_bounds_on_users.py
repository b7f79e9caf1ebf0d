"""Which sessions have been labelled, and what each token's user has stored."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

Whole = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
SESSIONS = sa.table("sessions", sa.column("id"), sa.column("labelled", sa.Boolean()))
EVENTS = sa.table("events", sa.column("session_id"), sa.column("change", sa.JSON()))
AUDITS = sa.table("audits", sa.column("session_id"), sa.column("answers", sa.JSON()))


def _mark_labelled() -> None:
    tx, labelled = op.get_bind(), set()
    for session_id in tx.scalars(sa.select(SESSIONS.c.id)).all():
        changes = tx.scalars(sa.select(EVENTS.c.change).where(EVENTS.c.session_id == session_id))
        if any(change.get("labels") for change in changes.all()):
            labelled.add(session_id)
    labelled.update(session_id for session_id, answers in tx.execute(sa.select(AUDITS)) if answers)
    for session_id in labelled:
        tx.execute(SESSIONS.update().where(SESSIONS.c.id == session_id).values(labelled=True))


def upgrade() -> None:
    op.add_column(
        "sessions", sa.Column("labelled", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    _mark_labelled()
    op.add_column("events", sa.Column("account", sa.Text()))
    op.add_column("events", sa.Column("bytes", Whole))
    is_charged = sa.text("account IS NOT NULL")
    op.create_index(
        "events_by_account",
        "events",
        ["account", "bytes"],
        sqlite_where=is_charged,
        postgresql_where=is_charged,
    )
    op.create_index("jobs_by_owner", "jobs", ["owner", "tenant", "created_at"])
    for table, order in (("receipts", "created_at"), ("reservations", "expires_at")):
        op.add_column(table, sa.Column("account", sa.Text()))
        op.create_index(
            f"{table}_by_account",
            table,
            ["account", order],
            sqlite_where=is_charged,
            postgresql_where=is_charged,
        )
