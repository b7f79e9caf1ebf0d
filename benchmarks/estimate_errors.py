"""The columns in which benchmarks compare the expected counts and their ranges with the truth."""

from collections.abc import Collection, Iterable

import numpy as np

from warmer.client import Session
from warmer.learning.estimates import cutoffs
from warmer.schemas import outcomes

COLUMNS = "Off by", "Overstated", "Precision held", "Recall held", "Matches held", "Width"
OVERSTATED = 0.2

Errors = tuple[float, ...]


def errors(
    expected: cutoffs.Expected | outcomes.Expected, precision: float, recall: float, matches: int
) -> Errors:
    ranges = expected.range
    bounds = (precision, ranges.precision), (recall, ranges.recall), (matches, ranges.matches)
    held = (low <= truth <= high for truth, (low, high) in bounds)
    off = np.log(expected.matches / matches)
    return off, expected.recall - recall, np.ptp(ranges.recall), *held


def of_session(session: Session, matches: Collection[str], confirmed: Collection[str]) -> Errors:
    """At the default cut-off. `matches` are the ids of items, or of files if it groups by them."""
    cutoff = session.cutoff()
    hits = session.ranking(page_size=1000)
    result = {*confirmed, *(hit.parent or hit.id for hit in hits if hit.score >= cutoff.cutoff)}
    right = len(result.intersection(matches))
    precision = right / len(result) if result else 1
    return errors(cutoff.expected, precision, right / len(matches), len(matches))


def cells(rows: Iterable[Errors]) -> list[str]:
    off, excess, width, *held = np.transpose(list(rows))
    shares = (f"{np.mean(each):.0%}" for each in (excess > OVERSTATED, *held))
    return [f"{np.exp(np.median(abs(off))):.2f}", *shares, f"{np.median(width):.2f}"]
