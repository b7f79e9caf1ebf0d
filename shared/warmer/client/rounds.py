"""Undoing only one's own rounds, though others may label with the same key."""

from collections.abc import Callable
from typing import TypeVar

from warmer.schemas.problems import Conflict

T = TypeVar("T")


class OwnRounds:
    """`standing` has the rounds that were given through one object and not undone, oldest first."""

    def __init__(self) -> None:
        self.standing: list[int] = []
        self._has_labelled = False

    def add(self, number: int | None) -> None:
        self._has_labelled = True
        self.standing += [number] if number else []

    def undo(self, named: int | None, send: Callable[[int | None], T]) -> T:
        """An object that has never labelled has none of its own, and asks for the latest."""
        if named is None and self._has_labelled:
            if not self.standing:
                raise Conflict("there are no labels to undo that were given through this object")
            named = self.standing[-1]
        try:
            undone = send(named)
        except Conflict:  # someone else has undone it
            self._forget(named)
            raise
        self._forget(named)
        return undone

    def _forget(self, number: int | None) -> None:
        self.standing = [each for each in self.standing if each != number]
