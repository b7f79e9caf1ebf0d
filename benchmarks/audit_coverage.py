"""How often an audit's 90% intervals hold the truth, and how wide they are.

Simulated users search, stop, and audit at the model's own cut-off. Besides ordinary searches there
are three hard cases, in which the ranking misses many matches or the class is very rare.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.stats import beta

from warmer.cli.labelled import read_vectors
from warmer.learning.arrays import Bools, Floats
from warmer.learning.audit import Tally, estimate, plan
from warmer.learning.simulation import Collection, Method, User, draw_users, simulate

COLUMNS = ("covers", "width", "covers", "high / low", "too low", "textbook high / low", "covers")
HEADINGS = ("precision", "", "matches", "", "", "", "recall")
Case = tuple[Floats, Bools, float, int]
"""The unlabelled items' scores and relevance, the cut-off, and the confirmed matches."""


def cases(collection: Collection, user: User, rounds: int) -> Iterator[tuple[str, Case]]:
    states = list(islice(simulate(collection, user, Method()), rounds + 1))
    for name, state in (("one example", states[0]), ("searched", states[-1])):
        scores, relevant = state.scores[state.ranking], user.relevant[state.ranking]
        yield name, (scores, relevant, state.model.boundary, len(state.positive))

    rng = np.random.default_rng(user.seed)
    rest = state.model.boundary, len(state.positive)
    thinned = ~relevant | (rng.random(len(relevant)) < 0.1)
    yield "a tenth of the matches", (scores[thinned], relevant[thinned], *rest)
    hidden = relevant | (rng.random(len(relevant)) < user.relevant.mean())
    yield "as many again at random ranks", (scores, hidden, *rest)


def audit(case: Case, size: int, rng: np.random.Generator) -> list[float]:
    scores, relevant, cutoff, confirmed = case
    tallies = [
        Tally(s.population, s.above, len(s.sample), int(relevant[s.sample].sum()))
        for s in plan(scores, cutoff, size, rng).strata
    ]
    result = estimate(tallies, confirmed)
    precision, matches, recall = result.precision, result.matches, result.recall
    above = scores >= cutoff
    found, total = confirmed + relevant[above].sum(), confirmed + relevant.sum()
    return [
        precision.low <= found / (confirmed + above.sum()) <= precision.high,
        precision.high - precision.low,
        matches.low <= total <= matches.high,
        matches.high / matches.low,
        total > matches.high,
        textbook_ratio(scores, relevant, confirmed, size, rng),
        recall.low <= found / total <= recall.high,
    ]


def textbook_ratio(
    scores: Floats, relevant: Bools, confirmed: int, size: int, rng: np.random.Generator
) -> float:
    """High / low of the Jeffreys interval on a simple random sample, which assumes no trend."""
    hits = rng.permutation(relevant)[:size].sum()
    rates = beta.ppf([0.05, 0.95], hits + 0.5, min(size, len(scores)) - hits + 0.5)
    low, high = confirmed + hits + rates * max(len(scores) - size, 0)
    return high / low


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help=".npz with vectors and classes")
    parser.add_argument("--searches", type=int, default=50, help="for each file")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--sizes", type=int, nargs="+", default=[30, 100, 300])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    rng, rows = np.random.default_rng(args.seed), defaultdict(list)
    for path in args.files:
        labelled = read_vectors(path)
        collection = Collection.of(labelled.vectors, labelled.distances, args.seed)
        for user in draw_users(labelled.classes, args.searches, args.seed):
            for name, case in cases(collection, user, args.rounds):
                for size in args.sizes:
                    outcome = audit(case, size, rng)
                    rows[name, size].append(outcome)
                    if name == "searched":
                        rows[f"searched, {path.stem}", size].append(outcome)

    headings = [
        f"{heading} {column}".strip() for heading, column in zip(HEADINGS, COLUMNS, strict=True)
    ]
    print("| case | sample |", " | ".join(headings), "|\n" + "|---" * (len(COLUMNS) + 2) + "|")
    for (name, size), outcomes in sorted(rows.items()):
        cells = [
            f"{np.mean(values):.0%}"
            if column in ("covers", "too low")
            else f"{np.median(values):.2f}"
            for column, values in zip(COLUMNS, np.transpose(outcomes), strict=True)
        ]
        print(f"| {name} | {size} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
