"""The MQActive paper's figure 1c: F1 of the best 100 photos, on colour and texture features."""

from pathlib import Path

import numpy as np

from benchmarks.papers.active import COMPARED, label_counts, rankings
from benchmarks.papers.report import Panel, options, report
from warmer.cli.labelled_data import read_folder
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import best_first
from warmer.learning.evaluation.metrics import f1_at
from warmer.learning.evaluation.simulation import SimulatedUser, draw_users

FEATURES = ("hsv", "moments", "texture")
RETURNED = 100


def f1_curve(dataset: Dataset, user: SimulatedUser, strategy: str, rounds: int) -> list[float]:
    """The labelled photos are ranked with the others, by their scores."""
    return [
        f1_at(
            user.relevant[best_first(ranking.scores, np.arange(0))], user.relevant.sum(), RETURNED
        )
        for ranking in rankings(dataset, user.relevant, strategy, rounds, user.seed)
    ]


def main() -> None:
    parser = options(__doc__, runs=60, plot="corel-f1.png")
    parser.add_argument("photos", type=Path, help="a folder of photos for each theme")
    parser.add_argument("--rounds", type=int, default=8)
    args = parser.parse_args()
    photos = read_folder(args.photos, "classic")
    dataset = Dataset.of(
        {name: photos.vectors[name] for name in FEATURES},
        {name: photos.distances[name] for name in FEATURES},
    )
    users = draw_users(photos.classes, args.runs, args.seed)
    curves = {
        strategy: np.array([f1_curve(dataset, user, strategy, args.rounds) for user in users])
        for strategy in (*COMPARED, "top")
    }
    x = label_counts(args.rounds)
    report([Panel("Colour and texture", "labels", f"F1 at {RETURNED}", x, curves)], args.plot)


if __name__ == "__main__":
    main()
