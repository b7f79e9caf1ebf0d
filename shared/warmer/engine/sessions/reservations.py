"""Handing out a batch so that no one else gets its items, however many ask at once."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from warmer.engine.index.snapshots import Snapshot
from warmer.learning.arrays import Ints
from warmer.schemas.keys import Caller
from warmer.storage.catalog import event_table, reservation_table, session_table
from warmer.storage.catalog.database import Catalog, Connection

SPARE_BATCHES = 10
"""A shortlist for a reserved batch has room for this many, which others may take meanwhile."""


class Claim(BaseModel):
    """A wish to reserve a batch. `versions` has that of the log that it was drawn from.

    `items` has the row id and the key of each item that the batch may be chosen from.
    """

    scope: str
    holder: str
    seconds: int
    versions: dict[str, int]
    items: list[tuple[int, int]]
    account: str | None = None

    @classmethod
    def of(
        cls,
        caller: Caller,
        scope: str,
        seconds: int,
        versions: Mapping[str, int],
        snapshot: Snapshot,
        rows: Sequence[int],
    ) -> "Claim":
        keys = snapshot.column("key", snapshot.locate("row", np.array(rows, np.int64)))
        return cls(
            scope=scope,
            holder=caller.principal,
            account=caller.account,
            seconds=seconds,
            versions=dict(versions),
            items=list(zip(rows, keys.tolist(), strict=True)),
        )

    def lost(self, connection: Connection) -> set[int]:
        """The row ids of the items that are reserved, or have been labelled since the draw."""
        gone = set(reservation_table.holders(connection, self.scope))
        events = event_table.read_since(connection, self.versions).values()
        gone.update(key for each in events for _, event in each for key in event.keys)
        return {row for row, key in self.items if key in gone}


def reserved(catalog: Catalog, snapshot: Snapshot, scope: str, unless_by: str | None) -> Ints:
    """The positions of the reserved items."""
    with catalog.read() as connection:
        holders = reservation_table.holders(connection, scope)
    keys = [key for key, holder in holders.items() if holder != unless_by]
    positions = snapshot.locate("key", np.array(keys, np.int64))
    return positions.compress(positions >= 0)


def hand_out(
    catalog: Catalog,
    claim: Claim | None,
    size: int,
    choose: Callable[[int, set[int]], list[int]],
    finish: Callable[[Connection, list[int]], None],
) -> None:
    """`choose` gives up to so many row ids, other than some. `finish` commits with the reserving.

    Choosing is slow, so it holds no lock. What was taken meanwhile is replaced by choosing again.
    """
    chosen: list[int] = []
    lost: set[int] = set()
    if claim:
        with catalog.read() as connection:
            lost = claim.lost(connection)
    while True:
        chosen += choose(size - len(chosen), lost.union(chosen))
        with catalog.write() as tx:
            if claim:
                session_table.lock_all(tx, list(claim.versions))
                lost |= claim.lost(tx)
                if not lost.isdisjoint(chosen):
                    chosen = [row for row in chosen if row not in lost]
                    continue
            finish(tx, chosen)  # first, as a job is locked before reservations
            if claim:
                keys = [key for row, key in claim.items if row in chosen]
                reservation_table.put(
                    tx, claim.scope, keys, claim.holder, claim.seconds, claim.account
                )
            return
