"""CSV for spreadsheets, with a column for each metadata field."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from warmer.engine.exports.formats.rows import Columns, Row
from warmer.schemas.problems import Invalid

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
METADATA_COLUMNS = 1000


def as_cell(value: Any) -> Any:
    if isinstance(value, str):
        is_formula = value.startswith(FORMULA_STARTS) or value.lstrip().startswith(FORMULA_STARTS)
        return f"'{value}" if is_formula else value
    if isinstance(value, bool | list | dict | np.ndarray):
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return value


def write(path: Path, columns: Columns, rows: Sequence[Row]) -> None:
    fields = sorted({field for row in rows for field in row["metadata"]})
    if len(fields) > METADATA_COLUMNS:
        raise Invalid(
            f"these items have {len(fields):,} metadata fields, and a CSV file gets columns for "
            f"at most {METADATA_COLUMNS:,}; the formats jsonl and parquet hold them all"
        )
    names = list(columns)
    before, after = names[: names.index("metadata")], names[names.index("metadata") + 1 :]
    # Excel reads UTF-8 only after a byte order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*before, *(f"metadata.{field}" for field in fields), *after])
        for row in rows:
            values = [
                *map(row.get, before),
                *map(row["metadata"].get, fields),
                *map(row.get, after),
            ]
            writer.writerow(map(as_cell, values))
