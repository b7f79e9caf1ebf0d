"""When to stop labelling, and where the matches end."""

from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from warmer.engine.access.links import Links
from warmer.engine.access.signing import Signer
from warmer.engine.outcomes.advice import advise
from warmer.engine.outcomes.event_counts import Counting, Judge, count_events
from warmer.engine.outcomes.timelines import timeline
from warmer.engine.outcomes.unlike import NewMaterial, taught_in
from warmer.engine.outcomes.verdicts import firm_view, with_verdicts
from warmer.engine.ranking import by_file, scoring
from warmer.engine.ranking.views import View
from warmer.engine.sessions.log import SessionLog
from warmer.learning.arrays import Floats, Ints
from warmer.learning.estimates.audit import provable_recall
from warmer.learning.estimates.cutoffs import Outlook
from warmer.scheduling.interpreter import in_turn
from warmer.schemas.keys import Caller
from warmer.schemas.outcomes import (
    AUDIT_CONFIDENCE,
    Cutoff,
    EventCounts,
    Expected,
    Progress,
    Timeline,
    WithCutoff,
)
from warmer.schemas.sessions import Hit


def score_unlabelled(view: View, cutoff: float | None = None) -> tuple[Ints, Floats]:
    """A label that decides nothing counts as none."""
    view.check_taught()
    return by_file.scored(view, by_file.undecided(firm_view(view)), cutoff)


def cutoff_of(view: View, asked: WithCutoff) -> float:
    """Rounded as scores are, so that comparing in either precision gives the same matches."""
    view.check_taught()
    if asked.cutoff is not None:
        return float(np.float32(asked.cutoff))
    known = len(by_file.confirmed(firm_view(view))), score_unlabelled(view)[1]
    if asked.recall is not None:
        return Outlook.of(view.ranking.belief, *known).for_recall(asked.recall)
    if asked.precision is not None:
        return Outlook.of(view.ranking.belief, *known).for_precision(asked.precision)
    return Outlook.of(view.judged_belief(), *known).by_default(view.state.settings.target_recall)


def _nearest(view: View, positions: Ints, scores: Floats, cutoff: float, each: int) -> list[Ints]:
    """The indexes of the last items that reach the cut-off and of the first that do not."""
    if not each:
        return [positions[:0], positions[:0]]
    hashes = view.snapshot.column("key", positions)
    above, below = np.flatnonzero(scores >= cutoff), np.flatnonzero(scores < cutoff)
    return [
        above[scoring.ordered(-scores[above], hashes[above], each)][::-1],
        below[scoring.ordered(scores[below], hashes[below], each)],
    ]


@dataclass(frozen=True)
class Finishing:
    signer: Signer
    log: SessionLog

    @in_turn()
    def assess(self, caller: Caller, session_id: str) -> Progress:
        session = self.log.open(caller, session_id)
        return advise(session.view, with_verdicts(session))

    def timeline(self, caller: Caller, session_id: str, file_id: str) -> Timeline:
        return timeline(self.log.open(caller, session_id).view, file_id)

    def count_events(
        self, caller: Caller, session_id: str, cutoff: WithCutoff, asked: Counting
    ) -> EventCounts:
        session = self.log.open(caller, session_id)
        view = session.view
        least, ranking = cutoff_of(view, cutoff), view.ranking
        judge = Judge(partial(scoring.against, ranking.scores, cutoff=least), least, ranking.belief)
        taught = taught_in(view, view.snapshot.collection.features)
        new = NewMaterial(view, *taught) if taught else None
        return count_events(with_verdicts(session), judge, asked, new)

    def count_matches(
        self, caller: Caller, session_id: str, asked: WithCutoff, around: int, audit_size: int
    ) -> Cutoff:
        session = self.log.open(caller, session_id)
        view, decided = session.view, with_verdicts(session)
        cutoff = cutoff_of(view, asked)
        positions, scores = by_file.scored(view, by_file.undecided(decided), cutoff)
        confirmed = len(by_file.confirmed(decided))
        outlook = Outlook.of(view.ranking.belief, confirmed, scores)
        sides = [int(np.count_nonzero(side)) for side in (scores >= cutoff, scores < cutoff)]
        above, below = (
            self._hits(view, positions[side], scores[side])
            for side in _nearest(view, positions, scores, cutoff, around)
        )
        return Cutoff(
            version=view.state.version,
            cutoff=cutoff,
            confirmed=confirmed,
            predicted=sides[0],
            expected=Expected(**asdict(outlook.expected(cutoff))),
            provable_recall=provable_recall(
                sides[0], sides[1], confirmed, audit_size, AUDIT_CONFIDENCE
            ),
            above=above,
            below=below,
        )

    def _hits(self, view: View, positions: Ints, scores: Floats) -> list[Hit]:
        collection, found = view.snapshot.collection, view.snapshot.documents(positions)
        probabilities = view.ranking.calibration.probabilities(scores).tolist()
        return Links(self.signer, view.caller, collection.id).hits(
            found, scores.tolist(), probabilities
        )
