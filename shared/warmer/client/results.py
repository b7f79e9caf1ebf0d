"""Lists and iterators of items, which turn into frames and show as pictures in a notebook."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, SupportsIndex, TypeVar, overload

from warmer.client import display
from warmer.client.connection import Connection
from warmer.client.extras import require
from warmer.client.progress import progress
from warmer.schemas.items import Item
from warmer.schemas.outcomes import Match

T = TypeVar("T", bound=Item)
R = TypeVar("R")
SHOWN = 24
FIRST_COLUMNS = ("id", "score", "probability")


class Listing(list[T]):
    """A list of items of the type `kind`."""

    def __init__(self, connection: Connection, kind: type[T], items: Iterable[T]) -> None:
        super().__init__(items)
        self._connection, self._kind = connection, kind

    @overload
    def __getitem__(self, place: SupportsIndex) -> T: ...
    @overload
    def __getitem__(self, place: slice) -> "Listing[T]": ...
    def __getitem__(self, place: Any) -> Any:
        found = super().__getitem__(place)
        return Listing(self._connection, self._kind, found) if isinstance(place, slice) else found

    def __reduce__(self) -> tuple[Any, ...]:
        """A connection cannot be pickled, so a copy is a plain list."""
        return list, (list(self),)

    def to_pandas(self) -> Any:
        """A row for each item, and a column for each field that any has, also of its metadata.

        A field of the metadata that is called as one of the item's own becomes `metadata.NAME`.
        """
        require("`to_pandas`", "pandas", "pandas")
        import pandas as pd

        own = self._kind.model_fields
        rows = [item.model_dump(exclude={"metadata"}, exclude_none=True) for item in self]
        names = [name for name in FIRST_COLUMNS if name in own]
        names += [name for name in own if name not in names and any(name in row for row in rows)]
        metadata = pd.DataFrame([item.metadata for item in self])
        metadata.columns = [f"metadata.{name}" if name in own else name for name in metadata]
        return pd.concat([pd.DataFrame(rows, columns=names), metadata], axis=1)

    def show(self, picture: display.Picture | None = None) -> display.Html:
        """All of them, for a notebook. `picture` gives an item's, if the collection has none."""
        return display.gallery(self._connection.blocking, self, picture)

    def _repr_html_(self) -> str:
        more = f"<p>These are the first {SHOWN}.</p>" if len(self) > SHOWN else ""
        return self[:SHOWN].show().text + more


def with_listings(connection: Connection, reply: R, kind: type[Item], *fields: str) -> R:
    for field in fields:
        setattr(reply, field, Listing(connection, kind, getattr(reply, field)))
    return reply


class Results(Iterator[T]):
    """Fetches each page when it is reached. Only iterating uses items up.

    `fetch` gives the reply for a cursor, and `field` names the list in that reply.
    """

    def __init__(
        self, connection: Connection, kind: type[T], fetch: Callable[[str | None], Any], field: str
    ) -> None:
        self._connection, self._kind, self._fetch, self._field = connection, kind, fetch, field
        self._waiting: deque[T] = deque()
        self._page: Any = None

    def _fetch_page(self) -> bool:
        if self._page and not self._page.next_cursor:
            return False
        self._page = self._fetch(self._page and self._page.next_cursor)
        self._waiting += getattr(self._page, self._field)
        return True

    def __next__(self) -> T:
        while not self._waiting:
            if not self._fetch_page():
                raise StopIteration
        return self._waiting.popleft()

    def head(self, count: int | None = 20) -> Listing[T]:
        """The next `count` items, or with None all that are left."""
        wanted = math.inf if count is None else count
        with progress("Fetching", count) as show:
            while len(self._waiting) < wanted and self._fetch_page():
                show(min(len(self._waiting), wanted))
        return Listing(self._connection, self._kind, islice(self._waiting, count))

    def to_pandas(self, limit: int | None = None) -> Any:
        return self.head(limit).to_pandas()

    def _repr_html_(self) -> str:
        return self.head(SHOWN + 1)._repr_html_()


class Matches(Results[Match]):
    @property
    def revision(self) -> int:
        """Give it as `since` next time, to get just what has been written in between."""
        if self._page is None:
            self._fetch_page()
        return int(self._page.revision)
