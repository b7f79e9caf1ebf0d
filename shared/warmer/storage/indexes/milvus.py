"""Milvus as the candidate index: one Milvus collection per segment, which Milvus shards."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import grpc
import numpy as np
from cachetools import LRUCache
from pymilvus import DataType, MilvusClient, MilvusException

from warmer.learning.arrays import Floats, Ints
from warmer.scheduling.interpreter import aside
from warmer.schemas.problems import Unavailable
from warmer.storage.indexes.interface import Fetch
from warmer.storage.subsets import Subset

MOST_RESULTS = 16_384  # Milvus's own limit on a search
IDS_PER_FILTER = 100_000
VALUES_PER_QUERY = 4096
LOOKED_UP = {"row", "key", "id_hash", "parent_key", "parent_hash"}
RECORDS_REMEMBERED = 40_000
CONNECT_SECONDS = 5
NOT_FOUND, NOT_LOADED = 100, 101  # Milvus's error codes for a collection
# Its codes for "not ready", "unavailable" and two kinds of "too many requests". pymilvus gives its
# own timeouts and failures to connect the first two.
PASSING = (1, 2, 4, 8)
_CAUSES = {
    3: "it has reached its memory limit",
    7: "it has reached its disk limit",
    9: "it has reached a quota, such as that of its memory or disk",
    102: "it has reached its limit on collections",
    NOT_FOUND: "it has lost a segment's index, which is rebuilt when a query replica restarts",
    grpc.StatusCode.DEADLINE_EXCEEDED: "it did not answer in time",
    grpc.StatusCode.UNAUTHENTICATED: "it refuses Warmer's token",
    grpc.StatusCode.PERMISSION_DENIED: "it refuses Warmer's token",
}

Record = tuple[int, ...]
"""One point's value in each column."""

# By collection, column and value. A round asks several times about the points that it has found.
_recent: LRUCache[tuple[str, str, int], list[Record]] = LRUCache(
    RECORDS_REMEMBERED, getsizeof=lambda records: max(len(records), 1)
)
_recent_lock = threading.Lock()


@cache
def _connect(url: str, token: str) -> Any:
    return MilvusClient(url, token=token, timeout=CONNECT_SECONDS)


def _name(segment_id: str) -> str:
    return f"warmer_{segment_id}"


def _lists(size: int) -> int:
    """At least Milvus's default, which Milvus Lite may use whatever it is asked for."""
    return min(max(128, int(size**0.5)), 4096)


class BuildRefused(Unavailable):
    """It lasts until the operator acts, and each try sends Milvus a whole segment."""

    retry_after_seconds = 300


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except MilvusException as error:
        if not isinstance(error.code, int) or error.code in PASSING:
            raise
        cause = _CAUSES.get(error.code, f"its error code is {error.code}")
        raise BuildRefused(f"Milvus refuses to build an index: {cause}") from error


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
    is_remote = True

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
        columns: Mapping[str, Ints] | None = None,
    ) -> None:
        name, start, columns = _name(segment_id), 0, columns or {}
        with self.client() as client, _refusals():
            schema = client.create_schema()
            schema.add_field("position", DataType.INT64, is_primary=True)
            schema.add_field("point", DataType.FLOAT_VECTOR, dim=sample.shape[1])
            for column in columns:
                schema.add_field(column, DataType.INT64)
            client.create_collection(name, schema=schema, timeout=self.call_seconds)
            for chunk in points:
                rows = [{"position": i, "point": point} for i, point in enumerate(chunk, start)]
                for column, values in columns.items():
                    for row, value in zip(
                        rows, values[start : start + len(rows)].tolist(), strict=True
                    ):
                        row[column] = value
                client.insert(name, rows, timeout=self.call_seconds)
                start += len(chunk)
            client.flush(name, timeout=self.build_seconds)
            index = client.prepare_index_params()
            index.add_index(
                "point", index_type="IVF_FLAT", metric_type="IP", params={"nlist": _lists(size)}
            )
            for column in columns.keys() & LOOKED_UP:
                index.add_index(column, index_type="INVERTED")
            client.create_index(name, index, timeout=self.build_seconds)
            client.load_collection(name, timeout=self.build_seconds)

    def open(self, segment_id: str, fetch: Fetch) -> "MilvusSearcher":
        name = _name(segment_id)
        with self.client() as client:
            if not client.has_collection(name, timeout=self.call_seconds):
                raise FileNotFoundError(name)
            # If this times out, Milvus goes on loading, and a later try finds it done.
            client.load_collection(name, timeout=self.call_seconds)
            fields = client.describe_collection(name, timeout=self.call_seconds)["fields"]
        return MilvusSearcher(
            self, name, [each["name"] for each in fields if each["name"] != "point"]
        )

    def drop(self, segment_id: str) -> None:
        with self.client() as client:
            client.drop_collection(_name(segment_id), timeout=self.call_seconds)


@dataclass(frozen=True)
class MilvusSearcher:
    index: MilvusIndex
    name: str
    columns: Sequence[str]  # the first is `position`

    def _call(self, request: Callable[..., Any]) -> Any:
        """`request` takes the client."""
        with aside(), self.index.client() as client:
            try:
                return request(client)
            except MilvusException as error:
                if error.code != NOT_LOADED:
                    raise
                # Milvus has released the collection from its memory since it was opened.
                client.load_collection(self.name, timeout=self.index.call_seconds)
                return request(client)

    def _remembered(self, entities: Iterable[Mapping[str, int]]) -> list[Record]:
        records = [tuple(entity[column] for column in self.columns) for entity in entities]
        with _recent_lock:
            _recent.update(((self.name, "position", each[0]), [each]) for each in records)
        return records

    def having(self, column: str, values: Ints) -> dict[str, Ints]:
        with _recent_lock:
            known = {value: _recent.get((self.name, column, value)) for value in values.tolist()}
        records = [record for found in known.values() for record in found or ()]
        missing, at = [v for v, found in known.items() if found is None], self.columns.index(column)
        for start in range(0, len(missing), VALUES_PER_QUERY):
            answers: dict[int, list[Record]] = {
                v: [] for v in missing[start : start + VALUES_PER_QUERY]
            }
            for record in self._query(f"{column} in {list(answers)}"):
                answers[record[at]].append(record)
                records.append(record)
            with _recent_lock:
                _recent.update(
                    ((self.name, column, v), found)
                    for v, found in answers.items()
                    if len(found) < MOST_RESULTS
                )
        table = np.array(records, np.int64).reshape(-1, len(self.columns))
        return dict(zip(self.columns, table.T, strict=True))

    def _query(self, condition: str, low: int = 0, high: int = 2**31) -> list[Record]:
        """Milvus gives only so many at once, so a full answer is asked for again in halves."""
        entities = self._call(
            lambda client: client.query(
                self.name,
                filter=f"{condition} and position >= {low} and position < {high}",
                output_fields=list(self.columns),
                limit=MOST_RESULTS,
                timeout=self.index.call_seconds,
            )
        )
        if len(entities) < MOST_RESULTS:
            return self._remembered(entities)
        middle = int(np.median([entity["position"] for entity in entities]))
        return self._query(condition, low, middle) + self._query(condition, middle, high)

    def _ask(
        self, query: Floats, limit: int, lists: int, among: Ints | None = None
    ) -> tuple[Ints, Floats]:
        (hits,) = self._call(
            lambda client: client.search(
                self.name,
                [query.tolist()],
                filter="" if among is None else f"position in {among.tolist()}",
                limit=min(limit, MOST_RESULTS),
                output_fields=list(self.columns),
                search_params={"metric_type": "IP", "params": {"nprobe": lists}},
                timeout=self.index.call_seconds,
            )
        )
        self._remembered(hit["entity"] for hit in hits)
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
