"""Boosts, and the scores that came with candidates. They order pages, and teach nothing.

Both add to an item's log-odds of being a match. Its steered score is the one that the model would
have to give it for those odds, so an item that nothing lifts or lowers keeps its own score.
A steered score is never shown.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import orjson

from warmer.backports import cached_property
from warmer.engine.index.selections import Selection
from warmer.engine.index.snapshots import HeldBlock
from warmer.engine.ranking import candidates
from warmer.engine.ranking.rankings import Ranking
from warmer.engine.ranking.scoring import ordered
from warmer.learning.arrays import Floats, Ints
from warmer.learning.models.model import HEAD
from warmer.schemas.sessions import BoostValues
from warmer.storage.segments.blocks import Block
from warmer.storage.subsets import Subset

T = TypeVar("T")

HALF_PRIOR_LABELS = 10
"""With this many labels, the candidates' scores count half."""

LEVELS = 4
"""The index is asked at most this often for the best items that are lifted at least so far."""

_SHUFFLE = 1e-4  # what is left of a score that only shuffles, so that it only breaks ties


def _shift(boost: BoostValues) -> np.float32:
    return np.float32(np.log(boost.factor))


def _prior(ranking: Ranking, scores: list[float]) -> Floats:
    """Search engines' scores have no unit, and a few are far above the others."""
    given = np.array(scores) / (np.abs(scores).max() or 1)
    standard = (given - given.mean()) / (given.std() or 1)
    labels = len(ranking.recipe.positive) + len(ranking.recipe.negative)
    prior: Floats = np.arcsinh(standard) / (1 + labels / HALF_PRIOR_LABELS)
    return prior


@dataclass(frozen=True, eq=False)
class Steering:
    ranking: Ranking

    @property
    def _boosts(self) -> Sequence[BoostValues]:
        return self.ranking.settings.boost or ()

    @property
    def _steers(self) -> bool:
        return bool(self._boosts or self.ranking.settings.candidate_scores)

    @cached_property
    def _priors(self) -> tuple[Ints, Floats]:
        """The rising positions of the candidates that came with scores, and their shifts."""
        ranking, settings = self.ranking, self.ranking.settings
        if not (settings.candidates and settings.candidate_scores):
            return np.zeros(0, np.int64), np.zeros(0)
        positions = ranking.candidates
        order = np.argsort(positions)
        return positions[order], _prior(ranking, settings.candidate_scores)[order]

    def _shifts(self, positions: Ints) -> Floats:
        """What is added to the items' log-odds."""
        shifts = np.zeros(len(positions), np.float32)
        for boost in self._boosts:
            shifts += self.ranking.snapshot.passing(boost.filter).has(positions) * _shift(boost)
        scored, priors = self._priors
        if len(scored):
            places = np.minimum(scored.searchsorted(positions), len(scored) - 1)
            shifts += np.where(scored[places] == positions, priors[places], 0)
        return shifts

    def scores(self, own: Floats, positions: Ints) -> Floats:
        if not self._steers:
            return own
        shifts = self._shifts(positions)
        if not self.ranking.recipe.knows_a_match:  # all items have the same odds
            return own * (1 if self.ranking.recipe.negative else _SHUFFLE) + shifts
        return self.ranking.calibration.shifted(own, shifts)

    def head(
        self, allowed: Selection, exact: bool = False, reorder: bool = True
    ) -> candidates.Head:
        """As `candidates.head`, but chosen and ordered by steered scores."""
        plain = candidates.head(self.ranking, allowed, exact, reorder)
        if not self._steers:
            return plain
        found = [plain, *self._lifted(allowed, exact, plain)]
        positions = np.concatenate([each.positions for each in found])
        own = np.concatenate([each.scores for each in found])
        merits = plain.merits_before(own[len(plain.scores) :])
        first = np.sort(np.unique(positions, return_index=True)[1])
        steered = self.scores(merits[first], positions[first])
        best = first[np.argsort(-steered, kind="stable")[:HEAD]]
        return candidates.Head(positions[best], own[best])

    def _lifted(
        self, allowed: Selection, exact: bool, plain: candidates.Head
    ) -> list[candidates.Head]:
        """An item can only be among the best if it is among the best of those lifted as far."""
        ranking, snapshot = self.ranking, self.ranking.snapshot
        if exact or snapshot.is_small or ranking.settings.candidates is not None:
            positions = allowed.without(plain.positions).positions()
            if len(positions) > 2 * HEAD:  # float32 is enough to tell which cannot be among them
                steered = self.scores(ranking.scores(positions, exact=False), positions)
                positions = positions[steered >= np.partition(steered, -2 * HEAD)[-2 * HEAD]]
            own, hashes = ranking.scores(positions), snapshot.column("key", positions)
            best = ordered(self.scores(own, positions), hashes, HEAD)
            return [candidates.Head(positions[best], own[best])]
        levels = np.unique(np.concatenate([self._levels(held) for held in snapshot.held]))[1:]
        asked = np.unique(np.linspace(0, len(levels) - 1, min(len(levels), LEVELS)).round())
        lifted = (
            Selection(snapshot.starts, [self._reaching(held, level) for held in snapshot.held])
            for level in levels[asked.astype(int)].tolist()
        )
        return [
            candidates.head(ranking, chosen, reorder=False)
            for each in lifted
            if (chosen := allowed & each)
        ]

    def _block_shifts(self, block: Block) -> Floats:
        shifts = np.zeros(len(block), np.float32)
        for boost in self._boosts:
            shifts += block.passing(boost.filter) * _shift(boost)
        return shifts

    def _remembered(
        self, held: HeldBlock, what: object, size_bytes: int, make: Callable[[], T]
    ) -> T:
        boosts = [(boost.filter, boost.factor) for boost in self._boosts]
        key = "boosts", held.name, orjson.dumps([boosts, what])
        return self.ranking.results.get(key, size_bytes + len(key[2]), make)

    def _levels(self, held: HeldBlock) -> Floats:
        """The shifts that occur among those of a block's items that pass the filters."""
        clauses = [self.ranking.filter or {}, self.ranking.settings.filter or {}]

        def make() -> Floats:
            passed = np.logical_and.reduce([held.block.passing(clause) for clause in clauses])
            return np.unique(self._block_shifts(held.block)[passed])

        return self._remembered(held, clauses, 0, make)

    def _reaching(self, held: HeldBlock, level: float) -> Subset:
        def make() -> Subset:
            return Subset.of(self._block_shifts(held.block) >= level)

        return self._remembered(held, level, len(held.block) // 8, make)
