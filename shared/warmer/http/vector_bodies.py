"""Parsing an upsert without keeping a Python object for each number of its vectors.

Making, checking and freeing those objects would be most of the cost of the request. So each long
list of numbers is cut out of the text and packed on its own, as if it had been sent in base64.
Whatever is unusual is left to `bodies.parse_body`, which words every refusal.
"""

import re
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from secrets import token_hex
from typing import Any

import orjson
from pybase64 import b64encode_as_string
from starlette.exceptions import HTTPException

from warmer.http.bodies import Allowance, parse_body
from warmer.schemas import limits

LONGEST_LIST_BYTES = 64 * limits.DIMENSIONS
MOST_LISTS = limits.ITEMS_PER_WRITE * limits.FEATURES
_LONG_LIST = re.compile(rb":\s*+(\[)[-+0-9.eE,\s]{100}")


@lru_cache(4 * limits.FEATURES)
def _packer(length: int) -> Callable[..., bytes]:
    # The machine's own layout packs fastest, and every supported one is little-endian.
    return struct.Struct(f"{length}f").pack


def _packed(text: bytes) -> str | None:
    """The base64 of a list, if it holds only numbers."""
    if b"t" in text or b"f" in text:  # `struct` would take true and false for numbers
        return None
    try:
        numbers = orjson.loads(text)
        return b64encode_as_string(_packer(len(numbers))(*numbers))
    except (orjson.JSONDecodeError, struct.error, OverflowError):
        return None


def _cut_out(text: bytes) -> tuple[bytes, dict[str, str]]:
    """The text with a string in place of each such list, and the packed lists by those strings."""
    pieces, packed, secret = list[bytes](), dict[str, str](), token_hex(8)
    kept_from = stop = 0
    for number in range(MOST_LISTS):
        found = _LONG_LIST.search(text, stop)
        if not found or not (stop := text.find(b"]", found.end()) + 1):
            break
        start = found.start(1)
        if stop - start <= LONGEST_LIST_BYTES and (vector := _packed(text[start:stop])):
            packed[mark := f"{secret}{number}"] = vector
            pieces += text[kept_from:start], f'"{mark}"'.encode()
            kept_from = stop
    return b"".join([*pieces, text[kept_from:]]), packed


def parse_upsert(text: bytes, allowance: Allowance) -> Any:
    rest, packed = _cut_out(text)
    if packed:
        with suppress(HTTPException, LookupError, TypeError, AttributeError):
            body = parse_body(rest, allowance._replace(most=allowance.most - len(packed)))
            for vectors in (item["vectors"] for item in body["items"]):
                for name, vector in vectors.items():
                    if isinstance(vector, str):
                        vectors[name] = packed.pop(vector, vector)
            if not packed:  # or some list was no vector, but lay in metadata or inside a string
                return body
    return parse_body(text, allowance)
