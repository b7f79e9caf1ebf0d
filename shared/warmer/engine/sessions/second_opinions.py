"""Items that more than one person judges: which are due, and on which they disagree."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from warmer.engine.access.links import Links
from warmer.engine.access.signing import Signer
from warmer.engine.collections.naming import as_array
from warmer.engine.index.selections import Selection
from warmer.engine.labels.opinions import is_disputed
from warmer.engine.ranking.views import View
from warmer.engine.sessions.log import SessionLog
from warmer.engine.stamps import timestamp
from warmer.learning.arrays import Bools, Ints
from warmer.schemas.keys import Caller
from warmer.schemas.sessions import Disagreement, Disagreements, Opinion
from warmer.storage.catalog.event_table import Label

_LOTS = 2**20


def is_drawn(keys: Ints, share: float) -> Bools:
    """Whether each item gets a second opinion. It depends on the key alone, so all agree on it."""
    return keys % _LOTS < share * _LOTS


def awaits(opinions: Sequence[Label], caller: Caller) -> bool:
    """Whether one other person has answered, and the caller has not seen the item."""
    answers = [each for each in opinions if each.kind != "skip"]
    is_new = all(each.principal not in (None, caller.principal) for each in opinions)
    return is_new and len(answers) == 1 and not answers[0].settled


def due(view: View, allowed: Selection, most: int) -> Ints:
    """The positions of the allowed items that await the caller's opinion, oldest first."""
    state, positions = view.state, view.labelled.positions
    if not (state.settings.shared and state.settings.second_opinions):
        return positions[:0]
    places = np.flatnonzero(allowed.has(positions))
    # A file that is no item could only be shown as one of its parts, which takes other answers.
    places = places[view.labelled.located.items[places] >= 0]
    keys = list(state.labels)
    drawn = places[is_drawn(as_array(keys)[places], state.settings.second_opinions)]
    waiting = [i for i in drawn.tolist() if awaits(state.opinions_on(keys[i]), view.caller)]
    return positions[waiting[:most]]


def share_of(due: Sequence[int], passed_over: set[int], size: int, new_items: int) -> list[int]:
    """Those that join a batch: up to half of it, and more if too few new items are left."""
    return [row for row in due if row not in passed_over][: max(-(-size // 2), size - new_items)]


def authorship(label: Label) -> dict[str, str | None]:
    """The fields `author` and `labelled_at` of a reply."""
    return {"author": label.author, "labelled_at": timestamp(label.at) if label.at else None}


def as_opinions(labels: Sequence[Label]) -> list[Opinion]:
    return [Opinion(label=each.kind, **authorship(each)) for each in labels]


@dataclass(frozen=True)
class SecondOpinions:
    signer: Signer
    log: SessionLog

    def disagreements(self, caller: Caller, session_id: str, limit: int) -> Disagreements:
        view = self.log.open(caller, session_id).view
        state, snapshot = view.state, view.snapshot
        keys = [
            key for key, each in state.opinions.items() if sum(x.kind != "skip" for x in each) > 1
        ]
        seen = list(compress(keys, view.visible.locate(keys).standing() >= 0))
        disputed = [key for key in seen if is_disputed(state.opinions[key])]
        found = view.visible.documents(disputed[:limit])
        results = [
            Disagreement(
                **Links(self.signer, caller, snapshot.collection.id).fields(document),
                label=state.labels[key].kind,
                opinions=as_opinions(state.opinions[key]),
            )
            for key, document in zip(disputed, found, strict=False)
        ]
        return Disagreements(
            version=state.version, compared=len(seen), total=len(disputed), results=results
        )
