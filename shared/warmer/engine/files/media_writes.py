"""What a media job has made of a file, or of a piece of a long one, and how that is written.

A job brings only what it has read. What people wrote is taken from the catalog, under the lock.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import orjson

from warmer.engine.collections import file_metadata
from warmer.engine.collections.browsing import describe_source
from warmer.engine.collections.missing_files import missing_items
from warmer.engine.collections.writes import Entry, Write
from warmer.engine.files.uploads import QueuedFile
from warmer.schemas.items import LeftOut
from warmer.schemas.jobs import FailedFile, MediaResult
from warmer.schemas.problems import Invalid, Unavailable
from warmer.storage.catalog import missing_item_table, source_table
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
    thumbnails: dict[str, bytes] = field(default_factory=dict)  # by the keys that the entries name
    reason: str = ""
    share: float = 1  # of the file that is done with this
    continues: str | None = None  # the id of the stored file that this is, unless it is a new thing
    adds: bool = False  # the entries join that file's items, instead of replacing them
    known: bool = False  # nothing had to be encoded

    @property
    def ends_file(self) -> bool:
        return self.share == 1


@dataclass(frozen=True)
class _Change:
    """All that an outcome will write. Making it changes nothing, so a file can still fail alone."""

    outcome: Outcome
    earlier: SourceRecord | None
    source: SourceRecord
    entries: list[Entry]
    revised: list[tuple[ItemRecord, bytes]]


def _with_written(
    source: SourceRecord, earlier: SourceRecord | None, file: QueuedFile, waited: list[MetadataEdit]
) -> SourceRecord:
    """An earlier source already has the edits that were made while the job `waited`."""
    written = earlier or source
    source = source._replace(
        given=written.given, edits=written.edits, part_edits=written.part_edits
    )
    source = file_metadata.with_given(source._replace(missing=False, former_id=None), file.metadata)
    for edit in [] if earlier else waited:
        source = file_metadata.with_edit(source, edit)
    return source


def _change(
    write: Write, outcome: Outcome, earlier: SourceRecord | None, source: SourceRecord
) -> _Change:
    parts, revised = {}, []
    if earlier and outcome.adds:
        features = [feature.id for feature in write.collection.all_features]
        for item in missing_items(write.tx, [earlier]):
            vectors = {each: item.vectors[each] for each in features if each in item.vectors}
            is_sampled = "region" not in orjson.loads(item.document)
            parent = source.id if item.part else None
            parts[item.part] = Entry(
                source.id + item.part, parent, item.document, vectors, is_sampled
            )
        if any(
            getattr(earlier, n) != getattr(source, n) for n in ("found_metadata", "given", "speech")
        ):
            revised = write.redrawn({earlier.id: source})
    parts |= {entry.id.removeprefix(source.id): entry for entry in outcome.entries}
    entries = [
        entry._replace(document=file_metadata.document_of(source, part, entry.document))
        for part, entry in parts.items()
    ]
    return _Change(outcome, earlier, source, entries, revised)


def _write(write: Write, changes: Sequence[_Change], stored: Mapping[str, SourceRecord]) -> None:
    """A file that gets other items goes missing first, and its next items take the keys it left."""
    tx, collection_id = write.tx, write.collection.id
    used = [each for each in changes if each.source.id in stored]
    replaced = [each.source.id for each in used if each.outcome.continues != each.source.id]
    write.mark_missing([*replaced, *(each.source.id for each in used if not each.outcome.adds)])
    write.revise([pair for each in changes for pair in each.revised])
    write.finish()
    write.set_aside(replaced)
    continued = [(each.earlier, each.source) for each in changes if each.earlier]
    for earlier, source in continued:
        if earlier.id != source.id:
            write.move_missing(earlier, source.id)
    keys = missing_item_table.keys(tx, collection_id, [source.id for _, source in continued])
    source_table.put(tx, [each.source for each in changes])
    entries = {entry.id: entry for each in changes for entry in each.entries}
    write.put(list(entries.values()), [], keys)
    whole = [source.id for _, source in continued if source.resume_at is None]
    missing_item_table.delete(tx, collection_id, whole)
    write.finish()


def _count(change: _Change, result: MediaResult) -> None:
    outcome, earlier = change.outcome, change.earlier
    returned = bool(earlier and earlier.missing)
    result.returned += returned
    for name in file_metadata.overruled(earlier, outcome.file.metadata) if earlier else ():
        reason = f"The value given for {name!r} is not shown, since that field has been edited."
        result.left_out.append(LeftOut(id=outcome.file.id, reason=reason))
    if outcome.ends_file:
        if outcome.known and not returned:
            result.unchanged += 1
        else:
            result.ingested += 1
        result.left_out += describe_source(change.source).left_out
    del result.left_out[LISTED_LEFT_OUT:]


def apply(
    write: Write, outcomes: Sequence[tuple[Outcome, Sequence[MetadataEdit]]], result: MediaResult
) -> None:
    """Write each outcome with the edits made while it waited, and count it in `result`."""
    ids = {name for each, _ in outcomes for name in (each.file.id, each.continues) if name}
    stored = {each.id: each for each in source_table.by_ids(write.tx, write.collection.id, [*ids])}
    changes = []
    for outcome, waited in outcomes:
        reason, earlier = outcome.reason, stored.get(outcome.continues or "")
        if outcome.continues and not (
            earlier and (earlier.id == outcome.file.id or earlier.former_id)
        ):
            raise Unavailable("a missing file has just been changed, so the job starts again")
        if outcome.source:
            source = _with_written(outcome.source, earlier, outcome.file, list(waited))
            try:
                changes.append(_change(write, outcome, earlier, source))
            except Invalid as error:
                result.failed.append(FailedFile(id=outcome.file.id, reason=str(error)))
        elif outcome.ends_file:
            result.failed.append(FailedFile(id=outcome.file.id, reason=reason))
    _write(write, changes, stored)
    result.replaced += write.replaced
    for change in changes:
        _count(change, result)
