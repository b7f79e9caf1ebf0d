"""What the chosen items of one block hold in a field, counted from its postings."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import orjson

from warmer.learning.arrays import Bools, Ints
from warmer.storage.segments.blocks import Block
from warmer.storage.segments.filters import Postings
from warmer.storage.segments.terms import HASHED, PATH_BYTES, TYPES, paths_in, shortened
from warmer.storage.segments.times import INSTANT, ZONELESS

_SHOWN = (b"b", b"d", b"n", b"s")  # of lists and objects there are only digests
_FIRST_LOOK = 2048


@dataclass
class Facet:
    """Values are encoded. `ends` has the least and the greatest of each type that occurs.

    `counts` has the commonest values, and all of them if the facet `is_whole`. The earliest and
    the latest time are among `times`, which are terms without their tags.
    """

    holders: int = 0
    ends: dict[bytes, tuple[bytes, bytes]] = field(default_factory=dict)
    times: list[bytes] = field(default_factory=list)
    counts: dict[bytes, int] = field(default_factory=dict)
    is_whole: bool = True


def field_names(block: Block, start: str = "") -> Iterator[str]:
    """The metadata's fields that begin so, and all long ones. Deleted items count too."""
    postings = block.indexed()
    terms, everywhere = postings.terms, range(len(postings.terms))
    for lowest, beyond in ((start.encode() or b"\1", start.encode() + HASHED), (HASHED, None)):
        index = terms.search(lowest, everywhere)
        stop = len(terms) if beyond is None else terms.search(beyond, everywhere)
        while index < stop:
            term = terms[index]
            # A hash may hold a NUL.
            path = term[: term.index(b"\0", 16 if beyond is None else 0)]
            yield path.decode() if beyond else _spelled_out(block, path, index)
            index = terms.search(path + b"\1", range(index, stop))


def _spelled_out(block: Block, path: bytes, term: int) -> str:
    postings = block.indexed()
    document = orjson.loads(block.documents[postings.positions[postings.offsets[term]]])
    long = (name for name in paths_in(document["metadata"]) if len(name) > PATH_BYTES // 4)
    return next(name for name in long if shortened(name.encode()) == path)


def _first_terms(
    postings: Postings, span: range, chosen: Bools | None, wanted: int, backwards: bool = False
) -> Ints:
    """The terms of the first `wanted` postings of chosen items. Mostly, few need be read."""
    low, high = int(postings.offsets[span.start]), int(postings.offsets[span.stop])
    step, reach = (-1 if backwards else 1), _FIRST_LOOK
    positions = postings.positions[low:high][::step]
    while True:
        part = positions[:reach]
        hits = (np.arange(len(part)) if chosen is None else np.flatnonzero(chosen[part]))[:wanted]
        if len(hits) == wanted or reach >= len(positions):
            places = high - 1 - hits if backwards else low + hits
            return np.searchsorted(postings.offsets, places, "right") - 1
        reach *= 8


def _ends(postings: Postings, span: range, chosen: Bools | None) -> list[bytes]:
    """The first and the last term that a chosen item holds, if any does."""
    ends = [_first_terms(postings, span, chosen, 1, backwards) for backwards in (False, True)]
    return postings.terms.take(np.concatenate(ends))


def _commonest(
    postings: Postings, span: range, chosen: Bools | None, wanted: int
) -> tuple[Ints, Ints]:
    """Up to `wanted` terms with their counts. Of equally common terms, the first."""
    offsets = postings.offsets[span.start : span.stop + 1]
    if offsets[-1] - offsets[0] == len(span):  # no value occurs twice
        terms = _first_terms(postings, span, chosen, wanted)
        return terms, np.ones(len(terms), np.int64)
    if chosen is None:
        counts = np.diff(offsets)
    else:
        hits = chosen.view(np.uint8).take(postings.positions[offsets[0] : offsets[-1]], mode="wrap")
        counts = np.add.reduceat(hits, offsets[:-1] - offsets[0], dtype=np.int32)
    least = 1
    if len(counts) > wanted:
        at_least = np.bincount(counts)[::-1].cumsum()
        least = max(len(at_least) - 1 - int(np.searchsorted(at_least, wanted)), 1)
    best = np.append(np.flatnonzero(counts > least), np.flatnonzero(counts == least)[:wanted])
    return best[:wanted] + span.start, counts[best[:wanted]]


def facet_of(block: Block, name: str, chosen: Bools | None, wanted: int) -> Facet:
    """`name` is a field as `Postings.field` takes it. Without `chosen`, all items count."""
    postings, facet = block.indexed(), Facet()
    prefix, spans = postings.field(name)
    if not spans:
        return facet
    present = block.passing({name: {"$exists": True}})
    facet.holders = int(np.count_nonzero(present if chosen is None else present & chosen))
    for tag, span in spans.items() if facet.holders else ():
        if tag not in TYPES or not (ends := _ends(postings, span, chosen)):
            continue
        first, last = (term[len(prefix) :] for term in ends)
        facet.ends[tag] = first, last
        if tag in _SHOWN and wanted:
            terms, counts = _commonest(postings, span, chosen, wanted)
            values = (term[len(prefix) :] for term in postings.terms.take(terms))
            facet.counts.update(zip(values, counts.tolist(), strict=True))
            facet.is_whole &= len(terms) < wanted
    for tag in (ZONELESS, INSTANT) if b"s" in facet.ends else ():
        if span := postings.tagged(name, tag):
            facet.times += [term[len(prefix + tag) :] for term in _ends(postings, span, chosen)]
    return facet


def count_of(block: Block, name: str, chosen: Bools | None, value: bytes) -> int:
    holders = block.indexed().holders(name, value, value + b"\0")
    return len(holders) if chosen is None else int(np.count_nonzero(chosen[holders]))
