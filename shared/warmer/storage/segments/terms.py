"""The terms under which an item is indexed.

A term is its field's path, a NUL, a tag for its type, and bytes that sort as the values do. Every
condition is then a range of the sorted terms, and types never compare with each other.
"""

import struct
from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b
from typing import Any
from unicodedata import normalize

from warmer.schemas.words import words
from warmer.storage.segments.times import DATED, STARTS_AS_TIME, time_terms

PARENT = "\0"
OWN_PATHS = {"$parent": PARENT, "$id": "\0\1", "$time": "\0\2"}
"""The fields under which an item's own are indexed. No user's field can have these names."""

REGION = "\0\3"
WHOLE = {REGION: {"$exists": False}}
"""A filter that passes the items which have no region."""

WORD = b"W"
"""The tag of each word of a text. It sorts before the tags of values."""

TYPES = {
    b"b": "boolean",
    b"d": "number",
    b"l": "array",
    b"n": "null",
    b"o": "object",
    b"s": "string",
}

PATH_BYTES = 64
"""The longest path in a term. Every value repeats its path, so longer ones are hashed."""

HASHED = b"\xff"  # no UTF-8 text holds this byte


def encode(value: Any) -> bytes:
    """A type tag from a to z, then the value.

    Equal values encode alike: 1 and 1.0, or an accented letter in one character and in two.
    """
    if isinstance(value, str):
        return b"s" + normalize("NFC", value).encode()
    if value is None:
        return b"n"
    if isinstance(value, bool):
        return b"b1" if value else b"b0"
    if isinstance(value, (int, float)):
        (bits,) = struct.unpack(">Q", struct.pack(">d", value + 0.0))
        sortable = bits ^ (2**64 - 1 if bits >> 63 else 2**63)
        rounded_away = value - int(float(value)) if isinstance(value, int) else 0
        return b"d" + struct.pack(">QH", sortable, rounded_away + 2**15)
    if isinstance(value, list):
        return b"l" + _digest(map(encode, value))
    return b"o" + _digest(key.encode() + b"\0" + encode(value[key]) for key in sorted(value))


def decode(encoded: bytes) -> str | float | bool | None:
    """Not for a list or an object, of which only a digest is kept."""
    tag, rest = encoded[:1], encoded[1:]
    if tag == b"s":
        return rest.decode()
    if tag != b"d":
        return rest == b"1" if tag == b"b" else None
    sortable, rounded_away = struct.unpack(">QH", rest)
    bits = sortable ^ (2**63 if sortable >> 63 else 2**64 - 1)
    number: float = struct.unpack(">d", struct.pack(">Q", bits))[0]
    is_whole = number.is_integer() and abs(number) <= 2**63
    return int(number) + int(rounded_away) - 2**15 if is_whole else number


def _digest(pieces: Iterable[bytes]) -> bytes:
    return blake2b(b"".join(len(p).to_bytes(4) + p for p in pieces), digest_size=12).digest()


def shortened(path: bytes) -> bytes:
    """Hashed piece by piece, so that a shortened path can be extended as if it were whole."""
    head, step = path[:PATH_BYTES], PATH_BYTES - 16
    for start in range(PATH_BYTES, len(path), step):
        head = HASHED + blake2b(head, digest_size=15).digest() + path[start : start + step]
    return head


def _add_terms(terms: set[bytes], path: bytes, value: Any) -> None:
    """A list matches as a whole and through each element; a dotted path reaches into objects."""
    if len(path) > PATH_BYTES:
        path = shortened(path)
    prefix = path + b"\0"
    if isinstance(value, list):
        terms.add(prefix + encode(value))
    for element in value if isinstance(value, list) else (value,):
        terms.add(prefix + (encoded := encode(element)))
        if isinstance(element, str):
            terms.update([prefix + WORD + word.encode() for word in words(element)])
            if STARTS_AS_TIME.match(element):
                for term in time_terms(element) or [DATED + encoded[1:]]:
                    terms.add(prefix + term)
        elif isinstance(element, dict):
            for key, inner in element.items():
                _add_terms(terms, path + b"." + key.encode(), inner)


_OWN_PREFIXES = [(name[1:], path.encode() + b"\0") for name, path in OWN_PATHS.items()]


def terms_of(document: Mapping[str, Any]) -> set[bytes]:
    terms = {prefix + encode(document[key]) for key, prefix in _OWN_PREFIXES if key in document}
    if "region" in document:
        terms.add(REGION.encode() + b"\0" + encode(True))
    for field, value in document.get("metadata", {}).items():
        _add_terms(terms, field.encode(), value)
    return terms


def paths_in(value: Any, prefix: str = "") -> Iterator[str]:
    """The dotted name of every field in some metadata."""
    for element in value if isinstance(value, list) else (value,):
        for key, inner in element.items() if isinstance(element, dict) else ():
            yield prefix + key
            yield from paths_in(inner, f"{prefix}{key}.")
