"""A collection in Qdrant: on a server, or in the folder of the client's local mode.

Qdrant has no snapshots to read from. It scrolls in the order of ids, so a point that is there
throughout a pass is always seen.
"""

import os
import re
from collections.abc import Generator, Iterator, Sequence, Set
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from qdrant_client import QdrantClient
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from warmer.readers.columns import as_id
from warmer.readers.databases.table import Choice, Row
from warmer.schemas.problems import Invalid, Unavailable

POINTS_PER_REQUEST = 256
TIMEOUT_SECONDS = 60
DISTANCES = {"Cosine": "cosine", "Euclid": "euclidean"}


def _client(place: str) -> QdrantClient:
    if re.match("https?://", place):
        if re.search("[@?]", place):  # errors quote the address
            raise Invalid("give Qdrant's key in QDRANT_API_KEY, not in its address")
        key = os.environ.get("QDRANT_API_KEY", "").strip() or None
        return QdrantClient(place, api_key=key, timeout=TIMEOUT_SECONDS, check_compatibility=False)
    if not (folder := Path(place).expanduser()).joinpath("meta.json").exists():
        raise Unavailable("qdrant: takes a URL, or a folder that holds a meta.json")
    try:
        return QdrantClient(path=str(folder))
    except RuntimeError as error:  # only one client at a time can have the folder open
        raise Unavailable(f"Qdrant: {error}") from None


@contextmanager
def opened(address: str, choice: Choice) -> Iterator["QdrantTable"]:
    try:
        with closing(_client(address.partition(":")[2])) as client:
            yield QdrantTable(client, choice)
    except UnexpectedResponse as error:
        status = error.status_code or 500
        advice = "; check QDRANT_API_KEY" if status in (401, 403) else ""
        kind = Invalid if status < 500 and status != 429 else Unavailable
        raise kind(f"Qdrant answered with status {status}{advice}") from None
    except (ApiException, QdrantException) as error:
        raise Unavailable(f"Qdrant: {error}") from None


class QdrantTable:
    """The vector of a collection that names none is called "" here, as it is in Qdrant."""

    def __init__(self, client: QdrantClient, choice: Choice) -> None:
        self._client, self._id, self.name = client, choice.id, choice.table or ""
        if not client.collection_exists(self.name):
            raise Invalid(f"Qdrant has no collection {self.name!r}")
        config = client.get_collection(self.name).config.params.vectors or {}
        named = config if isinstance(config, dict) else {"": config}
        single = [name for name, each in named.items() if not each.multivector_config]
        self.vectors = choice.among(self.name, single)
        self.left_out = [name for name in named if name not in self.vectors]
        kinds = (named[name].distance.value for name in self.vectors)
        self.distances = [DISTANCES.get(kind, kind) for kind in kinds]
        self._wanted: Any = self.vectors if isinstance(config, dict) else True
        self._points: dict[str, Any] = {}  # by the id of their item

    def _row(self, point: Any) -> Row:
        values = point.payload or {}
        row_id = as_id(values.pop(self._id, None) if self._id else point.id)
        named = point.vector if isinstance(point.vector, dict) else {"": point.vector}
        return Row.digested(row_id, [named.get(name) for name in self.vectors], values)

    def _scroll(self) -> Iterator[Any]:
        offset = None
        while True:
            points, offset = self._client.scroll(
                self.name, limit=POINTS_PER_REQUEST, offset=offset, with_vectors=self._wanted
            )
            yield from points
            if offset is None:
                return

    def stamps(self) -> Sequence[tuple[str | None, str | None]]:
        stamps = []
        for point in self._scroll():
            row = self._row(point)
            self._points[row.id] = point.id
            stamps.append((row.id, row.stamp))
        return stamps

    def rows(self, ids: Set[str] | None) -> Generator[Row]:
        """Of those that `stamps` has seen, and that still have their id."""
        wanted = [(point, name) for name, point in self._points.items() if not ids or name in ids]
        for start in range(0, len(wanted), POINTS_PER_REQUEST):
            names = dict(wanted[start : start + POINTS_PER_REQUEST])
            for point in self._client.retrieve(self.name, list(names), with_vectors=self._wanted):
                if (row := self._row(point)).id == names[point.id]:
                    yield row
