"""Which sense an item owes its score to, in a collection that has several."""

from collections.abc import Mapping

import numpy as np

from warmer.learning.arrays import Vectors, held
from warmer.learning.models.model import Model


def matched_senses(model: Model, senses: Mapping[str, str], vectors: Vectors) -> list[str]:
    """For each item, the sense with which it would score highest if it had no other."""
    names, scores = sorted(set(senses.values())), []
    for sense in names:
        alone = {name: x for name, x in vectors.items() if senses.get(name, sense) == sense}
        has_it = np.any([held(alone[name]) for name in alone.keys() & senses], axis=0)
        scores.append(np.where(has_it, model.score(alone), -np.inf))
    return [names[at] for at in np.argmax(scores, axis=0).tolist()]
