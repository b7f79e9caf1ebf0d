"""A table for what batches and audits have asked."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

Whole = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "askings",
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("number", Whole, nullable=False),
        sa.Column("version", Whole, nullable=False),
        sa.Column("labels", Whole, nullable=False),
        sa.Column("items", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["session_id"],
            ["sessions.id"],
            name=op.f("fk_askings_session_id_sessions"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("session_id", "number", name=op.f("pk_askings")),
    )
