"""What a session's object remembers: the rounds that it gave, and the results that it fetched."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from warmer.client.packing import text
from warmer.schemas.problems import Conflict
from warmer.schemas.sessions import Page

T = TypeVar("T")


class OwnRounds:
    """For undoing only one's own rounds, though others may label with the same key.

    `standing` has the rounds that were given through one object and not undone, oldest first.
    """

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


class ShownRanks:
    """Each item's place, from 1, in the latest results that one object has fetched."""

    def __init__(self) -> None:
        self._ranks: dict[str, int] = {}

    def forget(self) -> None:
        self._ranks = {}

    def note(self, page: Page) -> Page:
        """A first page. The empty one of a round that was only stored replaces nothing."""
        if page.results:
            self._ranks = {hit.id: rank for rank, hit in enumerate(page.results, 1)}
        return page

    def noting(self, fetch: Callable[[str | None], Page]) -> Callable[[str | None], Page]:
        """`fetch` gives the pages of one ranking, in order."""
        ranks: dict[str, int] = {}

        def fetch_and_note(cursor: str | None) -> Page:
            page = fetch(cursor)
            ranks.update({hit.id: rank for rank, hit in enumerate(page.results, len(ranks) + 1)})
            self._ranks = ranks
            return page

        return fetch_and_note

    def body(self, ids: Iterable[str], given: Mapping[Any, int] | None) -> dict[str, Any]:
        ranks = {each: self._ranks[each] for each in ids if each in self._ranks}
        if given is not None:
            ranks = {text(each): rank for each, rank in given.items()}
        return {"ranks": ranks} if ranks else {}
