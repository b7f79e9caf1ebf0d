"""A collection as the catalog holds it, and how its items are addressed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from hashlib import blake2b
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from warmer.storage import tables

ROW_BITS = 38


@dataclass(frozen=True)
class Feature:
    """`id` is never reused within a collection, though a name may be."""

    id: int
    name: str
    dim: int
    distance: str
    active: bool = True
    encoder: str | None = None
    model: str | None = None
    revision: str | None = None
    sense: Literal["image", "audio"] | None = None
    reads_text: bool = False


@dataclass(frozen=True)
class Collection:
    id: int
    tenant: str
    name: str | None
    preset: str | None
    definitions: list[dict[str, Any]]
    features_created: int
    generation: int  # rises when the active features change
    revision: int  # rises with every write
    rows_created: int
    item_count: int
    writes: int  # items written or deleted, ever
    profile_revision: int  # which profile is current; 0 before the first write
    profile_due: int  # the count of writes at which the profile is replaced
    layout: int  # rises when the set of live segments changes
    indexed_revision: int  # segments cover the revisions up to this one
    tail_rows: int  # items written after `indexed_revision`; one with much metadata counts more
    purged_revision: int  # vectors that died up to this revision are gone
    horizon: int  # tombstones up to this revision are gone

    @classmethod
    def from_row(cls, row: sa.Row[Any]) -> "Collection":
        """From a row that starts with the table's columns."""
        return cls(*row[: len(fields(cls))])

    @cached_property
    def all_features(self) -> list[Feature]:
        return features_from(self.definitions)

    @cached_property
    def features(self) -> list[Feature]:
        return [feature for feature in self.all_features if feature.active]

    @cached_property
    def row_bytes(self) -> int:
        """About how much an item with little metadata takes in memory."""
        return 4 * sum(feature.dim for feature in self.features) + 256

    @property
    def first_row(self) -> int:
        return self.id << ROW_BITS

    @property
    def next_row(self) -> int:
        return self.first_row + self.rows_created

    def address(self, item_id: str) -> str:
        return f"{self.id}:{item_id}"

    def lot(self, hashed: int) -> int:
        return (self.id << 6) + hashed.bit_length()


def features_from(definitions: Iterable[Mapping[str, Any]]) -> list[Feature]:
    return [Feature(**definition) for definition in definitions]


_BY_ID = sa.select(tables.collections).where(tables.collections.c.id == sa.bindparam("id"))


def load_collection(connection: sa.Connection, collection_id: int) -> Collection | None:
    row = connection.execute(_BY_ID, {"id": collection_id}).first()
    return None if row is None else Collection.from_row(row)


def update_collection(tx: sa.Connection, collection_id: int, **values: Any) -> Collection:
    table = tables.collections
    statement = table.update().where(table.c.id == collection_id).values(values).returning(table)
    return Collection.from_row(tx.execute(statement).one())


def short_hash(data: bytes) -> int:
    """63 bits, which both databases store as an integer."""
    return int.from_bytes(blake2b(data, digest_size=8).digest()) >> 1


def vector_hash(vectors: Iterable[bytes]) -> int:
    """Far faster than `short_hash`. It only draws samples, so a forged collision does no harm."""
    return xxh3_64_intdigest(b"".join(vectors)) >> 1


def keys_of(ids: Sequence[str]) -> NDArray[np.int64]:
    """Hashes of ids. They find items in memory, and break ties without favouring any name."""
    return np.array([short_hash(item_id.encode()) for item_id in ids], np.int64)
