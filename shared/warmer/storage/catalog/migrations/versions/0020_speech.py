"""What is said in each file: its subtitles and its transcript."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column("sources", sa.Column("speech", sa.JSON(), server_default="{}", nullable=False))
