"""Simulated users, the loop in which they label a searcher's batches, and what is measured in it.

Items are known by their rows in the data.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, Protocol, TypeVar

import numpy as np

from warmer.learning.arrays import Bools, Floats, Ints, Vectors
from warmer.learning.evaluation.metrics import average_precision, f1_at

MEASURES = ("average_precision", "r_precision", "share_confirmed")
"""The properties of `SearchState` that a learning curve holds."""


@dataclass(frozen=True, eq=False)
class Answers:
    """The items that a user marked right and wrong, in the order in which they were shown."""

    positive: Ints
    negative: Ints

    def __add__(self, later: "Answers") -> "Answers":
        return Answers(
            np.concatenate([self.positive, later.positive]),
            np.concatenate([self.negative, later.negative]),
        )

    @property
    def rows(self) -> Ints:
        return np.concatenate([self.positive, self.negative])


@dataclass(frozen=True, eq=False)
class Ranking:
    """Unlabelled items, best first: all of them, or as many as the searcher was asked for."""

    rows: Ints


RankingT_co = TypeVar("RankingT_co", bound=Ranking, covariant=True)


class Searcher(Protocol[RankingT_co]):
    """Holds one search at a time. It is told the user's answers, and never the classes."""

    def start(self, examples: Answers, text: Mapping[str, Floats]) -> None:
        """Begins a new search. `text` is a sentence's vector for some features, or is empty."""

    def label(self, answers: Answers) -> None:
        """Adds one round of answers."""

    def ranking(self) -> RankingT_co:
        """The ranking after all the answers so far."""

    def batch(self) -> Ints:
        """The unlabelled items to show next. Called after `ranking`."""


@dataclass(frozen=True, eq=False)
class SimulatedUser:
    """Wants the `relevant` items, and starts from `examples`, a sentence's vector or both.

    The user is wrong about a share `wrong_rate` of all items. The seed alone decides which, so
    that every searcher meets the same mistakes.
    """

    relevant: Bools
    examples: Answers
    seed: int
    wrong_rate: float = 0.0
    text: Mapping[str, Floats] = field(default_factory=dict)

    def answer(self, shown: Ints) -> Answers:
        mistaken = np.random.default_rng(self.seed).random(len(self.relevant)) < self.wrong_rate
        says_right = (self.relevant ^ mistaken)[shown]
        return Answers(shown[says_right], shown[~says_right])

    def searcher_rng(self) -> np.random.Generator:
        """Random numbers for this user's searcher. They follow those that decide the mistakes."""
        return np.random.Generator(np.random.PCG64(self.seed).advance(len(self.relevant)))


def draw_users(
    classes: Ints, searches: int, seed: int, wrong_rate: float = 0.0, texts: Vectors | None = None
) -> list[SimulatedUser]:
    """Users who take the classes in turn. A negative class, or one of one item, is never wanted.

    Each starts from a random item of the class or, if `texts` is given, from the class's row of it.
    """
    rng = np.random.default_rng(seed)
    names, sizes = np.unique(classes[classes >= 0], return_counts=True)
    users = []
    for wanted in np.resize(rng.permutation(names[sizes > 1]), searches):
        relevant = classes == wanted
        example = rng.choice(np.flatnonzero(relevant))
        text = {feature: vectors[wanted] for feature, vectors in (texts or {}).items()}
        examples = Answers(np.array([] if text else [example], int), np.arange(0))
        users.append(SimulatedUser(relevant, examples, int(rng.integers(2**63)), wrong_rate, text))
    return users


@dataclass(frozen=True, eq=False)
class SearchState(Generic[RankingT_co]):
    """A search between two batches: what the user wants, has answered and is offered.

    The measures are taken on what the user would take away, which is the items marked right
    followed by the ranking.
    """

    relevant: Bools
    answers: Answers
    ranking: RankingT_co

    @property
    def result(self) -> Ints:
        return np.concatenate([self.answers.positive, self.ranking.rows])

    @property
    def average_precision(self) -> float:
        return average_precision(self.relevant[self.result], self._matches)

    @property
    def r_precision(self) -> float:
        return f1_at(self.relevant[self.result], self._matches, self._matches)

    @property
    def share_confirmed(self) -> float:
        return int(self.relevant[self.answers.positive].sum()) / self._matches

    @property
    def _matches(self) -> int:
        return int(self.relevant.sum())


def simulate(
    user: SimulatedUser, searcher: Searcher[RankingT_co]
) -> Iterator[SearchState[RankingT_co]]:
    """The search before any batch and then after each. The caller decides when to stop."""
    searcher.start(user.examples, user.text)
    answers = user.examples
    while True:
        ranking = searcher.ranking()
        _check_new(ranking.rows, answers, "ranking")
        yield SearchState(user.relevant, answers, ranking)

        batch = searcher.batch()
        _check_new(batch, answers, "batch")
        searcher.label(latest := user.answer(batch))
        answers += latest


def learning_curve(user: SimulatedUser, searcher: Searcher[Ranking], rounds: int) -> Floats:
    """The `MEASURES` after 0 to `rounds` batches: (rounds + 1, measures)."""
    states = islice(simulate(user, searcher), rounds + 1)
    return np.array([[getattr(state, measure) for measure in MEASURES] for state in states])


def _check_new(rows: Ints, answers: Answers, what: str) -> None:
    """A match that a searcher gave twice would count twice, and flatter the searcher."""
    if np.bincount(np.concatenate([rows, answers.rows])).max(initial=0) > 1:
        raise ValueError(f"the searcher's {what} repeats an item, or holds a labelled one")
