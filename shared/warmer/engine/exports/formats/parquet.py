"""Parquet, with the metadata as JSON text in one column."""

from collections.abc import Sequence
from pathlib import Path

import orjson

from warmer.engine.exports.formats.rows import Columns, Row


def write(path: Path, columns: Columns, rows: Sequence[Row]) -> None:
    # Only workers that export should pay Arrow's memory.
    import pyarrow as pa
    import pyarrow.parquet as pq

    cells = {name: [row.get(name) for row in rows] for name in columns}
    cells["metadata"] = [orjson.dumps(each).decode() for each in cells["metadata"]]
    kinds = {n: pa.list_(pa.type_for_alias(k[:-2])) if "[]" in k else k for n, k in columns.items()}
    pq.write_table(pa.table({n: pa.array(cells[n], kind) for n, kind in kinds.items()}), path)
