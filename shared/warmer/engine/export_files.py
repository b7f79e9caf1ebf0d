"""Writing exported records as CSV, JSON Lines or Parquet."""

import csv
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import orjson

Record = dict[str, Any]
Columns = dict[str, str]
"""Each column but `metadata`, with its Arrow type."""

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
METADATA_COLUMNS = 1000


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        is_formula = value.startswith(FORMULA_STARTS) or value.lstrip().startswith(FORMULA_STARTS)
        return f"'{value}" if is_formula else value
    return orjson.dumps(value).decode() if isinstance(value, bool | list | dict) else value


def _write_csv(path: Path, columns: Columns, records: Sequence[Record]) -> None:
    used = Counter(field for record in records for field in record["metadata"])
    fields = sorted(field for field, _ in used.most_common(METADATA_COLUMNS))
    # Excel reads UTF-8 only after a byte order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*columns, *(f"metadata.{field}" for field in fields)])
        for record in records:
            values = [*map(record.get, columns), *map(record["metadata"].get, fields)]
            writer.writerow(map(_cell, values))


def _write_json_lines(path: Path, columns: Columns, records: Sequence[Record]) -> None:
    with path.open("wb") as file:
        for record in records:
            shown = {name: record.get(name) for name in (*columns, "metadata")}
            file.write(orjson.dumps(shown, option=orjson.OPT_APPEND_NEWLINE))


def _write_parquet(path: Path, columns: Columns, records: Sequence[Record]) -> None:
    # Only workers that export should pay Arrow's memory.
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrays = {n: pa.array([r.get(n) for r in records], kind) for n, kind in columns.items()}
    metadata = pa.array([orjson.dumps(r["metadata"]).decode() for r in records], "string")
    pq.write_table(pa.table(arrays | {"metadata": metadata}), path)


FORMATS: dict[str, tuple[str, Callable[[Path, Columns, Sequence[Record]], None]]] = {
    "csv": ("text/csv; charset=utf-8", _write_csv),
    "jsonl": ("application/jsonl", _write_json_lines),
    "parquet": ("application/vnd.apache.parquet", _write_parquet),
}
"""Each format's media type and writer."""
