"""Searches by sentence and by box for the things in a collection of annotated pictures.

BOXES is a JSON object that gives each picture's id a list of [kind, x, y, width, height], in shares
of the picture. The server is the one at WARMER_URL.
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import typer

from benchmarks.tables import decimals, print_heading, print_row
from warmer.client import Collection, Warmer
from warmer.learning.arrays import Bools, Floats
from warmer.learning.evaluation.metrics import average_precision, f1_at

MARKED, ROUNDS = 5, 2
HOLDERS = range(8, 100)  # of a kind that is searched for
SMALL_SHARE = 0.02

Box = tuple[float, float, float, float]


def area(box: Box) -> float:
    return box[2] * box[3]


def largest_boxes(path: Path) -> dict[str, dict[str, Box]]:
    """For each kind, its largest box in each picture that holds it."""
    boxes: dict[str, dict[str, Box]] = defaultdict(dict)
    for picture, annotations in json.loads(path.read_text()).items():
        for kind, x, y, width, height in annotations:
            box = x, y, min(width, 1 - x), min(height, 1 - y)
            boxes[kind][picture] = max(box, boxes[kind].get(picture, box), key=area)
    return {kind: held for kind, held in boxes.items() if len(held) in HOLDERS}


def search(collection: Collection, matches: set[str], **start: Any) -> list[tuple[float, ...]]:
    """Before each round and after the last: AP, the export's F1, and expected over true matches.

    The fourth number is whether the range of matches held the truth.
    """
    session = collection.start(group_by="parent", **start)
    found: list[str] = []
    figures = []
    for _ in range(ROUNDS + 1):
        hits, cutoff = list(session.ranking(page_size=1000)), session.cutoff()
        ranked = [hit.parent or hit.id for hit in hits]
        right = np.array([each in matches for each in found + ranked])
        f1 = f1_at(right, len(matches), cutoff.confirmed + cutoff.predicted)
        low, high = cutoff.expected.range.matches
        counted = cutoff.expected.matches / len(matches), low <= len(matches) <= high
        figures.append((average_precision(right, len(matches)), f1, *counted))
        marked = set(ranked[:MARKED])
        session.label(sorted(marked & matches), sorted(marked - matches), limit=0)
        found += marked & matches
    session.delete()
    return figures


def report(start: str, runs: Floats, small: Bools) -> None:
    precision, f1, expected, held = runs.transpose(2, 0, 1)
    print_heading(f"From {start}, after so many labels", *range(0, MARKED * ROUNDS + 1, MARKED))
    print_row(f"Average precision, all {len(runs)} kinds", *decimals(precision.mean(0)))
    print_row(f"The same for {small.sum()} small kinds", *decimals(precision[small].mean(0)))
    print_row("F1 of the default export", *decimals(f1.mean(0)))
    spreads = np.percentile(expected, [50, 10, 90], axis=0).T
    cells = ("{:.1f} ({:.1f} to {:.1f})".format(*each) for each in spreads)
    print_row("Expected over true matches: median (10th to 90th percentile)", *cells)
    print_row("The range of matches held", *map("{:.0%}".format, held.mean(0)))


def main(collection: str, boxes: Path) -> None:
    kinds, rng = largest_boxes(boxes), np.random.default_rng(0)
    small = np.array([np.median([*map(area, x.values())]) < SMALL_SHARE for x in kinds.values()])
    examples = [(rng.choice(sorted(held)).item(), held) for held in kinds.values()]
    queries = {
        "a sentence": [{"text": f"a photo of a {kind}"} for kind in kinds],
        "a box": [{"item": picture, "region": held[picture]} for picture, held in examples],
    }
    with Warmer() as warmer:
        pictures = warmer.collection(collection)
        for start, each in queries.items():
            pairs = zip(kinds.values(), each, strict=True)
            report(start, np.array([search(pictures, set(x), query=q) for x, q in pairs]), small)


if __name__ == "__main__":
    typer.run(main)
