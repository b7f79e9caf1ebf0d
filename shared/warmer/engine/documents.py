"""An item's document: the JSON that holds all of it but its vectors.

Its fields are those of `schemas.items.Item`. Stored media have `thumbnail` (a blob's key) and
`file` (the start of the source's SHA-256) in place of URLs.
"""

import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import orjson
from pydantic import TypeAdapter

from warmer.engine.signing import Signer
from warmer.schemas.items import Item
from warmer.schemas.sessions import Hit
from warmer.storage.filters import Postings
from warmer.storage.strings import Strings

Document = dict[str, Any]
LinkKind = Literal["thumbnail", "source", "export"]

LINK_SECONDS = 3600
LINK_PURPOSE = "link"
_HITS = TypeAdapter(list[Hit])


def dump(**fields: Any) -> bytes:
    return orjson.dumps({name: value for name, value in fields.items() if value not in (None, {})})


def file_id(document: Document) -> str:
    return str(document.get("parent", document["id"]))


def passes(document: bytes, clause: Mapping[str, Any] | None) -> bool:
    return not clause or bool(Postings.of(Strings.of([document])).evaluate(clause)[0])


def link(signer: Signer, kind: LinkKind, *target: str | int) -> str:
    """Valid for one to two hours, and the same within an hour, so that browsers can cache it."""
    expiry = (int(time.time()) // LINK_SECONDS + 2) * LINK_SECONDS
    return f"/v1/media/{signer.sign(LINK_PURPOSE, orjson.dumps([expiry, kind, *target]))}"


def shown(signer: Signer, collection_id: int, document: bytes | str) -> Document:
    fields: Document = orjson.loads(document)
    if "file" in fields:
        fields["thumbnail_url"] = link(signer, "thumbnail", fields["thumbnail"])
        fields["media_url"] = link(signer, "source", collection_id, file_id(fields), fields["file"])
    return fields


def items(signer: Signer, collection_id: int, documents: Iterable[bytes]) -> list[Item]:
    return [Item.model_validate(shown(signer, collection_id, each)) for each in documents]


def hits(
    signer: Signer, collection_id: int, documents: Iterable[bytes | str], scores: Iterable[float]
) -> list[Hit]:
    pairs = zip(documents, scores, strict=True)
    return _HITS.validate_python([shown(signer, collection_id, d) | {"score": s} for d, s in pairs])
