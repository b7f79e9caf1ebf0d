"""What a batch strategy is given."""

from dataclasses import dataclass, field, replace

import numpy as np

from warmer.learning.arrays import Floats, Ints, Vectors, take
from warmer.learning.estimates.answers import Exploration
from warmer.learning.models.model import Feedback, Model
from warmer.learning.profile import Profile


@dataclass(frozen=True)
class StrategyParameters:
    """The MQActive paper's parameters, with its defaults."""

    candidates: int = 200
    hypotheses: int = 500
    alpha: float = 1.0
    confidence: float = 0.99
    top_share: float = 0.05
    kernel_width: float | None = None


@dataclass(frozen=True, eq=False)
class BatchRequest:
    """One request for a batch. A strategy returns `min(size, n)` distinct indexes into `shortlist`.

    The shortlist's n unlabelled items begin with the best of the ranking, in the ranking's order.
    Its last `at_random` rows were drawn uniformly from the rest of the collection. `scores` (n,)
    are the model's own. `has_target` says whether the batch is to serve a recall target. The
    search has so many `unlisted` items beside the shortlist's.
    """

    profile: Profile
    feedback: Feedback
    model: Model
    shortlist: Vectors
    scores: Floats
    at_random: int
    size: int
    parameters: StrategyParameters
    rng: np.random.Generator
    exploration: Exploration = field(default_factory=Exploration)
    has_target: bool = False
    unlisted: int = 0

    def narrowed(self, rows: Ints, size: int) -> "BatchRequest":
        """For `size` items, among these rising rows of the shortlist."""
        return replace(
            self,
            shortlist=take(self.shortlist, rows),
            scores=self.scores[rows],
            at_random=int(np.count_nonzero(rows >= len(self.scores) - self.at_random)),
            size=size,
        )

    def stands_for(self) -> Floats:
        """How many items each row stands for: the random ones share all that are not listed."""
        items = np.ones(len(self.scores))
        if drawn := self.at_random:
            items[-drawn:] += self.unlisted / drawn
        return items
