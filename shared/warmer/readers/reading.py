"""How the user wants files read, and what the readers have to tell the user."""

import gzip
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple
from zipfile import BadZipFile
from zlib import error as ZlibError

from warmer.media.errors import MediaError

PLACES_NAMED = 5
_VALUE_CHARACTERS = 60
_ON_ENCODINGS = (
    "Save it as UTF-8, or name its encoding with --encoding (`encoding` in the API), "
    "such as cp1252, cp1251, shift_jis or utf-16-le"
)


class Place(NamedTuple):
    """Lines count from 1. Rows count from 0, as they do in NumPy and pandas."""

    path: Path
    unit: str
    number: int

    def __str__(self) -> str:
        return f"{self.path.name}, {self.unit} {self.number}"


def quoted(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _VALUE_CHARACTERS else f"{text[: _VALUE_CHARACTERS - 3]}..."


class Note(NamedTuple):
    """The first places at which one kind of thing was met, and the number of all."""

    places: tuple[str, ...] = ()
    times: int = 0

    def followed_by(self, later: "Note") -> "Note":
        return Note((*self.places, *later.places)[:PLACES_NAMED], self.times + later.times)


def joined_notes(earlier: Mapping[str, Note], later: Mapping[str, Note]) -> dict[str, Note]:
    """The notes on two files, as if one `Reading` had gone through both."""
    grown = {what: earlier.get(what, Note()).followed_by(note) for what, note in later.items()}
    return {**earlier, **grown}


def as_sentences(notes: Mapping[str, Note]) -> list[str]:
    sentences = []
    for what, note in notes.items():
        more = note.times - len(note.places)
        places = "; ".join([*note.places, *([f"and {more:,} more"] if more else [])])
        sentences.append(f"{what}: {places}." if places else f"{what}.")
    return sentences


@dataclass(eq=False)
class Reading:
    """Without a `delimiter`, each file's own is worked out.

    The shards of a folder are only touched within `fetched`, which may download or refuse them.
    """

    encoding: str | None = None
    delimiter: str | None = None
    fetched: Callable[[Sequence[Path]], AbstractContextManager[object]] = nullcontext
    noted: dict[str, Note] = field(default_factory=dict, repr=False)
    _reached: dict[tuple[str, Path], int] = field(default_factory=dict, repr=False)

    def note(self, what: str, place: Place | None = None, value: object = None) -> None:
        """A place counts once, however often its file is gone through."""
        note = self.noted.setdefault(what, Note())
        if place and place.number > self._reached.get((what, place.path), -1):
            self._reached[what, place.path] = place.number
            named = (f"{place} ({quoted(value)})",) if note.times < PLACES_NAMED else ()
            self.noted[what] = note.followed_by(Note(named, 1))

    def notes(self) -> list[str]:
        """A sentence for each kind of thing that has been skipped, retyped or assumed so far."""
        return as_sentences(self.noted)


def require_regular_file(path: Path) -> None:
    """Readers go over a file more than once, and a pipe or device may never end."""
    if not S_ISREG(path.stat().st_mode):
        raise MediaError(f"{path.name} is a folder, pipe or device, not a regular file.")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns what a library raises on this file into a MediaError that names the file."""
    try:
        yield
    except OSError as error:
        raise MediaError(f"{path.name} cannot be read: {error.strerror or error}.") from None
    except (ValueError, EOFError, NotImplementedError, BadZipFile, ZlibError) as error:
        raise MediaError(
            f"{path.name} is damaged, or is not a {path.suffix} file: {str(error).rstrip('.')}."
        ) from None


def suffix_of(path: Path) -> str:
    """In lower case, and the one before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def lines_of(path: Path, encoding: str | None) -> Iterator[str]:
    """With their endings. Without an `encoding` or a byte-order mark, the file must be UTF-8."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        # Given three bytes, this reads a byte-order mark and guesses nothing.
        encoding = encoding or json.detect_encoding(file.read(3))
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            for number, line in enumerate(file, 1):
                if "\0" in line:  # as in UTF-16 without its mark, which may be valid UTF-8
                    raise MediaError(
                        f"{path.name}, line {number} holds a NUL character, so the file is "
                        f"damaged or is not {encoding} text. {_ON_ENCODINGS}."
                    )
                yield line.removeprefix("\ufeff")
    except LookupError:
        raise MediaError(
            f"There is no text encoding called {encoding!r}. {_ON_ENCODINGS}."
        ) from None
    except UnicodeError:
        raise MediaError(f"{path.name} is not {encoding} text. {_ON_ENCODINGS}.") from None
