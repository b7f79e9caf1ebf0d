"""A feature of a collection, and the one place that knows in which type its vectors are stored."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from warmer.learning.arrays import Floats
from warmer.learning.distances import DISTANCES

STORED_TYPES: dict[str, np.dtype[Any]] = {"float32": np.dtype("<f4"), "float16": np.dtype("<f2")}
_HALF = np.finfo(np.float16)


def vector_fault(vectors: Floats, distance: str, dtype: str) -> tuple[int, str] | None:
    """A row of (n, dim) that such a feature cannot take, and why."""
    if (fault := DISTANCES[distance].fault(vectors)) or dtype != "float16":
        return fault
    peaks = np.abs(vectors).max(axis=1, initial=0)
    if len(large := np.flatnonzero(peaks > _HALF.max)):
        return int(large[0]), f"has a number beyond ±{_HALF.max:.0f}, which float16 cannot hold"
    if len(small := np.flatnonzero((peaks > 0) & (peaks < _HALF.smallest_normal))):
        least = f"{_HALF.smallest_normal:.1e}"
        return int(small[0]), f"has only numbers within ±{least}, whose digits float16 would lose"
    return None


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
    regions: int = 0  # how many its encoder gives for each picture
    dtype: str = "float32"
    precision: str | None = None  # in which its model computes
    text_encoder: str | None = None  # the service that encodes sentences for users' own vectors
    text_model: str | None = None  # which that service had when the feature was made

    @property
    def vector_bytes(self) -> int:
        return self.dim * STORED_TYPES[self.dtype].itemsize

    @property
    def is_compact(self) -> bool:
        return self.dtype == "float16"

    def fault(self, vectors: Floats, may_lack: bool = False) -> tuple[int, str] | None:
        """If items `may_lack` the feature, as `senses_of` says, rows of zeros are no fault."""
        if not may_lack:
            return vector_fault(vectors, self.distance, self.dtype)
        rows = np.flatnonzero(vectors.any(axis=1))
        fault = vector_fault(vectors[rows], self.distance, self.dtype)
        return fault and (int(rows[fault[0]]), fault[1])

    def to_bytes(self, vectors: Floats) -> bytes:
        """One vector (dim,) or several (n, dim), as the catalog and segment files hold them."""
        return vectors.astype(STORED_TYPES[self.dtype], copy=False).tobytes()

    def to_rows(self, vectors: Floats) -> list[bytes]:
        """`to_bytes` of each of (n, dim)."""
        data, size = self.to_bytes(vectors), self.vector_bytes
        return [data[start : start + size] for start in range(0, len(data), size)]

    def to_array(self, data: Any) -> Floats:
        """The vectors (n, dim) in a buffer of stored bytes, without a copy. See `widened`."""
        return np.frombuffer(data, STORED_TYPES[self.dtype]).reshape(-1, self.dim)


def widened(stored: Floats) -> Floats:
    """Stored vectors in float32, which all arithmetic needs."""
    if stored.dtype != np.float16:
        return stored.astype(np.float32, copy=False)
    # NumPy's own cast takes five times as long. This one holds for finite numbers: the bits move
    # to their places, and a product corrects the exponent's bias.
    bits = np.left_shift(stored.view(np.int16), 13, dtype=np.int32)
    bits &= ~0x70000000
    wide: Floats = bits.view(np.float32)
    wide *= np.float32(2.0**112)
    return wide


def senses_of(features: Iterable[Feature]) -> dict[str, str]:
    """If there are several senses, that of each feature which has one. Otherwise it is empty.

    An item may lack any of those senses, and then has zeros in its features.
    """
    senses: dict[str, str] = {each.name: each.sense for each in features if each.sense}
    return senses if len(set(senses.values())) > 1 else {}


def features_from(definitions: Iterable[Mapping[str, Any]]) -> list[Feature]:
    return [Feature(**definition) for definition in definitions]


def item_bytes(features: Sequence[Feature]) -> int:
    """What one item's vectors take."""
    return sum(feature.vector_bytes for feature in features)
