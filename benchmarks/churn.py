"""Disk and memory of the embedded form over days of churn at a steady size.

The engine runs in this process, with its workers, and the clock jumps an hour after each step.
docs/results/speed.md has the figures.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import psutil

from benchmarks.tables import print_heading, print_row
from warmer.client.packing import pack
from warmer.engine.use_cases import Engine
from warmer.schemas.collections import NewCollection
from warmer.schemas.items import Deletion, MetadataChanges, Upsert
from warmer.schemas.keys import Caller
from warmer.schemas.outcomes import NewExport
from warmer.schemas.sessions import LabelRound, NewBatch, NewSession, SessionSettings
from warmer.server import wiring
from warmer.server.settings import Settings
from warmer.storage.catalog import job_table
from warmer.storage.feature_cache import MemoryCache

ADMIN, HOUR_SECONDS = Caller(), 3600
CHANGED_SHARE = 0.1  # of the items are replaced in an hour, on average, and as many are edited


class Churn:
    def __init__(self, engine: Engine, items: int, dim: int) -> None:
        self._engine, self._dim, self._rng = engine, dim, np.random.default_rng(0)
        self._alive = range(items)
        self._create("kept", self._alive)
        self._session = engine.sessions.create(ADMIN, "kept", NewSession()).id

    def _create(self, name: str, ids: range) -> None:
        features = {"v": {"dim": self._dim}}
        self._engine.collections.create(ADMIN, NewCollection(name=name, features=features))
        self._put(name, ids)

    def _put(self, name: str, ids: range) -> None:
        """In requests of many sizes, as real callers send them."""
        while ids:
            size = self._rng.integers(100, 1000)
            vectors = self._rng.standard_normal((size, self._dim), np.float32)
            pairs = zip(ids, vectors, strict=False)
            items = [{"id": str(n), "vectors": {"v": pack(vector)}} for n, vector in pairs]
            self._engine.items.upsert(ADMIN, name, Upsert(items=items))
            ids = ids[size:]

    def step(self, hour: int) -> None:
        engine, old = self._engine, self._alive
        changed = int(CHANGED_SHARE * len(old) * self._rng.uniform(0.5, 1.5))
        self._alive = range(old.start + changed, old.stop + changed)
        self._put("kept", self._alive[-changed:])
        engine.items.delete(ADMIN, "kept", Deletion(ids=list(map(str, old[:changed]))))
        edits = [{"id": str(n), "metadata": {"hour": hour}} for n in self._alive[:changed]]
        engine.items.change_metadata(ADMIN, "kept", MetadataChanges(items=edits))

        candidates = list(map(str, self._alive[:1000]))
        engine.sessions.change(ADMIN, self._session, SessionSettings(candidates=candidates))
        session = engine.sessions.create(ADMIN, "kept", NewSession()).id
        engine.rounds.label(ADMIN, session, LabelRound(positive=candidates[:3]))
        engine.batches.request(ADMIN, session, NewBatch())
        engine.exports.request(ADMIN, session, NewExport())

        self._create("passing", range(changed))
        engine.collections.delete(ADMIN, "passing")


def wait_for_jobs(engine: Engine) -> None:
    while True:
        with engine.catalog.read() as connection:
            if not job_table.count_due(connection):
                return
        time.sleep(0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=4000)
    parser.add_argument("--dim", type=int, default=384)
    parser.add_argument("--days", type=int, default=3)
    args = parser.parse_args()
    real_time, hours, days = time.time, 0, []
    with (
        TemporaryDirectory() as folder,
        mock.patch("time.time", lambda: real_time() + hours * HOUR_SECONDS),
        # Files get their times from the real clock, so those of a running job would look old.
        mock.patch("warmer.engine.workspaces.remove_abandoned"),
        # At their usual sizes the caches take days to fill, which would hide a leak.
        mock.patch("warmer.engine.use_cases.MemoryCache", lambda: MemoryCache(2**20)),
        mock.patch("warmer.engine.result_cache.CAPACITY_BYTES", 3 * 2**20),
    ):
        settings = Settings(
            data=folder, exact_items=args.items // 4, session_idle_seconds=24 * HOUR_SECONDS
        )
        with wiring.embedded_engine(settings) as engine:
            churn, sizes = Churn(engine, args.items, args.dim), []
            print_heading("Day", "Most disk", "Of day 1", "Most private memory", "Of day 1")
            while hours < 24 * args.days:
                churn.step(hours)
                wait_for_jobs(engine)
                hours += 1
                engine.upkeep.run()
                engine.replica.tidy()
                wait_for_jobs(engine)
                disk = sum(path.stat().st_size for path in Path(folder).rglob("*"))
                memory = psutil.Process().memory_info()
                sizes.append((disk / 1e6, (memory.rss - memory.shared) / 1e6))
                if hours % 24 == 0:
                    days.append(np.max(sizes[-24:], axis=0))
                    (disk, private), ratios = days[-1], days[-1] / days[0]
                    cells = f"{disk:.0f} MB", f"{ratios[0]:.2f}", f"{private:.0f} MB"
                    print_row(len(days), *cells, f"{ratios[1]:.2f}")


if __name__ == "__main__":
    main()
