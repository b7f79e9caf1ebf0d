"""Whether a rename, and asking which items are labelled, cost more as sessions become many.

python -m benchmarks.renames [--sessions 50000]
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.tables import print_heading, print_row
from warmer.engine.use_cases import Engine
from warmer.schemas.collections import NewCollection
from warmer.schemas.items import ItemIds, Renames, Upsert
from warmer.schemas.keys import Caller
from warmer.schemas.sessions import NewSession
from warmer.server import wiring
from warmer.server.settings import Settings

ITEMS, FEW, TURNS = 1000, 50, 50
ADMIN = Caller()


def fill(engine: Engine, name: str, sessions: int) -> None:
    """Every session has item 0 as a match, and two more from the first half of the items."""
    rng = np.random.default_rng(0)
    engine.collections.create(ADMIN, NewCollection(name=name, features={"v": {"dim": 8}}))
    vectors = rng.normal(size=(ITEMS, 8)).tolist()
    items = [{"id": str(i), "vectors": {"v": vector}} for i, vector in enumerate(vectors)]
    engine.items.upsert(ADMIN, name, Upsert(items=items))
    for others in rng.integers(1, ITEMS // 2, (sessions, 2)).astype(str).tolist():
        engine.sessions.create(ADMIN, name, NewSession(positive=["0", *others]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sessions", type=int, default=50_000)
    sizes = FEW, parser.parse_args().sessions
    swap = Renames(items=[{"id": "0", "to": "1"}, {"id": "1", "to": "0"}])
    with (
        TemporaryDirectory() as folder,
        wiring.embedded_engine(Settings(data=Path(folder), queues=[])) as engine,
    ):
        for size in sizes:
            fill(engine, str(size), size)

        def asking(item_id: str) -> Callable[[str], object]:
            return lambda name: engine.labelled.among(ADMIN, name, ItemIds(ids=[item_id]))

        calls: dict[str, Callable[[str], object]] = {
            "Swapping two labelled ids": lambda name: engine.renaming.rename(ADMIN, name, swap),
            "Is it labelled? In every session": asking("0"),
            "Is it labelled? In none": asking(str(ITEMS - 1)),
        }
        print_heading("Median ms", *(f"{size:,} sessions" for size in sizes), "Ratio")
        for title, call in calls.items():
            costs = np.zeros((TURNS, len(sizes)))
            for turn, column in np.ndindex(costs.shape):
                start = time.perf_counter()
                call(str(sizes[column]))
                costs[turn, column] = 1000 * (time.perf_counter() - start)
            few, many = np.median(costs, axis=0)
            print_row(title, f"{few:.2f}", f"{many:.2f}", f"{many / few:.2f}")


if __name__ == "__main__":
    main()
