"""What the reader of a database gives, and its rows as the intake takes them."""

import json
from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64

from warmer.readers.columns import LONGEST_METADATA_LIST, listed, metadata_of, require_column
from warmer.readers.intake import Chunk, RowFault, checked_chunk
from warmer.readers.item_fields import FIELDS, field_columns, own_fields
from warmer.readers.reading import quoted
from warmer.schemas.problems import Invalid
from warmer.storage.features import Feature


class Choice(NamedTuple):
    """The options of the command."""

    table: str | None = None
    query: str | None = None
    id: str | None = None
    vectors: Sequence[str] = ()

    def columns(self, table: str, names: list[str], vectors: list[str]) -> tuple[str, list[str]]:
        """The column of ids among all `names`, and the chosen ones of `vectors`."""
        return require_column(Path(table), names, self.id or "id"), self.among(table, vectors)

    def among(self, table: str, vectors: list[str]) -> list[str]:
        if not vectors:
            raise Invalid(f"{table} has no column of vectors")
        if unknown := [name for name in self.vectors if name not in vectors]:
            raise Invalid(f"{table} has vectors in {listed(vectors)}, not in {unknown[0]!r}")
        if not self.vectors and len(vectors) > 1:
            raise Invalid(f"{table} has vectors in {listed(vectors)}; choose with --vector")
        return list(dict.fromkeys(self.vectors)) or vectors


class Row(NamedTuple):
    """`stamp` changes whenever the rest does. It is None for a row that lacks a vector."""

    id: Any
    stamp: str | None
    vectors: Sequence[NDArray[Any]]
    values: dict[str, Any]

    @classmethod
    def digested(cls, id: Any, vectors: Sequence[Any], values: dict[str, Any]) -> "Row":
        """For a system that keeps no version of a row."""
        if any(vector is None for vector in vectors):
            return cls(id, None, (), values)
        arrays = [np.asarray(vector) for vector in vectors]
        written = json.dumps(values, sort_keys=True, default=str).encode()
        content = b"".join([written, *(array.tobytes() for array in arrays)])
        return cls(id, xxh3_64(content).hexdigest(), arrays, values)


class Table(Protocol):
    """A table, for one pass."""

    name: str
    vectors: list[str]  # the columns
    distances: list[str]  # one for each, if the system records them
    left_out: list[str]  # the columns that cannot be metadata

    def stamps(self) -> Sequence[tuple[str | None, str | None]]:
        """Every row's id and stamp. The id is None where a row has no usable one."""

    def rows(self, ids: Set[str] | None) -> Generator[Row]:
        """Those that have these ids, or else all."""


def stamps_by_id(table: Table) -> tuple[dict[str, str], int]:
    """Of the rows that have vectors, and the number of others. Every row needs an id of its own."""
    stamps = table.stamps()
    by_id: dict[Any, Any] = dict(stamps)
    if None in by_id or "" in by_id:
        raise Invalid(f"a row of {table.name} has no id; name a column that has one with --id")
    if len(by_id) < len(stamps):
        twice = Counter(each for each, _ in stamps).most_common(1)[0][0]
        raise Invalid(
            f"several rows of {table.name} have the id {quoted(twice)}; "
            "name a column without repeats with --id"
        )
    lacking = [name for name, stamp in stamps if stamp is None]
    for name in lacking:
        del by_id[name]
    return by_id, len(lacking)


def _is_embedding(value: Any) -> bool:
    if not (isinstance(value, list) and value):
        return False
    return _is_embedding(value[0]) or (
        len(value) > LONGEST_METADATA_LIST and float in map(type, value)
    )


@dataclass
class Checking:
    """A bad row is passed over, since it must not hold up the changes to all others."""

    features: Sequence[Feature]
    refused: dict[str, str] = field(default_factory=dict)  # the causes, by id
    notes: set[str] = field(default_factory=set)

    def chunks(self, rows: Sequence[Row]) -> Iterator[Chunk]:
        """Each item's stamp is among its `fields`."""
        try:
            chunk = checked_chunk(self._chunk(rows), self.features, "")
        except RowFault as fault:
            self.refused[rows[fault.at].id] = fault.cause
            rest = [*rows[: fault.at], *rows[fault.at + 1 :]]
            for half in filter(None, (rest[: len(rest) // 2], rest[len(rest) // 2 :])):
                yield from self.chunks(half)
        else:
            stamped = zip(chunk.fields, rows, strict=True)
            yield replace(chunk, fields=[each | {"stamp": row.stamp} for each, row in stamped])

    @np.errstate(over="ignore")  # the infinity is refused
    def _chunk(self, rows: Sequence[Row]) -> Chunk:
        vectors = {}
        for number, feature in enumerate(self.features):
            column = [row.vectors[number] for row in rows]
            for at, vector in enumerate(column):
                if vector.shape != (feature.dim,):
                    cause = f"has length {vector.size}, not {feature.dim}"
                    raise RowFault(at, f"the vector of feature {feature.name!r} {cause}")
            vectors[feature.name] = np.array(column, np.float32)
        columns = field_columns({name for row in rows for name in row.values})
        fields = [self._fields(row.values, columns) for row in rows]
        metadata = [self._metadata(row.values) for row in rows]
        return Chunk((), [row.id for row in rows], vectors, metadata, fields)

    def _metadata(self, values: dict[str, Any]) -> dict[str, Any]:
        for name in [name for name, value in values.items() if _is_embedding(value)]:
            self.notes.add(f"Long lists of fractions in {name!r} are left out, as other vectors.")
            del values[name]
        return metadata_of(values.items())

    def _fields(self, values: dict[str, Any], columns: Mapping[str, str]) -> dict[str, Any]:
        fields, misfits = own_fields(values, columns)
        for name in misfits:
            self.notes.add(
                f"Some values of {columns[name]!r} are only metadata, since an item's {name} is "
                f"{FIELDS[name]}."
            )
        return fields
