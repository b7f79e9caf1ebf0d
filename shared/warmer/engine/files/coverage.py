"""How much of a long file is indexed, as its source records it after each piece."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from warmer.media.records import EncodedFile, Gap, Sampling
from warmer.storage.catalog.source_table import SourceRecord

LISTED_GAPS = 20  # of one file


def still_wanted(source: SourceRecord, step: float | None) -> Sampling | None:
    """What a file that comes again with the same bytes lacks, or None if it lacks nothing."""
    if step not in (None, source.step) and "duration" in source.found_metadata:
        return Sampling(step)
    return None if source.resume_at is None else Sampling(source.step, source.resume_at)


def gaps_before(source: SourceRecord, seconds: float) -> list[Gap]:
    """The others are met again by a run that resumes there."""
    gaps = (Gap(**each) for each in source.gaps)
    return [gap for gap in gaps if gap.start is not None and gap.start < seconds]


def with_gaps(gaps: Sequence[Gap], more: Sequence[Gap]) -> list[Gap]:
    """Gaps that touch and have one cause become one. So do all past `LISTED_GAPS`."""
    joined = list(gaps)
    for gap in (each for each in more if each not in gaps):
        last = joined[-1] if joined else None
        if last is None or last.end is None or gap.start is None:
            joined.append(gap)
        elif last.reason == gap.reason and gap.start <= last.end + 0.01:
            joined[-1] = replace(last, end=max(last.end, gap.end or 0))
        elif len(joined) >= LISTED_GAPS:
            may_mend = last.may_mend or gap.may_mend
            joined[-1] = Gap("More of the file is missing here.", last.start, gap.end, may_mend)
        else:
            joined.append(gap)
    return joined


def with_coverage(source: SourceRecord, piece: EncodedFile, gaps: Sequence[Gap]) -> SourceRecord:
    """A later run goes on from the end of the piece, or from an earlier stretch that crashed."""
    open_ends = [piece.until, *(gap.start for gap in gaps if gap.may_mend)]
    resume_at = min((each for each in open_ends if each is not None), default=None)
    return source._replace(resume_at=resume_at, gaps=[asdict(gap) for gap in gaps])
