"""When each user was last erased, which ends their tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.create_table(
        "erasures",
        sa.Column("account", sa.Text(), primary_key=True),
        sa.Column("erased_at", sa.Double(), nullable=False, index=True),
    )
