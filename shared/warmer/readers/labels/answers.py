"""What the words in a file of labels say: of one class, or of a project's classes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from difflib import SequenceMatcher
from typing import Literal
from unicodedata import normalize

from warmer.media.errors import MediaError
from warmer.readers.labels.entries import NONE, NOT
from warmer.schemas.outcomes import DEFAULT_CLASS

Kind = Literal["positive", "negative", "other", "skip"]
"""An item of an "other" class is a negative, unless it is also of the wanted one."""

WORDS: dict[str, Kind] = {
    **dict.fromkeys(["positive", "pos", "yes", "y", "true", "1", "+", "match"], "positive"),
    **dict.fromkeys(["negative", "neg", "no", "n", "false", "0"], "negative"),
    **dict.fromkeys(["not match", "no match"], "negative"),
    **dict.fromkeys(["skip", "skipped", "unsure", "uncertain", "unclear", "maybe", "?"], "skip"),
}
UNLABELLED = {
    *("-1", "-", "na", "tbd", "todo", "unknown", "unidentified", "unsorted"),
    *("unlabelled", "unlabeled"),
}
# These mean no only where no other word does.
_NO_OR_UNLABELLED: dict[str, Kind] = dict.fromkeys(["-1", "-", NONE], "negative")
_MOST_LISTED = 50
_ALIKE = 0.8  # as are two words of five letters that differ in one

# As Python, NumPy, R and PostgreSQL print a list.
_LIST = re.compile(r"""(?:c?\((?=['"])|[\[{])(.*)[\]})]""", re.DOTALL)
_QUOTED = re.compile(r"""(['"])(.*?)\1""")


def _key(answer: str) -> str:
    return normalize("NFC", answer).casefold()


def _words(answer: str) -> list[str]:
    """Without accents, signs and plural endings."""
    plain = re.sub("[\u0300-\u036f]", "", normalize("NFKD", answer).casefold())
    return [re.sub(r"(?<=\w\w)s$", "", word) for word in re.findall(r"[^\W_]+", plain)]


def tally(counts: Mapping[str, int]) -> str:
    most = Counter(counts).most_common(_MOST_LISTED)
    more = f", and {len(counts) - len(most):,} more" if len(counts) > len(most) else ""
    return ", ".join(f"{answer!r} ({count:,})" for answer, count in most) + more


def split_cells(cells: Iterable[str], known: Iterable[str]) -> dict[str, list[str]]:
    """The answers in each cell. A cell that names a `known` class is never cut.

    A class's name may hold a comma or a space, so these cut only where the pieces are classes.
    """
    whole = {_key(name) for name in known}
    pieces = {
        cell: [cell] if _key(cell).removeprefix(NOT) in whole else _listed(cell)
        for cell in {*cells}
    }
    alone = whole | {_key(piece) for each in pieces.values() for piece in each}

    def cut(text: str) -> list[str]:
        if _key(text).removeprefix(NOT) in whole or _key(text).startswith(NOT):
            return [text]
        for sign, enough in ((",", any), (r"[+&]|\band\b", all), (r"\s", all)):
            parts = _stripped(re.split(sign, text))
            if len(parts) > 1 and enough(_key(part) in alone for part in parts):
                return parts
        return [text]

    return {cell: [part for piece in each for part in cut(piece)] for cell, each in pieces.items()}


def _listed(cell: str) -> list[str]:
    if inside := _LIST.fullmatch(cell):
        quoted = [text for _, text in _QUOTED.findall(inside[1])]
        return _stripped(quoted or inside[1].split(","))
    return _stripped(re.split(r"[|;\r\n]", cell))


def _stripped(texts: Iterable[str]) -> list[str]:
    return [text.strip() for text in texts if text.strip()]


def classes_of(answers: Iterable[str], known: Collection[str]) -> dict[str, str | None]:
    """The class of each answer, spelled as it is `known` or was first given. "none" has None.

    Skips are left out, and so is "not owl", which does not say what an item is.
    """
    given = list(dict.fromkeys(answers))
    names = {_key(name): name for name in reversed(given)}
    names = {
        key: name
        for key, name in names.items()
        if WORDS.get(key) != "skip" and key not in {NONE, *UNLABELLED} and not key.startswith(NOT)
    }
    names |= {_key(name): name for name in known}
    spellings = {"".join(_words(name)) or name: name for name in [*names.values(), *known]}
    for name in sorted({*names.values()} - {*known}):
        words, pieces = _words(name), _stripped(re.split(r"/|\bor\b", _key(name)))
        if (first := spellings["".join(words) or name]) != name:
            raise MediaError(
                f"{first!r} and {name!r} look like one class. Spell them alike, or first make a "
                "project that has both."
            )
        if len(pieces) > 1 and names.keys() >= {*pieces}:
            raise MediaError(
                f"{name!r} may mean both classes or either. Put | between two classes."
            )
    classes: dict[str, str | None] = {NONE: None, **names}
    return {answer: classes[_key(answer)] for answer in given if _key(answer) in classes}


def kinds_of(
    answers: Iterable[str],
    class_name: str | None,
    session_name: str | None,
    is_in_use: bool,
    stated: Mapping[str, Kind],
) -> dict[str, Kind]:
    """The kind of each answer that has one: "not owl" says nothing of wrens.

    The user has `stated` the kinds of some. A session that `is_in_use` has a meaning already.
    """
    counts = Counter(answers)
    own = {_key(answer): kind for answer, kind in stated.items()}
    keys = Counter(_key(answer) for answer in counts.elements() if _key(answer) not in own)
    if keys.keys() <= {NONE, *WORDS, *UNLABELLED} and _key(class_name or "") not in keys:
        has_no = any(WORDS.get(key) == "negative" for key in keys)
        own = WORDS | ({} if has_no else _NO_OR_UNLABELLED) | own
        return {answer: own[_key(answer)] for answer in counts if _key(answer) in own}
    matches = [key for key, kind in own.items() if kind == "positive"]
    class_name = class_name or next(iter(matches), None)
    wanted = _wanted(counts, {*map(_key, counts)}, class_name, session_name, is_in_use)
    denials = [f"{no}{sign}{wanted}" for no in ("not", "no", "non") for sign in (" ", "_", "-")]
    usual: dict[str, Kind] = {key: kind for key, kind in WORDS.items() if kind == "skip"}
    usual |= dict.fromkeys(denials, "negative")
    usual[wanted] = "positive"
    own = usual | own
    others = {key for key in keys.keys() - own.keys() - UNLABELLED if not key.startswith(NOT)}
    near = {key for key in others if _is_near(key, wanted, keys)}
    if misses := {answer: count for answer, count in counts.items() if _key(answer) in near}:
        raise MediaError(
            f"These labels may or may not mean {wanted!r}: {tally(misses)}. Correct them, or "
            "name each with --positive or --negative."
        )
    own |= dict.fromkeys(others, "other")
    return {answer: own[_key(answer)] for answer in counts if _key(answer) in own}


def _wanted(
    counts: Counter[str],
    keys: set[str],
    class_name: str | None,
    session_name: str | None,
    is_in_use: bool,
) -> str:
    wanted = _key(class_name or session_name or "")
    classes = {k.removeprefix(NOT) for k in keys - {NONE, *UNLABELLED} if WORDS.get(k) != "skip"}
    if wanted in keys | classes:
        return wanted
    if not class_name and len(classes) == 1:
        (only,) = classes
        if not (is_in_use and wanted) or only == DEFAULT_CLASS or _has_words(wanted, only):
            return only
    lack = f"none is {class_name or session_name!r}" if wanted else "they are not all yes or no"
    raise MediaError(
        f"The labels are {tally(counts)}, and {lack}. "
        "Say with --class which one is the match; the others become negatives."
    )


def _has_words(text: str, name: str) -> bool:
    return bool(_words(name)) and f" {' '.join(_words(name))} " in f" {' '.join(_words(text))} "


def _is_near(key: str, wanted: str, counts: Counter[str]) -> bool:
    """Whether `key` may be the wanted class: within more words, spelled otherwise, or as "yes".

    A slip of the hand is rare, and changes no number, so "house" is no slip for "mouse" if it is
    about as common.
    """
    says_yes = WORDS.get(key) == "positive" and wanted not in WORDS and not wanted.isdecimal()
    one, other = "".join(_words(key)), "".join(_words(wanted))
    if says_yes or _has_words(key, wanted) or (one and one == other):
        return True
    is_alike = sorted(one) == sorted(other) or SequenceMatcher(None, one, other).ratio() >= _ALIKE
    is_rare = counts[key] <= max(2, counts[wanted] / 4)
    return is_alike and is_rare and re.findall(r"\d+", one) == re.findall(r"\d+", other)
