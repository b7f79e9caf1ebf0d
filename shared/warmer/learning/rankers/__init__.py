"""The rankers, by name."""

from collections.abc import Callable

from warmer.learning.model import Feedback, Model, RankerParameters
from warmer.learning.profile import Profile
from warmer.learning.rankers import auto

Ranker = Callable[[Profile, Feedback, RankerParameters], Model]

RANKERS: dict[str, Ranker] = dict.fromkeys(("auto", "qds", "svm", "bda", "rocchio"), auto.fit)


def fit(
    name: str, profile: Profile, feedback: Feedback, seed: int, parameters: RankerParameters
) -> Model:
    return RANKERS[name](profile, feedback, parameters)
