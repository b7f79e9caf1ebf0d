"""A simulated shopper, whose clicks are noisy and whose wish changes midway.

The shopper is shown the best items that are new, page after page. For a few the shop gets a sure
answer, such as a purchase or "not for me". Of the others it only knows whether they were clicked.
"""

from dataclasses import dataclass

import numpy as np

from warmer.learning.arrays import Floats, Ints
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method
from warmer.learning.evaluation.metrics import average_precision
from warmer.learning.evaluation.simulation import Answers, SimulatedUser

ANSWERED = 0.2
"""The share of the items shown that get a sure answer."""

CLICKED_IF_WANTED, CLICKED_IF_NOT = 0.6, 0.15


@dataclass(frozen=True)
class Shop:
    """How a shop labels. A click is a positive, and an item that was passed over a negative."""

    click_weight: float = 1.0
    half_life: float | None = None


def shopping_curve(
    dataset: Dataset,
    method: Method,
    shop: Shop,
    wishes: tuple[SimulatedUser, SimulatedUser],
    pages: int,
) -> Floats:
    """Average precision of the items not yet shown, for the wish of the moment: (2, pages + 1).

    Each wish starts with a sure positive, and lasts for `pages`. Every shop meets the same shopper.
    """
    items, rng = len(wishes[0].relevant), np.random.default_rng(wishes[0].seed)
    is_sure, urges = rng.random(items) < ANSWERED, rng.random(items)
    searcher = LocalSearcher(dataset, method, rng)
    searcher.start(Answers(np.arange(0), np.arange(0)), {})
    weights, seen = np.ones(items), np.zeros(items, bool)

    def tell(answers: Answers, weight: Floats | float) -> Ints:
        if shop.half_life:
            weights[seen] *= 0.5 ** (len(answers.rows) / shop.half_life)
        weights[answers.rows], seen[answers.rows] = weight, True
        searcher.label(answers)
        return searcher.ranking(weights).rows

    curve = np.zeros((2, pages + 1))
    for precisions, wish in zip(curve, wishes, strict=True):
        unseen = rng.permutation(np.flatnonzero(wish.relevant & ~seen))
        ranked = tell(Answers(unseen[:1], unseen[:0]), 1.0)
        clicked = urges < np.where(wish.relevant, CLICKED_IF_WANTED, CLICKED_IF_NOT)
        liked = np.where(is_sure, wish.relevant, clicked)
        for page in range(pages + 1):
            hits = wish.relevant[ranked]
            precisions[page] = average_precision(hits, max(int(hits.sum()), 1))
            if page < pages:
                shown = ranked[: method.batch_size]
                answers = Answers(shown[liked[shown]], shown[~liked[shown]])
                ranked = tell(answers, np.where(is_sure[answers.rows], 1.0, shop.click_weight))
    return curve
