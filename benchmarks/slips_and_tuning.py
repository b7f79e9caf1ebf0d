"""How many slips the list of doubts catches, and what tuning adds to searches for other things."""

import argparse
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import datasets, protocol
from benchmarks.tables import print_heading, print_row, with_error
from warmer.learning.arrays import Floats, take
from warmer.learning.estimates import doubts
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method, ScoredRanking
from warmer.learning.evaluation.simulation import SearchState, SimulatedUser, draw_users, simulate
from warmer.learning.gp import tuning

WRONG_RATE, DOUBTED = 0.1, 10


def finished(dataset: Dataset, user: SimulatedUser) -> SearchState[ScoredRanking]:
    states = simulate(user, LocalSearcher(dataset, Method(), user.searcher_rng()))
    return next(islice(states, protocol.ROUNDS, None))


def slips_caught(dataset: Dataset, users: list[SimulatedUser]) -> float:
    """The share of all wrong answers that are among their search's `DOUBTED` most doubted."""
    caught = slips = 0
    for user in users:
        state = finished(dataset, replace(user, wrong_rate=WRONG_RATE))
        ranking, answers = state.ranking, state.answers
        best = take(dataset.vectors, ranking.rows[: doubts.SURROUNDINGS])
        chances = np.concatenate(doubts.slip_chances(dataset.profile, ranking.feedback, best))
        wrong = np.append(~user.relevant[answers.positive], user.relevant[answers.negative])
        caught += wrong[np.argsort(-chances)[:DOUBTED]].sum()
        slips += wrong.sum()
    return caught / max(slips, 1)


def tuning_gains(
    dataset: Dataset, earlier: list[SimulatedUser], later: list[SimulatedUser]
) -> Floats:
    """What each later user gains in mean average precision from the earlier users' matches."""
    found = [finished(dataset, user).answers.positive for user in earlier]
    matches = [take(dataset.vectors, rows) for rows in found if len(rows) >= tuning.FEWEST_MATCHES]
    profile = replace(dataset.profile, tuning=tuning.tune(dataset.profile, matches))
    before, after = (
        protocol.curves(
            (user, LocalSearcher(each, Method(), user.searcher_rng(), protocol.DEPTH))
            for user in later
        )
        for each in (dataset, replace(dataset, profile=profile))
    )
    return protocol.mean_after_labels(after - before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help=datasets.PATH_HELP)
    parser.add_argument("--searches", type=int, default=30, help="of each of the three kinds")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    print_heading("Collection", "Slips caught", "Gain by tuning")
    for path in args.files:
        data = datasets.read(path)
        dataset = Dataset.of(data.vectors, data.distances, args.seed)
        even, odd = (np.where(data.classes % 2 == half, data.classes, -1) for half in (0, 1))
        users, earlier, later = (
            draw_users(classes, args.searches, args.seed) for classes in (data.classes, even, odd)
        )
        gains = tuning_gains(dataset, earlier, later)
        print_row(f"`{path.stem}`", f"{slips_caught(dataset, users):.0%}", with_error(gains))


if __name__ == "__main__":
    main()
