"""The columns of a table that are also an item's own fields, such as `thumbnail_url`."""

from collections.abc import Collection, Mapping
from typing import Any

from warmer.media.errors import MediaError
from warmer.readers.columns import Row, as_id, find_column, json_safe
from warmer.readers.vector_formats.cells import listed_values
from warmer.schemas.items import NewItem

# What each of an item's own fields takes. `end` follows `time`, since it needs one.
FIELDS = {
    "thumbnail_url": "a link that starts with http://, https:// or /",
    "media_url": "a link that starts with http://, https:// or /",
    "parent": "an id",
    "time": "seconds, from 0",
    "end": "seconds, no earlier than `time`",
    "region": "[x, y, width, height] in shares of the picture, from 0 to 1",
}


def field_columns(names: Collection[str]) -> dict[str, str]:
    """The column of each of an item's own fields that has one."""
    return {field: name for field in FIELDS if (name := find_column(names, [field]))}


def own_fields(row: Row, columns: Mapping[str, str]) -> tuple[Row, Row]:
    """The values that fit their field, and the others: `region` may as well be a country."""
    fields: Row = {}
    misfits: Row = {}
    for field, name in columns.items():
        if (value := json_safe(row.get(name))) in (None, ""):
            continue
        try:
            tried = fields | {field: _as_field(field, value)}
            NewItem.model_validate({"id": "-", "vectors": {}} | tried)
            fields = tried
        except (ValueError, TypeError, MediaError):
            misfits[field] = value
    return fields, misfits


def _as_field(field: str, value: Any) -> Any:
    if field == "parent":
        return as_id(value) or ""  # which is refused
    return [float(each) for each in listed_values(value) or ()] if field == "region" else value
