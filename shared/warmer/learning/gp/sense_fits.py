"""How well a sentence fits each sense of a collection that has several.

The models' cosines are on different scales, and some item of each sense is always the nearest. So
each sense's best cosine is measured against the least that a match has in that model.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from warmer.learning.arrays import Floats, count
from warmer.learning.distances import DISTANCES, SHORTEST, squared_norms
from warmer.learning.profile import Profile

FULL_FIT = 1.35
"""In units of the least fit. Senses that fit this well count alike."""

STEEPNESS = 4.5
"""A sense counts exp(STEEPNESS) times less for each such unit by which it falls short."""

NO_LEAD = -7.0
"""The logarithm of the weight of a sense that does not count, where the other's is 0."""


def direction(x: Floats) -> Floats:
    """One vector (dim,) at length 1."""
    unit: Floats = DISTANCES["cosine"].embed(x[None])[0]
    return unit


def cosines(x: Floats, sentence: Floats) -> Floats:
    """Between each row of x and a sentence's vector."""
    return x @ direction(sentence) / np.maximum(np.sqrt(squared_norms(x)), SHORTEST)


def described(x: Floats, sentence: Floats) -> Floats:
    """The rows of x, with zeros where a sentence's vector has them. Least fits are of these.

    An encoder may add numbers that no sentence has, such as the pitch of a sound's calls. They
    lower an item's cosine with every sentence, and most where the calls are clearest.
    """
    return x if sentence.all() else x * (sentence != 0)


def sentence_leads(profile: Profile, text: Mapping[str, Floats]) -> Floats:
    """The logarithm of each sense's weight, in the order of `Profile.by_sense`.

    The best has 0, unless even that falls short of its least fit.
    """
    fits = np.minimum([fit_to(part, text) for part in profile.by_sense()], FULL_FIT)
    leads: Floats = np.maximum(STEEPNESS * (fits - max(fits.max(), 1)), NO_LEAD)
    return leads


def best_fitting(profile: Profile, text: Mapping[str, Floats]) -> Profile:
    """The profile of the sense that the sentence fits best, as far as it is `described`."""
    parts = profile.by_sense()
    part = max(parts, key=lambda part: fit_to(part, text)) if len(parts) > 1 else profile
    cut = [
        name for name in text.keys() & part.sample & part.least_fits.keys() if not text[name].all()
    ]
    sample = {name: described(part.sample[name], text[name]) for name in cut}
    return replace(part, sample={**part.sample, **sample}) if cut else part


def fit_to(part: Profile, text: Mapping[str, Floats]) -> float:
    """One sense's best cosine in least fits. A model whose least fit is unknown is taken to fit."""
    fits = []
    for name in text.keys() & part.sample.keys() if count(part.sample) else ():
        best = float(cosines(described(part.sample[name], text[name]), text[name]).max())
        fits.append(best / part.least_fits[name] if name in part.least_fits else FULL_FIT)
    return max(fits, default=-FULL_FIT)
