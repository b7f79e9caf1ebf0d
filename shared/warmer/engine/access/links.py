"""Signed links to stored files, and items as replies show them, with such links."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import orjson
from pydantic import TypeAdapter

from warmer.engine.access.signing import Signer
from warmer.engine.documents import Document, file_id
from warmer.schemas.items import Item
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Forbidden, NotFound
from warmer.schemas.sessions import Hit
from warmer.storage.blob_keys import collection_id_in

LinkKind = Literal["thumbnail", "source", "copy", "preview", "export"]

LINK_SECONDS = 3600
CLIP_SECONDS = (2, 30)  # the shortest and the longest
UNBOUNDED_CLIP_SECONDS = 5
# Pictures of other types get a preview.
BROWSERS_SHOW = {f"image/{kind}" for kind in ("jpeg", "png", "webp", "gif", "bmp", "avif")}
_HITS = TypeAdapter(list[Hit])


def _purpose(key_id: str) -> str:
    return f"link{key_id}"


def key_id_of(token: str) -> str:
    """Of the key that got a link. Empty if the server needed none, or the link names none."""
    return token.rpartition(".")[0]


def follow(signer: Signer, token: str) -> tuple[LinkKind, list[Any]]:
    """The kind and the target that `Links.to` was given. The gateway checks the link's key."""
    payload = signer.verify(_purpose(key_id_of(token)), token.rpartition(".")[2])
    if payload is None:
        raise NotFound("this link was not issued here")
    expiry, kind, *target = orjson.loads(payload)
    if expiry < time.time():
        raise Forbidden("this link has expired; read the item or job again for a new one")
    return kind, target


def group_of(signer: Signer, token: str) -> str:
    """The same for all links of one kind into one collection. Raises as `follow` does."""
    kind, target = follow(signer, token)
    names_a_blob = kind in ("thumbnail", "export")
    return f"{kind} {collection_id_in(target[0]) if names_a_blob else target[0]}"


def _clip_seconds(fields: Document) -> tuple[float, float]:
    if "time" not in fields:  # a sound that is short enough to be one item
        return 0, CLIP_SECONDS[1]
    start = fields["time"]
    length = fields.get("end", start + UNBOUNDED_CLIP_SECONDS) - start
    return start, round(start + min(max(length, CLIP_SECONDS[0]), CLIP_SECONDS[1]), 3)


@dataclass(frozen=True)
class Links:
    """Those that one caller gets into one collection. They end with the caller's key.

    Without an `expiry` they last one to two hours, and stay the same within an hour, for caches.
    """

    signer: Signer
    caller: Caller
    collection_id: int
    expiry: int | None = None

    def to(self, kind: LinkKind, *target: str | float) -> str:
        expiry = self.expiry or (int(time.time()) // LINK_SECONDS + 2) * LINK_SECONDS
        key_id = self.caller.key_id
        signed = self.signer.sign(_purpose(key_id), orjson.dumps([expiry, kind, *target]))
        return f"/v1/media/{key_id}.{signed}"

    def of_stored(self, fields: Document) -> dict[str, str]:
        """Of an item that was made from a file."""
        source = self.collection_id, file_id(fields), fields["file"]
        made = {
            "thumbnail_url": self.to("thumbnail", fields["thumbnail"]),
            "media_url": self.to("source" if self.caller.originals else "copy", *source),
        }
        if fields["media_type"] not in BROWSERS_SHOW:
            seconds = () if fields["media_type"].startswith("image/") else _clip_seconds(fields)
            made["preview_url"] = self.to("preview", *source, *seconds)
        return made

    def fields(self, document: bytes | str) -> Document:
        fields: Document = orjson.loads(document)
        return fields | self.of_stored(fields) if "file" in fields else fields

    def items(self, documents: Iterable[bytes]) -> list[Item]:
        return [Item.model_validate(self.fields(each)) for each in documents]

    def hits(
        self,
        documents: Iterable[bytes | str],
        scores: Sequence[float],
        probabilities: Sequence[float] | None,
    ) -> list[Hit]:
        rows = zip(documents, scores, probabilities or (None,) * len(scores), strict=True)
        return _HITS.validate_python(
            [self.fields(each) | {"score": s, "probability": p} for each, s, p in rows]
        )
