"""Requests that are put to a release and again to today's server, and how answers are compared."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx
from pydantic import BaseModel

from tests.support.watching import PATIENCE_SECONDS, eventually

# Text for people, which may be reworded; cursors, which last only minutes; and previews, which are
# not stored.
_PRESENT_OR_NOT = ("detail", "reason", "error", "next_cursor", "preview_url")
# Their keys are the user's own, so an extra one is a difference and not a new field of the API.
_USERS_OWN = ("metadata", "vectors", "filter", "features", "pending_features")


class Question(BaseModel):
    """One request, made with the key or token that the record calls `key`.

    `files` maps ids to the names of sample files. `tolerance` applies to floats, as a share of
    their size or as a difference. `ignored` names fields that may differ between two right answers.
    """

    topic: str = ""
    path: str
    method: str = "GET"
    key: str = "admin"
    query: dict[str, Any] = {}
    body: Any = None
    form: dict[str, str] = {}
    files: dict[str, str] = {}
    headers: dict[str, str] = {}
    tolerance: float = 0
    ignored: list[str] = []
    answer: Any = None


class Server:
    """`is_idle` looks in the catalog, since the server's own jobs show nowhere else."""

    def __init__(
        self,
        url: str,
        keys: Mapping[str, str],
        tokens: Mapping[str, Question],
        samples: Path,
        is_idle: Callable[[], bool],
    ) -> None:
        self._keys, self._tokens, self._samples, self._is_idle = keys, tokens, samples, is_idle
        self.http = httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, trust_env=False)

    def close(self) -> None:
        self.http.close()

    def _credential(self, name: str) -> str:
        if name in self._tokens:
            return self.send(self._tokens[name]).raise_for_status().json()["token"]
        return self._keys[name]

    def send(self, question: Question) -> httpx.Response:
        files = question.files.items()
        return self.http.request(
            question.method,
            f"/v1{question.path}",
            params=question.query,
            json=question.body,
            data=question.form,
            files=[("files", (name, (self._samples / file).read_bytes())) for name, file in files],
            headers={
                "Authorization": f"Bearer {self._credential(question.key)}",
                **question.headers,
            },
        )

    def call(self, method: str, path: str, body: Any = None, **fields: Any) -> Any:
        """The JSON of a request that must succeed."""
        reply = self.send(Question(method=method, path=path, body=body, **fields))
        if not reply.is_success:
            raise RuntimeError(f"{method} {path} gave {reply.status_code}: {reply.text}")
        return reply.json() if reply.content else None

    def ended(self, job: dict[str, Any]) -> dict[str, Any]:
        while job["status"] in ("queued", "running"):
            job = self.call("GET", f"/jobs/{job['id']}", query={"wait": 30})
        return job

    def wait_until_idle(self) -> None:
        eventually(self._is_idle)

    def answer(self, question: Question) -> dict[str, Any]:
        """The reply, in a form that does not depend on the moment or the processor."""

        def lasting(name: str, value: Any) -> Any:
            if name in _USERS_OWN:
                return value
            if name in _PRESENT_OR_NOT:
                return bool(value)
            if isinstance(value, dict):
                return {k: lasting(k, v) for k, v in value.items() if k not in question.ignored}
            if name == "results":  # items whose scores are nearly equal may change places
                value = sorted(value, key=lambda hit: hit["id"])
            if isinstance(value, list):
                return [lasting("", each) for each in value]
            is_link = name.endswith("url") and (value or "").startswith("/v1/media/")
            return self._download(value) if is_link else value

        reply = self.send(question)
        body = reply.json() if reply.content else None
        return {"status": reply.status_code, "reply": lasting("", body)}

    def _download(self, link: str) -> dict[str, Any]:
        with closing(self.http.get(link)) as reply:
            if not reply.is_success:
                return {"status": reply.status_code}
            digest = hashlib.sha256(reply.content).hexdigest()
            return {"status": 200, "type": reply.headers["content-type"], "sha256": digest}


def differences(
    then: Any, now: Any, tolerance: float = 0, where: str = "", closed: bool = False
) -> Iterator[str]:
    """How an answer departs from the recorded one. It may have more fields, unless `closed`."""
    if isinstance(then, dict) and isinstance(now, dict):
        yield from (f"{where}.{name} is missing" for name in then.keys() - now.keys())
        if closed:
            yield from (f"{where}.{name} has appeared" for name in now.keys() - then.keys())
        for name in (name for name in then if name in now):
            inner = f"{where}.{name}"
            # A feature's description is the API's, though its name is the user's.
            is_closed = name in _USERS_OWN or (closed and not where.endswith("features"))
            yield from differences(then[name], now[name], tolerance, inner, is_closed)
    elif isinstance(then, list) and isinstance(now, list):
        if len(then) != len(now):
            yield f"{where} had {len(then)} entries, and has {len(now)}"
        else:
            for index, (before, after) in enumerate(zip(then, now, strict=True)):
                yield from differences(before, after, tolerance, f"{where}[{index}]", closed)
    elif isinstance(then, float) and isinstance(now, float):
        if not math.isclose(then, now, rel_tol=tolerance, abs_tol=tolerance):
            yield f"{where} was {then}, and is {now}"
    elif type(then) is not type(now) or then != now:
        yield f"{where} was {then!a}, and is {now!a}"
