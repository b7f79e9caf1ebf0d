"""Recordings as vectors: windows of 5 s that overlap by half, with calls at known times."""

from zlib import crc32

import numpy as np

from tests.support.api import item

DIM = 16
CALL, QUIET, STORM = 4 * np.eye(DIM)[:3]


def recording(name, seconds, calls=(), noise=QUIET, **metadata):
    """A call at second 11 is in the windows that start at 7.5 and at 10."""
    rng, parts = np.random.default_rng(crc32(name.encode())), []
    for time in np.arange(0, seconds - 4, 2.5).tolist():
        is_heard = any(time <= call < time + 5 for call in calls)
        vector = noise + is_heard * CALL + 0.2 * rng.normal(size=DIM)
        place = {"parent": name, "time": time, "end": time + 5}
        parts.append(item(f"{name}#t={time:g}", vector, metadata=metadata, **place))
    return parts


POND = [
    *recording("a", 120, [11, 31, 56, 91], captured="2026-05-01T23:59:00", site="pond"),
    *recording("b", 30, captured="2026-05-02T03:00:00", site="pond"),
    *recording("c", 60, [21, 31], captured="2026-05-02T00:30:00", site="wood"),
]
"""The calls of `c` are in windows that are 2.5 s apart."""

STORMY = recording("d", 60, [21], STORM, captured="2026-05-03T01:00:00", site="pond")
CALM = recording("e", 60, [21, 41], captured="2026-05-04T01:00:00", site="pond")
LABELS = {
    "positive": ["a#t=10", "a#t=27.5", "a#t=55", "c#t=20"],
    "negative": ["a#t=0", "a#t=40", "b#t=5", "b#t=15", "c#t=45"],
}
