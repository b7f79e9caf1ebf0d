"""The share of matches in each stratum of an audit, from its probabilities and its answers.

The error of the probabilities, in log-odds, is a Gaussian process over the log of the rank: if they
are too low in one stratum, they probably are in the next. Nothing says how large the errors of one
search are, so there are several such processes, and the answers weigh them.
"""

import numpy as np
import scipy  # it loads `stats` on first use, which would add a fifth to a server's start
from scipy.special import expit, log_expit, logit, softmax

from warmer.learning.arrays import Floats, Ints

# The constants were chosen on simulated searches, as docs/results/quality.md describes.
SCALES = {1.0: 0.5, 1.95: 0.45, 4.0: 0.05}
"""Each process's standard deviation, and its prior weight. The last lets answers overrule all."""

BLIND_SCALE, BLIND_WEIGHT = 1.0, 0.04
"""One more process stands for a ranking that is blind to half of the matches."""

TAIL, TAIL_GROWTH = -2.0, 0.07
"""Below these log-odds, each further unit adds this share to the deviation."""

REACH = 2.0
"""The distance in log rank over which errors are alike."""

ROUGH_SHARE = 0.05
"""The share of the variance that changes from one stratum to the next."""

_LEAST, _MOST = 1e-8, 0.995  # no stated probability is taken as certain
_NEWTON_STEPS, _LONGEST_STEP = 30, 1.0
_PROPOSALS, _FREEDOM = 4000, 12


def draw(
    stated: Floats,
    overall: float,
    log_ranks: Floats,
    answered: Ints,
    matches: Ints,
    draws: int,
    rng: np.random.Generator,
) -> Floats:
    """Posterior draws (strata, draws), given each stratum's mean `stated` probability.

    `overall` is the share of all items that is expected to match. The draws come by importance
    sampling from Laplace's approximation (Rasmussen and Williams 2006, section 3.4), widened
    to Student's t.
    """
    seeing, blind = (logit(np.clip(x, _LEAST, _MOST)) for x in (stated, stated + overall))
    processes = [*((seeing, *each) for each in SCALES.items()), (blind, BLIND_SCALE, BLIND_WEIGHT)]
    gaps = np.abs(np.subtract.outer(log_ranks, log_ranks))
    rough = (np.exp(-gaps) + np.eye(len(stated))) / 2
    correlation = (1 - ROUGH_SHARE) * np.exp(-((gaps / REACH) ** 2) / 2) + ROUGH_SHARE * rough
    proposed, log_weights = [], []
    for mean, scale, weight in processes:
        deviations = 1 + TAIL_GROWTH * np.maximum(TAIL - mean, 0)
        covariance = scale**2 * np.outer(deviations, deviations) * correlation
        mode = _laplace(mean, covariance, answered, matches)
        proposal = scipy.stats.multivariate_t(*mode, _FREEDOM)
        odds = proposal.rvs(_PROPOSALS, rng).reshape(_PROPOSALS, -1)
        likelihood = log_expit(odds) @ matches + log_expit(-odds) @ (answered - matches)
        prior = np.log(weight) + scipy.stats.multivariate_normal(mean, covariance).logpdf(odds)
        proposed.append(odds)
        log_weights.append(prior + likelihood - proposal.logpdf(odds))
    chosen = rng.choice(np.vstack(proposed), draws, p=softmax(np.concatenate(log_weights)))
    return np.asarray(expit(chosen.T))


def _laplace(
    mean: Floats, covariance: Floats, answered: Ints, matches: Ints
) -> tuple[Floats, Floats]:
    """The posterior's mode, and the inverse of its curvature there."""
    precision, mode = np.linalg.inv(covariance), mean
    for _ in range(_NEWTON_STEPS):
        rates = expit(mode)
        inverse = np.linalg.inv(precision + np.diag(answered * rates * (1 - rates)))
        step = inverse @ (matches - answered * rates - precision @ (mode - mean))
        mode = mode + step / max(1.0, np.abs(step).max() / _LONGEST_STEP)
    return mode, inverse
