"""The metadata of a file's items. It is always made anew from the layers that the source keeps.

From the bottom: the time in its name, what was found in the file, what is said in the part, what
was given with the file, the edits of the whole file, and those of one part. An edit that is None
removes a field.
"""

from collections.abc import Mapping
from typing import Any

import orjson

from warmer.engine import documents
from warmer.engine.collections.speech import said_in
from warmer.media.decoders.recording_tags import time_in_name
from warmer.storage.catalog.claim_table import MetadataEdit
from warmer.storage.catalog.source_table import SourceRecord

Fields = Mapping[str, Any]


def _merged(*layers: Fields) -> dict[str, Any]:
    fields = {name: value for layer in layers for name, value in layer.items()}
    return {name: value for name, value in fields.items() if value is not None}


def _found(source: SourceRecord) -> Fields:
    """The name's time is not stored, so that it follows a rename."""
    found = source.found_metadata
    if found.get("captured") or found.get("kind") not in ("audio", "video"):
        return found
    return found | {"captured": time_in_name(source.id)}


def document_of(source: SourceRecord, part: str, document: bytes) -> bytes:
    """With the ids and the metadata that the source gives to this part of it."""
    own = source.part_edits.get(part, {})
    named = {"id": source.id + part, "parent": source.id if part else None}
    fields = orjson.loads(document)
    said = {"speech": said_in(source, fields.get("time"), fields.get("end"))}
    metadata = _merged(_found(source), said, source.given, source.edits, own)
    return documents.checked(fields | named | {"metadata": metadata})


def with_given(source: SourceRecord, given: Fields) -> SourceRecord:
    """Fields that were given earlier stay, unless they are now given as None."""
    return source._replace(given=_merged(source.given, given))


def overruled(source: SourceRecord, given: Fields) -> list[str]:
    """The fields that are given a new value, which an edit hides."""
    new = {name: value for name, value in given.items() if source.given.get(name) != value}
    return [name for name, value in new.items() if source.edits.get(name, value) != value]


def _after(edit: MetadataEdit, earlier: Fields, below: Fields) -> dict[str, Any]:
    if not edit.replace:
        return {**earlier, **edit.metadata}
    wanted = dict.fromkeys(below) | edit.metadata
    return {
        name: value
        for name, value in wanted.items()
        if name in earlier or (name, value) not in below.items()
    }


def with_edit(source: SourceRecord, edit: MetadataEdit, part: str = "") -> SourceRecord:
    """An edit of the whole file takes the place of its parts' edits of the same fields."""
    below, parts = _merged(_found(source), source.given), source.part_edits
    if part:
        said = {"speech": ""} if source.speech else {}  # so that replacing its metadata removes it
        own = _after(edit, parts.get(part, {}), _merged(said, below, source.edits))
        return source._replace(part_edits={**parts, part: own})
    others = {
        each: {name: value for name, value in own.items() if name not in edit.metadata}
        for each, own in ({} if edit.replace else parts).items()
    }
    return source._replace(edits=_after(edit, source.edits, below), part_edits=others)
