"""Parsing JSON from callers, at a cost in proportion to its size."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json
from starlette.exceptions import HTTPException

from warmer.http import problems
from warmer.schemas import limits
from warmer.schemas.problems import Invalid

SMALL_BYTES = 16 * 2**10  # checked in less time than it takes to reach a thread
PIECE_BYTES = 2**18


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


def _exceeds(text: bytes, allowance: Allowance) -> bool:
    if len(text) <= allowance.most:
        return False
    count, in_string, escape = 0, False, b""
    for start in range(0, len(text), PIECE_BYTES):
        piece = escape + text[start : start + PIECE_BYTES]
        if b"\\" in piece:
            piece = piece.replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if piece.endswith(b"\\") else b""
        codes = np.frombuffer(piece, np.uint8)
        quotes = np.flatnonzero(codes == ord('"'))
        marks = np.flatnonzero(np.logical_or.reduce([codes == mark for mark in allowance.marks]))
        count += int(np.count_nonzero(np.searchsorted(quotes, marks) % 2 == in_string))
        in_string ^= len(quotes) % 2 == 1
        if count > allowance.most:
            return True
    return False


def _check(text: bytes, allowance: Allowance, name: str) -> None:
    if _exceeds(text, allowance):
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
