"""Facets among a session's matches: its confirmed items, and those that reach its cut-off."""

from dataclasses import dataclass

import numpy as np

from warmer.engine.collections.facets import Wanted, summarise
from warmer.engine.index.selections import Selection
from warmer.engine.outcomes.finishing import cutoff_of
from warmer.engine.outcomes.verdicts import firm_view, with_verdicts
from warmer.engine.ranking import by_file, candidates
from warmer.engine.ranking.views import View
from warmer.engine.sessions.log import SessionLog
from warmer.learning.arrays import Ints
from warmer.learning.estimates.cutoffs import Outlook
from warmer.schemas.fields import Fields
from warmer.schemas.keys import Caller
from warmer.schemas.outcomes import WithCutoff

TAIL_SAMPLE = 500


def _by_index(view: View, left: Selection) -> tuple[Ints, bool]:
    """The matches in the head, and whether they fill it. A sample stands for the other items."""
    head, scores, weights = by_file.head_and_tail(view, left, TAIL_SAMPLE)
    confirmed = len(by_file.confirmed(firm_view(view)))
    outlook = Outlook.of(view.judged_belief(), confirmed, scores, weights)
    cutoff = outlook.by_default(view.state.settings.target_recall)
    matching = scores[: len(head)] >= np.float32(cutoff)
    return head[matching], bool(len(scores) > len(head) and matching.all())


@dataclass(frozen=True)
class MatchFacets:
    log: SessionLog

    def summarise(self, caller: Caller, session_id: str, wanted: Wanted, exact: bool) -> Fields:
        session = self.log.open(caller, session_id)
        view, decided = session.view, with_verdicts(session)
        view.check_taught()
        left, is_cut = by_file.undecided(decided), False
        matches: Ints
        if exact or view.snapshot.is_small or left.count <= candidates.CANDIDATES:
            cutoff = cutoff_of(view, WithCutoff())
            positions, scores = by_file.scored(view, left, cutoff)
            matches = positions[scores >= cutoff]
        else:
            matches, is_cut = _by_index(view, left)
        chosen = np.zeros(view.snapshot.starts[-1], bool)
        chosen[np.append(matches, by_file.confirmed(decided))] = True
        reply = summarise(caller, view.snapshot, chosen, wanted)
        reply.warnings += view.warnings()
        if is_cut:
            reply.warnings.append(
                f"only the best {len(matches):,} unlabelled matches count; `exact` counts all"
            )
        return reply
