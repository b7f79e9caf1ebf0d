"""Refusing a filter that holds a field of times against something that is no time.

01/06/2024 is June to some and January to others. It is a fine value in a field of plain text, so
only the items can tell whether it is a slip.
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from warmer.engine.collections.naming import Visible
from warmer.schemas.filters import COMPARISONS, LIST_OPERATORS, OWN_FIELDS, Condition, conditions
from warmer.schemas.problems import Invalid
from warmer.storage.segments.blocks import Block
from warmer.storage.segments.filters import Postings
from warmer.storage.segments.terms import decode
from warmer.storage.segments.times import YEAR_OR_MONTH, read_time
from warmer.storage.subsets import Subset

SAMPLE = 32
"""So many of a block's items tell what a field holds."""

Parts = Callable[[], Iterable[tuple[Block, Subset]]]
"""Goes through a collection's blocks, each with the items that the caller may see."""

_NAMES = (*OWN_FIELDS, "folder")  # a folder that is called after a day is still a path
_EQUALITIES = ("$eq", "$ne", *LIST_OPERATORS)
_TEXT, _LIKE_A_TIME = {"$gte": ""}, {"$gte": "0001-01-01"}


def _doubted(clause: Mapping[str, Any]) -> Iterator[Condition]:
    """A word such as "unknown" may stand in for a time, so equality is doubted only for digits."""
    for field, operator, operand in conditions(clause):
        for value in operand if operator in LIST_OPERATORS else [operand]:
            if field in _NAMES or type(value) not in (str, int, float) or read_time(value):
                continue
            has_digit = operator in _EQUALITIES and re.search(r"\d", str(value))
            if has_digit or (operator in COMPARISONS and value != ""):
                yield field, operator, value


def _share_of_times(block: Block, field: str, holders: Subset) -> float:
    """Of the field's distinct values in a sample. A year or a month may be a code."""
    sample = holders.positions()[:: -(-holders.count // SAMPLE)]
    values, _, _ = Postings.of(block.documents.take(sample), only_for={field: None}).values(field)
    times = [read_time(decode(each)) for each in values if each.startswith(b"s")]
    return float(np.mean([bool(each and each.precision != YEAR_OR_MONTH) for each in times]))


def _is_in_use(parts: Parts, field: str, operator: str, value: Any) -> bool:
    """Whether some item has this odd value, or has a number that this one can be compared with."""
    if operator in COMPARISONS and isinstance(value, str):
        return False
    wanted = {field: {"$gte": -sys.float_info.max} if operator in COMPARISONS else value}
    return any((visible & block.subset(wanted)).count for block, visible in parts())


class TimeCheck:
    """It is shown a collection block by block. A field of times is one where half the texts are."""

    def __init__(self, clause: Mapping[str, Any]) -> None:
        self.doubted = list(_doubted(clause))
        self._texts, self._times = Counter[str](), defaultdict[str, float](float)

    def see(self, block: Block, visible: Subset) -> None:
        for field in {field for field, _, _ in self.doubted}:
            holders = visible & block.subset({field: _TEXT})
            self._texts[field] += holders.count
            if holders.count and block.subset({field: _LIKE_A_TIME}).count:
                self._times[field] += holders.count * _share_of_times(block, field, holders)

    def finish(self, parts: Parts) -> None:
        for field, operator, value in self.doubted:
            holds_times = 0 < self._texts[field] <= 2 * self._times[field]
            if holds_times and not _is_in_use(parts, field, operator, value):
                raise Invalid(
                    f"{operator} on {field!r}: the field holds times, and {value!r} is not one. "
                    "Write text in ISO 8601, such as '2024', '2024-06', '2024-06-30' or "
                    "'2024-06-30T18:00'"
                )


def check_times(visible: Visible, *clauses: Mapping[str, Any] | None) -> None:
    check = TimeCheck({"$and": [each for each in clauses if each]})
    if check.doubted:
        blocks = [held.block for held in visible.snapshot.held]
        parts = list(zip(blocks, visible.passing().subsets, strict=True))
        for part in parts:
            check.see(*part)
        check.finish(lambda: parts)
