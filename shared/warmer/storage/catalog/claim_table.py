"""Claims: which queued media job may write an id. They change under their collection's lock.

A later upsert, delete or upload of the id takes the claim away, so that the job cannot undo it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from warmer.storage.catalog.statements import (
    chunks,
    metadata,
    replace_rows,
    required,
)

TABLE = sa.Table(
    "claims",
    metadata,
    sa.Column("address", sa.Text, primary_key=True),
    sa.Column("job_id", sa.Text, nullable=False, index=True),
    required("changes", sa.JSON()),
)


class MetadataEdit(NamedTuple):
    metadata: dict[str, Any]
    replace: bool


class Claim(NamedTuple):
    """`changes` were made to the item's metadata while the job waited. A new file gets them too."""

    address: str
    job_id: str
    changes: Sequence[MetadataEdit] = ()


def put(tx: sa.Connection, claims: Sequence[Claim]) -> None:
    rows = [claim._asdict() | {"changes": list(map(list, claim.changes))} for claim in claims]
    replace_rows(tx, TABLE, rows)


def take(tx: sa.Connection, addresses: Sequence[str], job_id: str | None = None) -> list[Claim]:
    """Remove the claims on these addresses, of one job or of any, and return them."""
    # Most bulk writes meet no claim at all, which this spares a long statement.
    if tx.scalar(sa.select(TABLE.c.job_id).limit(1)) is None:
        return []
    statement = TABLE.delete().returning(TABLE)
    if job_id is not None:
        statement = statement.where(TABLE.c.job_id == job_id)
    return [
        Claim(row.address, row.job_id, [MetadataEdit(*each) for each in row.changes])
        for chunk in chunks(addresses)
        for row in tx.execute(statement.where(TABLE.c.address.in_(chunk))).all()
    ]


def delete_of_job(tx: sa.Connection, job_id: str) -> None:
    tx.execute(TABLE.delete().where(TABLE.c.job_id == job_id))
