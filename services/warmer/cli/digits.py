"""The sample that `warmer demo` shows when it is given no folder."""

from pathlib import Path

import numpy as np
from PIL import Image

SIDE = 96
ACROSS, DOWN = (20, 76), (10, 86)  # where the strokes lie


def _ink() -> Image.Image:
    """Redder to the right and greener downwards, the same for every digit.

    The classic encoders count colours wherever they lie, so in grey all digits look much alike.
    In this ink, a histogram of colours is a map of where the strokes are.
    """
    down, across = np.mgrid[:SIDE, :SIDE]
    red, green = np.interp(across, ACROSS, [0, 255]), np.interp(down, DOWN, [0, 255])
    return Image.fromarray(np.dstack([red, green, np.full_like(red, 255)]).astype(np.uint8))


def write_digits(folder: Path) -> None:
    """The 1,797 digits of the UCI optical recognition set (Alpaydin and Kaynak) in scikit-learn."""
    if (finished := folder / ".finished").exists():
        return
    from sklearn.datasets import load_digits

    folder.mkdir(parents=True, exist_ok=True)
    ink, paper = _ink(), Image.new("RGB", (SIDE, SIDE))
    sharpen = np.interp(range(256), [70, 200], [0, 255]).astype(int).tolist()
    for number, cells in enumerate(load_digits().images):
        coarse = Image.fromarray((np.pad(cells, 1) * 255 / 16).astype(np.uint8))
        strokes = coarse.resize((SIDE, SIDE), Image.Resampling.BICUBIC).point(sharpen)
        Image.composite(ink, paper, strokes).save(folder / f"{number:04}.png", compress_level=1)
    finished.touch()
