"""Where in a recording or a video a session's matches lie."""

import numpy as np
import orjson

from warmer.engine.collections.naming import as_array
from warmer.engine.ranking.views import View
from warmer.schemas.outcomes import Timeline, TimelinePart
from warmer.schemas.problems import NotFound


def timeline(view: View, file_id: str) -> Timeline:
    """Of the parts that share a time, such as a frame's regions, the likeliest stands for all."""
    snapshot = view.snapshot
    positions = np.unique(snapshot.in_files(as_array(view.visible.keys_of([file_id]).values())))
    positions = positions[snapshot.passing(view.caller.filter).has(positions)]
    if not len(positions):
        raise NotFound(f"there is no file {file_id!r}")
    view.check_taught()
    scores = view.ranking.scores(positions)
    order = np.argsort(-scores, kind="stable")
    probabilities = view.ranking.calibration.probabilities(scores[order]).tolist()
    best: dict[float, TimelinePart] = {}
    found = map(orjson.loads, snapshot.documents(positions[order]))
    for part, probability in zip(found, probabilities, strict=True):
        if (time := part.get("time")) is not None and time not in best:
            best[time] = TimelinePart(
                id=part["id"], time=time, end=part.get("end"), probability=probability
            )
    return Timeline(version=view.state.version, parts=[best[time] for time in sorted(best)])
