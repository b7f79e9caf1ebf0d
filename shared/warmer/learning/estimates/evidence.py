"""What a model's own scores say about how many items match, and about where the matches end."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from warmer.backports import cached_property
from warmer.learning.arrays import Floats, Vectors, count, take
from warmer.learning.distances import DISTANCES
from warmer.learning.gp import sense_fits
from warmer.learning.gp.fusion import starting_kernel
from warmer.learning.models.model import Feedback, Model
from warmer.learning.profile import Profile
from warmer.learning.rankers.examples import examples
from warmer.learning.space import coordinates, sized_sample

SAMPLE = 384
"""How many items of the profile are scored. More made rounds slower and no estimate better."""

PICTURES = 64
"""The same where each comes with its regions."""

_MOST_SCORED = 64  # of each kind of label
_SAME_KIND = 0.1
_HEIGHTS = np.array([[0.15], [0.3], [0.5]])
_BOUND = 4.0
_LEAST_SPREAD = 1e-3


@dataclass(frozen=True, eq=False)
class Pictures:
    """`count` random pictures, each of which has an equal run of `vectors`."""

    vectors: Vectors
    count: int


@dataclass(frozen=True, eq=False)
class Evidence:
    """Scores in a unit that all rankers share: (score - centre) / unit.

    An ordinary item then scores 0, and a positive about 1. `sample` holds the scores of
    random items. `positive` and `negative` hold those of some of the labels, which number
    `positives` and `negatives`. Where the model can, it scores each label as if it had not seen it.
    `variety` is from `variety_of`.
    `unfit` is set if no sampled item fits the text, and is the score of one that just would.
    `text_fit` has the median, the deviation and the greatest of the sample's cosines with a text.
    """

    centre: float
    unit: float
    sample: Floats
    positive: Floats
    negative: Floats
    positives: int
    negatives: int
    items: int
    variety: tuple[float, ...]
    text_fit: tuple[float, float, float] | None = None
    unfit: float | None = None
    by_best_region: bool = False

    @property
    def is_taught(self) -> bool:
        return bool(self.positives or self.text_fit)

    @cached_property
    def spread(self) -> float:
        return max(float(self.sample.std()), _LEAST_SPREAD)

    def levels(self, scores: Floats) -> Floats:
        """The model's scores in the shared unit."""
        levels: Floats = np.clip(
            (scores.astype(np.float64) - self.centre) / self.unit, -_BOUND, _BOUND
        )
        return levels

    def summary(self) -> Floats:
        """The numbers from which the prior is predicted. Any change needs a new fit."""
        p, n = self.positives, self.negatives
        found = (p + 1) / (self.items + 1)
        counts = [
            *np.log([found, self.items + 1, p + 1, n + 1]),
            (1 + p + n) ** -0.5,
            p == 1,
            n == 0,
        ]
        variety = np.arcsinh(np.multiply(self.variety, [1, 10, 10, 1]))
        return np.array(
            [*counts, *variety, *self._of_sample(found), *self._of_labels(), *self._of_text()]
        )

    def _of_sample(self, found: float) -> list[float]:
        sample, centre = self.sample, self.centre / self.unit
        high = np.clip((sample - _HEIGHTS + 0.1) * 5, 0, 1).mean(axis=1)
        likely = np.clip(2 * (sample + centre) - 0.3, 0, 1).mean()
        spreads = self.spread, _LEAST_SPREAD - np.minimum(sample, 0).mean()
        quantiles = _quantiles(sample, [0.02, 0.5, 0.75, 0.9, 0.97, 0.99, 1])
        logs = np.log([*(found + high), found + likely, *spreads])
        return [*logs, *np.arcsinh(20 * quantiles), np.tanh(4 * centre)]

    def _of_labels(self) -> list[float]:
        """The shares on the wrong side of some heights are soft, so none jumps with one label."""
        positive, negative = self.positive, self.negative
        low, high = (expit(25 * x).sum(axis=1) for x in (_HEIGHTS - positive, negative - _HEIGHTS))
        return [
            *_quantiles(positive, [0, 0.25, 0.5, 0.9]),
            (positive.sum() + 0.3) / (len(positive) + 1),
            (negative.sum() + 0.15) / (len(negative) + 1),
            *np.log((low + 0.5) / (len(positive) + 1)),
            *np.log((high + 0.5) / (len(negative) + 1)),
        ]

    def _of_text(self) -> Floats:
        """They fade as positives come in."""
        median, deviation, best = self.text_fit or (0, 0, 0)
        lead = (best - median) / (deviation + 1e-9)
        fit = np.append(1, np.tanh([5 * median, 15 * deviation, 4 * best, lead / 5]))
        faded: Floats = fit * bool(self.text_fit) / (1 + self.positives) ** 0.5
        return faded


def _quantiles(values: Floats, shares: list[float]) -> Floats:
    """As `np.quantile` without its overhead, and 0 for no values."""
    rising = np.sort(values) if len(values) else np.zeros(1)
    return np.interp(np.multiply(shares, len(rising) - 1), np.arange(len(rising)), rising)


def gather(
    profile: Profile, feedback: Feedback, model: Model, pictures: Pictures | None = None
) -> Evidence:
    """With `pictures`, it is for a search in which a picture scores as its best region."""
    positive, negative = examples(profile, feedback, [feedback.query, feedback.text])
    if feedback.text:  # it lies far from every item, so its score says nothing of theirs
        positive = take(positive, slice(-1))
    if pictures:
        sample = _scores(model, pictures.vectors).reshape(pictures.count, -1).max(axis=1)
    else:
        sample = _scores(model, sized_sample(profile, SAMPLE))
    sample = sample if len(sample) else np.zeros(1)
    centre = centre_of(sample)
    if model.held_out:
        labels, unit = model.held_out, 1.0
    else:
        labels = _scores(model, _some(positive)), _scores(model, _some(negative))
        if count(negative):  # some rankers press all the better scores into a narrow band
            centre = max(centre, min(float(np.median(labels[1])), float(np.quantile(sample, 0.8))))
        top = labels[0].mean() if count(positive) else sample.max()
        unit = float(max(top - centre, (sample.max() - centre) / 4, 1e-20))
    scaled = [np.clip((x - centre) / unit, -_BOUND, _BOUND) for x in (sample, *labels)]
    counts = count(positive), count(negative), profile.items
    shown = variety_of(profile, positive), text_fit(profile, feedback.text)
    return Evidence(
        centre,
        unit,
        scaled[0],
        scaled[1],
        scaled[2],
        *counts,
        *shown,
        by_best_region=bool(pictures),
    )


def variety_of(profile: Profile, positive: Vectors) -> tuple[float, ...]:
    """The space's `centring`, and how alike the positives are in it.

    Whoever wants things of several kinds probably wants more kinds than they have shown. So this
    has the positives' mean cosine, their lowest, and the log of their effective number of kinds.
    """
    kernel = starting_kernel(profile, positive)
    if count(positive) < 2:
        return kernel.centring, 0, 0, 0
    gram = kernel.gram(coordinates(kernel.space, _some(positive)).astype(np.float64))
    lengths = np.sqrt(np.maximum(gram.diagonal(), 1e-9))
    cosines = np.clip(gram / lengths / lengths[:, None], -1, 1)
    pairs = cosines[np.tri(len(gram), k=-1, dtype=bool)]
    kinds = 1 / np.maximum((cosines > _SAME_KIND).sum(axis=1), 1)
    return kernel.centring, pairs.mean(), *_quantiles(pairs, [0.1]), np.log(kinds.sum())


def text_fit(profile: Profile, text: Mapping[str, Floats]) -> tuple[float, float, float] | None:
    """A model scores by how an item compares with the others, so its best may still fit badly."""
    if text and profile.senses:  # the sentence is judged where it fits best
        profile = sense_fits.best_fitting(profile, text)
        text = {name: x for name, x in text.items() if name in profile.distances}
    if not (text and count(profile.sample)):
        return None
    each = [sense_fits.cosines(profile.sample[name], x) for name, x in text.items()]
    cosines = np.nan_to_num(np.mean(each, 0))
    return float(np.median(cosines)), float(cosines.std()), float(cosines.max())


def with_least_fit(
    evidence: Evidence,
    profile: Profile,
    feedback: Feedback,
    model: Model,
    least: tuple[float, float],
) -> Evidence:
    """For one feature. `least` has the cosine that some sampled item must have, and a match too."""
    if evidence.positives or not evidence.text_fit or evidence.text_fit[2] >= least[0]:
        return evidence
    ((name, text),) = feedback.text.items()
    embed = DISTANCES["cosine"].embed
    text, item = embed(text[None])[0], embed(profile.sample[name][:1])[0]
    aside = embed((item - (item @ text) * text)[None])
    fitting = {name: least[1] * text + (1 - least[1] ** 2) ** 0.5 * aside}
    return replace(evidence, unfit=float(evidence.levels(_scores(model, fitting))[0]))


def centre_of(sample: Floats) -> float:
    """The score of an ordinary item. It lies below the median, since half of all may match."""
    return float(np.sort(sample)[int(0.3 * len(sample))])


def _some(labels: Vectors) -> Vectors:
    return take(labels, slice(None, None, count(labels) // _MOST_SCORED + 1))


def _scores(model: Model, vectors: Vectors) -> Floats:
    if not count(vectors):
        return np.zeros(0)
    with np.errstate(all="ignore"):
        scores = model.score(vectors).astype(np.float64)
    return np.clip(np.nan_to_num(scores, nan=-1e38), -1e38, 1e38)
