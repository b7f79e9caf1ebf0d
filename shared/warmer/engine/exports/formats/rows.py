"""What a format is given to write."""

from collections.abc import Iterable
from typing import Any

Row = dict[str, Any]
"""Always has `metadata` and `class`, and may lack any column. A skipped item's class is None."""

Columns = dict[str, str]
"""Each column in order, with its Arrow type; `[]` follows that of a list. One is `metadata`."""

VECTORS = "vectors."
"""Stands before a feature's name in that of its column."""


def is_match(row: Row) -> bool:
    return bool(row.get("label", "positive") == "positive")


def by_file(rows: Iterable[Row]) -> dict[str, list[Row]]:
    files: dict[str, list[Row]] = {}
    for row in rows:
        files.setdefault(row.get("parent") or row["id"], []).append(row)
    return files
