"""How much each label teaches: Warmer, over HTTP, beside Qdrant, an SVM and scikit-activeml.

All meet the same simulated users. docs/results/quality.md has the method and the figures.
"""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import datasets, protocol, servers
from benchmarks.http_searcher import HttpSearcher
from benchmarks.peers import activeml, qdrant
from benchmarks.peers.linear_svm import LinearSvmSearcher
from benchmarks.peers.loading import FILE_HELP, load_warmer, unit_vectors
from benchmarks.protocol import BATCH, DEPTH, LABELS
from benchmarks.tables import decimals, print_heading, print_row, with_error
from warmer.cli.labelled_data import read_vectors
from warmer.learning.arrays import Floats
from warmer.learning.evaluation.local_searcher import Method
from warmer.learning.evaluation.simulation import Ranking, Searcher, draw_users
from warmer.learning.rankers import RANKERS
from warmer.learning.strategies import STRATEGIES

COLLECTION = "quality"


def searchers(
    feature: str, vectors: Floats, methods: Sequence[Method], strategies: Sequence[str]
) -> Iterator[tuple[str, Searcher[Ranking]]]:
    """Each system is loaded and running only while its searchers are in use."""
    with TemporaryDirectory() as folder, servers.running(Path(folder), cluster=False) as server:
        load_warmer(server, COLLECTION, feature, vectors)
        with server.connect() as http:
            for method in methods:
                name = f"Warmer, strategy `{method.strategy}`"
                yield name, HttpSearcher(http, COLLECTION, method, DEPTH)
    with TemporaryDirectory() as folder, qdrant.loaded(vectors, Path(folder), index=False) as shard:
        for query in qdrant.QUERIES:
            yield f"Qdrant `{query}`", qdrant.QdrantSearcher(shard, vectors, query, DEPTH, BATCH)
    yield "Linear SVM, labelling the top", LinearSvmSearcher(vectors, False, DEPTH, BATCH)
    yield "Linear SVM, labelling the margin", LinearSvmSearcher(vectors, True, DEPTH, BATCH)
    for strategy in strategies:
        searcher = activeml.ActivemlSearcher(vectors, strategy, DEPTH, BATCH)
        yield f"scikit-activeml `{strategy}`", searcher


def labels_to_reach(curve: Floats, figure: float) -> str:
    """Where a mean curve first reaches `figure`, with a straight line between two rounds."""
    labels = np.arange(LABELS[-1] + 1)
    reached = np.interp(labels, LABELS, curve) >= figure
    return str(labels[reached][0]) if reached.any() else f"over {LABELS[-1]}"


def print_results(collection: str, curves: Mapping[str, Floats]) -> None:
    """The last two columns compare the first method with each of the others."""
    print_heading(collection, *LABELS, "Mean", "Warmer's lead", "Labels that Warmer needs")
    first = next(iter(curves.values()))
    for name, runs in curves.items():
        figures = decimals([*runs.mean(axis=0), protocol.mean_after_labels(runs).mean()])
        lead = with_error(protocol.mean_after_labels(first - runs))
        needed = labels_to_reach(first.mean(axis=0), runs[:, -1].mean())
        print_row(name, *figures, *(("", "") if runs is first else (lead, needed)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help=FILE_HELP)
    parser.add_argument("--ranker", choices=RANKERS, default="auto")
    parser.add_argument("--strategies", nargs="+", choices=STRATEGIES, default=["auto", "top"])
    parser.add_argument("--activeml", nargs="*", choices=activeml.STRATEGIES, default=activeml.BEST)
    parser.add_argument("--searches", type=int, default=protocol.SEARCHES)
    parser.add_argument("--wrong-rate", type=float, default=0.0)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    methods = [Method(args.ranker, strategy, BATCH) for strategy in args.strategies]

    for path in args.files:
        data = read_vectors(path)
        vectors, texts = unit_vectors(data), datasets.class_texts(path, data)
        users = draw_users(data.classes, args.searches, args.seed, args.wrong_rate, texts)
        curves = {
            name: protocol.curves((user, searcher) for user in users)
            for name, searcher in searchers(
                next(iter(data.vectors)), vectors, methods, args.activeml
            )
        }
        print_results(f"`{path.stem}`", curves)


if __name__ == "__main__":
    main()
