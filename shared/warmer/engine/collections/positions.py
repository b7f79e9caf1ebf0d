"""Removing the positions and place names that were read from files, once `location` is off."""

from collections.abc import Sequence

from warmer.engine.collections.writes import Write
from warmer.engine.jobs.inputs import JobInput
from warmer.schemas.collections import LOCATION_FIELDS
from warmer.storage.catalog import source_table
from warmer.storage.catalog.source_table import SourceRecord

FILES_PER_COMMIT = 200


class PositionsInput(JobInput):
    kind = "positions"


def without_position(found: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in found.items() if key not in LOCATION_FIELDS}


def remove_positions(write: Write, sources: Sequence[SourceRecord]) -> None:
    """Ends the write. A position that a user has written stays, since it is stored apart."""
    bare = {
        each.id: each._replace(found_metadata=without_position(each.found_metadata))
        for each in sources
        if each.found_metadata.keys() & LOCATION_FIELDS
    }
    write.revise(write.redrawn(bare))
    source_table.put(write.tx, list(bare.values()))
    write.finish()


def remove_some_positions(write: Write, after: str = "") -> str | None:
    """Gives the id after which to go on, or None once no file has a position."""
    tx, collection_id = write.tx, write.collection.id
    sources = source_table.page(tx, collection_id, after, FILES_PER_COMMIT, having=LOCATION_FIELDS)
    remove_positions(write, sources)
    if len(sources) == FILES_PER_COMMIT:
        return sources[-1].id
    return "" if after else None  # a file may have been renamed to an id that was passed
