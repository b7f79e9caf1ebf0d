"""The order in which many files are taken in, so that the first of them stand for all."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

FEW_FILES = 32


def spread(files: Sequence[T], name: Callable[[T], str]) -> list[T]:
    """By name: the first, the middle one, the two quarters, and so on. A few keep their order."""
    if len(files) <= FEW_FILES:
        return list(files)
    ordered, bits = sorted(files, key=name), len(files).bit_length()
    # Van der Corput's sequence: the binary digits of 0, 1, 2 ... in reverse.
    shares = (int(f"{step:0{bits}b}"[::-1], 2) for step in range(2**bits))
    return [ordered[at] for at in dict.fromkeys(each * len(files) >> bits for each in shares)]
