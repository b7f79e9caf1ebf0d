"""A recipe names all that a model depends on, so any process can fit the same one from it."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import blake2b

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from warmer.backports import cached_property
from warmer.engine.collections.vectors import unpack
from warmer.engine.ranking.kept_examples import KeptExamples
from warmer.engine.ranking.sampled_pictures import with_their_regions
from warmer.engine.ranking.scoring import stable_scores
from warmer.engine.ranking.wording import Wording, by_words_alone, lifted
from warmer.engine.result_cache import ResultCache
from warmer.learning import rankers
from warmer.learning.arrays import Floats, Ints, Vectors, stack
from warmer.learning.estimates.answers import Answer
from warmer.learning.estimates.evidence import (
    PICTURES,
    Evidence,
    Pictures,
    gather,
    with_least_fit,
)
from warmer.learning.estimates.probabilities import Belief, Calibration, believe
from warmer.learning.gp.sense_fits import best_fitting
from warmer.learning.models.model import Feedback, Model, RankerParameters
from warmer.learning.profile import SAMPLE_SIZE, Profile
from warmer.media.encoders.presets import LEAST_FITS
from warmer.scheduling.interpreter import aside
from warmer.scheduling.turns import Turns
from warmer.schemas.problems import Conflict
from warmer.storage.catalog import profile_table, space_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.event_table import Origin
from warmer.storage.feature_cache import FeatureCache, read_vectors
from warmer.storage.features import Feature, senses_of
from warmer.storage.segments.blocks import Block

Reader = Callable[[Sequence[int]], Vectors]
"""Gives the vectors of some row ids."""

BYTES_PER_NUMBER = 12  # profiles and models hold each vector about three times, in float32
EVIDENCE_BYTES = 2**14
LARGE_FIT_LABELS = 1500  # a fit's memory grows with them, so few such fits run at once


class Recipe(BaseModel):
    """Examples are row ids. `query` and `text` are base64 vectors by feature name.

    `weights` is empty, or has one for each positive and then each negative.
    Negative row ids come first, and stand for examples that the concept at `origin` has kept.

    Jobs store it in their input, so a new field needs a default.
    """

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    collection_id: int
    generation: int
    features: list[Feature] = Field(alias="definitions")
    profile_revision: int
    space: int = 0
    ranker: str
    parameters: RankerParameters = RankerParameters()
    seed: int = 0
    positive: list[int] = []
    negative: list[int] = []
    weights: list[float] = []
    origin: Origin | None = None
    query: dict[str, str] = {}
    text: dict[str, str] = {}
    unwanted: list[dict[str, str]] = []
    by_best_region: bool = False
    is_typed: bool = False  # `text` is a sentence as Warmer's own encoder gave it
    wording: Wording | None = None

    @property
    def knows_a_match(self) -> bool:
        return bool(self.positive or self.query or self.text or self.wording)


@dataclass(frozen=True, eq=False)
class Fitted:
    """`key` is a digest of the recipe, under which the model's scores can be cached."""

    key: bytes
    ranker: str
    profile: Profile
    feedback: Feedback
    model: Model
    evidence: Callable[[], Evidence]  # worked out when it is first needed
    wording: Wording | None = None

    def belief(self, answers: Sequence[Answer]) -> Belief:
        if self.wording and not self.evidence().is_taught:
            return by_words_alone(self.profile.items)
        return believe(self.ranker, self.evidence(), answers)

    @cached_property
    def lifting_curve(self) -> Calibration:
        """Without answers, since an audit must move no score."""
        return self.belief(()).calibration

    def lifted(self, scores: Floats, lifts: Floats) -> Floats:
        """The model's scores, with what the items' words add to them."""
        return lifted(self.lifting_curve, scores, lifts) if lifts.any() else scores

    def scores_in(self, block: Block, positions: Ints) -> Floats:
        """As a page shows them."""
        scores = stable_scores(self.model, block.vectors, positions)
        lifts = self.wording.lifts_in(block)[positions] if self.wording else np.zeros(0)
        return self.lifted(scores, lifts)


def _evidence(
    recipe: Recipe, profile: Profile, feedback: Feedback, model: Model, pictures: Pictures | None
) -> Evidence:
    evidence = gather(profile, feedback, model, pictures)
    if not feedback.text:
        return evidence
    if (fitting := best_fitting(profile, feedback.text)) is not profile:
        text = {name: x for name, x in feedback.text.items() if name in fitting.distances}
        profile, feedback = fitting, replace(feedback, text=text)
    feature, *others = (each for each in recipe.features if each.name in profile.distances)
    if others or not recipe.is_typed or feature.model not in LEAST_FITS:
        return evidence
    whole, region = LEAST_FITS[feature.model]
    least = whole, region if feature.regions else whole
    return with_least_fit(evidence, profile, feedback, model, least)


@dataclass(frozen=True)
class Fitter:
    catalog: Catalog
    feature_cache: FeatureCache
    results: ResultCache
    large_fits: Turns
    # Apart, so that one caller's large models cannot push out what every search needs.
    profiles: ResultCache = field(default_factory=ResultCache)

    def stored_vectors(self, features: Sequence[Feature], rows: Sequence[int]) -> Vectors:
        return read_vectors(self.catalog, self.feature_cache, features, rows)

    @property
    def kept(self) -> KeptExamples:
        return KeptExamples(self.catalog, self.results)

    def _examples(self, recipe: Recipe, rows: Sequence[int], read: Reader) -> Vectors:
        if not (recipe.origin and (kept := bisect_left(rows, 0))):
            return read(rows)
        return stack(
            [self.kept.vectors(recipe.origin, recipe.features, rows[:kept]), read(rows[kept:])]
        )

    def feedback(self, recipe: Recipe, read: Reader) -> Feedback:
        return Feedback(
            self._examples(recipe, recipe.positive, read),
            self._examples(recipe, recipe.negative, read),
            {name: unpack(vector) for name, vector in recipe.query.items()},
            {name: unpack(vector) for name, vector in recipe.text.items()},
            np.array(recipe.weights) if recipe.weights else None,
            [{name: unpack(vector) for name, vector in each.items()} for each in recipe.unwanted],
        )

    def profile_of(self, recipe: Recipe, read: Reader) -> Profile:
        return self.profile(
            recipe.collection_id, recipe.features, recipe.profile_revision, recipe.space, read
        )

    def fit(self, recipe: Recipe, reader: Reader | None = None) -> Fitted:
        """Without a reader, the vectors come from the feature cache and the catalog."""
        read = reader or partial(self.stored_vectors, recipe.features)
        key = blake2b(recipe.model_dump_json().encode(), digest_size=16).digest()
        row_bytes = BYTES_PER_NUMBER * sum(feature.dim for feature in recipe.features)
        profile = self.profile_of(recipe, read)

        def learn() -> tuple[Feedback, Model]:
            feedback = self.feedback(recipe, read)
            is_large = len(recipe.positive) + len(recipe.negative) > LARGE_FIT_LABELS
            with self._large_fit() if is_large else nullcontext():
                model = rankers.fit(
                    recipe.ranker, profile, feedback, recipe.seed, recipe.parameters
                )
            return feedback, model

        def weigh() -> Evidence:
            pictures = self._pictures(recipe, read) if recipe.by_best_region else None
            return _evidence(recipe, profile, feedback, model, pictures)

        rows_held = len(recipe.positive) + len(recipe.negative) + SAMPLE_SIZE // 8
        feedback, model = self.results.get(key, rows_held * row_bytes, learn)
        evidence = partial(self.results.get, (key, "evidence"), EVIDENCE_BYTES, weigh)
        return Fitted(key, recipe.ranker, profile, feedback, model, evidence, recipe.wording)

    @contextmanager
    def _large_fit(self) -> Iterator[None]:
        with aside(), self.large_fits.hold():
            yield

    def _pictures(self, recipe: Recipe, read: Reader) -> Pictures | None:
        regions = max(feature.regions for feature in recipe.features)

        def load() -> Pictures | None:
            with self.catalog.read() as connection:
                record = profile_table.find(connection, *key)
                wholes = record.rows[:PICTURES] if record else []
                groups = with_their_regions(connection, recipe.collection_id, wholes, regions)
            rows = [row for group in groups for row in group]
            return Pictures(read(rows), len(groups)) if groups else None

        key = recipe.collection_id, recipe.profile_revision
        size_bytes = PICTURES * (1 + regions) * 4 * sum(feature.dim for feature in recipe.features)
        return self.profiles.get(("pictures", *key, recipe.generation), size_bytes, load)

    def profile(
        self,
        collection_id: int,
        features: Sequence[Feature],
        revision: int,
        space_number: int,
        reader: Reader | None = None,
    ) -> Profile:
        def load() -> Profile:
            with self.catalog.read() as connection:
                record = profile_table.find(connection, collection_id, revision)
                space = space_table.find(connection, collection_id, space_number)
            if record is None or space is None:
                raise Conflict(
                    "the collection has changed too much since this was asked; ask again"
                )
            distances = {feature.name: feature.distance for feature in features}
            sample = reader(record.rows) if reader else self.stored_vectors(features, record.rows)
            learned = space.neighbours(features), space.tuning(features)
            least = {f.name: LEAST_FITS[f.model][0] for f in features if f.model in LEAST_FITS}
            senses = senses_of(features)
            return Profile(distances, sample, record.item_count, *learned, senses, least)

        size_bytes = SAMPLE_SIZE * BYTES_PER_NUMBER * sum(feature.dim for feature in features)
        return self.profiles.get((collection_id, revision, space_number), size_bytes, load)
