"""Summing up the metadata of some of a snapshot's items."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from warmer.engine.access.fields import check_seen, may_see
from warmer.engine.collections.absent_fields import absent_fields
from warmer.engine.index.snapshots import Snapshot
from warmer.learning.arrays import Bools
from warmer.schemas import limits
from warmer.schemas.fields import Fields, FieldSummary
from warmer.schemas.keys import Caller
from warmer.storage.segments import facets
from warmer.storage.segments.blocks import Block
from warmer.storage.segments.terms import OWN_PATHS, TYPES, decode
from warmer.storage.segments.times import text_of, time_terms

SPARE_VALUES = 200
"""Each block proposes this many values more than are wanted."""

_Part = tuple[Block, Bools | None]


@dataclass(frozen=True)
class Wanted:
    """Without `names`, all fields. `values` is how many of the commonest to give for each."""

    names: Sequence[str]
    values: int


def _names(caller: Caller, parts: Sequence[_Part]) -> Iterator[str]:
    """At least one more than the limit, if there are so many."""
    for block, _ in parts:
        for start in ("",) if caller.fields is None else caller.fields:
            usable = (name for name in facets.field_names(block, start) if name[0] != "$")
            seen = (name for name in usable if may_see(caller, name))
            yield from islice(seen, limits.FACET_FIELDS + 1)


def _end(found: Sequence[facets.Facet], pick: Callable[[list[bytes]], bytes]) -> float | str | None:
    """`pick` is min or max. A text that is a time gives way to the earliest or latest time."""
    tag = b"d" if any(b"d" in facet.ends for facet in found) else b"s"
    ends = [end for facet in found for end in facet.ends.get(tag, ())]
    end = decode(pick(ends)) if ends else None
    times = [time for facet in found for time in facet.times]
    return text_of(pick(times)) if times and isinstance(end, str) and time_terms(end) else end


def _summary(parts: Sequence[_Part], name: str, values: int) -> FieldSummary | None:
    path, proposed = OWN_PATHS.get(name, name), values and values + SPARE_VALUES
    found = [facets.facet_of(block, path, chosen, proposed) for block, chosen in parts]
    if not (holders := sum(facet.holders for facet in found)):
        return None
    totals: Counter[bytes] = Counter()
    for facet in found:
        totals.update(facet.counts)

    def commonest(candidates: Sequence[bytes]) -> list[bytes]:
        return sorted(sorted(candidates), key=totals.__getitem__, reverse=True)[:values]

    best = commonest(list(totals))
    for (block, chosen), facet in zip(parts, found, strict=True):
        for value in () if facet.is_whole else set(best) - facet.counts.keys():
            totals[value] += facets.count_of(block, path, chosen, value)
    tags = {tag for facet in found for tag in facet.ends}
    summary = {
        "types": sorted(TYPES[tag] for tag in tags),
        "count": holders,
        "values": [{"value": decode(each), "count": totals[each]} for each in commonest(best)],
        "min": _end(found, min),
        "max": _end(found, max),
    }
    return FieldSummary.model_validate(summary)


def summarise(caller: Caller, snapshot: Snapshot, chosen: Bools, wanted: Wanted) -> Fields:
    """`chosen` holds only items that the caller may see."""
    check_seen(caller, [name for name in wanted.names if name not in OWN_PATHS])
    parts = [
        (held.block, None if chosen[span].all() else chosen[span])
        for held, span in snapshot.spans
        if chosen[span].any()
    ]
    names = list(dict.fromkeys(wanted.names)) or sorted(set(_names(caller, parts)))
    warnings = absent_fields(caller, snapshot, wanted.names)
    if len(names) > limits.FACET_FIELDS:
        warnings.append(f"only {limits.FACET_FIELDS} fields were read; name others with `field`")
    summaries = {
        name: _summary(parts, name, wanted.values) for name in names[: limits.FACET_FIELDS]
    }
    return Fields(
        items=int(np.count_nonzero(chosen)),
        fields={name: summary for name, summary in summaries.items() if summary},
        warnings=warnings,
    )
