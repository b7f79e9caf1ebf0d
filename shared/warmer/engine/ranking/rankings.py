"""A round's ranking, from plain records. It knows of no caller, session or cursor."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from warmer.backports import cached_property
from warmer.engine.index.snapshots import Snapshot
from warmer.engine.ranking.recipes import Fitted, Recipe
from warmer.engine.ranking.scoring import remembered_scores
from warmer.engine.ranking.word_matches import WordMatches
from warmer.engine.result_cache import ResultCache
from warmer.learning.arrays import Floats, Ints
from warmer.learning.estimates.answers import Answer
from warmer.learning.estimates.probabilities import Belief, Calibration
from warmer.storage.catalog.event_table import Settings


@dataclass(frozen=True, eq=False)
class Ranking:
    """A model over a snapshot that has items. A page, a batch, the advice and the cut-off share it.

    `candidates` has the position of each of the settings' candidates, or -1. Items must also pass
    `filter`. `candidates.head` finds the best of them, and `paging.next_page` a page.
    """

    snapshot: Snapshot
    settings: Settings
    recipe: Recipe
    fitted: Fitted
    candidates: Ints
    filter: Mapping[str, Any] | None
    results: ResultCache
    answers: Callable[[], Sequence[Answer]]

    @cached_property
    def belief(self) -> Belief:
        return self.fitted.belief(self.answers())

    @property
    def calibration(self) -> Calibration:
        return self.belief.calibration

    @property
    def compares_files(self) -> bool:
        """Whether the head holds only each file's best region. The others would crowd it."""
        return self.settings.by_file and self.snapshot.collection.has_regions

    @cached_property
    def words(self) -> WordMatches | None:
        wording = self.recipe.wording
        return WordMatches(self.snapshot, wording, self.results) if wording else None

    def with_words(self, scores: Floats, positions: Ints) -> Floats:
        """The items' scores, given those of the model, which sees only vectors."""
        return self.fitted.lifted(scores, self.words.lifts(positions)) if self.words else scores

    def own_scores(self, positions: Ints, exact: bool) -> Floats:
        """The model's, of rising positions. Unless `exact`, replicas may round them apart."""
        key, model = self.fitted.key, self.fitted.model
        return remembered_scores(self.results, key, model, self.snapshot, positions, exact)

    def scores(self, positions: Ints, exact: bool = True) -> Floats:
        """As `own_scores`, with what words add."""
        return self.with_words(self.own_scores(positions, exact), positions)
