"""Telling a caller that a filter names a field which no item has. It is nearly always a slip."""

from collections.abc import Iterable

from warmer.engine.index.snapshots import Snapshot
from warmer.schemas.keys import Caller
from warmer.storage.segments.terms import OWN_PATHS


def absence(field: str) -> str:
    hint = f"; write '${field}' for an item's own {field}" if f"${field}" in OWN_PATHS else ""
    return f"no item has the field {field!r}{hint}"


def _is_held(caller: Caller, snapshot: Snapshot, field: str) -> bool:
    return bool(snapshot.passing(caller.filter, {field: {"$exists": True}}))


def absent_fields(caller: Caller, snapshot: Snapshot, fields: Iterable[str]) -> list[str]:
    """A warning for each of the fields that no item has, of those that the caller may see."""
    return [absence(each) for each in dict.fromkeys(fields) if not _is_held(caller, snapshot, each)]
