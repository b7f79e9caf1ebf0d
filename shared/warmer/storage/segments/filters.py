"""The one evaluator of filters: an inverted index from `terms` to positions."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import orjson

from warmer.learning.arrays import Bools, Ints
from warmer.schemas.filters import named_fields, operators
from warmer.schemas.words import words
from warmer.storage.segments.terms import OWN_PATHS, PARENT, WORD, encode, shortened, terms_of
from warmer.storage.segments.times import (
    DATED,
    INSTANT,
    OTHER_DATE,
    YEAR_OR_MONTH,
    ZONELESS,
    Time,
    read_time,
)
from warmer.storage.strings import Strings, offsets_of

__all__ = ["PARENT", "Postings", "encode"]

_Range = tuple[bytes, bytes]
"""Of a field's terms: the lowest, and the first beyond."""


def _as_time(field: str, operand: Any) -> Time | None:
    """An id is only a name, even if it reads as a time."""
    return None if field in OWN_PATHS.values() else read_time(operand)


def _equal(field: str, operand: Any) -> list[_Range]:
    """A year or a month may be a code, so it equals only itself and the days and moments in it."""
    time, value = _as_time(field, operand), encode(operand)
    if not time or time.precision == YEAR_OR_MONTH:
        return [(value, value + b"\0"), *(time.days() if time else ())]
    # The precision leaves out a stored month or year, which only starts on that day.
    return [(tag + start + time.precision, tag + stop) for tag, start, stop in time.spans()]


def _side(operator: str, tag: bytes, start: bytes, stop: bytes) -> _Range:
    """The terms with a tag that pass a bound, which itself reaches from `start` to `stop`."""
    edge = tag + (start if operator in ("$gte", "$lt") else stop)
    return (tag, edge) if operator in ("$lt", "$lte") else (edge, bytes([tag[0] + 1]))


def _compared(field: str, operator: str, operand: Any) -> list[_Range]:
    encoded = encode(operand)
    tag, value = encoded[:1], encoded[1:]
    lowest, beyond = _side(operator, tag, value, value + b"\0")
    if not (time := _as_time(field, operand)):
        return [(lowest, beyond)]
    ranges = [_side(operator, *span) for span in (*time.spans(), (DATED, value, value + b"\0"))]
    if time.precision == YEAR_OR_MONTH:
        # It may be a code, so it compares with all texts. Their order is wrong only for the times
        # of its own year, which are cut out of the texts and taken from the other ranges.
        year = value[:4]
        ranges = [(max(a, a[:1] + year), min(b, a[:1] + year + b"\xff")) for a, b in ranges]
        own = tag + year
        around = (lowest, own), (own + b"\0", own + b"-"), (own + b".", beyond)
        ranges += [(max(a, lowest), min(b, beyond)) for a, b in around]
    return [(start, stop) for start, stop in ranges if start < stop]


def _reduced(
    documents: Iterable[dict[str, Any]], clause: Mapping[str, Any]
) -> Iterator[dict[str, Any]]:
    """Each with only what the filter can reach. A dot may be a step, or part of a key."""
    fields = set(named_fields(clause))
    own = ["region", *(field[1:] for field in fields & OWN_PATHS.keys())]

    @cache
    def is_reached(key: str) -> bool:
        return any(field == key or field.startswith(f"{key}.") for field in fields)

    for document in documents:
        metadata = {k: value for k, value in document.get("metadata", {}).items() if is_reached(k)}
        yield {name: document[name] for name in own if name in document} | {"metadata": metadata}


@dataclass(frozen=True, eq=False)
class Postings:
    """The positions that hold term i are `positions[offsets[i]:offsets[i + 1]]`."""

    size: int
    terms: Strings
    offsets: Ints
    positions: Ints

    @classmethod
    def of(
        cls, documents: Strings | Sequence[bytes], only_for: Mapping[str, Any] | None = None
    ) -> "Postings":
        """Those that are `only_for` one filter know only its fields, and are far cheaper."""
        numbers: dict[bytes, int] = {}
        held, lengths = array("i"), array("i")
        loaded = map(orjson.loads, documents)
        for document in loaded if only_for is None else _reduced(loaded, only_for):
            terms = terms_of(document)
            held.extend([numbers.setdefault(term, len(numbers)) for term in terms])
            lengths.append(len(terms))
        ordered, ranks = sorted(numbers), np.empty(len(numbers), np.int32)
        ranks[np.fromiter(map(numbers.pop, ordered), np.int32)] = np.arange(len(ordered))
        ranked = ranks[np.frombuffer(held, np.int32)]
        positions = np.repeat(np.arange(len(documents), dtype=np.int32), lengths)
        return cls(
            len(documents),
            Strings.of(ordered),
            offsets_of(np.bincount(ranked, minlength=len(ordered))),
            positions[np.argsort(ranked, kind="stable")],
        )

    def evaluate(self, clause: Mapping[str, Any]) -> Bools:
        """Which positions pass a filter that `schemas.filters` has accepted."""
        passed = np.ones(self.size, bool)
        for field, condition in clause.items():
            if field == "$and":
                for inner in condition:
                    passed &= self.evaluate(inner)
            elif field == "$or":
                passed &= np.logical_or.reduce([self.evaluate(inner) for inner in condition])
            else:
                for operator, operand in operators(condition).items():
                    passed &= self._test(OWN_PATHS.get(field, field), operator, operand)
        return passed

    def _test(self, field: str, operator: str, operand: Any) -> Bools:
        match operator:
            case "$eq" | "$in":
                values = operand if operator == "$in" else [operand]
                passed = self._within(field, {each for v in values for each in _equal(field, v)})
                return passed | self._test(field, "$exists", False) if None in values else passed
            case "$ne" | "$nin":
                return ~self._test(field, "$eq" if operator == "$ne" else "$in", operand)
            case "$all":
                passed = np.full(self.size, bool(operand))
                for value in operand:
                    passed &= self._test(field, "$eq", value)
                return passed
            case "$exists":
                present = self._within(field, [(b"a", b"z")])
                return present if operand else ~present
            case "$prefix":
                return self._within(field, [(encode(operand), encode(operand) + b"\xff")])
            case "$words":
                passed = np.ones(self.size, bool)
                for word in words(operand):
                    passed &= self._within(field, [(term := WORD + word.encode(), term + b"\0")])
                return passed
        passed = self._within(field, _compared(field, operator, operand))
        if isinstance(operand, str) and OTHER_DATE.fullmatch(operand):
            # A request is refused for this, but a key's filter is made without seeing any item.
            passed &= ~self._within(field, [(tag, tag + b"\xff") for tag in (ZONELESS, INSTANT)])
        return passed

    def _within(self, field: str, ranges: Iterable[_Range]) -> Bools:
        passed, (prefix, span) = np.zeros(self.size, bool), self._span(field)
        for bounds in ranges if span else ():
            start, stop = (self.offsets[self.terms.search(prefix + b, span)] for b in bounds)
            passed[self.positions[start:stop]] = True
        return passed

    def _span(self, field: str) -> tuple[bytes, range]:
        """What a field's terms start with, and their indexes."""
        prefix, everywhere = shortened(field.encode()) + b"\0", range(len(self.terms))
        return prefix, range(*(self.terms.search(prefix + end, everywhere) for end in (b"A", b"z")))

    def holders(self, field: str, lowest: bytes, beyond: bytes) -> Ints:
        """The positions of a field's encoded values in a range, once for each value."""
        prefix, span = self._span(field)
        start, stop = (self.offsets[self.terms.search(prefix + b, span)] for b in (lowest, beyond))
        return self.positions[start:stop]

    def field(self, field: str) -> tuple[bytes, dict[bytes, range]]:
        """What a field's terms start with, and the indexes of its values by their type's tag."""
        prefix, span = self._span(field)
        bounds = [self.terms.search(prefix + b"a", span)]
        while bounds[-1] < span.stop:
            after = bytes([self.terms[bounds[-1]][len(prefix)] + 1])
            bounds.append(self.terms.search(prefix + after, span))
        return prefix, {self.terms[a][len(prefix) :][:1]: range(a, b) for a, b in pairwise(bounds)}

    def tagged(self, field: str, tag: bytes) -> range:
        """The indexes of a field's terms that have a tag."""
        prefix, span = self._span(field)
        return range(*(self.terms.search(prefix + end, span) for end in (tag, tag + b"\xff")))

    def values(self, field: str) -> tuple[list[bytes], Ints, Ints]:
        """A field's encoded values, how many positions hold each, and those positions in turn."""
        prefix, span = self._span(field)
        span = range(self.terms.search(prefix + b"a", span), span.stop)
        values = [term[len(prefix) :] for term in self.terms.take(np.array(span, np.int64))]
        offsets = self.offsets[span.start : span.stop + 1]
        return values, np.diff(offsets), self.positions[offsets[0] : offsets[-1]]
