"""A sentence's embedding as the prior mean of the Gaussian process.

In a text-image model, a sentence lies far from all pictures. So it cannot serve as a positive, and
the prior uses only how an item's similarity to it compares with the collection's.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from warmer.learning.arrays import Bools, Floats, Ints
from warmer.learning.basis_functions import ProjectionTerm
from warmer.learning.distances import squared_norms
from warmer.learning.gp import sense_fits
from warmer.learning.profile import Profile
from warmer.learning.space import centred_space, coordinates, feature_columns

LIKELY_SHARE = 0.006
HEIGHT = 0.45
"""The prior score of the item that has `LIKELY_SHARE` of the collection above it."""

SLOPE = 0.5
"""The prior falls by a factor of exp(SLOPE) per standard deviation of similarity below that."""

HALF_WEIGHT_POSITIVES = 30
"""The number of positives at which the text counts half."""

SURE_FIT, SURE_SLOPE = 1.2, 10.0
"""Where `SensePrior`'s steep basis function reaches `HEIGHT`, and its slope, in least fits."""

PAIR_WEIGHT, PAIR_STEEPNESS, PAIR_OFFSET = 2.0, 4.0, 1.0
"""Of the basis function for items that fit in every sense. It is steep, or an item that fits very
well in only one would reach it."""

UNWANTED_WEIGHT = 0.5
"""How much a sentence for what is not wanted counts, against the one for what is."""

UNWANTED_SLOPE = 1.0
"""A penalty is steeper than a prior, so that it leaves the order of ordinary items alone."""


def less_unwanted(wanted: Floats, unwanted: Floats) -> Floats:
    """A sentence's vector (dim,) turned away from others (k, dim), which have unit length."""
    away = unwanted.sum(axis=0)
    turned: Floats = wanted / np.linalg.norm(wanted) - UNWANTED_WEIGHT * away / np.linalg.norm(away)
    return turned


def penalty(profile: Profile, text: Mapping[str, Floats], height: float) -> ProjectionTerm:
    """A term that takes about `height` off the items that fit a sentence best."""
    prior, _ = text_prior(profile, text, 0, UNWANTED_SLOPE)
    return replace(prior, weights=-height * (prior.weights / HEIGHT))


def height_with(positives: int) -> float:
    return HEIGHT / (1 + positives / HALF_WEIGHT_POSITIVES)


def text_prior(
    profile: Profile,
    text: Mapping[str, Floats],
    positives: int,
    steepness: float = SLOPE,
    taught: Floats | float = 0.0,
) -> tuple[ProjectionTerm, Ints]:
    """The prior as a term of the score, and the rows of the profile's sample, best first by it.

    Where there are several senses, labels have `taught` what to add to the sentence's leads.
    """
    if len(profile.by_sense()) > 1:
        prior = SensePrior.of(profile, text, steepness).term(height_with(positives), taught)
        return prior, np.argsort(-prior.activations(profile.sample) @ prior.weights, kind="stable")
    space = {
        name: transform for name, transform in profile.derive(centred_space).items() if name in text
    }
    point = coordinates(space, {name: text[name][None] for name in space})[0]
    plain = ProjectionTerm(space, 2 * point[None], np.zeros(1), 1.0, "linear", np.ones(1))
    nearness = plain.activations(profile.sample)[:, 0].astype(np.float64)
    slope, edge = _slope_and_edge(nearness, steepness)
    directions, offsets = slope * plain.directions, np.array([-slope * edge])
    height = np.array([height_with(positives)])
    prior = ProjectionTerm(space, directions, offsets, slope, "exp_log", height)
    return prior, np.argsort(-nearness, kind="stable")


def _slope_and_edge(nearness: Floats, steepness: float) -> tuple[float, float]:
    seen = nearness if len(nearness) else np.zeros(1)
    spread, edge = float(seen.std()), float(np.quantile(seen, 1 - LIKELY_SHARE))
    return steepness / (spread if spread > 1e-6 else 1.0), edge


def _described_share(x: Floats, sentence: Floats) -> float:
    """By how much a typical item's cosine falls short of that of its `described` part."""
    shares = squared_norms(sense_fits.described(x, sentence)) / squared_norms(x)
    return float(np.sqrt(np.median(shares))) if len(x) else 1.0


@dataclass(frozen=True, eq=False)
class SensePrior:
    """The prior where there are several senses: the sum of what each would have alone.

    A sense that the sentence fits less counts less. But the sample may have missed its few matches,
    so a second, steep basis function gives the rest of its weight to any item that surely fits.

    `basis` has those two for each feature, and `senses` says to which of the `leads` each belongs.
    Its last function is the pair's: a product over the senses, which counts as the weakest does.
    """

    basis: ProjectionTerm
    senses: Ints
    is_steep: Bools
    leads: Floats

    @classmethod
    def of(cls, profile: Profile, text: Mapping[str, Floats], steepness: float = SLOPE) -> Self:
        centred = profile.derive(centred_space)
        # Unstretched, a feature adds the same for an item that lacks it as for an ordinary one.
        space = {name: replace(t, stretches=False) for name, t in centred.items() if name in text}
        columns, rows = feature_columns(space), []
        for sense, part in enumerate(profile.by_sense()):
            for name in sorted(space.keys() & part.distances.keys()):
                unit, transform = sense_fits.direction(text[name]), space[name]
                along = np.zeros(sum(len(each.centre) for each in space.values()))
                along[columns[name]] = transform.radius * unit
                x = part.sample[name]
                # A lone item has no spread, so it is compared with one that is unrelated.
                cosines = np.pad(sense_fits.cosines(x, unit), (0, int(len(x) == 1)))
                lines = [_slope_and_edge(cosines, steepness)]
                if least := part.least_fits.get(name):
                    least *= _described_share(x[:64], unit)
                    lines.append((SURE_SLOPE / least, SURE_FIT * least))
                for is_steep, (slope, edge) in enumerate(lines):
                    offset = slope * (unit @ transform.centre - edge)
                    rows.append((slope * along, offset, sense, bool(is_steep)))
        directions, offsets, senses, are_steep = map(np.array, zip(*rows, strict=True))
        directions = np.vstack([directions, PAIR_STEEPNESS * directions[~are_steep].sum(axis=0)])
        offsets = np.append(offsets, PAIR_STEEPNESS * offsets[~are_steep].sum() + PAIR_OFFSET)
        basis = ProjectionTerm(space, directions, offsets, 0.0, "exp_log", np.ones(len(offsets)))
        return cls(basis, senses, are_steep, sense_fits.sentence_leads(profile, text))

    def term(self, height: float, taught: Floats | float) -> ProjectionTerm:
        """What is `taught` against every sense lowers each alone, and leaves the pair."""
        logs = self.leads + taught, np.zeros_like(self.leads) + taught
        weight, most = (np.exp(each - each.max())[self.senses] for each in logs)
        weight *= np.exp(self.leads.max())
        weights = np.where(self.is_steep, np.maximum(most - weight, 0), weight)
        weights *= np.exp(min(np.max(taught), 0))
        pair = PAIR_WEIGHT * weight.min() if len(set(self.senses)) > 1 else 0
        return replace(self.basis, weights=height * np.append(weights, pair))
