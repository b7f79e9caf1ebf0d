"""Refusing a filter that deletes or grants through a condition which no item could fail.

`{"privte": {"$ne": true}}` passes every item, and so does `{"private": {"$ne": "true"}}`. In a
search such a slip shows at once. In a delete, a key or a token it destroys or reveals everything.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from warmer.engine import documents
from warmer.schemas.filters import OWN_FIELDS, operators
from warmer.schemas.problems import Invalid
from warmer.storage.segments.blocks import Block

_BARE_ITEM = documents.dump(id="")
_NUMBER = "a number", {"$gte": -sys.float_info.max}
_ANY_OF_TYPE: dict[type, tuple[str, dict[str, Any]]] = {
    bool: ("true or false", {"$in": [True, False]}),
    str: ("text", {"$prefix": ""}),
    int: _NUMBER,
    float: _NUMBER,
}


class Premise(NamedTuple):
    """What some item must have, and the filter that passes such an item."""

    what: str
    clause: dict[str, Any]


def premises(clause: Mapping[str, Any] | None) -> Iterator[Premise]:
    """Of the conditions that pass an item which lacks their field."""
    for field, condition in (clause or {}).items():
        if field in ("$and", "$or"):
            for inner in condition:
                yield from premises(inner)
        elif field not in OWN_FIELDS and documents.passes(_BARE_ITEM, {field: condition}):
            yield Premise(f"the field {field!r}", {field: {"$exists": True}})
            tests = operators(condition)
            excluded = [tests.get("$ne"), *tests.get("$nin", ())]
            if types := dict(filter(None, (_ANY_OF_TYPE.get(type(each)) for each in excluded))):
                what = f"{' or '.join(types)} in the field {field!r}"
                yield Premise(what, {"$or": [{field: test} for test in types.values()]})


def unmet_in(block: Block, some: Iterable[Premise]) -> list[Premise]:
    return [each for each in some if not block.passing(each.clause).any()]


def check_all_met(unmet: Sequence[Premise], outcome: str) -> None:
    """`outcome` is what would become of the items."""
    if unmet:
        raise Invalid(
            f"no item has {unmet[0].what}, so the filter's condition on it would keep no item from "
            f"being {outcome}; check how it is written, or give an item such a value first"
        )
