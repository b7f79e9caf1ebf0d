"""A search's starting point: text, a file or vectors, kept as vectors by feature id."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from warmer.engine.collections import vectors
from warmer.engine.collections.naming import Visible
from warmer.engine.ranking.recipes import Fitter
from warmer.engine.ranking.starting_items import Example, example_of, overlaps
from warmer.engine.ranking.word_matches import with_words
from warmer.engine.result_cache import ResultCache
from warmer.learning.gp import clauses
from warmer.learning.gp.text_prior import less_unwanted
from warmer.media.encoders.presets import LEAST_FITS
from warmer.schemas.encoding import Encoded, Encoding, StoredPicture
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import Query, QuerySummary
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.event_table import StoredQuery
from warmer.storage.features import senses_of

Encode = Callable[[Encoding], Encoded]


def _by_id(collection: Collection, by_name: dict[str, str]) -> dict[str, str]:
    return {str(f.id): by_name[f.name] for f in collection.features if f.name in by_name}


def _by_name(collection: Collection, by_id: dict[str, str]) -> dict[str, str]:
    return {f.name: by_id[str(f.id)] for f in collection.features if str(f.id) in by_id}


def _less(wanted: dict[str, str], unwanted: Sequence[dict[str, str]]) -> dict[str, str]:
    """A sentence's vectors with others' taken off, for the features that have both."""
    result = dict(wanted)
    for name in wanted.keys() & unwanted[0].keys() if unwanted else ():
        others = np.array([vectors.unpack(each[name]) for each in unwanted])
        result[name] = vectors.pack(less_unwanted(vectors.unpack(wanted[name]), others))
    return result


def summarise(collection: Collection, stored: StoredQuery | None) -> QuerySummary | None:
    """A file or vectors whose features have all been dropped no longer count."""
    if stored is None:
        return None
    item, words = (bool(_by_name(collection, each)) for each in (stored.item, stored.words))
    return QuerySummary(
        text=stored.text,
        file=stored.file and item,
        vectors=stored.vectors and (item or words),
        item=stored.from_item and item,
        region=stored.region if item else None,
        without=stored.without,
    )


def lost_starts(collection: Collection, stored: StoredQuery | None) -> list[str]:
    """A warning for each part of the query that a switch of features has left without effect."""
    if stored is None or (now := summarise(collection, stored)) is None:
        return []
    reads_text = any(feature.reads_text for feature in collection.features)
    is_lost = {
        "file": stored.file and not now.file,
        "vectors": stored.vectors and not now.vectors,
        "item": stored.from_item and not now.item,
        "text": stored.text and stored.words and not reads_text,
    }
    return [
        f"since a switch of features, this search no longer uses the {name} that it started from; "
        "give it a query again"
        for name, lost in is_lost.items()
        if lost
    ]


@dataclass(frozen=True)
class QueryEncoder:
    encode: Encode
    results: ResultCache
    fitter: Fitter

    def prepare(self, caller: Caller, visible: Visible, query: Query) -> StoredQuery:
        """A file is encoded and then forgotten. One with several parts counts as their mean."""
        collection = visible.snapshot.collection
        if query.region and any(feature.sense == "audio" for feature in collection.features):
            raise Invalid("a region is a box in a picture, and this collection holds sound")
        sent: dict[str, dict[str, str]] = {"item": {}, "text": {}}
        if query.vectors is not None:
            sets = [query.vectors]
            parsed = vectors.parse_sets(collection.features, [], sets, lambda _: "the query")
            sent[query.modality] = {
                f.name: vectors.pack(x[0]) for f, (_, x) in parsed.items() if len(x)
            }
        reads_text = any(feature.reads_text for feature in collection.features)
        if query.text is None:
            sent["text"] = _less(sent["text"], self._encode_all(collection, query.without))
        elif reads_text or not with_words(caller, visible.snapshot):
            sent["text"] = self._sentence(collection, query.text, query.without)
        if query.file is not None or query.item is not None:
            example = self._example(visible, query)
            sent["item"] = {name: vectors.pack(vector) for name, vector in example.items()}
        return StoredQuery(
            text=query.text,
            file=query.file is not None,
            vectors=query.vectors is not None,
            item=_by_id(collection, sent["item"]),
            words=_by_id(collection, sent["text"]),
            from_item=query.item is not None,
            region=query.region,
            without=query.without,
        )

    def resolve(
        self, collection: Collection, stored: StoredQuery | None
    ) -> tuple[dict[str, str], dict[str, str]]:
        """The item's and the text's vectors by feature name. Text follows a switch of features."""
        if stored is None:
            return {}, {}
        words = _by_name(collection, stored.words)
        if stored.text and any(f.reads_text and f.name not in words for f in collection.features):
            words = self._sentence(collection, stored.text, stored.without)
        return _by_name(collection, stored.item), words

    def unwanted(self, collection: Collection, stored: StoredQuery | None) -> list[dict[str, str]]:
        """The vectors of `without`, unless there is a sentence, which has them taken off."""
        if stored is None or stored.words or not any(f.reads_text for f in collection.features):
            return []
        return self._encode_all(collection, stored.without)

    def _sentence(
        self, collection: Collection, text: str, without: Sequence[str]
    ) -> dict[str, str]:
        """Each sense gets its own clause, if the collection's sample shows that there is one."""
        features = collection.features
        judged = senses_of(f for f in features if f.reads_text and f.model in LEAST_FITS)
        pieces = clauses.cuts(text) if judged and collection.profile_revision else []
        wanted, *others = self._encode_all(collection, [text, *pieces, *without])
        if pieces:
            revision, space = collection.profile_revision, collection.space
            profile = self.fitter.profile(collection.id, features, revision, space)
            whole, *encoded = (
                {name: vectors.unpack(x) for name, x in each.items()}
                for each in (wanted, *others[: len(pieces)])
            )
            shared = clauses.shared_out(profile, whole, encoded)
            wanted = {name: vectors.pack(x) for name, x in shared.items()}
        return _less(wanted, others[len(pieces) :])

    def _example(self, visible: Visible, query: Query) -> Example:
        snapshot = visible.snapshot
        definitions = [asdict(feature) for feature in snapshot.collection.features]
        box, pooled = query.region, bool(query.region) and snapshot.collection.has_regions

        def encoded(stored: StoredPicture | None = None) -> Example:
            source = {"file": query.file, "stored": stored, "region": None if pooled else box}
            pieces = self.encode(Encoding(features=definitions, **source)).pieces
            parts = [piece for piece in pieces if bool(piece.region) == pooled]
            weights = overlaps(np.array([x.region for x in parts]), box) if box and pooled else None
            return {
                name: np.average([vectors.unpack(x.vectors[name]) for x in parts], 0, weights)
                for name in parts[0].vectors
            }

        if query.item is None:
            return encoded()
        return example_of(visible, query.item, query.region, encoded)

    def _encode_all(self, collection: Collection, texts: Sequence[str]) -> list[dict[str, str]]:
        """Those that are not cached go to the encoders in one request."""
        key = "text", collection.id, tuple(collection.features)
        known = {text: self.results.peek((key, text), None) for text in texts}
        if new := [text for text, each in known.items() if each is None]:
            request = Encoding(features=[asdict(f) for f in collection.features], texts=new)
            for text, each in zip(new, self.encode(request).texts, strict=True):
                known[text] = each
                self.results.put((key, text), 2 * collection.row_bytes, each)
        return [known[text] for text in texts]
