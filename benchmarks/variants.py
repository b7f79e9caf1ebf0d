"""Random collections that are drawn from a labelled one, and users who want random things of them.

They differ in size, in how rare and how broad a concept is, and in how well the vectors show it.
"""

from collections.abc import Callable

import numpy as np

from warmer.cli.labelled_data import LabelledData
from warmer.learning.arrays import Bools, Floats, Ints, Vectors
from warmer.learning.evaluation.simulation import Answers, SimulatedUser

Rng = np.random.Generator
TINY = 200


def collection(data: LabelledData, has_texts: bool, rng: Rng) -> LabelledData:
    """Some of the classes, some of them thinned, and often in fewer or noisier dimensions."""
    ((feature, x),) = data.vectors.items()
    names = rng.permutation(np.unique(data.classes))
    names = names[: max(round(len(names) * min(_log_uniform(0.12, 4, rng), 1)), 2)]
    shares = np.ones(len(names))
    if (thinning := rng.random()) < 0.7:  # some classes become rare, or all differ in size
        thinned = rng.random(len(names)) < (0.45 if thinning < 0.6 else 1)
        most = 0.3 if thinning < 0.6 else 1
        shares[thinned] = np.exp(rng.uniform(np.log(0.03), np.log(most), thinned.sum()))
    if rng.random() < (0.35 if has_texts else 0.1):
        shares *= min(_log_uniform(10, TINY, rng) / np.isin(data.classes, names).sum(), 1)
    members = (rng.permutation(np.flatnonzero(data.classes == name)) for name in names)
    rows = np.concatenate(
        [m[: round(s * len(m)) + 2] for m, s in zip(members, shares, strict=True)]
    )
    x, change = x[rows].astype(np.float32), 1 if has_texts else rng.random()
    if change < 0.25:  # the first principal components
        axes = np.linalg.eigh(np.cov(x.T)).eigenvectors[:, -round(_log_uniform(4, 100, rng)) :]
        x = (x - x.mean(axis=0)) @ axes.astype(x.dtype)
    elif change < 0.35:
        x += rng.uniform(0.5, 2) * x.std(axis=0) * rng.standard_normal(x.shape, np.float32)
    return LabelledData({feature: x}, data.distances, data.classes[rows])


def _one_class(x: Floats, classes: Ints, rng: Rng) -> Bools:
    return classes == rng.choice(np.unique(classes))


def _related(x: Floats, classes: Ints, rng: Rng) -> Bools:
    names = rng.permutation(np.unique(classes))
    means = np.array([x[classes == name].mean(axis=0) for name in names])
    nearest = np.argsort(np.linalg.norm(means - means[0], axis=1))
    return np.isin(classes, names[nearest[: _some_of(len(names) / 3, rng)]])


def _unrelated(x: Floats, classes: Ints, rng: Rng) -> Bools:
    names = rng.permutation(np.unique(classes))
    return np.isin(classes, names[: max(_some_of(len(names) / 2, rng) for _ in range(2))])


def _trait(x: Floats, share: float, rng: Rng) -> Bools:
    """The items that lie furthest in some direction, which the vectors show only in part."""
    centred = x - x.mean(axis=0)
    along = centred @ (rng.standard_normal(len(x)) @ centred)
    along += _log_uniform(0.2, 1.5, rng) * along.std() * rng.standard_normal(len(x))
    return along >= np.quantile(along, 1 - share)


def _attribute(x: Floats, classes: Ints, rng: Rng) -> Bools:
    return _trait(x, 0.02 + rng.random() ** 2 / 2, rng)


def _within_a_topic(x: Floats, classes: Ints, rng: Rng) -> Bools:
    topic = _related(x, classes, rng)
    topic[topic] = _trait(x[topic], _log_uniform(0.05, 0.6, rng), rng)
    return topic


CONCEPTS: dict[Callable[[Floats, Ints, Rng], Bools], tuple[float, float]] = {
    _one_class: (0.52, 0.06),
    _related: (0.07, 0.2),
    _unrelated: (0.2, 0.1),
    _attribute: (0.15, 0.6),
    _within_a_topic: (0.06, 0.2),
}
"""How often each is wanted, and how often it then has further matches that the vectors miss."""

MISSED_BY_TEXT = 0.3
"""The same for a sentence, which often names a thing that is small or hidden in some items."""

HABITS, SHOWING_SEVERAL = (0.6, 0.23, 0.11, 0.06), (0.2, 0.6, 0.14, 0.06)
"""How often users start from one match, a few, a set gathered by eye, or a labelled random sample.
Those who want unrelated things mostly show more than one."""


def user(data: LabelledData, texts: Vectors | None, rng: Rng) -> SimulatedUser:
    """With `texts`, one who types a class's sentence, which may well be of a class that is gone."""
    ((feature, x),) = data.vectors.items()
    seed, wrong_rate = int(rng.integers(2**63)), rng.choice([0, 0.02], p=[0.95, 0.05])
    if texts:
        absent = np.setdiff1d(np.arange(len(texts[feature])), data.classes)
        name = rng.choice(
            absent if len(absent) and rng.random() < 0.25 else np.unique(data.classes)
        )
        # Some models put every sentence near every item.
        mean = x.mean(axis=0)
        text = texts[feature][name] + rng.choice([0, rng.uniform(0, 0.3)]) * mean / (mean @ mean)
        nothing = Answers(np.arange(0), np.arange(0))
        relevant = _with_missed(data.classes == name, MISSED_BY_TEXT, rng)
        return SimulatedUser(relevant, nothing, seed, 0, {feature: text.astype(x.dtype)})
    concept = rng.choice(list(CONCEPTS), p=[share for share, _ in CONCEPTS.values()])
    relevant = _with_missed(concept(x, data.classes, rng), CONCEPTS[concept][1], rng)
    habits = SHOWING_SEVERAL if concept is _unrelated else HABITS
    return SimulatedUser(
        relevant, _examples(x, relevant, rng.choice(4, p=habits), rng), seed, wrong_rate
    )


def _with_missed(relevant: Bools, chance: float, rng: Rng) -> Bools:
    """With this chance there are further matches, of which the vectors show nothing."""
    if rng.random() >= chance:
        return relevant
    return relevant | (rng.random(len(relevant)) < rng.uniform(0.03, 0.8) * relevant.mean())


def _examples(x: Floats, relevant: Bools, habit: int, rng: Rng) -> Answers:
    right, wrong = (rng.permutation(np.flatnonzero(side)) for side in (relevant, ~relevant))
    if habit == 3:
        share = min(_log_uniform(30, 1500, rng) / len(relevant), 0.6)
        positives, negatives = (rng.binomial(len(side), share) for side in (right, wrong))
    else:
        positives = (1, rng.integers(2, 5), round(_log_uniform(3, 60, rng)))[habit]
        negatives = rng.choice([0, 1, 5, 30], p=[0.25] * 4 if habit == 2 else [0.8, 0.15, 0.05, 0])
        positives, negatives = min(positives, len(right) // 2), min(negatives, len(wrong) // 2)
        if habit == 2 and rng.random() < 0.6:  # near misses, as from a search elsewhere
            towards = x[right[: max(positives, 1)]].mean(axis=0) - x.mean(axis=0)
            wrong = rng.permutation(wrong[np.argsort(-x[wrong] @ towards)[: 3 * negatives]])
    return Answers(right[: max(positives, 1)], wrong[:negatives])


def _some_of(most: float, rng: Rng) -> int:
    return round(_log_uniform(2, most, rng)) if most > 2 else 1


def _log_uniform(low: float, high: float, rng: Rng) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
