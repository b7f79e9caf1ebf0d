"""Turns the values in a table into ids and JSON metadata."""

import datetime
import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from warmer.media.errors import MediaError
from warmer.readers.reading import Place

PANDAS_INDEXES = ("", "__index_level_0__")


def id_text(value: object, place: Place) -> str:
    if type(value) is str and value:
        return value
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if isinstance(value, bool | float | list | dict) or value is None or value == "":
        raise MediaError(f"{place}: the id is {value!r}. Give every row a text or whole number.")
    return str(value)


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
