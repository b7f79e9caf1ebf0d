"""A session's starting point: text, a file or vectors, kept as vectors by feature id."""

from dataclasses import asdict
from typing import Any

import numpy as np

from warmer.engine import vectors
from warmer.engine.resources import Resources
from warmer.schemas.encoding import Encoding
from warmer.schemas.sessions import Query, QuerySummary
from warmer.storage.records import Collection

Stored = dict[str, Any]
"""`text`; base64 vectors in `item` and `words`; and whether `file` or `vectors` gave them."""


def _by_id(collection: Collection, by_name: dict[str, str]) -> dict[str, str]:
    return {str(f.id): by_name[f.name] for f in collection.features if f.name in by_name}


def _by_name(collection: Collection, by_id: dict[str, str]) -> dict[str, str]:
    return {f.name: by_id[str(f.id)] for f in collection.features if str(f.id) in by_id}


def _encode_text(resources: Resources, collection: Collection, text: str) -> dict[str, str]:
    request = Encoding(features=[asdict(f) for f in collection.features], text=text)
    key = "text", collection.id, collection.generation, text
    return resources.memo.get(key, 2 * collection.row_bytes, lambda: resources.encode(request).text)


def prepare(resources: Resources, collection: Collection, query: Query) -> Stored:
    """A file is encoded and then forgotten. One with several parts counts as their mean."""
    sent: dict[str, dict[str, str]] = {"item": {}, "text": {}}
    if query.vectors is not None:
        parsed = vectors.parse_sets(collection.features, [], [query.vectors], lambda _: "the query")
        sent[query.modality] = {
            f.name: vectors.pack(x[0]) for f, (_, x) in parsed.items() if len(x)
        }
    if query.text is not None:
        sent["text"] = _encode_text(resources, collection, query.text)
    if query.file is not None:
        request = Encoding(features=[asdict(f) for f in collection.features], file=query.file)
        pieces = resources.encode(request).pieces
        sent["item"] = {
            name: vectors.pack(np.mean([vectors.unpack(p.vectors[name]) for p in pieces], axis=0))
            for name in pieces[0].vectors
        }
    return {
        "text": query.text,
        "file": query.file is not None,
        "vectors": query.vectors is not None,
        "item": _by_id(collection, sent["item"]),
        "words": _by_id(collection, sent["text"]),
    }


def resolve(
    resources: Resources, collection: Collection, stored: Stored | None
) -> tuple[dict[str, str], dict[str, str]]:
    """The item's and the text's vectors by feature name. Text follows a switch of features."""
    if stored is None:
        return {}, {}
    words = _by_name(collection, stored["words"])
    if stored["text"] and any(f.reads_text and f.name not in words for f in collection.features):
        words = _encode_text(resources, collection, stored["text"])
    return _by_name(collection, stored["item"]), words


def summarise(collection: Collection, stored: Stored | None) -> QuerySummary | None:
    """A file or vectors whose features have all been dropped no longer count."""
    if stored is None:
        return None
    item, words = (bool(_by_name(collection, stored[kind])) for kind in ("item", "words"))
    return QuerySummary(
        text=stored["text"],
        file=stored["file"] and item,
        vectors=stored["vectors"] and (item or words),
    )
