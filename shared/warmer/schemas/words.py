"""Texts as searches see them: without case or accents, and as words."""

import re
import unicodedata
from functools import lru_cache

_PLAIN_WORD = re.compile(r"[a-z0-9]+")
_STRUCK = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"}
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


@lru_cache(2**16)
def _unaccented(character: str) -> str:
    """Marks are accents only in some scripts. In others, such as Devanagari, they are vowels."""
    kind, name = unicodedata.category(character), unicodedata.name(character, "")
    if kind == "Mn" and name.startswith(("COMBINING", "HEBREW", "ARABIC", "VARIATION")):
        return character if "KATAKANA" in name else ""
    return _STRUCK.get(character, character)


def folded(text: str) -> str:
    """Without case or accents."""
    return "".join(map(_unaccented, unicodedata.normalize("NFKD", text).casefold()))


@lru_cache(2**16)
def _spaced(character: str) -> str:
    """Folded, with a space wherever it ends a word."""
    kind, name = unicodedata.category(character), unicodedata.name(character, "")
    if kind[0] not in "LMN":
        return " "
    if kind[0] == "L" and name.startswith(_UNSPACED):
        return f" {character}"
    return folded(character)


def words(text: str) -> set[str]:
    """Runs of letters and digits, without case or accents.

    In scripts that put no spaces between words, each letter counts as one.
    """
    if text.isascii():
        return set(_PLAIN_WORD.findall(text.lower()))
    bare = "".join(map(_spaced, unicodedata.normalize("NFKD", text)))
    return set(re.sub(r"(?<=[^\0-\u0dff])(?=[a-z0-9])", " ", bare).split())
