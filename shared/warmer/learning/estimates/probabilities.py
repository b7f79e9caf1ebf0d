"""The rising curve that turns a model's scores into probabilities, predicted from its `Evidence`.

A search's own labels cannot give the curve: they are few, and lie where the strategy chose them.
So a small network predicts it, which was fitted to simulated searches whose truth is known. Each
ranker has its own, in `networks.json`. After a change to a ranker or to the evidence, fit them
again with `python -m benchmarks.fit_probabilities`.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from warmer.learning.arrays import Floats, count
from warmer.learning.estimates.evidence import Evidence, Pictures, gather
from warmer.learning.models.model import Feedback, Model
from warmer.learning.profile import Profile

_MOST_LOG_ODDS = 30.0
_INVERTED_AT = np.sinh(np.linspace(-12, 12, 2401))

NETWORKS = Path(__file__).with_name("networks.json")

LATE, LATE_LABELS = "auto-late", (50, 80)
"""Between these numbers of labels, a second network takes over from the `auto` ranker's first.

The first also met broad themes, and goes on expecting stray matches long after a search ran dry.
"""

UNTAUGHT_ONE_IN = 50
"""Until a search is told what is wanted, one item in this many is taken to match."""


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
class Network:
    """One hidden layer beside a linear map, from k inputs to 3 outputs.

    Inputs are clipped to the range from `low` to `high` (k,) that the fit met, and scaled to lie
    between -2 and 2. `hidden` is (k + 1, h), and `output` (k + 1 + h, 3).
    """

    low: Floats
    high: Floats
    hidden: Floats
    output: Floats

    def layer(self, summaries: Floats) -> Floats:
        """What `output` reads, for m searches: (m, k + 1 + h)."""
        scaled = 4 * np.clip((summaries - self.low) / (self.high - self.low), 0, 1) - 2
        inputs = np.hstack([scaled, np.ones((len(scaled), 1))])
        return np.hstack([inputs, np.tanh(inputs @ self.hidden)])

    def curves(self, summaries: Floats) -> Floats:
        """Each search's offset, slope per unit of the evidence's scores, and bend: (m, 3)."""
        raw = self.layer(summaries) @ self.output
        return np.hstack([raw[:, :1], np.logaddexp(0, raw[:, 1:])])


def calibrate(
    ranker: str,
    profile: Profile,
    feedback: Feedback,
    model: Model,
    pictures: Pictures | None = None,
) -> Calibration:
    """Like the model, a pure function of the labels, the query and the profile."""
    if not (count(feedback.positive) or feedback.query or feedback.text):
        return untaught(count(feedback.negative))
    return calibration_of(ranker, gather(profile, feedback, model, pictures))


def untaught(negatives: int) -> Calibration:
    return Calibration(0.0, 1.0, float(logit(1 / (UNTAUGHT_ONE_IN + negatives))), 0.0, 0.0)


def calibration_of(ranker: str, evidence: Evidence) -> Calibration:
    summary = evidence.summary()[None]
    curve = networks()[ranker].curves(summary)[0]
    late = np.interp(evidence.positives + evidence.negatives, LATE_LABELS, (0, 1))
    if ranker == "auto" and late:
        curve += late * (networks()[LATE].curves(summary)[0] - curve)
    offset, slope, bend = curve.tolist()
    spread = evidence.spread
    return Calibration(evidence.centre, evidence.unit * spread, offset, slope * spread, bend)


@cache
def networks() -> dict[str, Network]:
    stored = json.loads(NETWORKS.read_text())
    return {
        ranker: Network(**{name: np.array(values) for name, values in arrays.items()})
        for ranker, arrays in stored.items()
    }
