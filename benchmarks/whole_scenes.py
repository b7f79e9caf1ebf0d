"""Searches for whole scenes in two collections of the same pictures, as without regions and with.

A picture's theme is its folder. THEMES is a JSON object that describes each folder in a few words.
The server is the one at WARMER_URL.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import typer

from benchmarks.scenes import MARKED, ROUNDS, search
from benchmarks.tables import decimals, print_heading, print_row
from warmer.client import Warmer
from warmer.learning.evaluation.metrics import mean_and_error

EXAMPLES = 2  # searches for each theme that start from a picture

Start = tuple[set[str], dict[str, Any]]


def from_sentences(members: dict[str, list[str]]) -> Iterator[Start]:
    for words, ids in members.items():
        yield set(ids), {"query": {"text": f"a photo of {words}"}}


def from_examples(members: dict[str, list[str]]) -> Iterator[Start]:
    rng = np.random.default_rng(0)
    for ids in members.values():
        for example in rng.choice(ids, EXAMPLES, replace=False).tolist():
            yield set(ids) - {example}, {"positive": [example]}


def main(first: str, second: str, themes: Path) -> None:
    with Warmer() as warmer:
        pair = [warmer.collection(name) for name in (first, second)]
        ids = sorted(item.id for item in pair[0].items())
        members = {
            words: [each for each in ids if each.startswith(f"{folder}/")]
            for folder, words in json.loads(themes.read_text()).items()
        }
        print_heading("Labels", *range(0, MARKED * ROUNDS + 1, MARKED))
        for name, starts in ("a sentence", from_sentences), ("a picture", from_examples):
            plain, other = (
                np.array([search(each, matches, **start) for matches, start in starts(members)])
                for each in pair
            )
            gains, errors = mean_and_error((other - plain)[..., 0])
            print_row(f"From {name}, in {first}", *decimals(plain[..., 0].mean(0)))
            print_row(f"What {second} adds", *map("{:+.3f} ± {:.3f}".format, gains, errors))


if __name__ == "__main__":
    typer.run(main)
