"""A sentence that names a sight and a sound, shared out between the senses.

A model that reads all of "a tiger in the rain" is misled by the part that it cannot see or hear.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from warmer.learning.arrays import Floats
from warmer.learning.gp.sense_fits import direction, fit_to
from warmer.learning.profile import Profile

Text = Mapping[str, Floats]

MOST_CUTS = 2
"""Each costs two more encodings."""

CLAUSE_FIT = 1.05
"""In units of the least fit. A few words fit by chance more often than a sentence does."""

WHOLE_WEIGHT = 0.5
"""How much the whole sentence counts beside a clause. It keeps a wrong cut from doing much harm."""

_PHRASE = r"(?:(?:an?|the) )?(?:sound|video)s? of|you (?:can )?(?:hear|see)"
_LINKS = "[&+]|and|or|with|while|as|where|when|in|on|at|by|near|over|under|during|to"
_WORD = re.compile(rf"(?:{_PHRASE})\b|[^\s,;]+", re.IGNORECASE)
_LINK = re.compile(f"{_PHRASE}|{_LINKS}", re.IGNORECASE)
_ARTICLES = "a", "an", "the"


def cuts(sentence: str) -> list[str]:
    """The clause before and the clause after each of a few cuts, the most even cut first.

    It is cut at commas and linking words or, if it has none, between any two words.
    """
    words = [word for word in _WORD.finditer(sentence) if not _LINK.fullmatch(word[0])]
    gaps = [(a.end(), b.start()) for a, b in pairwise(words) if a[0].lower() not in _ARTICLES]
    gaps = [(start, end) for start, end in gaps if sentence[start:end].strip()] or gaps
    gaps.sort(key=lambda gap: abs(sum(gap) - len(sentence)))
    return [
        clause
        for start, end in gaps[:MOST_CUTS]
        for clause in (sentence[words[0].start() : start], sentence[end:])
    ]


def shared_out(profile: Profile, whole: Text, clauses: Sequence[Text]) -> Text:
    """The sentence's vectors, each turned to its sense's clause if one of the `cuts` has a pair.

    A clause must fit its sense, and better than the other clause does. The latter is not asked of a
    sentence that fits nothing as a whole.
    """
    parts = [part for part in profile.by_sense() if part.distances.keys() & whole.keys()]
    if len(parts) != 2:
        return whole
    fits_nothing = all(fit_to(part, whole) < 1 for part in parts)
    pairs = []
    for at, clause in enumerate(clauses):
        pair = clause, clauses[at ^ 1]  # with the other side of its cut
        own, other = np.array([list(map(fit_to, parts, each)) for each in (pair, pair[::-1])])
        if own.min() >= CLAUSE_FIT and (fits_nothing or (own > other).all()):
            pairs.append((own.sum(), pair))
    if not pairs:
        return whole
    _, best = max(pairs, key=lambda each: each[0])
    return {
        name: direction(text[name] + WHOLE_WEIGHT * whole[name])
        for part, text in zip(parts, best, strict=True)
        for name in part.distances
        if name in whole
    }
