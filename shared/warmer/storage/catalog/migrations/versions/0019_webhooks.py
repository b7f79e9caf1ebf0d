"""Webhooks, the list of a tenant's jobs, and the trace that a job belongs to."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

WHOLE = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("tenant", sa.Text(), nullable=False, index=True),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("events", sa.JSON(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("webhook_id", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("due_at", sa.Double()),
        sa.Column("attempts", WHOLE, nullable=False),
        sa.Column("error", sa.Text()),
    )
    op.create_index("deliveries_by_webhook", "deliveries", ["webhook_id", "due_at"])
    op.create_table(
        "concept_watches",
        sa.Column("webhook_id", sa.Text(), primary_key=True),
        sa.Column("collection_id", WHOLE, primary_key=True),
        sa.Column("concept", sa.Text(), primary_key=True),
        sa.Column("revision", WHOLE, nullable=False),
        sa.Column("cursor", sa.Text(), nullable=False),
    )
    op.create_index("jobs_by_tenant", "jobs", ["tenant", "created_at"])
    op.add_column("jobs", sa.Column("trace", sa.JSON()))
