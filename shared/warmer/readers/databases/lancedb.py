"""A table in LanceDB. A pass reads the one version that was newest when it began."""

import re
from collections.abc import Generator, Iterator, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import lancedb
import pyarrow as pa

from warmer.readers.columns import LONGEST_METADATA_LIST, as_id
from warmer.readers.databases.table import Choice, Row
from warmer.readers.tables.arrow import as_rows
from warmer.schemas.problems import Invalid, Unavailable

ROWS_PER_BATCH = 1000


@contextmanager
def _explained() -> Iterator[None]:
    """The library raises only Python's own errors, the same for every cause."""
    try:
        yield
    except (ValueError, RuntimeError, OSError) as error:
        raise Unavailable(f"LanceDB: {error}") from None


@contextmanager
def opened(address: str, choice: Choice) -> Iterator["LanceTable"]:
    place = address.partition(":")[2]
    if re.match(r"\w+://", place):
        if re.search("[@?]", place):  # errors quote the address
            raise Invalid("give LanceDB's credentials in the environment, not in its address")
    elif not Path(place).expanduser().is_dir():  # connecting would create it
        raise Unavailable(f"there is no folder {place!r}")
    with _explained():
        table = LanceTable(lancedb.connect(place).open_table(choice.table or ""), choice)
    yield table


def _holds_floats(column: Any) -> bool:
    return bool(pa.types.is_floating(getattr(column.type, "value_type", pa.null())))


class LanceTable:
    def __init__(self, table: Any, choice: Choice) -> None:
        self._table, self.name, schema = table, choice.table or "", table.schema
        table.checkout(table.version)
        lists = [each for each in schema if _holds_floats(each)]
        fixed = [each.name for each in lists if pa.types.is_fixed_size_list(each.type)]
        vectors = fixed if fixed and not choice.vectors else [each.name for each in lists]
        self._id, self.vectors = choice.columns(self.name, schema.names, vectors)
        others = [each for each in schema if each.name not in (self._id, *self.vectors)]
        self.left_out = [
            each.name
            for each in others
            if "binary" in str(each.type)
            or (each.name in fixed and each.type.list_size > LONGEST_METADATA_LIST)
        ]
        self.distances: list[str] = []
        self._values = [each.name for each in others if each.name not in self.left_out]

    def stamps(self) -> Sequence[tuple[str | None, str | None]]:
        return [(row.id, row.stamp) for row in self.rows(None)]

    def rows(self, ids: Set[str] | None) -> Generator[Row]:
        columns = [self._id, *self.vectors, *self._values]
        with _explained():
            for batch in (
                self._table.search().select(columns).limit(None).to_batches(ROWS_PER_BATCH)
            ):
                names = list(map(as_id, batch[self._id].to_pylist()))
                wanted = [at for at, name in enumerate(names) if ids is None or name in ids]
                batch = batch.take(pa.array(wanted, pa.int64()))
                vectors = zip(
                    *(batch[name].to_numpy(zero_copy_only=False) for name in self.vectors),
                    strict=True,
                )
                values = as_rows(batch.select(self._values))
                yield from map(Row.digested, (names[at] for at in wanted), vectors, values)
