"""How good the counts and their ranges, the default cut-off and the advice under a target are.

Each table is measured on what simulated users would export.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from benchmarks import estimate_errors, kinds
from benchmarks.protocol import BATCH, DEPTH, ESTIMATED_AT
from benchmarks.tables import print_heading, print_row
from warmer.backports import cached_property
from warmer.learning.estimates import recall_target
from warmer.learning.estimates.cutoffs import Outlook
from warmer.learning.estimates.probabilities import believe
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method, ScoredRanking
from warmer.learning.evaluation.simulation import SearchState, SimulatedUser, simulate
from warmer.learning.rankers import RANKERS
from warmer.schemas import limits

CUT_AT, BANDS_AT = (0, 10, 20, 50), 20  # labels
FEWEST_IN_BAND = 30
MOST_LABELS = 1000
SLACK = 0.05


@dataclass(frozen=True, eq=False)
class Stage:
    """A state of a search, with the estimates that the server would make of it."""

    ranker: str
    state: SearchState[ScoredRanking]
    labels: int

    @cached_property
    def outlook(self) -> Outlook:
        ranking = self.state.ranking
        belief = believe(self.ranker, ranking.evidence, ranking.asked)
        return Outlook.of(belief, len(self.state.answers.positive), ranking.scores[ranking.rows])

    def exported(self, cutoff: float) -> tuple[float, float]:
        """The true precision and recall."""
        state = self.state
        above = state.ranking.rows[state.ranking.scores[state.ranking.rows] >= np.float32(cutoff)]
        right = state.relevant[np.concatenate([state.answers.positive, above])]
        return right.sum() / max(len(right), 1), right.sum() / state.relevant.sum()

    def target(self, recall: float) -> recall_target.Target:
        answers, cutoff = self.state.answers, self.outlook.by_default(recall)
        labels = len(answers.rows)
        counts = recall_target.Counts(labels, len(answers.positive), limits.LABELS - labels)
        return recall_target.judge(recall, self.outlook, cutoff, self.state.ranking.asked, counts)


def stages(dataset: Dataset, user: SimulatedUser, method: Method) -> Iterator[Stage]:
    """Until `MOST_LABELS`, or until less than a batch is left."""
    states = simulate(user, LocalSearcher(dataset, method, user.searcher_rng()))
    most = min(MOST_LABELS, len(user.relevant) - BATCH)
    for labels, state in zip(range(0, most + 1, BATCH), states, strict=False):
        yield Stage(method.ranker, state, labels)


def estimates(dataset: Dataset, users: list[SimulatedUser], method: Method) -> list[str]:
    rows, method = [], replace(method, target_recall=None)
    for user in users:
        for stage in islice(stages(dataset, user, method), ESTIMATED_AT[-1] // BATCH + 1):
            if stage.labels in ESTIMATED_AT:
                expected = stage.outlook.expected(cutoff := stage.outlook.for_f1())
                truth = *stage.exported(cutoff), user.relevant.sum()
                rows.append(estimate_errors.errors(expected, *truth))
    return estimate_errors.cells(rows)


def first_answer(dataset: Dataset, users: list[SimulatedUser], method: Method) -> list[str]:
    outlooks = [next(stages(dataset, user, method)).outlook for user in users]
    sizes = np.array([each.returned[each.depth(each.for_f1())] for each in outlooks])
    counts = [user.relevant.sum() for user in users], [each.found[-1] for each in outlooks], sizes
    return [*(f"{np.median(each):.1f}" for each in counts), f"{np.mean(sizes == 0):.0%}"]


def cutoffs(dataset: Dataset, users: list[SimulatedUser], method: Method) -> list[str]:
    f1s, stated, truth, recalls = [], [], [], []
    for user in users:
        for stage in islice(stages(dataset, user, replace(method, target_recall=None)), 6):
            ranking, cutoff = stage.state.ranking, stage.outlook.for_f1()
            precision, recall = stage.exported(cutoff)
            if stage.labels in CUT_AT:
                found = user.relevant[stage.state.result].cumsum()
                best = (2 * found / (np.arange(1, len(found) + 1) + user.relevant.sum())).max()
                f1s.append((2 * precision * recall / (precision + recall or 1), best))
            if stage.labels == BANDS_AT:
                head = ranking.rows[:DEPTH]
                stated.append(stage.outlook.belief.calibration.probabilities(ranking.scores[head]))
                truth.append(user.relevant[head])
        recalls.append(stage.outlook.expected(cutoff).recall - recall)
    stated, truth = np.concatenate(stated), np.concatenate(truth)
    bands = [np.minimum(stated // 0.2, 4) == band for band in range(5)]
    errors = [(stated - truth)[band].mean() for band in bands if band.sum() >= FEWEST_IN_BAND]
    means = np.reshape(f1s, (len(users), len(CUT_AT), 2)).mean(axis=0)
    return [
        *(f"{default:.2f} of {best:.2f}" for default, best in means),
        f"{max(errors, key=abs):+.2f}",
        f"{np.mean(recalls):+.2f} ± {np.std(recalls):.2f}",
    ]


def target(dataset: Dataset, users: list[SimulatedUser], method: Method, most: int) -> list[str]:
    aim, stops, warned = method.target_recall, [], 0
    for user in users:
        was_warned = False
        for stage in islice(stages(dataset, user, method), 0, most // BATCH + 1, 2):
            standing = stage.target(aim)
            was_warned |= standing.out_of_reach
            if standing.met:
                result = stage.exported(stage.outlook.by_default(aim))
                stops.append((*result, stage.labels / user.relevant.sum()))
                break
        warned += was_warned
    cells = [f"{len(stops) / len(users):.0%}", f"{warned / len(users):.0%}"]
    if not stops:
        return [*cells, "", "", "", ""]
    precision, recall, cost = np.transpose(stops)
    shares = (f"{np.mean(recall >= least):.0%}" for least in (aim, aim - SLACK))
    return [*cells, *shares, f"{np.median(precision):.2f}", f"{np.median(cost):.1f}"]


_TARGET_COLUMNS = (
    "Told to stop",
    "Ever told it is out of reach",
    "Stops at the target",
    f"Within {SLACK} of it",
    "Precision",
    "Labels a match",
)
TABLES: dict[str, tuple[Callable[..., list[str]], tuple[str, ...]]] = {
    "cutoff": (cutoffs, (*(f"{n} labels" for n in CUT_AT), "Worst band", "Error of the recall")),
    "target": (target, _TARGET_COLUMNS),
    "estimates": (estimates, estimate_errors.COLUMNS),
    "first": (first_answer, ("True matches", "Expected", "Exported", "Empty exports")),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("files", nargs="+", help=kinds.HELP)
    parser.add_argument("--ranker", choices=RANKERS, action="append")
    parser.add_argument("--target-recall", type=float, default=0.8)
    parser.add_argument("--most-labels", type=int, default=MOST_LABELS, help="under a target")
    parser.add_argument("--searches", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    measure, columns = TABLES[args.table]
    if measure is target:
        measure = partial(measure, most=args.most_labels)

    print_heading("Search", "Ranker", *columns)
    for named in args.files:
        drawn = kinds.draw(named, args.searches, args.seed)
        dataset, users = drawn.dataset(), drawn.users
        for ranker in args.ranker or ["auto"]:
            method = Method(ranker, "auto", BATCH, args.target_recall)
            print_row(drawn.name, f"`{ranker}`", *measure(dataset, users, method))


if __name__ == "__main__":
    main()
