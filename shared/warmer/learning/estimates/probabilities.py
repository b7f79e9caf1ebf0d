"""The rising curve that turns a model's scores into probabilities, and how unsure that curve is.

A small network reads the model's `Evidence`, and gives a prior over curves. The answers to what
Warmer has asked then weigh those curves, so the more a search is asked, the less the prior matters.
The network was fitted to simulated searches. After a change to a ranker, to the `auto` strategy or
to the evidence, fit it again with `python -m benchmarks.fit_probabilities`.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, logit, softmax

from warmer.learning.arrays import Floats
from warmer.learning.estimates.answers import LEVELS, Answer, Exploration, tallies
from warmer.learning.estimates.evidence import Evidence

_MOST_LOG_ODDS = 30.0
_INVERTED_AT = np.sinh(np.linspace(-12, 12, 2401))

NETWORK = Path(__file__).with_name("network.json")

JOINT = "joint"
MODELS = ("auto", "qds", "svm", "bda", "rocchio", JOINT)
"""The network is told which made the scores: a ranker, or a project's model of all its classes."""

UNTAUGHT_ONE_IN = 50
"""Until a search is told what is wanted, one item in this many is taken to match."""

UNFIT_PROBABILITY = 0.1
"""The most for an item that does not fit a text, where no sampled item does."""

CURVES, FREEDOM = 512, 5
"""How many curves stand for the prior. Its tails are Student's t, so answers can overrule it."""

DOUBT = 1.15
"""The prior is this much wider than it was fitted, since real data differ from what it has met."""

DOUBT_OF_REGIONS = 2.0
"""The same for a search by examples among regions. The fit has no such search, and a small box may
show too little of what is wanted."""

FEWEST_EFFECTIVE, MOST_PASSES, WIDENING = 100, 20, 1.3
"""While the answers leave fewer curves than this in play, new ones are drawn around those."""


@dataclass(frozen=True)
class Calibration:
    """The log-odds are offset + slope * x + bend * asinh(x), with x = (score - centre) / spread.

    `slope` and `bend` are not negative. `bend` lets the odds fall quickly among the many ordinary
    scores near `centre`, and rise more slowly among the few high ones.
    """

    centre: float
    spread: float
    offset: float
    slope: float
    bend: float

    def probabilities(self, scores: Floats) -> Floats:
        log_odds = self._log_odds((scores.astype(np.float64) - self.centre) / self.spread)
        probabilities: Floats = expit(np.clip(log_odds, -_MOST_LOG_ODDS, _MOST_LOG_ODDS))
        return probabilities

    def score_at(self, probability: float) -> float:
        x = np.interp(logit(probability), self._log_odds(_INVERTED_AT), _INVERTED_AT)
        return float(np.clip(self.centre + self.spread * x, -1e30, 1e30))

    def shifted(self, scores: Floats, shifts: Floats) -> Floats:
        """The scores at which the log-odds are higher by `shifts`. A shift of 0 changes nothing."""
        moved, result = np.flatnonzero(shifts), scores.astype(np.float32)
        own = self._log_odds((scores[moved].astype(np.float64) - self.centre) / self.spread)
        before, after = (
            np.interp(log_odds, self._log_odds(_INVERTED_AT), _INVERTED_AT)
            for log_odds in (own, own + shifts[moved])
        )
        result[moved] = np.clip(scores[moved] + self.spread * (after - before), -1e38, 1e38)
        return result

    def _log_odds(self, x: Floats) -> Floats:
        log_odds: Floats = self.offset + self.slope * x + self.bend * np.arcsinh(x)
        return log_odds


@dataclass(frozen=True, eq=False)
class Belief:
    """Equally likely `curves` (k, 3), each an offset, a slope and a bend as in `calibration`.

    The calibration is their mean, and gives the probabilities that are shown.
    """

    calibration: Calibration
    curves: Floats

    def probabilities(self, scores: Floats) -> Floats:
        """By each curve: (k, n)."""
        x = (scores.astype(np.float64) - self.calibration.centre) / self.calibration.spread
        probabilities: Floats = expit(self.curves @ terms(x, np))
        return probabilities


# The fit differentiates what follows, so it takes the arrays of `xp`, which is NumPy or PyTorch.


def terms(x: Any, xp: Any) -> Any:
    """What a curve's three numbers multiply: (..., 3, n) for standard scores (..., n)."""
    return xp.stack([xp.ones_like(x), x, xp.asinh(x)], -2)


def _softplus(x: Any, xp: Any) -> Any:
    return (x + abs(x)) / 2 + xp.log1p(xp.exp(-abs(x)))


@dataclass(frozen=True, eq=False)
class Network:
    """One hidden layer beside a linear map, from k inputs to 10 outputs, for m searches at once.

    Inputs are clipped to the range from `low` to `high` (k,) that the fit met. `hidden` is
    (k + 1, h), and `output` (k + 1 + h, 10). `trust` says how much an answer counts, by its way and
    its age, as they are in `tallies`.
    """

    low: Any
    high: Any
    hidden: Any
    output: Any
    trust: Any

    def curves(self, inputs: Any, spreads: Any, errors: Any, xp: Any) -> Any:
        """The prior's curves (m, d, 3), for d of its standard `errors` (d, 3).

        The outputs are the mean and the Cholesky factor of a curve's height at a pivot, its slope
        and its bend, and then the pivot. Matches end at about the same height in most searches, so
        the errors turn a curve about that point.
        """
        scaled = 4 * ((inputs - self.low) / (self.high - self.low)).clip(0, 1) - 2
        scaled = xp.concat([scaled, xp.ones_like(scaled[:, :1])], axis=1)
        out = (xp.concat([scaled, xp.tanh(scaled @ self.hidden)], axis=1) @ self.output).T[
            ..., None
        ]
        (a, b, c), scales, spreads = errors.T, _softplus(out[3:6], xp), spreads[:, None]
        height = out[0] + scales[0] * a
        slope = 5 * spreads * _softplus(out[1] + out[6] * a + scales[1] * b, xp)
        bend = _softplus(out[2] + out[7] * a + out[8] * b + scales[2] * c, xp)
        pivot = _softplus(out[9], xp) / (2 * spreads)
        return xp.stack([height - slope * pivot - bend * xp.asinh(pivot), slope, bend], -1)

    def log_likelihoods(self, curves: Any, counts: Any, levels: Any, xp: Any) -> Any:
        """Of m searches' `tallies`, by each curve: (m, d). `levels` (m, n) are standard scores."""
        yes, no = xp.einsum("msrak,ra->smk", counts, self.trust)[..., None]
        log_odds = curves @ terms(levels, xp)
        return (log_odds @ yes - _softplus(log_odds, xp) @ (yes + no))[..., 0]


def inputs_of(model: str, evidence: Evidence, answers: Sequence[Answer]) -> Floats:
    """What the network reads. Batches' answers are labels too, so it is told how many there are."""
    chosen = [each.matches for each in answers if each.way == "chosen"]
    latest = chosen[-30:]
    counts = [*Exploration.of(answers), len(chosen), sum(latest), len(latest) - sum(latest)]
    return np.concatenate([evidence.summary(), np.log1p(counts), np.array(MODELS) == model])


def believe(model: str, evidence: Evidence, answers: Sequence[Answer] = ()) -> Belief:
    """A pure function of its arguments. `answers` come oldest first."""
    if not evidence.is_taught:
        return untaught(evidence.negatives)
    net, spreads = network(), np.array([evidence.spread])
    inputs = inputs_of(model, evidence, answers)[None]
    counts = tallies(answers, evidence.positives + evidence.negatives)[None]
    asked = counts.any(axis=(0, 1, 2, 3))
    counts, levels = counts[..., asked], LEVELS[None, asked] / spreads
    doubt = DOUBT_OF_REGIONS if evidence.by_best_region and not evidence.text_fit else DOUBT
    errors = standard = _standard_errors()
    log_weights = np.zeros(CURVES)  # of the prior's density against that of the draws
    for _ in range(MOST_PASSES):  # of adaptive importance sampling
        curves = net.curves(inputs, spreads, doubt * errors, np)
        log_weights += net.log_likelihoods(curves, counts, levels, np)[0]
        weights = softmax(log_weights)
        if weights @ weights < 1 / FEWEST_EFFECTIVE:
            break
        # The best few count alike, so that one alone cannot narrow the next draw to a point.
        capped = softmax(np.minimum(log_weights, np.sort(log_weights)[-FEWEST_EFFECTIVE // 2]))
        mean, covariance = capped @ errors, np.cov(errors.T, aweights=capped)
        errors = mean + WIDENING * standard @ np.linalg.cholesky(covariance).T
        log_weights = _log_density(errors) - _log_density(standard)
    kept = weights.cumsum().searchsorted((np.arange(CURVES) + 0.5) / CURVES)
    if evidence.unfit is not None:
        at_unfit = weights @ curves[0] @ terms(evidence.unfit / spreads, np)
        curves[0, :, 0] -= np.maximum(at_unfit - logit(UNFIT_PROBABILITY), 0)
    spread, mean = evidence.unit * evidence.spread, weights @ curves[0]
    return Belief(Calibration(evidence.centre, spread, *mean.tolist()), curves[0, kept])


def untaught(negatives: int) -> Belief:
    offset = float(logit(1 / (UNTAUGHT_ONE_IN + negatives)))
    return Belief(Calibration(0.0, 1.0, offset, 0.0, 0.0), np.array([[offset, 0, 0]]))


@cache
def _standard_errors() -> Floats:
    half = np.random.default_rng(0).standard_t(FREEDOM, (CURVES // 2, 3))
    return np.vstack([half, -half])


def _log_density(errors: Floats) -> Floats:
    densities: Floats = -(FREEDOM + 1) / 2 * np.log1p(errors**2 / FREEDOM).sum(axis=1)
    return densities


@cache
def network() -> Network:
    weights = json.loads(NETWORK.read_text())["weights"]
    return Network(**{name: np.array(values) for name, values in weights.items()})
