"""The bounded fit to very many labels, against the exact one."""

import numpy as np
import pytest

from warmer.learning import rankers
from warmer.learning.arrays import take
from warmer.learning.estimates.doubts import slip_chances
from warmer.learning.estimates.evidence import gather
from warmer.learning.estimates.probabilities import believe
from warmer.learning.evaluation.metrics import average_precision
from warmer.learning.gp import low_rank
from warmer.learning.gp.kernel import Kernel
from warmer.learning.models.model import Feedback, RankerParameters
from warmer.learning.profile import Profile

LABELS, ITEMS = 1500, 3000


def search(dim, spread, distance="cosine"):
    """Of 40 clusters, 4 match."""
    rng, kinds = np.random.default_rng(0), np.arange(ITEMS) % 40
    x = rng.normal(size=(40, dim))[kinds] + spread * rng.normal(size=(ITEMS, dim))
    vectors, wanted = {"v": x.astype(np.float32)}, kinds < 4
    sides = (take(vectors, np.flatnonzero(side[:LABELS])) for side in (wanted, ~wanted))
    return (
        Profile({"v": distance}, take(vectors, slice(1000)), ITEMS),
        Feedback(*sides),
        vectors,
        wanted,
    )


def fit(profile, feedback):
    return rankers.fit("auto", profile, feedback, 0, RankerParameters())


@pytest.mark.parametrize("dim", [5, 600])
def test_the_basis_functions_give_the_posterior_mean_of_the_stated_kernel(dim):
    rng, kernel = np.random.default_rng(0), Kernel({}, 0.6)
    z, tested = (rng.normal(size=(n, dim)) / dim**0.5 for n in (800, 50))
    targets, ridges = (np.arange(800) < 80) * 1.0, rng.uniform(0.1, 1, 800)
    found = low_rank.LowRankPart.of(kernel, z, 80, targets, ridges, low_rank.Budget(100, 32, 600))
    exact = found.exact
    covariance = found.conditioned(kernel.gram(z[exact])) + np.diag(ridges[exact])
    weights = np.linalg.solve(covariance, (targets - found.scores)[exact])
    centres, heights = found.bumps(weights)
    bumps = np.exp(-np.square(tested[:, None] - centres).sum(axis=2)) @ heights

    phi = found.features.of(z)
    gram, across = phi @ phi.T, found.features.of(tested) @ phi.T
    gram[np.ix_(exact, exact)], across[:, exact] = (
        kernel.gram(z[exact]),
        kernel.between(tested, z[exact]),
    )
    np.fill_diagonal(gram, kernel.gram(z).diagonal() + ridges)
    expected = across @ np.linalg.solve(gram, targets)
    np.testing.assert_allclose(
        kernel.between(tested, z[exact]) @ weights + bumps, expected, atol=0.005
    )


@pytest.mark.parametrize(
    "shape", [(3, 0.2, "euclidean"), (48, 1.5, "cosine"), (600, 3.5, "cosine")]
)
def test_it_ranks_and_counts_matches_as_the_exact_fit_does(shape, monkeypatch):
    profile, feedback, vectors, wanted = search(*shape)
    others, found = take(vectors, slice(LABELS, None)), []
    for most in (low_rank.MOST_IN_FULL, LABELS):
        monkeypatch.setattr(low_rank, "MOST_IN_FULL", most)
        model = fit(profile, feedback)
        scores = model.score(others)
        hits = wanted[LABELS:][np.argsort(-scores)]
        matches = (
            believe("auto", gather(profile, feedback, model))
            .calibration.probabilities(scores)
            .sum()
        )
        found.append((len(model.terms[-1].weights), average_precision(hits, hits.sum()), matches))
    (size, precision, matches), (_, exact_precision, exact_matches) = found
    assert size <= low_rank.USUAL.exact + low_rank.FEWEST_FEATURES + 4
    assert precision > exact_precision - 0.02 > 0.5
    assert matches == pytest.approx(exact_matches, rel=0.25)


def test_weights_doubts_and_explanations_hold_among_many_labels():
    profile, feedback, vectors, _ = search(48, 0.8)
    p, x = len(feedback.positive["v"]), vectors["v"]
    slips = x[LABELS:][np.arange(LABELS, ITEMS) % 40 == 0][:30]
    slipped = {"v": np.vstack([feedback.negative["v"], slips])}

    def score_at_slips(weight):
        weights = np.repeat([1, weight], [LABELS, len(slips)])
        return fit(profile, Feedback(feedback.positive, slipped, weights=weights)).score(
            {"v": slips}
        )

    assert score_at_slips(20).mean() < 0.15 and score_at_slips(0.01).mean() > 0.7
    few = Feedback(feedback.positive, take(slipped, slice(LABELS - p + 3)))
    _, doubts = slip_chances(profile, few, take(vectors, slice(0)))
    assert set(np.argsort(-doubts)[:3]) == {len(doubts) - n for n in (1, 2, 3)}
    support = fit(profile, feedback).support({"v": slips})
    assert support.shape == (30, p) and set(support.argmax(axis=1) % 4) == {0}


def test_labels_that_the_smooth_part_cannot_explain_get_the_ample_budget(monkeypatch):
    monkeypatch.setattr(low_rank, "AMPLE", low_rank.Budget(900, 64, 600))
    profile, _, vectors, _ = search(48, 1.5)
    at_random = Feedback(take(vectors, slice(600)), take(vectors, slice(600, 1200)))
    assert len(fit(profile, at_random).reordering.labelled) == 900
