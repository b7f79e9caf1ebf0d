"""A Warmer server as a `Searcher`. Each item's id must be its row in the data.

It reads the replies as plain JSON, so that a timing holds none of the Python client's parsing.
"""

from collections.abc import Mapping
from typing import Any

import httpx
import numpy as np

from warmer.learning.arrays import Floats, Ints
from warmer.learning.evaluation.local_searcher import Method
from warmer.learning.evaluation.simulation import Answers, Ranking


class HttpSearcher:
    def __init__(
        self, http: httpx.Client, collection: str, method: Method, depth: int, **settings: Any
    ) -> None:
        """A ranking holds the best `depth` items. `settings` go to every session."""
        self._http, self._collection, self._method, self._depth = http, collection, method, depth
        self._settings = {"ranker": method.ranker, **settings}

    def start(self, examples: Answers, text: Mapping[str, Floats]) -> None:
        body = self._settings | _ids(examples)
        if text:
            vectors = {feature: vector.tolist() for feature, vector in text.items()}
            body["query"] = {"vectors": vectors, "modality": "text"}
        session = self._http.post(f"/collections/{self._collection}/sessions", json=body).json()
        self.path = f"/sessions/{session['id']}"
        self._latest: Ranking | None = None

    def label(self, answers: Answers) -> None:
        """The reply holds the new ranking, so a round is one request."""
        body = _ids(answers) | {"limit": self._depth}
        page = self._http.post(f"{self.path}/labels", json=body).json()
        self._latest = Ranking(_rows(page["results"]))

    def ranking(self) -> Ranking:
        return self._latest or self._read(exact=False)

    def exact_ranking(self) -> Ranking:
        return self._read(exact=True)

    def batch(self) -> Ints:
        body = {"size": self._method.batch_size, "strategy": self._method.strategy}
        job = self._http.post(f"{self.path}/batches", json=body).json()
        while job["status"] in ("queued", "running"):
            job = self._http.get(f"/jobs/{job['id']}", params={"wait": 30}).json()
        if job["result"] is None:
            raise RuntimeError(f"the server gave no batch: {job}")
        return _rows(job["result"]["items"])

    def _read(self, exact: bool) -> Ranking:
        asked = {"limit": self._depth, "exact": exact}
        page = self._http.get(f"{self.path}/ranking", params=asked).json()
        return Ranking(_rows(page["results"]))


def _ids(answers: Answers) -> dict[str, Any]:
    return {
        "positive": answers.positive.astype(str).tolist(),
        "negative": answers.negative.astype(str).tolist(),
    }


def _rows(hits: list[dict[str, Any]]) -> Ints:
    return np.array([int(hit["id"]) for hit in hits], int)
