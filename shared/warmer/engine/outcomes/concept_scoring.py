"""Using a saved concept: scoring vectors, files and the collection's items, here or as ONNX."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from hashlib import blake2b
from itertools import zip_longest
from typing import Any, NamedTuple

from warmer.engine.access.links import Links
from warmer.engine.access.lookup import find_concept, read_collection
from warmer.engine.access.signing import Signer, read_cursor, write_cursor
from warmer.engine.collections import vectors
from warmer.engine.index.replica import Replica
from warmer.engine.ranking import scoring
from warmer.engine.ranking.queries import Encode
from warmer.engine.ranking.reopening import counterparts
from warmer.engine.result_cache import ResultCache
from warmer.learning.arrays import Floats
from warmer.learning.estimates.probabilities import Calibration
from warmer.learning.models import saving
from warmer.learning.models.model import Model
from warmer.schemas.encoding import Encoding
from warmer.schemas.keys import Caller
from warmer.schemas.outcomes import Matches, Score, Scores
from warmer.schemas.problems import Conflict, Forbidden, Invalid
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog
from warmer.storage.features import Feature

NO_PROBABILITIES = (
    "This concept was saved before Warmer gave probabilities, and did not keep what they are "
    "computed from. Its scores and cut-off are unchanged. Save its session again to get them."
)


class Wanted(NamedTuple):
    """By default a concept's latest version."""

    collection: str
    concept: str
    version: int | None = None


@dataclass(frozen=True, eq=False)
class _Loaded:
    collection: Collection
    features: Sequence[Feature]
    cutoff: float
    key: bytes
    model: Model
    calibration: Calibration | None

    @property
    def note(self) -> str | None:
        return None if self.calibration else NO_PROBABILITIES

    def probabilities(self, scores: Floats) -> list[float] | None:
        return self.calibration.probabilities(scores).tolist() if self.calibration else None

    def score(self, sets: Sequence[dict[str, Any]]) -> list[Score]:
        features = self.features
        parsed = vectors.parse_sets(features, features, sets, lambda index: f"vectors[{index}]")
        arrays = {feature.name: array for feature, (_, array) in parsed.items()}
        scores = scoring.stable_scores(self.model, arrays)
        pairs = zip_longest(scores.tolist(), self.probabilities(scores) or ())
        return [Score(score=s, match=s >= self.cutoff, probability=p) for s, p in pairs]


@dataclass(frozen=True)
class ConceptScoring:
    catalog: Catalog
    signer: Signer
    replica: Replica
    encode: Encode
    results: ResultCache

    def _load(self, caller: Caller, wanted: Wanted) -> _Loaded:
        with self.catalog.read() as connection:
            collection, record = find_concept(connection, caller, *wanted)
        key = blake2b(record.model, digest_size=16).digest()
        model = self.results.get(key, len(record.model), lambda: saving.load(record.model))
        stored = record.summary.calibration
        calibration = Calibration(**stored.model_dump()) if stored else None
        return _Loaded(collection, record.features, record.summary.cutoff, key, model, calibration)

    def score_vectors(
        self, caller: Caller, wanted: Wanted, sets: Sequence[dict[str, Any]]
    ) -> Scores:
        loaded = self._load(caller, wanted)
        return Scores(scores=loaded.score(sets), note=loaded.note)

    def score_files(
        self, caller: Caller, wanted: Wanted, files: Sequence[tuple[str, str]]
    ) -> Scores:
        """`files` are names and base64 contents. One that cannot be read fails alone."""
        loaded = self._load(caller, wanted)
        if lacking := [feature.name for feature in loaded.features if not feature.encoder]:
            raise Invalid(
                f"the feature {lacking[0]!r} has no encoder for files; send vectors instead"
            )
        definitions = [asdict(feature) for feature in loaded.features]

        def score(file_name: str, content: str) -> Score:
            try:
                parts = self.encode(Encoding(features=definitions, file=content)).pieces
            except Invalid as error:
                return Score(score=None, match=False, id=file_name, error=str(error))
            scores = loaded.score([part.vectors for part in parts])
            best = max(range(len(scores)), key=lambda index: scores[index].score or 0.0)
            place = {"id": file_name, "time": parts[best].time, "region": parts[best].region}
            return scores[best].model_copy(update=place)

        return Scores(scores=[score(*file) for file in files], note=loaded.note)

    def matches(
        self,
        caller: Caller,
        wanted: Wanted,
        since: int,
        limit: int,
        cursor: str | None,
        within: str | None = None,
    ) -> Matches:
        """The matches whose vectors were written after revision `since`, best first.

        They are items of the collection `within`, or else of the concept's own.
        """
        loaded = self._load(caller, wanted)
        target = read_collection(self.catalog, caller, within) if within else loaded.collection
        snapshot = self.replica.snapshot(target)
        collection = snapshot.collection
        present = counterparts(loaded.features, loaded.collection, collection)
        if gone := [feature.name for feature in loaded.features if feature not in present]:
            lack = f"which {within!r} lacks with the same length, distance and encoder"
            lack = "which has been dropped" if collection.id == loaded.collection.id else lack
            raise Conflict(f"the concept needs the feature {gone[0]!r}, {lack}")
        purpose = f"matches {collection.id} {loaded.key.hex()} {since}"
        first_page: list[Any] = [collection.revision, None]
        revision, after = read_cursor(self.signer, purpose, cursor, first_page)

        positions = snapshot.passing(caller.filter).positions()
        written = snapshot.column("written", positions)
        positions = positions[(written > since) & (written <= revision)]
        scores = scoring.remembered_scores(
            self.results, loaded.key, loaded.model, snapshot, positions
        )
        matching = scores >= loaded.cutoff
        positions, scores = positions[matching], scores[matching]
        chosen, last = scoring.page_after(scores, snapshot.column("key", positions), after, limit)
        found, scores = snapshot.documents(positions[chosen]), scores[chosen]
        return Matches(
            revision=revision,
            results=Links(self.signer, caller, collection.id).hits(
                found, scores.tolist(), loaded.probabilities(scores)
            ),
            next_cursor=last and write_cursor(self.signer, purpose, [revision, last]),
            note=loaded.note,
        )

    def as_onnx(self, caller: Caller, wanted: Wanted) -> bytes:
        # Loaded on demand, so that a query replica does not pay its memory otherwise.
        from warmer.learning.models.onnx_export import to_onnx

        if caller.filter:
            raise Forbidden(
                "a model holds vectors from the whole collection, which your key may not read"
            )
        return to_onnx(self._load(caller, wanted).model)
