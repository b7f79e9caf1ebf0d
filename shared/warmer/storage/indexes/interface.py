"""The candidate index: approximate inner-product search over one segment's points."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol

from warmer.learning.arrays import Floats, Ints
from warmer.storage.subsets import Subset

Fetch = Callable[[str], Path]
"""Gives the local path of one of a segment's files, by name."""


class Searcher(Protocol):
    def search(
        self, query: Floats, count: int, allowed: Subset, effort: int
    ) -> tuple[Ints, Floats]:
        """Positions and inner products of the `count` best allowed points, in any order.

        Fewer come back only if fewer are allowed. `effort` is about how many to look at.
        """


class CandidateIndex(Protocol):
    """Picklable, because builds run in a child process."""

    @property
    def kind(self) -> str: ...

    def build(
        self,
        segment_id: str,
        folder: Path,
        size: int,
        sample: Floats,
        points: Iterable[Floats],
        compact: bool = False,
    ) -> None:
        """Index `size` points, which arrive in chunks. Files written to `folder` are kept.

        `compact` asks for fewer bytes in those files.
        """

    def open(self, segment_id: str, fetch: Fetch) -> Searcher:
        """Raises FileNotFoundError if the index is gone."""

    def drop(self, segment_id: str) -> None:
        """Remove whatever is kept outside the segment's files."""
