"""The time of a round in a session of many labels, over HTTP.

python -m benchmarks.long_session FOLDER [--labels 2000]
"""

import os
import time
from pathlib import Path
from statistics import median

import numpy as np
import typer

from benchmarks.scale import loading, rounds, servers
from benchmarks.scale.data import Synthetic

ITEMS, DIM, ROUNDS = 100_000, 384, 10


def main(folder: Path, labels: int = 2000) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    loading.write_parquet(folder / "long.parquet", ITEMS, DIM, ["cosine"])
    with servers.running(folder / "embedded", cluster=False) as server:
        environment = os.environ | {"WARMER_URL": server.url, "WARMER_API_KEY": server.key}
        command = loading.ingest_command("long", folder / "long.parquet", ["cosine"])
        loading.load(command, environment)
        target = rounds.Target(server.url, server.key, "long", Synthetic(ITEMS, DIM).classes)
        rounds.warm_up(target)
        usual, _ = rounds.time_and_recall(target, checked=0)

        def answers(rows: range) -> dict[str, list[str]]:
            ids, wanted = np.array(rows).astype(str), target.classes[rows] % 5 == 0
            return {"positive": ids[wanted].tolist(), "negative": ids[~wanted].tolist()}

        times = []
        with target.connect() as http:
            made = http.post("/collections/long/sessions", json=answers(range(labels))).json()
            for first in range(labels, labels + 10 * ROUNDS, 10):
                body = {**answers(range(first, first + 10)), "limit": rounds.LIMIT}
                start = time.perf_counter()
                http.post(f"/sessions/{made['id']}/labels", json=body)
                times.append(1000 * (time.perf_counter() - start))
        print(f"{labels} labels: {median(times):.0f} ms ({median(times) / usual:.1f} rounds)")


typer.run(main)
