"""The labelled data that benchmarks take as a path. docs/results/quality.md describes the files."""

from pathlib import Path

import numpy as np

from warmer.cli.labelled_data import LabelledData, read_folder, read_vectors
from warmer.learning.arrays import Vectors

PATH_HELP = "vectors with classes, or a folder of pictures for each class"


def read(path: Path) -> LabelledData:
    """Vectors are compared by cosine, and pictures get the features of the `classic` preset."""
    return read_folder(path, "classic") if path.is_dir() else read_vectors(path)


def class_texts(path: Path, data: LabelledData) -> Vectors | None:
    """A sentence's vector for each of `data`'s classes, if `path` is an .npz file with `texts`."""
    if path.suffix != ".npz":
        return None
    with np.load(path) as file:
        if "texts" not in file:
            return None
        # `read` numbers the classes anew, so one member of each says which text is its own.
        numbers, members = np.unique(data.classes, return_index=True)
        texts = np.zeros((numbers.max() + 1, file["texts"].shape[1]), np.float32)
        texts[numbers[numbers >= 0]] = file["texts"][file["classes"][members[numbers >= 0]]]
    (feature,) = data.vectors
    return {feature: texts}
