"""Fits the networks that turn scores into probabilities, and writes them into the package.

Simulated users search random variants of the given collections. Each state of a search is one
case: the evidence that the server would have, and the true matches at each depth of the ranking.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import datasets, variants
from benchmarks.tables import print_heading, print_row
from warmer.learning.arrays import Bools, Floats
from warmer.learning.estimates.evidence import SAMPLE, Evidence, centre_of, gather
from warmer.learning.estimates.probabilities import LATE, NETWORKS, Network, networks
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method
from warmer.learning.evaluation.simulation import Answers, SimulatedUser, draw_users, simulate
from warmer.learning.rankers import RANKERS

DEFAULT_SEARCHES, OTHER_SEARCHES = 8, 2  # in each variant, for `auto` and for each other ranker
SHORT_ROUNDS, LONG_ROUNDS, LONG_SHARE = 5, 30, 0.16
ENLARGED_SHARE = 0.15
NAMES = [*RANKERS, LATE]
BINS, HIDDEN, DECAY = 32, 8, 3.0


@dataclass(frozen=True, eq=False)
class Case:
    """The unlabelled items in `BINS` runs of ranks: each run's mean score, size and matches."""

    evidence: Evidence
    scores: Floats
    items: Floats
    matches: Floats

    @classmethod
    def of(cls, evidence: Evidence, scores: Floats, relevant: Bools, copies: Floats) -> "Case":
        """`scores` are in the evidence's unit, and each item counts `copies` times."""
        ranks = np.argsort(np.argsort(-scores))
        bins = (BINS * np.log1p(ranks / 5) / np.log1p(len(scores) / 5)).astype(int)
        totals, items, matches = (
            np.bincount(bins, copies * x, BINS) for x in (scores, 1.0, relevant)
        )
        return cls(evidence, totals / np.maximum(items, 1), items, matches)


def enlarged(evidence: Evidence, scores: Floats, relevant: Bools, rng: np.random.Generator) -> Case:
    """The same labels in up to 1,000 times the items: more of all, or more unrelated ones."""
    times = 1000 ** rng.random()
    if rng.random() < 0.5:
        labels = np.concatenate([evidence.positive, evidence.negative])
        copies = np.repeat([times, times - 1], [len(scores), len(labels)])
        relevant = np.concatenate([relevant, np.arange(len(labels)) < len(evidence.positive)])
        scores = np.concatenate([scores, labels])
    else:
        copies = np.where(~relevant & (scores < np.quantile(scores, 0.9)), times, 1.0)
    sample = rng.choice(scores, SAMPLE, p=copies / copies.sum())
    shift = centre_of(sample) - centre_of(evidence.sample)
    larger = replace(
        evidence,
        sample=sample - shift,
        positive=evidence.positive - shift,
        negative=evidence.negative - shift,
        items=evidence.items + round(copies.sum()) - len(copies),
    )
    return Case.of(larger, scores - shift, relevant, copies)


def with_more_examples(user: SimulatedUser, rng: np.random.Generator) -> SimulatedUser:
    """A user who brings labels of their own, which no strategy chose."""
    right, wrong = (rng.permutation(np.flatnonzero(x)) for x in (user.relevant, ~user.relevant))
    positives = rng.integers(min(len(right) // 2, 30)) + 1
    negatives = min(rng.choice([0, 1, 5, 30]), len(wrong) // 2)
    return replace(user, examples=Answers(right[:positives], wrong[:negatives]))


def search(
    dataset: Dataset, ranker: str, user: SimulatedUser, rng: np.random.Generator
) -> Iterator[Case]:
    """Most users label a few batches, of any usual strategy. Some pursue a recall target."""
    items, strategy = len(user.relevant), rng.choice(["auto", "top", "random"], p=[0.75, 0.2, 0.05])
    method, rounds = Method(ranker, strategy, min(10, items // 10 + 1)), SHORT_ROUNDS
    is_tiny = items <= variants.TINY
    if not is_tiny and rng.random() < LONG_SHARE:
        method = replace(method, strategy="auto", target_recall=0.8)
        rounds = min(LONG_ROUNDS, SHORT_ROUNDS + user.relevant.sum() // 4)
    elif rng.random() < (0.5 if is_tiny else 0.1):
        user = with_more_examples(user, rng)
    states = simulate(user, LocalSearcher(dataset, method, user.searcher_rng()))
    left = items - len(user.examples.rows)
    for state in islice(states, min(rounds, left // (2 * method.batch_size)) + 1):
        ranking = state.ranking
        evidence = gather(dataset.profile, ranking.feedback, ranking.model)
        scores = (ranking.scores[ranking.rows] - evidence.centre) / evidence.unit
        relevant = state.relevant[ranking.rows]
        yield Case.of(evidence, scores, relevant, np.ones(len(scores)))
        if not is_tiny and rng.random() < ENLARGED_SHARE:
            yield enlarged(evidence, scores, relevant, rng)


def collect(paths: list[Path], names: list[str], count: int, seed: int) -> dict[str, list[Case]]:
    """Each network's cases from `count` variants, and as many tiny ones. The files take turns."""
    sources = [(data := datasets.read(path), datasets.class_texts(path, data)) for path in paths]
    cases: dict[str, list[Case]] = {name: [] for name in names}
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        source = sources[number % len(sources)]
        for data, texts in (variants.draw(*source, rng), variants.tiny(*source, rng)):
            dataset = Dataset.of(data.vectors, data.distances, number)
            for name, found in cases.items():
                ranker = "auto" if name == LATE else name
                searches = DEFAULT_SEARCHES if ranker == "auto" else OTHER_SEARCHES
                for user in draw_users(data.classes, searches, rng.integers(2**32), texts=texts):
                    found += search(dataset, ranker, user, rng)
    return cases


def fit(cases: list[Case]) -> Network:
    """By the likelihood of the matches, with weight decay. A search with many counts no more."""
    summaries = np.array([case.evidence.summary() for case in cases])
    scores, items, matches = (
        np.array([getattr(case, name) for case in cases]) for name in ("scores", "items", "matches")
    )
    spreads = np.array([[case.evidence.spread] for case in cases])
    terms = np.stack([np.ones_like(scores), scores, np.arcsinh(scores / spreads)], axis=2)
    known = np.array([[case.evidence.positives] for case in cases])
    weights = 1 / np.maximum(known + matches.sum(axis=1, keepdims=True), 15)
    inputs = summaries.shape[1] + 1
    low, high = summaries.min(axis=0), summaries.max(axis=0) + 1e-3

    def network(flat: Floats) -> Network:
        hidden, output = np.split(flat, [inputs * HIDDEN])
        return Network(low, high, hidden.reshape(inputs, HIDDEN), output.reshape(-1, 3))

    def loss(flat: Floats) -> tuple[float, Floats]:
        net = network(flat)
        layer = net.layer(summaries)
        log_odds = np.einsum("cbt,ct->cb", terms, net.curves(summaries))
        value = (weights * (items * np.logaddexp(0, log_odds) - matches * log_odds)).sum()
        by_raw = np.einsum("cbt,cb->ct", terms, weights * (items * expit(log_odds) - matches))
        by_raw[:, 1:] *= expit(layer @ net.output[:, 1:])
        by_hidden = by_raw @ net.output[inputs:].T * (1 - layer[:, inputs:] ** 2)
        gradient = np.append(layer[:, :inputs].T @ by_hidden, layer.T @ by_raw)
        return value + decay @ flat**2, gradient + 2 * decay * flat

    start = np.random.default_rng(0).normal(0, 0.1, inputs * HIDDEN + 3 * (inputs + HIDDEN))
    # The linear map decays less, so that it and not the hidden layer carries the broad trends.
    decay = np.full(len(start), DECAY, float)
    network(decay).output[:inputs] /= 10
    network(start).output[inputs - 1] = -7, 3, 1
    options = {"maxiter": 400, "maxcor": 30}
    return network(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)


def write(fitted: dict[str, Network], path: Path) -> None:
    """One line for each array."""
    blocks = []
    for ranker, network in fitted.items():
        arrays = asdict(network).items()
        lines = [f'  "{name}": {json.dumps(array.round(4).tolist())}' for name, array in arrays]
        blocks.append(f' "{ranker}": {{\n' + ",\n".join(lines) + "\n }")
    path.write_text("{\n" + ",\n".join(blocks) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="vectors of one feature, with classes")
    parser.add_argument("--networks", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--variants", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=NETWORKS)
    args = parser.parse_args()
    cases = collect(args.files, args.networks, args.variants, args.seed)
    write(networks() | {ranker: fit(each) for ranker, each in cases.items()}, args.output)
    print_heading("Network", "Cases")
    for ranker, each in cases.items():
        print_row(ranker, len(each))


if __name__ == "__main__":
    main()
