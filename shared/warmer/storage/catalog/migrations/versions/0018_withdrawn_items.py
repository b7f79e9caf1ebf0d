"""The keys of withdrawn items. Features may also name a service from here on."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

Whole = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "withdrawn",
        sa.Column("collection_id", Whole, primary_key=True),
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("key", Whole, nullable=False),
    )
