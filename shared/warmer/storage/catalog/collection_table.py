"""Collections: their features, and the counters that say how far writes and indexes have come."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import sqlalchemy as sa

from warmer.backports import cached_property
from warmer.storage.catalog.statements import (
    Whole,
    metadata,
    required,
    upsert_into,
)
from warmer.storage.features import Feature, features_from, item_bytes

ROW_BITS = 38
ITEM_OVERHEAD_BYTES = 256


@dataclass(frozen=True)
class Collection:
    """A row id holds its collection's id in its high bits, and an address starts with it.

    Each lookup of an item therefore has one fitting index, even when the statistics are stale.
    """

    id: int
    tenant: str
    name: str | None  # None once deleted, until the contents are purged
    preset: str | None
    all_features: Sequence[Feature]  # pending ones too
    features_created: int = 0
    generation: int = 0  # rises when the active features change
    revision: int = 0  # rises with every write
    rows_created: int = 0
    item_count: int = 0
    writes: int = 0  # items written, changed or deleted, ever
    profile_revision: int = 0  # which profile is current; 0 before the first write
    profile_due: int = 0  # the count of writes at which the profile is replaced
    layout: int = 0  # rises when the set of live segments changes
    indexed_revision: int = 0  # segments cover the revisions up to this one
    tail_rows: int = 0  # what was written after `indexed_revision`; see `as_tail_rows`
    purged_revision: int = 0  # vectors that died up to this revision are gone
    horizon: int = 0  # tombstones up to this revision are gone
    space: int = 0  # the number of the current space; 0 until a job has learned one
    space_profile: int = 0  # the `profile_revision` at which it was last learned from the items
    key_salt: int = 0  # rises whenever an id loses its key, so that it never gets that one again
    tuned_on: int = 0  # how many searches the space has been tuned on
    location: bool = True  # whether the positions of files go into their metadata

    @cached_property
    def features(self) -> list[Feature]:
        """The active ones."""
        return [feature for feature in self.all_features if feature.active]

    @cached_property
    def row_bytes(self) -> int:
        """About how much an item with little metadata takes in memory."""
        return item_bytes(self.features) + ITEM_OVERHEAD_BYTES

    @property
    def has_regions(self) -> bool:
        return any(feature.regions for feature in self.all_features)

    @property
    def sampled_count(self) -> int:
        """About how many items a sample is drawn from. It leaves out the regions made here."""
        each = 1 + max((feature.regions for feature in self.all_features), default=0)
        return -(-self.item_count // each)

    @property
    def first_row(self) -> int:
        return self.id << ROW_BITS

    @property
    def next_row(self) -> int:
        return self.first_row + self.rows_created

    def as_tail_rows(self, items: int, document_bytes: int) -> int:
        """Items with much metadata count as more."""
        return items + document_bytes // self.row_bytes

    def address(self, item_id: str) -> str:
        return f"{self.id}:{item_id}"

    def addresses(self, ids: Iterable[str]) -> list[str]:
        prefix = self.address("")
        return [prefix + each for each in ids]


def id_at(address: str) -> str:
    return address.partition(":")[2]


_COUNTERS = [field.name for field in fields(Collection) if field.default == 0]
TABLE = sa.Table(
    "collections",
    metadata,
    sa.Column("id", Whole, primary_key=True, autoincrement=False),
    required("tenant", sa.Text()),
    sa.Column("name", sa.Text),
    sa.Column("preset", sa.Text),
    required("definitions", sa.JSON()),
    *(sa.Column(counter, Whole, nullable=False, server_default="0") for counter in _COUNTERS),
    sa.Column("location", sa.Boolean, nullable=False, server_default=sa.true()),
    sa.UniqueConstraint("tenant", "name", name="collections_by_name"),
)
_HAS_ID = TABLE.c.id == sa.bindparam("collection")
_BY_ID = sa.select(TABLE).where(_HAS_ID)
_BY_NAME = sa.select(TABLE).where(
    TABLE.c.tenant == sa.bindparam("tenant"), TABLE.c.name == sa.bindparam("name")
)
_LOCK_BY_ID, _LOCK_BY_NAME = _BY_ID.with_for_update(), _BY_NAME.with_for_update()
_SAVE = TABLE.update().where(_HAS_ID)


def from_row(row: Sequence[Any]) -> Collection:
    """From a row that starts with the table's columns."""
    collection_id, tenant, name, preset, definitions, *rest = row[: len(TABLE.c)]
    return Collection(collection_id, tenant, name, preset, features_from(definitions), *rest)


def _changeable(collection: Collection) -> dict[str, Any]:
    counters = {counter: getattr(collection, counter) for counter in _COUNTERS}
    definitions = [asdict(feature) for feature in collection.all_features]
    named = {"name": collection.name, "definitions": definitions, "location": collection.location}
    return counters | named


def insert(tx: sa.Connection, collection: Collection) -> bool:
    """Says whether the name was free."""
    statement = upsert_into(tx, TABLE).values(
        id=collection.id,
        tenant=collection.tenant,
        preset=collection.preset,
        **_changeable(collection),
    )
    return tx.scalar(statement.on_conflict_do_nothing().returning(TABLE.c.id)) is not None


def by_id(connection: sa.Connection, collection_id: int, lock: bool = False) -> Collection | None:
    row = connection.execute(_LOCK_BY_ID if lock else _BY_ID, {"collection": collection_id}).first()
    return None if row is None else from_row(row)


def by_name(
    connection: sa.Connection, tenant: str, name: str, lock: bool = False
) -> Collection | None:
    named = {"tenant": tenant, "name": name}
    row = connection.execute(_LOCK_BY_NAME if lock else _BY_NAME, named).first()
    return None if row is None else from_row(row)


def of_tenant(connection: sa.Connection, tenant: str) -> list[Collection]:
    statement = sa.select(TABLE).where(TABLE.c.tenant == tenant, TABLE.c.name.is_not(None))
    return [from_row(row) for row in connection.execute(statement)]


def every(connection: sa.Connection) -> list[Collection]:
    """Of all tenants, with the deleted ones that are not purged yet."""
    return [from_row(row) for row in connection.execute(sa.select(TABLE).order_by(TABLE.c.id))]


def count_items(connection: sa.Connection) -> int:
    statement = sa.select(sa.func.sum(TABLE.c.item_count)).where(TABLE.c.name.is_not(None))
    return int(connection.scalar(statement) or 0)


def save(tx: sa.Connection, collection: Collection) -> Collection:
    """Write back a record that was read under its lock in this transaction. Returns it."""
    tx.execute(_SAVE, {"collection": collection.id} | _changeable(collection))
    return collection


def delete(tx: sa.Connection, collection_id: int) -> None:
    tx.execute(TABLE.delete().where(TABLE.c.id == collection_id))
