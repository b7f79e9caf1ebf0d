"""`warmer eval --shopper`: what weights and a half-life do for shoppers who only click."""

import csv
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
from warmer.learning.evaluation.local_searcher import Method
from warmer.learning.evaluation.metrics import mean_and_error
from warmer.learning.evaluation.shoppers import Shop, shopping_curve
from warmer.learning.evaluation.simulation import draw_users


@dataclass(frozen=True, eq=False)
class Shopping:
    """`curves` holds, by the name of a way of labelling, (shoppers, 2 wishes, pages + 1)."""

    description: str
    curves: dict[str, Floats]


def run(
    labelled: LabelledData, method: Method, shop: Shop, pages: int, shoppers: int, seed: int
) -> Shopping:
    """Tries `shop`, each of its two settings alone, and neither."""
    dataset = Dataset.of(labelled.vectors, labelled.distances, seed, labelled.senses)
    users = draw_users(labelled.classes, shoppers + 1, seed)  # each wants another class
    shops = {
        "neither": Shop(),
        "weights": Shop(click_weight=shop.click_weight),
        "half-life": Shop(half_life=shop.half_life),
        "both": shop,
    }
    curves = {
        name: np.array(
            [
                shopping_curve(dataset, method, each, (users[i], users[i + 1]), pages)
                for i in tracked(range(shoppers), name)
            ]
        )
        for name, each in shops.items()
    }
    settings = f"clicks weigh {shop.click_weight:g}, half-life {shop.half_life:g}"
    return Shopping(f"{len(labelled.classes):,} items, {shoppers:,} shoppers, {settings}", curves)


def print_table(results: Shopping) -> None:
    console = Console(highlight=False)
    console.print(f"Average precision ± standard error, over all pages; {results.description}")
    table = Table("", "first wish", "second wish", "gain over neither", box=box.SIMPLE_HEAD)
    for name, runs in results.curves.items():
        gains = (runs - results.curves["neither"]).mean(axis=(1, 2))
        cells = map(mean_and_error, (runs[:, 0].mean(axis=1), runs[:, 1].mean(axis=1), gains))
        table.add_row(name, *(f"{mean:.3f} ± {error:.3f}" for mean, error in cells))
    console.print(table)


def write_csv(results: Shopping, path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["labelling", "wish", "pages", "average_precision", "error"])
        for name, runs in results.curves.items():
            means, errors = (each.round(5) for each in mean_and_error(runs))
            for wish, page in np.ndindex(means.shape):
                writer.writerow([name, wish + 1, page, means[wish, page], errors[wish, page]])


def write_plot(results: Shopping, path: Path) -> None:
    figure = Figure(figsize=(9, 4), dpi=90, layout="constrained")
    figure.suptitle(results.description)
    for wish, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        curves = {name: runs[:, wish] for name, runs in results.curves.items()}
        draw_curves(axes, list(range(curves["both"].shape[1])), curves)
        axes.set(xlabel=f"pages of wish {wish + 1}", ylabel="average precision")
    add_legend(figure)
    figure.savefig(path)
