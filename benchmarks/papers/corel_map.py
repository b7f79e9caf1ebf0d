"""The QDS paper's figure 5: mean average precision on 64-bin RGB histograms, by examples."""

from pathlib import Path

import numpy as np

from benchmarks.papers.passive import as_curves, query
from benchmarks.papers.report import Panel, options, report
from warmer.cli.labelled_data import read_folder
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.simulation import draw_users

EXAMPLES = (1, 2, 5, 10, 20)


def main() -> None:
    parser = options(__doc__, runs=150, plot="corel-map.png")
    parser.add_argument("photos", type=Path, help="a folder of photos for each theme")
    args = parser.parse_args()
    photos = read_folder(args.photos, "classic")
    histograms = {"rgb": photos.vectors["rgb"]}
    # The paper gives QDS the divergence and leaves its baselines in the feature space.
    divergence = Dataset.of(histograms, {"rgb": "symmetric_kl"})
    features = Dataset.of(histograms, {"rgb": "euclidean"})
    methods = {
        "qds": ("qds", divergence),
        "svm": ("svm", features),
        "bda": ("bda", features),
        "qds, Euclidean": ("qds", features),
        "svm, divergence": ("svm", divergence),
    }
    rng = np.random.default_rng(args.seed)
    runs = [
        [query(methods, user.relevant, each, rng) for each in EXAMPLES]
        for user in draw_users(photos.classes, args.runs, args.seed)
    ]
    panel = Panel("RGB histograms", "examples per class", "MAP", EXAMPLES, as_curves(runs))
    report([panel], args.plot)


if __name__ == "__main__":
    main()
