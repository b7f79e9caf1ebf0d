"""What a model's own scores say about how many items match, and about where the matches end."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from warmer.learning.arrays import Floats, Vectors, count, take
from warmer.learning.distances import DISTANCES
from warmer.learning.models.model import Feedback, Model
from warmer.learning.profile import Profile
from warmer.learning.rankers.examples import examples

SAMPLE = 384
"""How many items of the profile are scored. More made rounds slower and no estimate better."""

PICTURES = 64
"""The same where each comes with its regions."""

_MOST_SCORED = 64  # of each kind of label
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
    text_fit: tuple[float, float, float] | None = None

    @property
    def is_taught(self) -> bool:
        return bool(self.positives or self.text_fit)

    @property
    def spread(self) -> float:
        return max(float(self.sample.std()), _LEAST_SPREAD)

    def levels(self, scores: Floats) -> Floats:
        """The model's scores in the shared unit."""
        levels: Floats = np.clip(
            (scores.astype(np.float64) - self.centre) / self.unit, -_BOUND, _BOUND
        )
        return levels

    def summary(self) -> Floats:
        """The numbers from which the calibration is predicted. Any change needs a new fit."""
        p, n, sample = self.positives, self.negatives, self.sample
        found = (p + 1) / (self.items + 1)
        # Soft counts of the scores above some levels, so that no estimate jumps with one label.
        levels = np.array([[0.15], [0.3], [0.5]])
        above = [expit((x - levels) * 25).sum(axis=1) for x in (self.positive, self.negative)]
        high = np.clip((sample - levels + 0.1) * 5, 0, 1).mean(axis=1)
        lowest, low, middle, highest = (
            np.quantile(self.positive, [0, 0.25, 0.5, 0.9]) if len(self.positive) else np.zeros(4)
        )
        text = np.array(self.text_fit or (0, 0, 0))
        fading = bool(self.text_fit) / (1 + p) ** 0.5
        return np.array(
            [
                np.log(found),
                np.log(self.items + 1),
                p == 1,
                np.log(found + np.clip(2 * (sample + self.centre / self.unit) - 0.3, 0, 1).mean()),
                np.tanh(self.centre / self.unit * 4),
                *np.arcsinh(np.quantile(sample, [0.02, 0.5, 0.75, 0.9, 0.97, 0.99, 1]) * 20),
                lowest,
                low,
                middle,
                highest,
                *fading * np.tanh(text * [5, 15, 4]),
                fading * np.tanh((text[2] - text[0]) / (text[1] + 1e-9) / 5),
                np.log1p(p),
                np.log1p(n),
                (1 + p + n) ** -0.5,
                n == 0,
                fading,
                np.log(self.spread),
                np.log(_LEAST_SPREAD - np.minimum(sample, 0).mean()),
                *np.log(found + high),
                (self.positive.sum() + 0.3) / (len(self.positive) + 1),
                (self.negative.sum() + 0.15) / (len(self.negative) + 1),
                *np.log((len(self.positive) - above[0] + 0.5) / (len(self.positive) + 1)),
                *np.log((above[1] + 0.5) / (len(self.negative) + 1)),
            ]
        )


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
        sample = _scores(model, take(profile.sample, slice(SAMPLE)))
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
    return Evidence(
        centre, unit, scaled[0], scaled[1], scaled[2], *counts, text_fit(profile, feedback.text)
    )


def text_fit(profile: Profile, text: Mapping[str, Floats]) -> tuple[float, float, float] | None:
    """A model scores by how an item compares with the others, so its best may still fit badly."""
    if not (text and count(profile.sample)):
        return None
    embed = DISTANCES["cosine"].embed
    cosines = np.nan_to_num(
        np.mean([embed(profile.sample[name]) @ embed(x[None])[0] for name, x in text.items()], 0)
    )
    return float(np.median(cosines)), float(cosines.std()), float(cosines.max())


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
