"""The one way in for vectors: source -> rows -> write.

A `Source` gives rows. `check_ids` goes over all of it before a row is written, and `checked` then
gives the rows as a collection takes them. The writing is the driver's: `warmer ingest` sends
upserts, and an import's worker commits.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from os.path import commonpath
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from warmer.readers.reading import Place, Reading, quoted
from warmer.schemas.base import check_id, check_metadata
from warmer.schemas.items import NewItem
from warmer.schemas.problems import Invalid
from warmer.storage.features import Feature, item_bytes

CHUNK_ROWS = 1000
CHUNK_BYTES = 8 * 2**20

Dims = Mapping[str, int]
"""The lengths of vectors, by feature."""
Hashes = NDArray[np.int64]


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows. `fields` holds each item's own, such as `thumbnail_url`."""

    places: Sequence[Place]
    ids: list[str]
    vectors: dict[str, NDArray[np.float32]]  # (rows, dim) by feature
    metadata: list[dict[str, Any]]
    fields: list[dict[str, Any]]


class Source(Protocol):
    """Rows that can be gone through more than once. `rows` is None where only that would tell."""

    name: str
    features: dict[str, int]
    rows: int | None
    advice_on_ids: str  # where the ids come from, and how to get others

    def is_numbered(self) -> bool:
        """Whether the ids are only row numbers, which may replace no other item."""

    def id_hashes(self) -> Hashes:
        """`hashes_of` the ids, without reading the vectors. It is empty if no id can repeat."""

    def chunks(self, size: int) -> Iterator[Chunk]:
        """Up to `size` rows at a time, in the same order each time. Every value is finite."""

    def columns(self) -> list[str]:
        """What each column is taken for, in sentences."""

    def notes(self) -> list[str]:
        """What has been skipped, retyped or assumed in the rows read so far, in sentences."""


def feature_names(
    source: str, found: Dims, collection: str, active: Dims, pending: Dims
) -> list[str]:
    """The collection's name for each feature that was found. A lone one needs no matching name."""
    names = list(active if len(found) == len(active) == 1 else found)
    dims = dict(zip(names, found.values(), strict=True))
    if active.keys() - dims.keys() or dims.items() - {**active, **pending}.items():
        has, takes = (
            ", ".join(f"{name!r} of length {dim}" for name, dim in each.items())
            for each in (found, active)
        )
        raise Invalid(f"{source} has {has}, but the collection {collection!r} takes {takes}")
    return names


def hashes_of(ids: Iterable[str | None]) -> Hashes:
    """Eight bytes a row, so that the ids need not fit in memory. Only this process can use them."""
    return np.fromiter(map(hash, ids), np.int64)


def check_ids(source: Source) -> list[str]:
    """Refuses two rows with one id and other content. Gives a note on rows that are only copies."""
    hashes = np.sort(source.id_hashes())
    if not (suspects := set(hashes[1:][hashes[1:] == hashes[:-1]].tolist())):
        return []
    firsts: dict[str, tuple[Place, bytes]] = {}
    copies = Reading()
    for chunk in source.chunks(CHUNK_ROWS):
        for at, item_id in enumerate(chunk.ids):
            if hash(item_id) not in suspects:
                continue
            place, content = chunk.places[at], _digest(chunk, at)
            if item_id not in firsts:
                firsts[item_id] = place, content
            elif firsts[item_id][1] == content:
                copies.note("Copies of an earlier row, which add no item", place, item_id)
            else:
                raise _repeated(source, item_id, firsts[item_id][0], place)
    return copies.notes()


def _digest(chunk: Chunk, at: int) -> bytes:
    written = json.dumps([chunk.metadata[at], chunk.fields[at]], sort_keys=True).encode()
    return sha256(b"".join([*(v[at].tobytes() for v in chunk.vectors.values()), written])).digest()


def _repeated(source: Source, item_id: str, *places: Place) -> Invalid:
    folder = commonpath(place.path.parent for place in places)  # shards may share their name
    first, second = (f"{p.path.relative_to(folder)}, {p.unit} {p.number}" for p in places)
    return Invalid(
        f"{second}: the id {quoted(item_id)} is also that of {first}, which has other values, so "
        f"one of the two would be lost. {source.advice_on_ids}"
    )


def checked(source: Source, features: Sequence[Feature], id_prefix: str) -> Iterator[Chunk]:
    """The rows, up to the chunk that has one which an upsert would refuse.

    `features` are those that take the source's, in their order. A parent is an id of the same
    source, so it gets the prefix too.
    """
    for chunk in source.chunks(min(CHUNK_ROWS, CHUNK_BYTES // item_bytes(features))):
        try:
            yield checked_chunk(chunk, features, id_prefix)
        except RowFault as fault:
            at = fault.at
            raise _refused(chunk.places[at], id_prefix + chunk.ids[at], fault.cause) from None


@dataclass
class RowFault(Exception):
    at: int  # in its chunk
    cause: str


def checked_chunk(chunk: Chunk, features: Sequence[Feature], id_prefix: str) -> Chunk:
    ids = [id_prefix + each for each in chunk.ids]
    vectors = dict(zip((f.name for f in features), chunk.vectors.values(), strict=True))
    for feature in features:
        if fault := feature.fault(vectors[feature.name]):
            raise RowFault(fault[0], f"the vector of feature {feature.name!r} {fault[1]}")
    fields = []
    for at, row in enumerate(zip(ids, chunk.metadata, chunk.fields, strict=True)):
        try:
            fields.append(_checked_fields(*row, id_prefix))
        except ValueError as error:
            raise RowFault(at, _cause_of(error)) from None
    return Chunk(chunk.places, ids, vectors, chunk.metadata, fields)


def _checked_fields(
    item_id: str, metadata: dict[str, Any], fields: dict[str, Any], id_prefix: str
) -> dict[str, Any]:
    """Checks the row's id and metadata too. Most rows have no fields, and need no `NewItem`."""
    check_id(item_id)
    if metadata:
        check_metadata(metadata)
    if not fields:
        return fields
    if "parent" in fields:
        fields = fields | {"parent": id_prefix + fields["parent"]}
    return NewItem(id=item_id, vectors={}, **fields).model_dump(include=set(fields))


def _cause_of(error: ValueError) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}"
    if isinstance(error, UnicodeError | PydanticSerializationError):
        return "it holds text that is not valid Unicode"
    return str(error)


def _refused(place: Place, item_id: str, cause: str) -> Invalid:
    return Invalid(f"item {item_id[:100]!r}: {cause} ({place})")
