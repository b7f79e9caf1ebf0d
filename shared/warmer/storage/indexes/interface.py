"""The candidate index: approximate inner-product search over one segment's points."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Protocol, runtime_checkable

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


@runtime_checkable
class Directory(Searcher, Protocol):
    """A searcher that also holds the `columns` that its index was built with."""

    def having(self, column: str, values: Ints) -> Mapping[str, Ints]:
        """`position` and every column of the points that hold one of the values, in any order."""


class CandidateIndex(Protocol):
    """Picklable, because builds run in a child process."""

    @property
    def kind(self) -> str: ...

    @property
    def is_remote(self) -> bool:
        """Whether it is a server of its own. Its searchers are then directories."""

    def build(
        self,
        segment_id: str,
        folder: Path,
        size: int,
        sample: Floats,
        points: Iterable[Floats],
        compact: bool = False,
        columns: Mapping[str, Ints] | None = None,
    ) -> None:
        """Index `size` points, which arrive in chunks. Files written to `folder` are kept.

        `compact` asks for fewer bytes in those files. `columns` are for a remote index.
        """

    def open(self, segment_id: str, fetch: Fetch) -> Searcher:
        """Raises FileNotFoundError if the index is gone."""

    def drop(self, segment_id: str) -> None:
        """Remove whatever is kept outside the segment's files."""
