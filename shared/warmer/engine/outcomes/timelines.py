"""Where in a recording or a video a session's matches lie."""

import numpy as np
import orjson

from warmer.engine.ranking.ids import in_files
from warmer.engine.ranking.views import View
from warmer.schemas.outcomes import Timeline, TimelinePart
from warmer.schemas.problems import NotFound
from warmer.storage.hashes import id_hashes


def timeline(view: View, file_id: str) -> Timeline:
    """Of the parts that share a time, such as a frame's regions, the likeliest stands for all."""
    snapshot = view.snapshot
    positions = np.unique(in_files(snapshot, id_hashes([file_id])))
    positions = positions[snapshot.passing(view.caller.filter).has(positions)]
    if not len(positions):
        raise NotFound(f"there is no file {file_id!r}")
    view.check_taught()
    scores = view.exact_scores(positions)
    order = np.argsort(-scores, kind="stable")
    probabilities = view.fitted.calibration.probabilities(scores[order]).tolist()
    best: dict[float, TimelinePart] = {}
    found = map(orjson.loads, snapshot.documents(positions[order]))
    for part, probability in zip(found, probabilities, strict=True):
        if (time := part.get("time")) is not None and time not in best:
            best[time] = TimelinePart(
                id=part["id"], time=time, end=part.get("end"), probability=probability
            )
    return Timeline(version=view.state.version, parts=[best[time] for time in sorted(best)])
