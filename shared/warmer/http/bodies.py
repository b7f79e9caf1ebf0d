"""Parsing JSON from callers, at a cost in proportion to its size."""

import re
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from secrets import token_hex
from typing import Any, NamedTuple

import numpy as np
import orjson
from pybase64 import b64encode_as_string
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json
from starlette.exceptions import HTTPException

from warmer.http import problems
from warmer.schemas import limits
from warmer.schemas.problems import Invalid

SMALL_BYTES = 16 * 2**10  # checked in less time than it takes to reach a thread

LONGEST_LIST_BYTES = 64 * limits.DIMENSIONS
MOST_LISTS = limits.ITEMS_PER_WRITE * limits.FEATURES
_LONG_LIST = re.compile(rb":\s*+(\[)[-+0-9.eE,\s]{100}")


class Allowance(NamedTuple):
    """How often JSON may hold the characters `marks` outside its strings.

    Two bytes of JSON can become ninety of Python's objects, and no other thread runs meanwhile.
    """

    marks: bytes
    most: int
    what: str


# A list or an object has as many entries as commas, plus one.
PLAIN = Allowance(b",[{", limits.BODY_VALUES, "values")
VECTORS = Allowance(b":[{", limits.BODY_VALUES, "fields, lists and objects")
ITEMS = Allowance(b"[{", limits.WRITE_CONTAINERS, "lists and objects")


def _outside_strings(text: bytes) -> bytes:
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    codes = np.frombuffer(unescaped, np.uint8)
    return codes[~np.logical_xor.accumulate(codes == ord('"'))].tobytes()


def _check(text: bytes, allowance: Allowance, name: str) -> None:
    def has_too_many(part: bytes) -> bool:
        return sum(map(part.count, allowance.marks)) > allowance.most

    if has_too_many(text) and has_too_many(_outside_strings(text)):
        # 413 tells a client that a smaller write would do.
        status = 413 if allowance is ITEMS else 422
        raise HTTPException(status, f"{name} may hold at most {allowance.most} {allowance.what}")


def parse_body(text: bytes, allowance: Allowance) -> Any:
    """Unlike the standard parser's, its strings are always valid Unicode."""
    _check(text, allowance, "the body")
    try:
        return from_json(text, cache_strings="keys")
    except ValueError as error:
        raise HTTPException(400, f"the body is not valid JSON: {error}") from None


def parse_json(
    adapter: TypeAdapter[Any], name: str, text: str, allowance: Allowance = PLAIN
) -> Any:
    """For JSON that arrives in a form field or a query parameter."""
    data = text.encode(errors="surrogatepass")
    _check(data, allowance, name)
    try:
        value = from_json(data, cache_strings="keys")
    except ValueError as error:
        raise Invalid(f"{name}: Invalid JSON: {error}") from None
    return validate(adapter, name, value)


def validate(adapter: TypeAdapter[Any], name: str, value: Any) -> Any:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        errors = [{**each, "loc": (name, *each["loc"])} for each in error.errors()]
        raise Invalid(problems.describe(errors)) from None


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
    """Keeps no Python object for each number of a vector, which would be most of the cost.

    Each long list of numbers is cut out of the text and packed on its own, as if it had been sent
    in base64. Whatever is unusual is left to `parse_body`, which words every refusal.
    """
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
