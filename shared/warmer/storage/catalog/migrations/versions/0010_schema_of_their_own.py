"""On PostgreSQL, the tables leave the user's schema for one whose name carries the revision."""

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    """env.py moves the tables, on the way to this revision or to any later one."""
