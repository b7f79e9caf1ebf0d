"""A saved concept: a session's model, frozen under a name."""

from collections.abc import Iterator
from pathlib import Path

from warmer.client.bulk import groups
from warmer.client.connection import Connection, segment
from warmer.client.packing import FilePath, Vectors, content_of, pack_rows
from warmer.client.queries import by_feature
from warmer.schemas import limits, outcomes
from warmer.schemas.outcomes import Matches, Score, Scores
from warmer.schemas.sessions import Hit


class Concept:
    def __init__(self, connection: Connection, collection_path: str, name: str) -> None:
        self._connection, self._path = connection, f"{collection_path}/concepts/{segment(name)}"
        self.name = name

    def __repr__(self) -> str:
        return f"Concept({self.name!r})"

    def info(self) -> outcomes.Concept:
        return self._connection.get(outcomes.Concept, self._path)

    def delete(self) -> None:
        self._connection.send("DELETE", self._path)

    def score(self, vectors: Vectors) -> list[Score]:
        """One score for each row. Nothing is added to the collection."""
        rows = pack_rows(by_feature(vectors, lambda: self.info().features))
        scores: list[Score] = []
        for group in groups(rows, limits.PAGE):
            body = {"vectors": group}
            scores += self._connection.call(Scores, "POST", f"{self._path}/score", body).scores
        return scores

    def score_file(self, file: FilePath | bytes) -> Score:
        files = {"files": ("file", content_of(file))}
        reply = self._connection.call(Scores, "POST", f"{self._path}/score/upload", files=files)
        return reply.scores[0].model_copy(update={"id": None})

    def matches(self, since: int = 0, page_size: int = 100) -> Iterator[Hit]:
        """Among the items added or replaced after the collection's revision `since`."""
        query = {"since": since, "limit": page_size}
        for page in self._connection.pages(Matches, f"{self._path}/matches", query):
            yield from page.results

    def save_onnx(self, path: FilePath) -> None:
        Path(path).write_bytes(self._connection.send("GET", f"{self._path}/onnx"))
