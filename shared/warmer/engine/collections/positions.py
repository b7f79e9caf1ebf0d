"""Removing the positions that were read from files, once a collection's `location` is off."""

from collections.abc import Sequence

import orjson

from warmer.engine import documents
from warmer.engine.collections.writes import Write
from warmer.engine.jobs.inputs import JobInput
from warmer.storage.catalog import source_table
from warmer.storage.catalog.source_table import SourceRecord

FIELD = "gps"
FILES_PER_COMMIT = 200


class PositionsInput(JobInput):
    kind = "positions"


def without_position(found: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in found.items() if key != FIELD}


def remove_positions(write: Write, sources: Sequence[SourceRecord]) -> None:
    """Ends the write. A position that a user has written in place of the file's own stays."""
    placed = {each.id: each for each in sources if FIELD in each.found_metadata}
    changes = []
    for item in write.find_made_from(list(placed)):
        fields = orjson.loads(item.document)
        read = placed[documents.file_id(fields)].found_metadata[FIELD]
        if fields.get("metadata", {}).get(FIELD) == read:
            changes.append((item, documents.with_metadata(item.document, {FIELD: None}, False)))
    write.revise(changes)
    bare = [s._replace(found_metadata=without_position(s.found_metadata)) for s in placed.values()]
    source_table.put(write.tx, bare)
    write.finish()


def remove_some_positions(write: Write, after: str = "") -> str | None:
    """Gives the id after which to go on, or None once no file has a position."""
    tx, collection_id = write.tx, write.collection.id
    sources = source_table.page(tx, collection_id, after, FILES_PER_COMMIT, having=FIELD)
    remove_positions(write, sources)
    if len(sources) == FILES_PER_COMMIT:
        return sources[-1].id
    return "" if after else None  # a file may have been renamed to an id that was passed
