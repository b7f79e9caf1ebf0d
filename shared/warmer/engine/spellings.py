"""Finds a stored id from one that looks the same on a screen.

macOS stores an accent as a character of its own, and names a screenshot with a narrow space. Ids
are stored as they come, so a lookup that finds nothing tries the spellings that systems give.
"""

import re
from collections.abc import Callable, Collection, Iterable
from itertools import islice, product
from unicodedata import normalize

from warmer.schemas import limits

FORMS_TRIED = 8  # ways to mix the two Unicode forms over a path's folders
FOLDERS_APART = 8  # the rest of a path has one form
SPACES_TRIED = 4  # from the end
_ODD_SPACES = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_UNSEEN = "\u200b\u200e\u200f\u202a\u202c\ufeff"  # they come along when a name is copied
_PLAIN = str.maketrans(_ODD_SPACES, "  ", _UNSEEN)

Spellings = Callable[[str], list[str]]


def unicode_forms(typed: str) -> list[str]:
    """The very same text, with its accents stored in other ways."""
    steps = [
        dict.fromkeys((normalize("NFC", step), normalize("NFD", step)))
        for step in typed.split("/", FOLDERS_APART)
    ]
    mixed = map("/".join, islice(product(*steps), FORMS_TRIED))
    return list(dict.fromkeys([normalize("NFC", typed), normalize("NFD", typed), *mixed]))


def look_alikes(typed: str) -> list[str]:
    """Those forms, and other texts that differ only by special spaces or invisible marks."""
    plain = typed.translate(_PLAIN)
    found = unicode_forms(typed) + unicode_forms(plain)
    for text, space in product({normalize("NFC", plain), normalize("NFD", plain)}, _ODD_SPACES):
        places = [match.start() for match in re.finditer(" ", text)][-SPACES_TRIED:]
        found += [text.replace(" ", space), *(text[:at] + space + text[at + 1 :] for at in places)]
    return found


def respelled(
    ids: Iterable[str],
    existing: Callable[[list[str]], Collection[str]],
    spellings: Spellings = look_alikes,
) -> dict[str, str]:
    """The stored id for each that does not exist as typed, but in just one other spelling.

    `existing` gives those of some ids that exist.
    """
    doubtful = [each for each in ids if not each.isascii() or " " in each]
    exact = existing(doubtful) if doubtful else ()
    missing = [each for each in doubtful if each not in exact]
    if len(missing) > limits.ITEMS_PER_WRITE:  # each takes some twenty lookups
        return {}
    others = {each: {*spellings(each)} - {each, ""} for each in missing}
    tried = list(set().union(*others.values()))
    stored = existing(tried) if tried else ()
    fitting = {typed: [each for each in tried if each in stored] for typed, tried in others.items()}
    return {typed: found[0] for typed, found in fitting.items() if len(found) == 1}
