"""What matching a sentence's words adds to a round, in processor time.

Each item has 12 words, from 20,000 that follow Zipf's law, and their Chinese counterparts.
"""

import time
from statistics import median

import numpy as np
import typer

from benchmarks.tables import print_heading, print_row
from warmer.client import Warmer

WORDS, DIM, ROUNDS = 20_000, 64, 12


def _spelled(number: int) -> str:
    return "".join(chr(ord("a") + number * 7919 // 26**place % 26) for place in range(6))


def _chinese(number: int) -> str:
    return chr(0x4E00 + number % 3000) + chr(0x4E00 + number * 31 % 2999)


SENTENCES = {
    "No sentence": None,
    "A word of one item in 10,000": _spelled(12_000),
    "A word of half the items": _spelled(1),
    "Eight words": " ".join(map(_spelled, (1, 2, 5, 30, 80, 400, 2000, 9000))),
    "Six Chinese characters": "".join(map(_chinese, (3, 80, 2000))),
}


def main(items: int = 200_000) -> None:
    rng = np.random.default_rng(0)
    spelled, chinese = ([each(n) for n in range(WORDS + 1)] for each in (_spelled, _chinese))
    metadata = [
        {
            "speech": " ".join(spelled[n] for n in row),
            "caption": "".join(chinese[n] for n in row),
        }
        for row in (WORDS ** rng.random((items, 12))).astype(int).tolist()
    ]
    with Warmer(":memory:") as warmer:
        collection = warmer.create_collection("items", dim=DIM)
        collection.upsert(range(items), rng.normal(size=(items, DIM)), metadata)
        collection.wait_until_indexed()
        next(collection.search(positive=[0]))
        print_heading("Sentence", "First page, ms", "Later rounds, ms")
        for name, text in SENTENCES.items():
            session, times = collection.start(text=text, positive=[0]), []
            for number in range(1, ROUNDS + 1):
                start = time.process_time()
                session.label(positive=[number])
                times.append(1000 * (time.process_time() - start))
            print_row(name, f"{times[0]:.0f}", f"{median(times[1:]):.0f}")


if __name__ == "__main__":
    typer.run(main)
