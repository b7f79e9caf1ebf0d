"""Milvus as the candidate index: one Milvus collection per segment, which Milvus shards."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import grpc
import numpy as np
from pymilvus import DataType, MilvusClient, MilvusException

from warmer.learning.arrays import Floats, Ints
from warmer.schemas.problems import Unavailable
from warmer.storage.indexes.interface import Fetch
from warmer.storage.subsets import Subset

MOST_RESULTS = 16_384  # Milvus's own limit on a search
IDS_PER_FILTER = 100_000
CONNECT_SECONDS = 5
NOT_FOUND, NOT_LOADED = 100, 101  # Milvus's error codes for a collection
_CAUSES = {
    NOT_FOUND: "it has lost a segment's index, which is rebuilt when a query replica restarts",
    grpc.StatusCode.DEADLINE_EXCEEDED: "it did not answer in time",
    grpc.StatusCode.UNAUTHENTICATED: "it refuses Warmer's token",
    grpc.StatusCode.PERMISSION_DENIED: "it refuses Warmer's token",
}


@cache
def _connect(url: str, token: str) -> Any:
    return MilvusClient(url, token=token, timeout=CONNECT_SECONDS)


def _name(segment_id: str) -> str:
    return f"warmer_{segment_id}"


def _lists(size: int) -> int:
    """At least Milvus's default, which Milvus Lite may use whatever it is asked for."""
    return min(max(128, int(size**0.5)), 4096)


def _outage(error: Any) -> Unavailable:
    """pymilvus wraps some of gRPC's errors in its own, and lets others through."""
    from_grpc = [each for each in (error, error.__cause__) if isinstance(each, grpc.RpcError)]
    cause = _CAUSES.get(from_grpc[0].code() if from_grpc else error.code)
    return Unavailable(f"Milvus is not available: {cause}" if cause else "Milvus is not available")


@dataclass(frozen=True)
class MilvusIndex:
    """A call without a timeout waits for ever, and pymilvus ignores some that are not integers."""

    url: str
    token: str = ""
    call_seconds: int = 30
    build_seconds: int = 3 * 3600  # for each step whose time grows with the segment's size
    kind = "milvus"

    @contextmanager
    def client(self) -> Iterator[Any]:
        try:
            yield _connect(self.url, self.token)
        except (MilvusException, grpc.RpcError) as error:
            raise _outage(error) from error

    def build(
        self,
        segment_id: str,
        folder: Path,
        size: int,
        sample: Floats,
        points: Iterable[Floats],
        compact: bool = False,
    ) -> None:
        name, start = _name(segment_id), 0
        with self.client() as client:
            schema = client.create_schema()
            schema.add_field("position", DataType.INT64, is_primary=True)
            schema.add_field("point", DataType.FLOAT_VECTOR, dim=sample.shape[1])
            client.create_collection(name, schema=schema, timeout=self.call_seconds)
            for chunk in points:
                rows = [{"position": i, "point": point} for i, point in enumerate(chunk, start)]
                client.insert(name, rows, timeout=self.call_seconds)
                start += len(chunk)
            client.flush(name, timeout=self.build_seconds)
            index = client.prepare_index_params()
            index.add_index(
                "point", index_type="IVF_FLAT", metric_type="IP", params={"nlist": _lists(size)}
            )
            client.create_index(name, index, timeout=self.build_seconds)
            client.load_collection(name, timeout=self.build_seconds)

    def open(self, segment_id: str, fetch: Fetch) -> "MilvusSearcher":
        name = _name(segment_id)
        with self.client() as client:
            if not client.has_collection(name, timeout=self.call_seconds):
                raise FileNotFoundError(name)
            # If this times out, Milvus goes on loading, and a later try finds it done.
            client.load_collection(name, timeout=self.call_seconds)
        return MilvusSearcher(self, name)

    def drop(self, segment_id: str) -> None:
        with self.client() as client:
            client.drop_collection(_name(segment_id), timeout=self.call_seconds)


@dataclass(frozen=True)
class MilvusSearcher:
    index: MilvusIndex
    name: str

    def _ask(
        self, query: Floats, limit: int, lists: int, among: Ints | None = None
    ) -> tuple[Ints, Floats]:
        with self.index.client() as client:
            search = partial(
                client.search,
                self.name,
                [query.tolist()],
                filter="" if among is None else f"position in {among.tolist()}",
                limit=min(limit, MOST_RESULTS),
                search_params={"metric_type": "IP", "params": {"nprobe": lists}},
                timeout=self.index.call_seconds,
            )
            try:
                (hits,) = search()
            except MilvusException as error:
                if error.code != NOT_LOADED:
                    raise
                # Milvus has released the collection from its memory since it was opened.
                client.load_collection(self.name, timeout=self.index.call_seconds)
                (hits,) = search()
        positions = np.array([hit["position"] for hit in hits], np.int64)
        return positions, np.array([hit["distance"] for hit in hits], np.float32)

    def search(
        self, query: Floats, count: int, allowed: Subset, effort: int
    ) -> tuple[Ints, Floats]:
        """Milvus takes no bitmap: a broad filter is applied after, a narrow one goes as ids."""
        kept, lists = allowed.count, _lists(allowed.size)
        if not kept:
            return np.empty(0, np.int64), np.empty(0, np.float32)
        limit = int(1.25 * count * allowed.size / kept)
        if limit <= MOST_RESULTS:
            # Its lists are drawn by inner product, which packs neighbours less tightly.
            probed = min(lists, 1 + 2 * lists * max(effort, count) // kept)
            positions, values = self._ask(query, limit, probed)
            passed = np.flatnonzero(allowed.has(positions))[:count]
            if len(passed) == min(count, kept):
                return positions[passed], values[passed]
        groups = np.array_split(allowed.positions(), 1 + kept // IDS_PER_FILTER)
        found = [self._ask(query, count, lists, among) for among in groups]
        positions, values = (np.concatenate(column) for column in zip(*found, strict=True))
        best = np.argsort(-values)[:count]
        return positions[best], values[best]
