"""What each token's user has stored."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

Whole = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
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
