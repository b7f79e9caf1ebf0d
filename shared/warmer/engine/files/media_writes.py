"""What a media job has made of a file, or of a piece of a long one, and how that is written."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import orjson

from warmer.engine import documents
from warmer.engine.collections.browsing import describe_source
from warmer.engine.collections.writes import Entry, Write
from warmer.engine.files.found_metadata import with_found
from warmer.engine.files.uploads import QueuedFile
from warmer.schemas.jobs import FailedFile, MediaResult
from warmer.schemas.problems import Invalid
from warmer.storage.catalog import source_table
from warmer.storage.catalog.claim_table import MetadataEdit
from warmer.storage.catalog.item_table import ItemRecord
from warmer.storage.catalog.source_table import SourceRecord

LISTED_LEFT_OUT = 1000


@dataclass(frozen=True)
class Outcome:
    """A failure has a `reason`. `source` is None until the file has an item."""

    file: QueuedFile
    source: SourceRecord | None = None
    entries: list[Entry] = field(default_factory=list)
    reason: str = ""
    share: float = 1  # of the file that is done with this
    known: bool = False  # the file's items stay, and only take the upload's metadata
    adds: bool = False  # the entries join the file's items, instead of replacing them
    metadata: dict[str, Any] | None = None  # for the entries, in place of the file's own

    @property
    def ends_file(self) -> bool:
        return self.share == 1


def given_metadata(file: QueuedFile, source: SourceRecord) -> dict[str, Any] | None:
    return source.found_metadata | file.metadata if file.metadata else None


def _amended(write: Write, source: SourceRecord) -> list[tuple[ItemRecord, bytes]]:
    """A file's items, with what has been found out about it since they were written."""
    return [
        (item, with_found(item.document, stored.found_metadata, source.found_metadata))
        for stored in source_table.by_ids(write.tx, source.collection_id, [source.id])
        for item in write.find_made_from([source.id])
    ]


def with_metadata(write: Write, outcome: Outcome, changes: Sequence[MetadataEdit]) -> Outcome:
    """With the upload's metadata, and then the changes that were made while it waited."""
    if outcome.source is None:
        return outcome
    own = outcome.metadata
    if own is None:
        own = given_metadata(outcome.file, outcome.source)
    edits = [*([] if own is None else [MetadataEdit(own, replace=True)]), *changes]
    # A part that is indexed again keeps what was written on it.
    present = write.find(entry.id for entry in outcome.entries) if outcome.adds else []
    loaded = (orjson.loads(item.document) for item in present)
    kept = {each["id"]: [MetadataEdit(each.get("metadata", {}), replace=True)] for each in loaded}

    def edited(document: bytes, edits: Sequence[MetadataEdit]) -> bytes:
        for edit in edits:
            document = documents.with_metadata(document, *edit)
        return document

    try:
        if outcome.known and (edits or outcome.file.sidecar):
            amended = _amended(write, outcome.source)
            write.revise([(item, edited(document, edits)) for item, document in amended])
        entries = [
            entry._replace(document=edited(entry.document, kept.get(entry.id, edits)))
            for entry in outcome.entries
        ]
    except Invalid as error:
        return Outcome(outcome.file, reason=str(error))
    return replace(outcome, entries=entries)


def apply(write: Write, outcomes: Sequence[Outcome], result: MediaResult) -> None:
    """Write the outcomes, and count in `result` the files that they end."""
    entries = {entry.id: entry for outcome in outcomes for entry in outcome.entries}
    replaced = [outcome.file.id for outcome in outcomes if outcome.entries and not outcome.adds]
    write.put(list(entries.values()), replaced)
    source_table.put(write.tx, [outcome.source for outcome in outcomes if outcome.source])
    write.finish()
    for outcome in outcomes:
        if not outcome.ends_file:
            continue
        if outcome.source is None:
            result.failed.append(FailedFile(id=outcome.file.id, reason=outcome.reason))
            continue
        if outcome.known:
            result.unchanged += 1
        else:
            result.ingested += 1
        result.left_out += describe_source(outcome.source).left_out
    del result.left_out[LISTED_LEFT_OUT:]
