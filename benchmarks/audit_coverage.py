"""How often an audit's 90% intervals hold the truth.

Simulated users search, and audit at the default cut-off: early on, and when the advice says `stop`.
Besides such ordinary searches there are hard cases, made by changing the cut-off or the truth.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.outcomes import Stage, stages
from benchmarks.tables import print_heading, print_row
from warmer.learning.arrays import Bools, Floats
from warmer.learning.estimates import progress
from warmer.learning.estimates.audit import Tally, estimate, plan
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import Method
from warmer.learning.evaluation.simulation import SimulatedUser, draw_users

SIZE = 60  # an audit's default
EARLY, MOST_LABELS = (0, 20), 250
TARGET = 0.8
STOP = "after `stop`"
Outcome = dict[str, float | np.bool_ | bool]


@dataclass(frozen=True, eq=False)
class Case:
    """The unlabelled items, and how many matches were labelled."""

    scores: Floats
    probabilities: Floats
    relevant: Bools
    cutoff: float
    confirmed: int

    @classmethod
    def of(cls, stage: Stage, target: float | None = None) -> "Case":
        state, outlook = stage.state, stage.outlook
        scores, relevant = (x[state.ranking.rows] for x in (state.ranking.scores, state.relevant))
        probabilities = outlook.belief.calibration.probabilities(scores)
        confirmed = len(state.answers.positive)
        return cls(scores, probabilities, relevant, outlook.by_default(target), confirmed)

    def truth(self) -> tuple[float, float, int]:
        """Precision, recall and the number of matches."""
        above = self.scores >= self.cutoff
        found = self.confirmed + self.relevant[above].sum()
        matches = self.confirmed + self.relevant.sum()
        return found / (self.confirmed + above.sum()), found / matches, matches


def search(dataset: Dataset, user: SimulatedUser, strategy: str) -> Iterator[tuple[str, Case]]:
    """The situations that a user meets who has no recall target, and follows the advice."""
    tops, totals = [], [(0, 0)]
    for stage in stages(dataset, user, Method(strategy=strategy)):
        if stage.labels in EARLY:
            yield f"{stage.labels} labels", Case.of(stage)
        answers = stage.state.answers
        tops.append(np.argsort(-stage.state.ranking.scores)[: progress.DEPTH])
        totals.append((len(answers.positive), len(answers.negative)))
        if progress.assess(tops, np.diff(totals, axis=0).tolist()).advice == "stop":
            yield (
                f"{STOP}, labelling {'the top' if strategy == 'top' else 'batches'}",
                Case.of(stage),
            )
            return
        if stage.labels >= MOST_LABELS:
            return


def search_to_target(dataset: Dataset, user: SimulatedUser) -> Iterator[tuple[str, Case]]:
    for stage in stages(dataset, user, Method(target_recall=TARGET)):
        if stage.labels % 20 == 0 and stage.target(TARGET).met:
            yield f"{STOP}, with a recall target", Case.of(stage, TARGET)
            return
        if stage.labels >= 2 * MOST_LABELS:
            return


def cases(path: Path, searches: int, seed: int) -> Iterator[tuple[str, Case]]:
    """Of every five users, two label batches, two label the top, and one has a recall target."""
    labelled = datasets.read(path)
    dataset = Dataset.of(labelled.vectors, labelled.distances, seed)
    for number, user in enumerate(draw_users(labelled.classes, searches, seed)):
        # Users take the classes in turn, so each pass through the classes shifts the habits.
        habit = (number + number // len(np.unique(labelled.classes))) % 5
        if habit == 4:
            yield from search_to_target(dataset, user)
        else:
            yield from search(dataset, user, ("auto", "top")[habit % 2])


def hard_cases(case: Case, rng: np.random.Generator) -> Iterator[tuple[str, Case]]:
    yield "cut-off at a tenth of all items", replace(case, cutoff=np.quantile(case.scores, 0.9))
    chance = rng.random(len(case.scores))
    yield "a tenth of the matches left", replace(case, relevant=case.relevant & (chance < 0.1))
    hidden = chance < case.truth()[2] / len(chance)
    yield "as many again at random ranks", replace(case, relevant=case.relevant | hidden)


def audit(case: Case, size: int, rng: np.random.Generator) -> Outcome:
    tallies = [
        Tally(
            s.population, s.above, len(s.sample), int(case.relevant[s.sample].sum()), s.probability
        )
        for s in plan(case.scores, case.probabilities, case.cutoff, size, rng).strata
    ]
    result = estimate(tallies, case.confirmed)
    precision, recall, matches = case.truth()
    return {
        "matches held": result.matches.low <= matches <= result.matches.high,
        "fewer than `low`": matches < result.matches.low,
        "more than `high`": matches > result.matches.high,
        "`value` / truth": result.matches.value / matches,
        "`high` / `low`": result.matches.high / max(result.matches.low, 1),
        "precision held": result.precision.low <= precision <= result.precision.high,
        "recall held": result.recall.low <= recall <= result.recall.high,
    }


def print_table(heading: str, rows: Mapping[str, list[Outcome]], repeats: int) -> None:
    """The share of outcomes in which a statement held, and the median of a number."""
    columns = list(next(iter(rows.values()), [{}])[0])
    print_heading(heading, "searches", *columns)
    for name, outcomes in sorted(rows.items()):
        values = (np.array([outcome[column] for outcome in outcomes]) for column in columns)
        cells = (f"{v.mean():.0%}" if v.dtype == bool else f"{np.median(v):.2f}" for v in values)
        print_row(name, len(outcomes) // repeats, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help=datasets.PATH_HELP)
    parser.add_argument("--searches", type=int, default=100, help="for each collection")
    parser.add_argument("--repeats", type=int, default=3, help="audits in each ordinary situation")
    parser.add_argument("--sizes", type=int, nargs="*", default=[20, 300], help=f"besides {SIZE}")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    collections, situations, changed = (defaultdict(list) for _ in range(3))
    for path in args.files:
        for situation, case in cases(path, args.searches, args.seed):
            outcomes = [audit(case, SIZE, rng) for _ in range(args.repeats)]
            situations[situation] += outcomes
            if situation.startswith(STOP):
                collections[f"`{path.stem}`"] += outcomes
                collections["all"] += outcomes
                for size in args.sizes:
                    changed[f"a sample of {size}"].append(audit(case, size, rng))
                for name, hard in hard_cases(case, rng):
                    changed[name].append(audit(hard, SIZE, rng))
    print_table(f"collection, {STOP}", collections, args.repeats)
    print_table("situation", situations, args.repeats)
    print_table(f"one thing changed, {STOP}", changed, 1)


if __name__ == "__main__":
    main()
