"""JSON Lines, or one JSON array, with an object or a bare list of numbers for each row."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from warmer.media.errors import MediaError
from warmer.readers.columns import SAMPLE_ROWS, Row
from warmer.readers.reading import Place, Reading, lines_of, quoted

_ARRAY_OF_ROWS = re.compile(r"\s*\[\s*[{\[]")


class JsonTable:
    """`names` are those of the sample; later rows may have others."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self._lines = path, partial(lines_of, path, reading.encoding)
        self._array: list[Any] | None = None
        start = [*islice(filter(str.strip, self._lines()), 2)]
        # Unless each line is a matrix of one row, as a model gives it.
        if _ARRAY_OF_ROWS.match("".join(start)) and not all(
            len(start) > 1 and line.rstrip().endswith("]]") for line in start
        ):
            self._array = _parse("".join(self._lines()), path.name)
        self.sample = [row for _, row in islice(self.rows(), SAMPLE_ROWS)]
        self.names = list(dict.fromkeys(name for row in self.sample for name in row))

    def rows(self, as_written: Collection[str] = ()) -> Iterator[tuple[Place, Row]]:
        for place, value in self._values():
            if not isinstance(value, dict | list):
                raise MediaError(
                    f"{place}: {quoted(value)} is not an object. Give one for each row."
                )
            yield place, _flat(value) if isinstance(value, dict) else {"vector": value}

    def column(self, name: str) -> Iterator[Any]:
        return (row.get(name) for _, row in self.rows())

    def _values(self) -> Iterator[tuple[Place, Any]]:
        if self._array is not None:
            yield from ((Place(self.path, "row", at), each) for at, each in enumerate(self._array))
            return
        for number, line in enumerate(self._lines(), 1):
            if line.strip():
                yield (place := Place(self.path, "line", number)), _parse(line.rstrip(), place)


def _flat(row: Row) -> Row:
    """An item as the API takes it has its vectors by name in one object."""
    if not isinstance(vectors := row.get("vectors"), dict):
        return dict(row)
    rest = {name: value for name, value in row.items() if name != "vectors"}
    return rest | {f"vectors.{name}": value for name, value in vectors.items()}


def _parse(text: str, place: Place | str) -> Any:
    try:
        return from_json(text)  # `json` is slow on numbers, and orjson refuses Python's NaN
    except ValueError as error:
        cause = str(error).replace(" line 1 ", " ") if isinstance(place, Place) else error
        raise MediaError(
            f"{place}: {cause}. The file must hold one whole JSON object on each line, or one "
            "array of objects."
        ) from None
