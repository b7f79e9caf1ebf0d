"""A server with something of everything in it, in proportion to one number, and the ways in."""

import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from PIL import Image

from benchmarks import loading, long_files
from benchmarks.scale.data import Synthetic
from benchmarks.servers import WARMER, Server
from warmer.backports import cached_property
from warmer.client import Collection, Project, Session, Warmer
from warmer.client.packing import pack

DIM, WORDS, BRANDS, CLASSES = 384, 5000, 200, 10


def catalogue(data: Synthetic) -> Iterator[dict[str, Any]]:
    """Words and tags follow Zipf's law, and nearly every caption is unlike the others."""
    rng, row = np.random.default_rng(0), 0
    for chunk in data.chunks():
        drawn = (WORDS ** rng.random((len(chunk), 8))).astype(int).tolist()
        numbers = rng.integers(0, [BRANDS, 1000, 50_000, 12], (len(chunk), 4)).tolist()
        for vector, words, (brand, folder, cents, month) in zip(chunk, drawn, numbers, strict=True):
            metadata = {
                "brand": f"brand {brand}",
                "folder": f"photos/{folder:03}",
                "price": cents / 100,
                "added": f"2024-{month + 1:02}-{folder % 28 + 1:02}",
                "caption": " ".join(f"w{word}" for word in words[:6]),
                "tags": [f"w{word}" for word in words[6:]],
            }
            yield {"id": str(row), "vectors": {"default": pack(vector)}, "metadata": metadata}
            row += 1


@dataclass(eq=False)
class Site:
    """Each part is made when it is first asked for.

    For each 10,000 `items` it has 500 pictures, a minute each of sound and video, and 100 each of
    collections, sessions, labels in one session, and answers in a project.
    """

    server: Server
    http: httpx.Client
    warmer: Warmer
    folder: Path
    items: int

    def call(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        """Waits for a job, and fetches its file."""
        reply = self.http.request(method, path, json=body, params=query)
        if reply.status_code != 202:
            return reply.json() if "json" in reply.headers.get("content-type", "") else None
        job = reply.json()
        while job["status"] in ("queued", "running"):
            job = self.http.get(f"/jobs/{job['id']}", params={"wait": 30}).json()
        assert job["status"] == "succeeded", job["error"]
        if "url" in job["result"]:
            self.http.get(self.server.url + job["result"]["url"])
        return job["result"]

    def run(self, *arguments: object) -> None:
        words = [json.dumps(each) if isinstance(each, dict) else str(each) for each in arguments]
        variables = {"WARMER_URL": self.server.url, "WARMER_API_KEY": self.server.key}
        variables["WARMER_DATA"] = str(self.folder / "data")
        done = subprocess.run(
            [WARMER, *words], env=os.environ | variables, cwd=self.folder, capture_output=True
        )
        assert not done.returncode, done.stderr.decode()

    @cached_property
    def data(self) -> Synthetic:
        return Synthetic(self.items, DIM)

    @cached_property
    def vectors(self) -> np.ndarray:
        return np.concatenate(list(self.data.chunks()))

    @cached_property
    def bodies(self) -> list[bytes]:
        return list(loading.json_bodies(self.data))

    @cached_property
    def shards(self) -> Path:
        (shards := self.folder / "files" / "shards").mkdir()
        loading.write_shards(shards, self.data, "parquet")
        return shards

    @cached_property
    def pictures(self) -> Path:
        rng, root = np.random.default_rng(0), self.folder / "files" / "pictures"
        for number in range(self.items // 20):
            path = root / str(number // 100) / f"{number}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(rng.integers(0, 256, (8, 8, 3), np.uint8)).resize((64, 64)).save(path)
        return root

    @cached_property
    def gallery(self) -> str:
        self.run("ingest", "gallery", self.pictures, "--preset", "classic")
        return "gallery"

    def _long_file(self, name: str, write: Any) -> Path:
        seconds = max(5, 60 * self.items // 10_000)
        write(path := self.folder / "files" / name, seconds, np.arange(2, seconds, 20))
        return path

    @cached_property
    def sound(self) -> Path:
        return self._long_file("stream.wav", long_files.write_sound)

    @cached_property
    def video(self) -> Path:
        return self._long_file("view.mp4", long_files.write_video)

    @cached_property
    def c(self) -> Collection:
        """The collection `c`, with its sessions."""
        made = self.warmer.create_collection("c", dim=DIM)
        list(made.upsert_stream(catalogue(self.data)))
        made.wait_until_indexed()
        for number in range(self.items // 100):
            made.start([number], [number + 1]).label([number + 2], limit=0)
        return made

    @cached_property
    def others(self) -> list[str]:
        names = [f"other {number}" for number in range(self.items // 100)]
        for name in names:
            self.warmer.create_collection(name, dim=DIM).upsert(range(20), self.vectors[:20])
        return names

    def labels(self, number: int = 0) -> dict[str, list[str]]:
        """A third are matches. Each `number` wants other classes."""
        is_wanted = self.data.classes // 5 == number % 30
        count = self.items // 300
        right, wrong = np.flatnonzero(is_wanted)[:count], np.flatnonzero(~is_wanted)[: 2 * count]
        return {"positive": list(map(str, right)), "negative": list(map(str, wrong))}

    @cached_property
    def session(self) -> Session:
        made = self.c.start(**self.labels(), name="s")
        made.save_concept("k")
        return made

    @cached_property
    def project(self) -> Project:
        made = self.c.start_project("p", [f"k{number}" for number in range(CLASSES)])
        classes = self.data.classes[: self.items // 100] % CLASSES
        made.answer({row: f"k{number}" for row, number in enumerate(classes)})
        return made

    def new(self, turn: int) -> str:
        """An id that no other turn gets, and that has no label yet."""
        return str(self.items - 1 - turn)
