"""A saved concept: a session's model, frozen under a name."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from warmer.client.bulk import groups
from warmer.client.connection import Connection, segment
from warmer.client.extras import require
from warmer.client.packing import File, FilePath, Filter, Vectors, content_of, dumps, pack_rows
from warmer.client.progress import progress
from warmer.client.queries import by_feature
from warmer.client.results import Matches
from warmer.schemas import limits, outcomes
from warmer.schemas.outcomes import Score, Scores

if TYPE_CHECKING:
    from warmer.client.classifier import ConceptClassifier


def counting(by: str | None, filter: Filter | None, merge_gap: float) -> dict[str, Any]:
    return {"by": by, "filter": dumps(filter or {}).decode(), "merge_gap": merge_gap}


class Concept:
    """Without a version, it stands for whichever is the latest."""

    def __init__(
        self, connection: Connection, collection_path: str, name: str, version: int | None = None
    ) -> None:
        self._connection, self._path = connection, f"{collection_path}/concepts/{segment(name)}"
        self._query: dict[str, Any] = {} if version is None else {"version": version}
        self.name = name

    def __repr__(self) -> str:
        return f"Concept({self.name!r})"

    def info(self) -> outcomes.Concept:
        return self._connection.get(outcomes.Concept, self._path, **self._query)

    def versions(self) -> list[outcomes.Concept]:
        """Newest first."""
        return self._connection.get(outcomes.Concepts, f"{self._path}/versions").concepts

    def delete(self) -> None:
        """With all its versions."""
        self._connection.send("DELETE", self._path)

    def score(self, vectors: Vectors) -> list[Score]:
        """One score for each row. Nothing is added to the collection."""
        rows = pack_rows(by_feature(vectors, lambda: self.info().features))
        scores: list[Score] = []
        with progress("Scoring") as show:
            for group in groups(rows, limits.PAGE):
                body = {"vectors": group}
                scores += self._connection.call(
                    Scores, "POST", f"{self._path}/score", body, params=self._query
                ).scores
                show(len(scores))
        return scores

    def score_file(self, file: File) -> Score:
        files = {"files": ("file", content_of(file))}
        reply = self._connection.call(
            Scores, "POST", f"{self._path}/score/upload", files=files, params=self._query
        )
        return reply.scores[0].model_copy(update={"id": None})

    def matches(
        self, since: int = 0, page_size: int = 100, collection: str | None = None
    ) -> Matches:
        """Among the items added or replaced after the collection's revision `since`.

        `collection` names another one to look in, which has the same features.
        """
        query = {"since": since, "limit": page_size} | self._query
        query |= {"within": collection} if collection else {}
        fetch = self._connection.pager(outcomes.Matches, f"{self._path}/matches", **query)
        return Matches(self._connection, outcomes.Match, fetch, "results")

    def count_events(
        self,
        by: str | None = None,
        *,
        filter: Filter | None = None,
        merge_gap: float = 0,
        since: int = 0,
        collection: str | None = None,
    ) -> outcomes.EventCounts:
        """As `Session.count_events`. `since` and `collection` are as for `matches`."""
        query = counting(by, filter, merge_gap) | {"since": since, "within": collection}
        path = f"{self._path}/events"
        return self._connection.get(outcomes.EventCounts, path, **query, **self._query)

    def save_onnx(self, path: FilePath) -> None:
        Path(path).write_bytes(
            self._connection.send("GET", f"{self._path}/onnx", params=self._query)
        )

    def to_sklearn(self) -> "ConceptClassifier":
        """A fitted classifier of vectors, which needs no server and can be pickled."""
        require("`to_sklearn`", "scikit-learn and onnxruntime", "sklearn", "onnxruntime")
        from warmer.client.classifier import ConceptClassifier

        info = self.info()
        version = {"version": info.version}  # another may be saved meanwhile
        return ConceptClassifier(
            info, self._connection.send("GET", f"{self._path}/onnx", params=version)
        )
