"""Clients that keep a cluster busy, and keep their own record of what it acknowledged."""

import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np

from tests.cluster.pictures import picture
from tests.support.api import clusters, ids, item
from tests.support.watching import PATIENCE_SECONDS, eventually

DIM = 16
PAUSE_SECONDS = 0.2
IDLE_SECONDS = 1.5  # more of a pause while nothing waits for the clients


class Traffic:
    def __init__(self, api):
        self.api = api
        self.fixed = api.collection(clusters(3000, dim=DIM), name="fixed")
        self.changing = api.collection(name="changing", dim=DIM)
        self.photos = "/collections/photos"
        api.post("/collections", name="photos", preset="classic")
        api.indexed(self.fixed)
        self.question = {"positive": ["0", "5"], "negative": ["1"]}
        self.answer = ids(api.post(f"{self.fixed}/search", **self.question))

        self.items, self.revisions, self.doubtful = {}, [], []
        self.sessions, self.files, self.jobs = {}, {}, []
        self.refusals, self.steps = Counter(), Counter()
        self._clients = {
            "first writer": lambda n: self._write("a", n),
            "second writer": lambda n: self._write("b", n),
            "hasty writer": self._write_once,
            "labeller": self._label,
            "uploader": self._upload,
            "searcher": self._search,
        }
        self._stopping, self._threads = threading.Event(), ThreadPoolExecutor(len(self._clients))
        self._hurry = threading.Event()

    def __enter__(self):
        self._running = [self._threads.submit(self._repeat, name) for name in self._clients]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._hurry.set()
        self._threads.shutdown(wait=_[0] is None)
        self._raise_failures()

    def goes_on(self):
        """Returns once each client has done two more steps, so the next fault finds them busy."""
        before = self.steps.copy()

        def advanced():
            self._raise_failures()
            return all(self.steps[name] >= before[name] + 2 for name in self._clients)

        self._hurry.set()
        eventually(advanced)
        self._hurry.clear()

    def _raise_failures(self):
        for client in self._running:
            if client.done():
                client.result()

    def _repeat(self, name):
        for n in count():
            self._clients[name](n)
            self.steps[name] += 1
            self._hurry.wait(IDLE_SECONDS)
            if self._stopping.wait(PAUSE_SECONDS):
                return

    def _try(self, method, path, body=None, **options):
        """Nothing, if it was told to come back. Any other failure fails the test."""
        reply = self.api.request(method, path, body, **options)
        if reply.is_success:
            return reply.json()
        assert reply.status_code == 503, reply.text
        assert int(reply.headers["retry-after"]) >= 1
        self.refusals[reply.json()["detail"]] += 1
        return None

    def _insist(self, method, path, body=None, **options):
        headers = {"Idempotency-Key": uuid.uuid4().hex}
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (reply := self._try(method, path, body, headers=headers, **options)) is None:
            assert time.monotonic() < deadline
            time.sleep(PAUSE_SECONDS)
        return reply

    def _write(self, prefix, n):
        """New items, replacements and deletions, among ids of its own."""
        rng = np.random.default_rng([ord(prefix), n])
        chosen = [f"{prefix}{i}" for i in rng.choice(20 + 2 * n, 4, replace=False)]
        known = [name for name in chosen if name in self.items]
        if n % 4 == 3 and known:
            written = self._insist("POST", f"{self.changing}/items/delete", {"ids": known})
            assert written["count"] == len(known)
            for name in known:
                del self.items[name]
        else:
            items = [item(name, rng.integers(1, 99, DIM), metadata={"n": n}) for name in chosen]
            written = self._insist("POST", f"{self.changing}/items", {"items": items})
            self.items.update({each["id"]: each for each in items})
        self.revisions.append(written["revision"])

    def _write_once(self, n):
        """It never retries, so nothing hides a write that was only half done."""
        items = [item(f"h{n}-{i}", [n + 1] * DIM, metadata={"n": n}) for i in range(3)]
        if written := self._try("POST", f"{self.changing}/items", {"items": items}):
            self.items.update({each["id"]: each for each in items})
            self.revisions.append(written["revision"])
        else:
            self.doubtful.append(items)

    def _label(self, n):
        if n % 5 == 0:
            made = self._insist("POST", f"{self.fixed}/sessions", {"positive": ["2999"]})
            self.sessions[made["id"]] = {"version": made["version"], "positive": ["2999"]}
        name, record = list(self.sessions.items())[-1]
        self._insist("POST", f"/sessions/{name}/labels", {"positive": [str(n)]})
        record["version"] += 1
        record["positive"].append(str(n))
        assert str(n) in self._insist("GET", f"/sessions/{name}")["positive"]
        self.jobs.append(self._insist("POST", f"/sessions/{name}/batches", {"size": 3}))

    def _upload(self, n):
        name, content = f"{n}.png", picture(n)
        files = [("files", (name, content))]
        self.jobs.append(self._insist("POST", f"{self.photos}/media", files=files))
        self.files[name] = content
        self._stopping.wait(PAUSE_SECONDS)

    def _search(self, _):
        assert ids(self._insist("POST", f"{self.fixed}/search", self.question)) == self.answer
