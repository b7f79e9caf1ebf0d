"""The round that the speed benchmarks time: 10 labels join 40, and the best 100 items come back."""

import time
from typing import Protocol

import numpy as np

from warmer.learning.evaluation.simulation import Answers, Ranking, Searcher

DEPTH = 100
OF_EACH_KIND, NEW_OF_EACH_KIND = 25, 5


class IndexedSearcher(Searcher[Ranking], Protocol):
    def exact_ranking(self) -> Ranking:
        """What `ranking` would be if every item were scored."""


def time_round(searcher: Searcher[Ranking], answers: Answers) -> float:
    """Milliseconds for the last round of a new search with these answers."""
    new = NEW_OF_EACH_KIND
    searcher.start(Answers(answers.positive[new:], answers.negative[new:]), {})
    return time_labels(searcher, Answers(answers.positive[:new], answers.negative[:new]))


def time_labels(searcher: Searcher[Ranking], answers: Answers) -> float:
    """Milliseconds from giving the answers to having the next ranking."""
    start = time.perf_counter()
    searcher.label(answers)
    searcher.ranking()
    return 1000 * (time.perf_counter() - start)


def recall(searcher: IndexedSearcher) -> float:
    """The share of the searcher's exact ranking that its latest ranking holds."""
    found, exact = searcher.ranking().rows, searcher.exact_ranking().rows
    assert len(found) == len(exact), "a page was not full"
    return float(np.isin(exact, found).mean())
