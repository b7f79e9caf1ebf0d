"""Whether to go on labelling."""

from dataclasses import asdict, replace
from typing import Final

import numpy as np

from warmer.engine.labels.state import State
from warmer.engine.outcomes.verdicts import firm_view
from warmer.engine.ranking import by_file
from warmer.engine.ranking.scoring import SCORED_IN_FULL
from warmer.engine.ranking.views import View
from warmer.learning.arrays import Floats
from warmer.learning.estimates import progress, recall_target
from warmer.learning.estimates.cutoffs import Outlook
from warmer.schemas.outcomes import Expected, Progress, Target

TAIL_SAMPLE = 4000
"""The advice is read after every round. So of many items it scores only the head and a sample."""


def _round_ends(state: State) -> list[int]:
    """After how many label calls each round ends. Labels left over join the last round."""
    ends, labels = [1], 0
    for calls, changes in enumerate(state.rounds[1:], 2):
        labels += sum(label is not None and label.kind != "skip" for label in changes.values())
        if labels >= progress.ROUND_LABELS:
            ends, labels = [*ends, calls], 0
    return [*ends[:-1], len(state.rounds)]


def _by_stability(view: View) -> Progress:
    state, eligible = view.state, view.eligible()
    ends = _round_ends(state)[-progress.ROUNDS - 1 :]
    views = [replace(view, state=replace(state, rounds=state.rounds[:end])) for end in ends[:-1]]
    views.append(view)
    heads = (by_file.head(each, eligible, False, progress.DEPTH) for each in views if eligible)
    tops = [by_file.units(view, each.positions[: progress.DEPTH]) for each in heads]
    totals = [
        (len(each.labelled.present("positive")), len(each.labelled.present("negative")))
        for each in views
    ]
    rounds = [(yes, no) for yes, no in np.diff([(0, 0), *totals], axis=0).tolist()]
    return Progress(
        version=state.version,
        positives=totals[-1][0],
        negatives=totals[-1][1],
        **asdict(progress.assess(tops, rounds)),
    )


def _left(view: View, decided: View) -> tuple[int, Floats, Floats | None]:
    """As `Outlook.of` takes them: by the model of `view`, for the labels of `decided`."""
    confirmed, left = len(by_file.confirmed(decided)), by_file.undecided(decided)
    if left.count <= SCORED_IN_FULL:
        positions = left.positions()
        scores = view.ranking.scores(positions, exact=False)
        return confirmed, by_file.best_of_each(view, positions, scores)[1], None
    return confirmed, *by_file.head_and_tail(view, left, TAIL_SAMPLE)[1:]


def advise(view: View, decided: View) -> Progress:
    """`decided` is the view with its audits' answers as labels."""
    reply = _by_stability(view)
    room, aim = view.state.most_labels - len(view.state.labels), view.state.settings.target_recall
    if view.is_taught:
        left = _left(view, firm_view(view))
        outlook = Outlook.of(view.judged_belief(), *left)
        cutoff = outlook.by_default(aim)
        if decided is not view or outlook.belief is not view.ranking.belief:
            left = left if decided is view else _left(view, decided)
            outlook = Outlook.of(view.ranking.belief, *left)
        reply.expected = Expected(**asdict(outlook.expected(cutoff)))
        if aim is not None:
            counts = recall_target.Counts(reply.positives + reply.negatives, reply.positives, room)
            target = recall_target.judge(aim, outlook, cutoff, view.asked.answers(), counts)
            reply.target = Target(**asdict(target))
            if reply.positives:
                unmet: Final = "out_of_reach" if target.out_of_reach else "continue"
                reply.advice = "stop" if target.met else unmet
                reply.reason = recall_target.explain(target, room)
        reply.reason += f" {reply.expected.in_words()}"
    if (view.labelled.positions >= 0).any() and not by_file.undecided(view):
        skipped = " or skipped" if len(view.labelled.present("skip")) else ""
        reply.advice, reply.reason = "stop", f"Every item of this search is labelled{skipped}."
    elif room <= 0 and aim is None:
        reply.advice, reply.reason = "stop", "The session holds as many labels as it may."
    return reply
