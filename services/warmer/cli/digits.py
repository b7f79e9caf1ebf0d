"""The sample that `warmer demo` shows when it is given no folder."""

from pathlib import Path

import numpy as np
from PIL import Image

SIDE = 96
MARGIN = 12  # the digits are taller than they are wide


def _ink() -> Image.Image:
    """Redder to the right and greener downwards, the same for every digit.

    The classic encoders count colours wherever they lie, so in grey all digits look much alike.
    In this ink, a histogram of colours is a map of where the strokes are.
    """
    down, across = np.mgrid[:SIDE, :SIDE]
    red = np.interp(across, [MARGIN, SIDE - MARGIN], [0, 255])
    channels = [red, down * 255 / (SIDE - 1), np.full_like(red, 255)]
    return Image.fromarray(np.dstack(channels).astype(np.uint8))


def write_digits(folder: Path) -> None:
    """The 1,797 digits of the UCI optical recognition set (Alpaydin and Kaynak) in scikit-learn."""
    if (finished := folder / ".finished").exists():
        return
    from sklearn.datasets import load_digits

    folder.mkdir(parents=True, exist_ok=True)
    ink, paper = _ink(), Image.new("RGB", (SIDE, SIDE))
    sharpen = np.interp(range(256), [100, 140], [0, 255]).astype(int).tolist()
    for number, cells in enumerate(load_digits().images):
        coarse = Image.fromarray((cells * 255 / 16).astype(np.uint8))
        strokes = coarse.resize((SIDE, SIDE), Image.Resampling.BICUBIC).point(sharpen)
        Image.composite(ink, paper, strokes).save(folder / f"{number:04}.png", compress_level=1)
    finished.touch()
