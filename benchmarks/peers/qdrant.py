"""Qdrant's engine as a `Searcher`, with its three ways to recommend from examples.

qdrant-edge-py, of the `benchmarks` extra, runs the engine inside this process.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import qdrant_edge as edge

from benchmarks.peers.examples import ExampleKeeper
from warmer.learning.arrays import Floats, Ints
from warmer.learning.evaluation.simulation import Ranking

_POINTS_PER_WRITE = 2000


def _average_vector(positive: Floats, negative: Floats) -> edge.Query:
    """Qdrant's default. Its server makes this vector; the engine alone has no such query."""
    mean = positive.mean(axis=0)
    shift = mean - negative.mean(axis=0) if len(negative) else 0
    return edge.Query.Nearest((mean + shift).tolist())


def _examples(positive: Floats, negative: Floats) -> edge.RecommendQuery:
    return edge.RecommendQuery(positive.tolist(), negative.tolist())


QUERIES: dict[str, Callable[[Floats, Floats], edge.Query]] = {
    "average_vector": _average_vector,
    "best_score": lambda *both: edge.Query.RecommendBestScore(_examples(*both)),
    "sum_scores": lambda *both: edge.Query.RecommendSumScores(_examples(*both)),
}


@contextmanager
def loaded(vectors: Floats, folder: Path, index: bool) -> Iterator[edge.EdgeShard]:
    """A new shard with Qdrant's defaults, in which an id is a row. Without `index` it is exact."""
    config = edge.EdgeConfig(edge.EdgeVectorParams(vectors.shape[1], edge.Distance.Cosine))
    with closing(edge.EdgeShard.create(str(folder), config)) as shard:
        for start in range(0, len(vectors), _POINTS_PER_WRITE):
            rows = enumerate(vectors[start : start + _POINTS_PER_WRITE].tolist(), start)
            shard.update(edge.UpdateOperation.upsert_points([edge.Point(*row) for row in rows]))
        if index:
            shard.optimize()
        shard.flush()
        yield shard


class QdrantSearcher(ExampleKeeper):
    """Qdrant does not choose items to label, so a batch is the top of the ranking."""

    def __init__(
        self,
        shard: edge.EdgeShard,
        vectors: Floats,
        query: str,
        depth: int,
        batch_size: int = 10,
        hnsw_ef: int | None = None,
    ) -> None:
        super().__init__(vectors)
        self._shard, self._query, self._depth = shard, QUERIES[query], depth
        self._batch_size, self._hnsw_ef = batch_size, hnsw_ef

    def ranking(self) -> Ranking:
        self._latest = self._search(edge.SearchParams(hnsw_ef=self._hnsw_ef))
        return self._latest

    def exact_ranking(self) -> Ranking:
        return self._search(edge.SearchParams(exact=True))

    def batch(self) -> Ints:
        return self._latest.rows[: self._batch_size]

    def _search(self, parameters: edge.SearchParams) -> Ranking:
        labelled = edge.HasIdCondition(set(self.answers.rows.tolist()))
        request = edge.QueryRequest(
            limit=self._depth,
            query=self._query(*self.examples()),
            filter=edge.Filter(must_not=[labelled]),
            params=parameters,
        )
        return Ranking(np.array([point.id for point in self._shard.query(request)], int))
