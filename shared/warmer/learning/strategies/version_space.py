"""Uniform samples of a kernel classifier's version space, and how a batch would cut it.

Cui and Zhang, "Towards optimal query design for relevance feedback in image retrieval",
sections 2.1 and 2.2. A direction that is uniform in the version space is a Gaussian vector
conditioned on the labels' signs. So the function's values at the labelled items are a truncated
normal whose covariance is the kernel, and its values elsewhere are Gaussian given those. This is
the distribution that kernel PCA coordinates give (equation 4), with no component dropped.
"""

import numpy as np
from scipy.linalg import cholesky

from warmer.learning.arrays import Bools, Floats, Ints

NOISE = 0.01
"""Variance added at the labels, so that two copies labelled differently leave some space."""

SHOTS = 3
"""Billiard shots before a ball's first hypothesis. Each forgets most of where the last ended."""

BALLS = 500
"""How many chains run side by side. Each further shot of theirs gives as many more hypotheses."""

_JITTER = 1e-4  # covers a kernel computed in float32
_OFF_THE_WALL = 1e-20
_BATCHES_AT_ONCE = 256


def sample_hypotheses(
    kernel: Floats, relevant: Bools, hypotheses: int, rng: np.random.Generator, noise: float = NOISE
) -> Bools:
    """What each of m uniform hypotheses says of each candidate: the paper's C, shape (m, c).

    `kernel` is (l + c, l + c) with a unit diagonal, over the l labelled items and then the
    candidates. `relevant` (l,) holds the labels.
    """
    labelled = len(relevant)
    signs = np.ones(len(kernel))
    signs[:labelled] = np.where(relevant, 1, -1)
    diagonal = np.full(len(kernel), _JITTER)
    diagonal[:labelled] = noise
    root = cholesky(kernel * np.outer(signs, signs) + np.diag(diagonal), lower=True)

    weights = rng.standard_normal((hypotheses, len(kernel)), np.float32)
    if labelled:
        walls = root[:labelled, :labelled]
        weights[:, :labelled] = _positive_normal(walls, hypotheses, rng) @ np.linalg.inv(walls).T
    return np.asarray(weights @ root[labelled:].T.astype(np.float32) > 0)


def expected_share(votes: Bools, batches: Ints) -> Floats:
    """R of equation 3: the share of the version space that each batch is expected to leave.

    `votes` is (m, c) and `batches` is (N, k), indexing candidates; the result is (N,).
    """
    # The paper numbers a cell by summing powers of two, which a float holds for k <= 53 only.
    # Random whole numbers serve any k: two cells then share a number once in about 2^53 / k times.
    size, hypotheses = batches.shape[1], len(votes)
    digits = np.random.default_rng(0).integers(2**53 // size, size=size)
    cast = votes.T.astype(np.float64)
    squares = []
    for some in np.array_split(batches, len(batches) // _BATCHES_AT_ONCE + 1):
        weights = np.zeros((len(some), len(cast)))
        np.put_along_axis(weights, some, digits, axis=1)
        cells = np.sort(weights @ cast, axis=1)
        starts = np.flatnonzero(np.diff(cells, axis=1, prepend=-1))
        sizes = np.diff(starts, append=cells.size)
        squares.append(np.bincount(starts // hypotheses, sizes**2))
    return np.asarray(np.concatenate(squares) / hypotheses**2)


def _positive_normal(root: Floats, samples: int, rng: np.random.Generator) -> Floats:
    """Draws (samples, l) of N(0, root root') given that every coordinate is positive.

    This is billiards, one of the samplers that the paper names, in the form of exact Hamiltonian
    Monte Carlo: a quarter period of that motion inside a cone ends at the velocity with which a
    ball on straight paths escapes. Unlike Gibbs steps, it does not depend on the coordinates, so
    near-duplicate labels do not slow its mixing.
    """
    covariance = root @ root.T
    reflections = (2 * covariance / np.diag(covariance)[:, None]).astype(np.float32)
    position = np.ones((min(samples, BALLS), len(root)), np.float32)
    positions = []
    for _ in range(SHOTS + (samples - 1) // BALLS):
        velocity = rng.standard_normal(position.shape) @ root.T
        position = _escape(position, velocity.astype(np.float32), reflections)
        positions.append(position.copy())
    return np.concatenate(positions[SHOTS - 1 :])[:samples]


def _escape(position: Floats, velocity: Floats, reflections: Floats) -> Floats:
    """Each ball's velocity after its last bounce off the walls of the positive orthant."""
    final = np.empty_like(velocity)
    balls = np.arange(len(position))
    while len(balls):
        np.maximum(position, _OFF_THE_WALL, out=position)
        wall = (velocity / position).argmin(axis=1)
        hit = np.arange(len(balls)), wall
        approach = np.minimum(velocity[hit], 0)
        bouncing = approach < 0
        time = np.divide(position[hit], -approach, out=np.zeros_like(approach), where=bouncing)
        position += time[:, None] * velocity
        velocity -= approach[:, None] * reflections[wall]
        # Escaped balls stand still, and are dropped only when that repays the copying.
        if bouncing.mean() < 0.75:
            final[balls] = velocity
            balls, position, velocity = balls[bouncing], position[bouncing], velocity[bouncing]
    return final
