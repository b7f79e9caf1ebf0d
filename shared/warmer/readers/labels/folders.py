"""A folder for each class, perhaps inside a folder for each split."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from warmer.media.errors import MediaError
from warmer.readers.columns import listed
from warmer.readers.folders import walk
from warmer.readers.labels.entries import Entry, Name
from warmer.readers.reading import Reading

_SPLIT = re.compile(
    r"(?:\w+[_-])?(train|val|dev|test|eval|holdout|fold|split)(?:ing|id|idation|uation)?"
    r"[ _-]?(?:set|data|images|\d+)?",
    re.IGNORECASE,
)


def class_folders(names: Sequence[str]) -> list[int | None]:
    """For each file's path, which of its steps is the class. None if it has no class."""
    paths = [name.split("/")[:-1] for name in names]
    for depth in range(max(map(len, paths), default=0)):
        if _are_splits([path[depth:] for path in paths if path[depth:]]):
            is_sorted = (len(path) > depth + 1 and _SPLIT.fullmatch(path[depth]) for path in paths)
            return [depth + 1 if each else None for each in is_sorted]
        if len({path[depth] for path in paths if path[depth:]}) > 1:
            break
    return [0 if path else None for path in paths]


def _are_splits(paths: Sequence[Sequence[str]]) -> bool:
    """`train` beside `bus` is a class, unless it holds only folders."""
    found = [(match[1].lower(), path) for path in paths if (match := _SPLIT.fullmatch(path[0]))]
    return (
        len(found) == len(paths)
        or len({word for word, _ in found}) > 1
        or min((len(path) for _, path in found), default=0) > 1
    )


def read(root: Path, reading: Reading) -> Iterator[Entry]:
    listing = walk(root)
    names = [name for name, _ in listing.files]
    depths = class_folders(names)
    loose = [name for name, depth in zip(names, depths, strict=True) if depth is None]
    if loose and len(loose) == len(names):
        raise MediaError(
            f"No file of {root} is in a class's folder, as in cat/a.jpg or train/cat/a.jpg."
        )
    if loose:
        reading.note(f"Skipped, since they are in no class's folder: {listed(loose, 5)}")
    for name, reason in listing.failed:
        reading.note(f"Skipped {name}: {reason.rstrip('.')}")
    for (name, file), depth in zip(listing.files, depths, strict=True):
        if depth is not None:
            folder, *inside = name.split("/")[depth:]
            ids = name, "/".join([folder, *inside]), f"{root.resolve().name}/{name}"
            # An export writes 2024/a.heic as 2024~a.heic.jpg.
            exported = unquote(inside[-1].replace("~", "/"))
            guesses = "/".join(inside), exported, re.sub(r"(\.\w+)\.\w+$", r"\1", exported)
            yield Entry(Name(ids, guesses, file), folder)
