"""Which items' texts hold a piece of a sentence. It reads the postings that filters use."""

import re
from collections.abc import Iterator
from os.path import commonprefix
from unicodedata import normalize

import numpy as np

from warmer.learning.arrays import Bools, Ints
from warmer.schemas.words import words
from warmer.storage.segments.filters import Postings
from warmer.storage.segments.terms import WORD

SHORTEST_STEM, LONGEST_ENDING = 4, 2

_HAN = r"(?:(?!的)[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff])+"  # 的 only joins two words
_HIRAGANA, _KATAKANA = r"[\u3041-\u309f]+", r"[\u30a1-\u30fa\u30fc]+"
_THAI_TO_KHMER = r"[\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff]+"
_UNSPACED = re.compile(f"({_HAN}|{_HIRAGANA}|{_KATAKANA}|{_THAI_TO_KHMER})")
_NONE = np.zeros(0, np.int64)


def is_han(piece: str) -> bool:
    return bool(re.match(_HAN, piece))


def _slices(run: str, length: int) -> list[str]:
    return [run[start : start + length] for start in range(max(1, len(run) - length + 1))]


def pieces(sentence: str) -> Iterator[str]:
    """Its words, without case or accents.

    Nothing shows where a word ends in a script without spaces. So a run of Chinese characters gives
    each one and each pair, and a run of other such letters gives each three in a row.
    """
    for part in _UNSPACED.split(normalize("NFC", sentence)):
        if is_han(part):
            yield from (*part, *_slices(part, 2))
        elif _UNSPACED.match(part):
            yield from _slices(part, 3)
        else:
            yield from (word for token in part.split() for word in sorted(words(token)))


def _are_forms(one: str, other: str) -> bool:
    """Whether two words differ only by a short ending. Most languages inflect in that way."""
    one, other = normalize("NFC", one), normalize("NFC", other)  # a Korean ending is a syllable
    stem = commonprefix([one, other])  # noqa: RUF071
    endings = {one[len(stem) :], other[len(stem) :]} - {""}
    if endings == {"s"}:
        return stem.isalpha()
    is_short = all(x == "ing" or (x.isalpha() and len(x) <= LONGEST_ENDING) for x in endings)
    return is_short and len(normalize("NFKD", stem)) >= SHORTEST_STEM + (len(endings) > 1)


def _holders(postings: Postings, terms: range, chosen: Bools) -> Ints:
    if not chosen.any():
        return _NONE
    offsets = postings.offsets[terms.start : terms.stop + 1]
    return postings.positions[offsets[0] : offsets[-1]][np.repeat(chosen, np.diff(offsets))]


def _containing(postings: Postings, field: str, piece: str) -> Ints:
    """A field's texts lie side by side among the terms, so one pass over their bytes finds it."""
    if not (texts := postings.tagged(field, b"s")):
        return _NONE
    bounds = postings.terms.offsets[texts.start : texts.stop + 1]
    data = postings.terms.data[bounds[0] : bounds[-1]].data
    starts = [match.start() for match in re.finditer(re.escape(piece.encode()), data)]
    chosen = np.zeros(len(texts), bool)
    chosen[bounds.searchsorted(bounds[0] + np.array(starts, np.int64), "right") - 1] = True
    return _holders(postings, texts, chosen)


def holders(postings: Postings, field: str, piece: str) -> tuple[Ints, Ints]:
    """The positions whose field has one of `pieces`, and those that have another form of it."""
    if _UNSPACED.match(piece) and not (is_han(piece) and len(piece) == 1):  # that one is a term
        return _containing(postings, field, piece), _NONE
    alike = postings.tagged(field, WORD + piece[: SHORTEST_STEM - 1].encode())
    if len(piece) < SHORTEST_STEM - 1 or not alike:
        term = WORD + piece.encode()
        return postings.holders(field, term, term + b"\0"), _NONE
    held = [x.partition(b"\0" + WORD)[2].decode() for x in postings.terms.take(np.array(alike))]
    is_same = np.array([word == piece for word in held])
    is_form = np.array([_are_forms(word, piece) for word in held]) & ~is_same
    return _holders(postings, alike, is_same), _holders(postings, alike, is_form)
