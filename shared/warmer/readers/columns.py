"""A table's columns by name, however a person spelled it, and their values as ids and metadata."""

import datetime
import math
import re
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any
from unicodedata import normalize

from warmer.media.errors import MediaError
from warmer.readers.reading import Place

PANDAS_INDEXES = ("", "__index_level_0__")
SAMPLE_ROWS = 40
LONGEST_METADATA_LIST = 16  # a longer list of fractions is an embedding, not a box or a position

Row = dict[str, Any]


def find_column(names: Iterable[str], wanted: Iterable[str]) -> str | None:
    """The first of `wanted` among `names`, whatever its case, spaces and underscores."""
    by_key = {_key(name): name for name in names}
    return next((by_key[_key(name)] for name in wanted if _key(name) in by_key), None)


def require_column(path: Path, names: list[str], wanted: str) -> str:
    found = wanted if wanted in names else find_column(names, [wanted])
    if found is None:
        raise MediaError(f"{path.name} has no column {wanted!r}. It has: {listed(names)}.")
    return found


def listed(names: list[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", normalize("NFC", name)).casefold()


def as_id(value: object) -> str | None:
    if type(value) is str:
        return value or None
    if isinstance(value, bytes):
        return value.decode() or None
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return None if isinstance(value, bool | float | list | dict | None) else str(value)


def id_text(value: object, place: Place) -> str:
    if (text := as_id(value)) is None:
        raise MediaError(f"{place}: the id is {value!r}. Give every row a text or whole number.")
    return text


def json_safe(value: Any) -> Any:
    """None for what JSON cannot hold: NaN, infinity, bytes. Dates become ISO text."""
    if isinstance(value, str):
        return value.replace("\0", "")
    if isinstance(value, int):
        return value
    if isinstance(value, (float, Decimal)):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, list | tuple):
        return [json_safe(entry) for entry in value]
    if isinstance(value, dict):
        return {json_safe(str(key)): json_safe(entry) for key, entry in value.items()}
    return None if value is None or isinstance(value, bytes) else str(value)


def metadata_of(fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Missing values are left out, and an object called `metadata` gives its own fields."""
    metadata = {
        name: safe
        for name, value in fields
        if name not in PANDAS_INDEXES and (safe := json_safe(value)) is not None
    }
    if isinstance(metadata.get("metadata"), dict):
        metadata.update(metadata_of(metadata.pop("metadata").items()))
    return metadata
