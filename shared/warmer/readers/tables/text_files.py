"""Lines of a text file, which may be packed with gzip."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from warmer.media.errors import MediaError

_ADVICE = (
    "Save it as UTF-8, or name its encoding with --encoding (`encoding` in the API), "
    "such as cp1252, cp1251, shift_jis or utf-16-le"
)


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
                        f"damaged or is not {encoding} text. {_ADVICE}."
                    )
                yield line.removeprefix("\ufeff")
    except LookupError:
        raise MediaError(f"There is no text encoding called {encoding!r}. {_ADVICE}.") from None
    except UnicodeError:
        raise MediaError(f"{path.name} is not {encoding} text. {_ADVICE}.") from None
