"""A profile keeps its items' hashes, so that the next one can be made from it."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("profiles", sa.Column("hashes", sa.LargeBinary()))
