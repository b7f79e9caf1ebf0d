"""Which files each session or project has exported into a folder of classes.

So the next export can take a file out of a class that it has left, and touch nothing else.
"""

import os
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError

from warmer.schemas.problems import Invalid

NAME = ".warmer-export.json"
Stamp = tuple[int, int]  # a file's size, and the second at which it was last changed
_BY_OWNER = TypeAdapter(dict[str, dict[str, Stamp]])


def _stamp(path: Path) -> Stamp | None:
    with suppress(OSError):
        found = path.lstat()
        return found.st_size, int(found.st_mtime)
    return None


class Ledger:
    """Without an `owner`, it knows of no file and is not stored."""

    def __init__(self, folder: Path, owner: str | None) -> None:
        self._folder, self._owner, path = folder, owner, folder / NAME
        try:
            self._all = (
                _BY_OWNER.validate_json(path.read_bytes()) if owner and path.exists() else {}
            )
        except ValidationError:
            raise Invalid(f"{path} is damaged; export into a new folder") from None
        self._own = self._all.pop(owner or "", {})
        self._others = {name for each in self._all.values() for name in each}
        self._earlier = sorted(self._own)
        self._stale = set(self._own)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._owner:
            draft = self._folder / f"{NAME}.{os.getpid()}"
            draft.write_bytes(_BY_OWNER.dump_json(self._all | {self._owner: self._own}))
            draft.replace(self._folder / NAME)

    def _name(self, place: Path) -> str:
        return place.relative_to(self._folder).as_posix()

    def add(self, place: Path) -> None:
        if stamp := _stamp(place):
            self._own[self._name(place)] = stamp
        self._stale.discard(self._name(place))

    def keep(self, place: Path) -> None:
        """A file that no export has written is not taken over: it may be an original."""
        if self._name(place) in self._own or self._name(place) in self._others:
            self.add(place)

    def keep_all_of(self, place: Path) -> None:
        """With its clips, and its copy in another format."""
        start = self._name(place)
        first, last = (bisect_left(self._earlier, each) for each in (start, f"{start}\U0010ffff"))
        self._stale.difference_update(self._earlier[first:last])

    def remove(self, place: Path) -> bool:
        """Only a file of the last export, as it was written, that no other owner has too."""
        name = self._name(place)
        is_inside = place.parent.resolve().is_relative_to(self._folder.resolve())
        if name not in self._stale or name in self._others or not is_inside:
            return False
        if self._own[name] != _stamp(place):
            return False
        place.unlink()
        self._stale.remove(name)
        del self._own[name]
        return True

    def remove_the_rest(self) -> tuple[int, list[Path]]:
        """Those that were neither added nor kept. Gives their number, and the changed ones."""
        stale = [self._folder / name for name in sorted(self._stale)]
        removed = list(filter(self.remove, stale))
        for folder in _folders_of(removed, self._folder):  # an empty one would count as a class
            with suppress(OSError):
                folder.rmdir()
        changed = {name for name in self._stale - self._others if _stamp(self._folder / name)}
        for name in self._stale - changed:
            del self._own[name]
        return len(removed), [self._folder / name for name in sorted(changed)]


def _folders_of(files: Iterable[Path], root: Path) -> list[Path]:
    """The deepest first."""
    inside = {each for file in files for each in file.relative_to(root).parents[:-1]}
    return [root / each for each in sorted(inside, reverse=True)]
