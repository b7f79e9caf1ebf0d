"""What is said in a part of a file, from the cues that its source keeps.

A source keeps them by where they came from, each as [start, end, text] in order of time.
"""

from bisect import bisect_left
from operator import itemgetter
from typing import Any

from warmer.media.decoders.videos import STEP_SECONDS
from warmer.storage.catalog.source_table import SourceRecord

BESIDE, INSIDE, HEARD = "beside", "inside", "heard"  # sent subtitles, the file's own, Whisper's
LONGEST_CUE_SECONDS = 60  # a line that stays for longer counts only for its first minute
SPILL_SECONDS = 0.3  # by which a cue may reach into a part without being said there


def said_in(source: SourceRecord, time: float | None, end: float | None) -> str | None:
    """Subtitles prevail over a transcript. A part without a `time` is its whole file."""
    kinds = [each for each in (BESIDE, INSIDE) if each in source.speech] or list(source.speech)
    if not kinds:
        return None
    if time is None:
        return _joined([cue for kind in kinds for cue in source.speech[kind]])
    start, end = time, end or time
    if "sample_rate" not in source.found_metadata:  # a frame lies amid the step that it stands for
        start -= min((source.step or STEP_SECONDS) / 2, end - time)

    def is_within(first: float, last: float) -> bool:
        shared = min(last, end) - max(first, start)
        return shared >= min(SPILL_SECONDS, (last - first) / 2, (end - start) / 2)

    near: list[Any] = []
    for cues in (source.speech[kind] for kind in kinds):
        low, high = (
            bisect_left(cues, t, key=itemgetter(0)) for t in (start - LONGEST_CUE_SECONDS, end)
        )
        near += cues[low:high]
    return _joined([cue for cue in near if is_within(cue[0], cue[1])])


def _joined(cues: list[Any]) -> str | None:
    return " ".join(dict.fromkeys(text for _, _, text in sorted(cues, key=itemgetter(0)))) or None
