"""An item's document: the JSON that holds all of it but its vectors.

Its fields are those of `schemas.items.Item`. Stored media have `thumbnail` (a blob's key) and
`file` (the start of the source's SHA-256) in place of URLs.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from warmer.schemas.base import check_metadata
from warmer.schemas.items import NewItem
from warmer.schemas.problems import Invalid
from warmer.storage.segments.filters import Postings
from warmer.storage.strings import Strings

Document = dict[str, Any]
PLACE = ("parent", "time", "end", "region")
"""The fields that say where in its file a part lies."""


def dump(**fields: Any) -> bytes:
    given = {name: value for name, value in fields.items() if value is not None and value != {}}
    return orjson.dumps(given)


def of_new_item(item: NewItem) -> bytes:
    """As `dump` gives it, in less time."""
    given = {name: value for name, value in vars(item).items() if value is not None}
    del given["vectors"]
    if item.metadata == {}:
        del given["metadata"]
    return orjson.dumps(given)


def item_id(document: bytes) -> str:
    return str(orjson.loads(document)["id"])


def file_id(document: Document) -> str:
    return str(document.get("parent", document["id"]))


def part_of(document: Document) -> str:
    """What follows the file's id in that of an ingested item."""
    return str(document["id"]).removeprefix(file_id(document))


def ingested_id(file: str, time: float | None, region: int | None) -> str:
    """The id of what lies at this time and in this numbered region of an ingested file."""
    place = [] if time is None else [f"t={time:.3f}".rstrip("0").rstrip(".")]
    place += [] if region is None else [f"r={region}"]
    return f"{file}#{'&'.join(place)}" if place else file


def region_ids(whole: Document, regions: int) -> list[str]:
    """Of an ingested picture or frame."""
    return [ingested_id(file_id(whole), whole.get("time"), number) for number in range(regions)]


def of_its_file(part: bytes) -> bytes:
    """The document of a part's file, as far as the part tells."""
    fields = orjson.loads(part)
    return dump(**fields | dict.fromkeys(PLACE) | {"id": fields["parent"]})


def thumbnails(documents: Strings) -> Iterator[tuple[str, str]]:
    """The blob's key and the file's id of each document that has a stored thumbnail."""
    for document in map(orjson.loads, documents):
        if "thumbnail" in document:
            yield document["thumbnail"], file_id(document)


def passing(documents: Strings | Sequence[bytes], clause: Mapping[str, Any]) -> NDArray[np.bool_]:
    return Postings.of(documents, only_for=clause).evaluate(clause)


def passes(document: bytes, clause: Mapping[str, Any] | None) -> bool:
    return not clause or bool(passing([document], clause)[0])


def checked(fields: Document) -> bytes:
    try:
        check_metadata(fields["metadata"])
    except ValueError as error:
        raise Invalid(f"item {fields['id']!r}: {error}") from None
    return dump(**fields)


def with_metadata(document: bytes, metadata: Mapping[str, Any], replace: bool) -> bytes:
    """Unless it replaces the old metadata, the new is merged in, and None removes a field."""
    fields = orjson.loads(document)
    if not replace:
        merged = {**fields.get("metadata", {}), **metadata}
        metadata = {key: value for key, value in merged.items() if metadata.get(key, 0) is not None}
    return checked(fields | {"metadata": dict(metadata)})
