"""Runs the searches of `warmer eval`, and reports them as a table, a CSV file and a plot."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from rich import box
from rich.console import Console
from rich.table import Table

from warmer.cli.curves import add_legend, draw_curves
from warmer.cli.labelled_data import LabelledData, tracked
from warmer.learning.arrays import Floats
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method
from warmer.learning.evaluation.metrics import mean_and_error
from warmer.learning.evaluation.simulation import MEASURES, draw_users, learning_curve

_METHODS_PER_TABLE = 4  # what fits 80 columns


@dataclass(frozen=True, eq=False)
class Results:
    """`curves` holds each method's values: (searches, len(labels), len(MEASURES))."""

    description: str
    labels: list[int]
    curves: dict[Method, Floats]


def run(
    labelled: LabelledData,
    methods: Sequence[Method],
    rounds: int,
    searches: int,
    wrong_rate: float,
    seed: int,
) -> Results:
    """Every method meets the same users. The rounds end early if no item is left to label."""
    dataset = Dataset.of(labelled.vectors, labelled.distances, seed, labelled.senses)
    users = draw_users(labelled.classes, searches, seed, wrong_rate)
    items, batch_size = len(labelled.classes), methods[0].batch_size
    labels = [*range(0, items - 1, batch_size), items - 1][: rounds + 1]
    curves = {}
    for method in methods:
        runs = [
            learning_curve(
                user, LocalSearcher(dataset, method, user.searcher_rng()), len(labels) - 1
            )
            for user in tracked(users, _name(method))
        ]
        curves[method] = np.array(runs)
    classes = len(np.unique(labelled.classes[labelled.classes >= 0]))
    return Results(f"{items:,} items, {classes:,} classes, {searches:,} searches", labels, curves)


def print_table(results: Results) -> None:
    console, methods = Console(highlight=False), list(results.curves)
    console.print(f"Average precision ± standard error; {results.description}")
    for first in range(0, len(methods), _METHODS_PER_TABLE):
        shown = methods[first : first + _METHODS_PER_TABLE]
        headings = (f"{method.ranker} /\n{method.strategy}" for method in shown)
        table = Table("labels", *headings, box=box.SIMPLE_HEAD)
        for step, labels in enumerate(results.labels):
            cells = (mean_and_error(results.curves[method][:, step, 0]) for method in shown)
            table.add_row(str(labels), *(f"{mean:.3f} ± {error:.3f}" for mean, error in cells))
        console.print(table)


def write_csv(results: Results, path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        columns = [name + suffix for name in MEASURES for suffix in ("", "_error")]
        writer.writerow(["ranker", "strategy", "labels", *columns])
        for method, runs in results.curves.items():
            rows = np.stack(mean_and_error(runs), axis=2).reshape(len(results.labels), -1)
            for labels, row in zip(results.labels, rows, strict=True):
                writer.writerow([method.ranker, method.strategy, labels, *row.round(5)])


def write_plot(results: Results, path: Path) -> None:
    figure = Figure(figsize=(4.5 * len(MEASURES), 4), dpi=90, layout="constrained")
    figure.suptitle(results.description)
    for index, axes in enumerate(figure.subplots(1, len(MEASURES))):
        curves = {_name(method): runs[..., index] for method, runs in results.curves.items()}
        draw_curves(axes, results.labels, curves)
        axes.set(xlabel="labels", ylabel=MEASURES[index].replace("r_", "R-").replace("_", " "))
    add_legend(figure)
    figure.savefig(path)


def _name(method: Method) -> str:
    return f"{method.ranker} / {method.strategy}"
