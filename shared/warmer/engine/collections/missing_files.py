"""Reading back the items that missing files have left in the catalog."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import orjson

from warmer.engine import documents
from warmer.engine.collections.file_metadata import document_of
from warmer.storage.catalog import missing_item_table, source_table
from warmer.storage.catalog.database import Connection
from warmer.storage.catalog.missing_item_table import MissingItem
from warmer.storage.catalog.source_table import SourceRecord


def missing_items(connection: Connection, sources: Sequence[SourceRecord]) -> list[MissingItem]:
    """Of one collection, as they would return, in the order of their files and times."""
    by_id = {source.id: source for source in sources if source.missing}
    if not by_id:
        return []
    placed = []
    for item in missing_item_table.of_files(connection, sources[0].collection_id, list(by_id)):
        source, fields = by_id[item.file], orjson.loads(item.document)
        if source.sha256.startswith(fields["file"]):  # or else it is of the file before an edit
            shown = item._replace(document=document_of(source, item.part, item.document))
            placed.append((item.file, fields.get("time", 0), len(item.part), shown))
    return [each[-1] for each in sorted(placed)]


def files_passing(
    connection: Connection, collection_id: int, clause: Mapping[str, Any]
) -> Iterator[tuple[list[MissingItem], list[MissingItem]]]:
    """For a few missing files at a time: their items that pass a filter, and those that do not."""
    for page in source_table.pages(connection, collection_id, missing=True):
        items = missing_items(connection, page)
        passes = documents.passing([item.document for item in items], clause)
        yield list(compress(items, passes)), list(compress(items, ~passes))
