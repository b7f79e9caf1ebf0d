"""Parquet, and Arrow's own files, in which Hugging Face's `datasets` saves."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from warmer.media.errors import MediaError
from warmer.readers.columns import SAMPLE_ROWS, Row
from warmer.readers.reading import Place, Reading

_BATCH_ROWS = 1000


class ArrowTable:
    """`binary` names the columns of bytes, such as pictures. They are read only when asked for."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self._reading = path, reading
        with path.open("rb") as file:
            self._magic = file.read(6)
        if self._is_parquet:
            with self._parquet() as parquet:
                schema, self.length = parquet.schema_arrow, parquet.metadata.num_rows
        else:
            schema, self.length = self._ipc().schema, sum(map(len, self._ipc_batches()))
        self.names: list[str] = schema.names
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise MediaError(f"{path.name} has several columns called {twice[0]!r}. Keep one.")
        self.binary = [field.name for field in schema if "binary" in str(field.type)]
        self._plain = [name for name in self.names if name not in self.binary]
        first = next(self.batches(self._plain, SAMPLE_ROWS), None)
        self.sample = as_rows(first[1]) if first else []

    @property
    def _is_parquet(self) -> bool:
        return self._magic.startswith(b"PAR1") or self.path.suffix.lower() in (".parquet", ".pq")

    def rows(self, as_written: Collection[str] = ()) -> Iterator[tuple[Place, Row]]:
        if left_out := [name for name in self.binary if name not in as_written]:
            self._reading.note(f"Left out, since they hold bytes: {', '.join(map(repr, left_out))}")
        names = [name for name in self.names if name not in left_out]
        for start, batch in self.batches(names, _BATCH_ROWS):
            for at, row in enumerate(as_rows(batch), start):
                yield Place(self.path, "row", at), row

    def column(self, name: str) -> Iterator[Any]:
        for _, batch in self.batches([name], _BATCH_ROWS):
            yield from _values(batch[name])

    def batches(self, names: list[str], size: int) -> Iterator[tuple[int, Any]]:
        """The number of each batch's first row, and the batch. None is empty."""
        start = 0
        for batch in filter(len, self._batches(names, size)):
            yield start, batch
            start += len(batch)

    def _batches(self, names: list[str], size: int) -> Iterator[Any]:
        if self._is_parquet:
            with self._parquet() as file:
                for group in range(file.num_row_groups):
                    yield from file.iter_batches(size, [group], names)
        else:
            for batch in self._ipc_batches():
                table = pa.table(batch).select(names)
                table.validate(full=True)  # it is mapped, so damaged offsets would be followed
                yield from table.to_batches(size)

    def _parquet(self) -> Any:
        # Without these options a whole row group, which may be the whole file, is read at once.
        return pq.ParquetFile(pa.OSFile(bytes(self.path)), buffer_size=1 << 20, pre_buffer=False)

    def _ipc(self) -> Any:
        opener = pa.ipc.open_file if self._magic == b"ARROW1" else pa.ipc.open_stream
        return opener(pa.memory_map(bytes(self.path)))

    def _ipc_batches(self) -> Iterator[Any]:
        reader = self._ipc()
        if self._magic == b"ARROW1":
            reader = map(reader.get_batch, range(reader.num_record_batches))
        yield from reader


def as_rows(batch: Any) -> list[Row]:
    rows: list[Row] = [{} for _ in range(len(batch))]
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        for row, value in zip(rows, _values(column), strict=True):
            row[name] = value
    return rows


def _values(column: Any) -> list[Any]:
    if pa.types.is_timestamp(column.type):  # Python has no nanoseconds
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    elif pa.types.is_float32(column.type):  # 0.1, not 0.10000000149
        column = column.cast(pa.string()).cast(pa.float64())
    return list(column.to_pylist())
