"""Gathering a session's matching files in a folder: whole or as clips, and perhaps by class."""

import filecmp
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any, Literal

import orjson

from warmer.cli.terminal import counted, progress, say, warn
from warmer.client import Collection, Invalid, NotFound, Session, Warmer
from warmer.media.errors import MediaError
from warmer.schemas.items import Item
from warmer.schemas.jobs import ExportResult

Row = dict[str, Any]
Outcome = Literal["brought", "present"]
_UNSAFE = {ord(each): f"%{ord(each):02X}" for each in '%~/\\:*?"<>|' + bytes(range(32)).decode()}


def _as_name(text: str) -> str:
    """One step of a path on any system. Readers of data sets pass over names like .a and __a."""
    name = text.translate(_UNSAFE).replace("%2F", "~")
    return f"%{ord(name[0]):02X}{name[1:]}" if name.startswith((".", "__")) else name


@dataclass(frozen=True)
class Destination:
    """Files come from `originals` if it is given, and else from the server."""

    folder: Path
    originals: Path | None
    link: bool
    clips: bool = False

    def path_of(self, file_id: str) -> PurePath:
        path = PurePath(file_id)
        if self.originals and path.is_relative_to(self.originals.resolve()):
            path = path.relative_to(self.originals.resolve())
        if not path.parts or path.anchor or ".." in path.parts:
            raise Invalid("as a path, this id would lead outside the folder")
        return path

    def place_for(self, file_id: str, class_name: str | None) -> Path:
        """An id is anybody's text, so it is checked both as written and as it resolves.

        A class's folder has no subfolders, which readers would take for the classes.
        """
        path = self.path_of(file_id)
        if class_name is not None:
            path = PurePath(_as_name(class_name), _as_name(path.as_posix()))
        place = self.folder / path
        if not place.parent.resolve().is_relative_to(self.folder.resolve()):
            raise Invalid("as a path, this id would lead outside the folder")
        return place


def warn_of_left_out(result: ExportResult) -> None:
    if result.left_out:
        warn(f"Left out {counted(result.left_out, 'row')}: {result.note}.")


def exported_rows(
    session: Session,
    content: Literal["matches", "labels"],
    cutoff: float | None,
    class_name: str | None,
    merging: Any,
) -> tuple[list[Row], ExportResult]:
    """The matches. With a class's name each has a `class`, and the negatives come too."""
    with TemporaryDirectory() as scratch:
        table = Path(scratch, "export.jsonl")
        result = session.export(table, content, cutoff=cutoff, **merging)
        with table.open("rb") as lines:
            rows = list(map(orjson.loads, lines))
    classes = {"positive": class_name} | ({"negative": f"not {class_name}"} if class_name else {})
    labelled = ((row, row.get("label", "positive")) for row in rows)
    return [row | {"class": classes[label]} for row, label in labelled if label in classes], result


def _is_cut(row: Row, destination: Destination) -> bool:
    return destination.clips and row["time"] is not None


def _is_certain(row: Row, destination: Destination) -> bool:
    """A negative part says nothing of its whole file."""
    is_whole = row["parent"] in (None, row["id"])
    return row.get("label") != "negative" or is_whole or _is_cut(row, destination)


@contextmanager
def _source(
    warmer: Warmer, collection: Collection, row: Row, destination: Destination
) -> Iterator[Path]:
    if destination.originals:
        path = destination.originals.resolve() / destination.path_of(row["parent"] or row["id"])
        if not path.is_file():
            raise NotFound(f"there is no file {path}")
        yield path
        return
    try:
        item: Item = collection.item(row["id"])
    except NotFound:  # the row may stand for a labelled file, which is no item itself
        if not (parts := [*islice(collection.items(parent=row["id"], page_size=1), 1)]):
            raise
        item = parts[0]
    if (link := item.media_url) is None:
        raise NotFound("the server has no file for it; --originals names a folder that has")
    with TemporaryDirectory(dir=destination.folder, prefix=".") as scratch:
        warmer.download(link, path := Path(scratch, "file"))
        yield path


def _clip_place(place: Path, row: Row, suffix: str) -> Path:
    """As in dawn.wav_12.5-20.wav."""
    start, end = (f"{row[each]:.3f}".rstrip("0").rstrip(".") for each in ("time", "end"))
    return place.with_name(f"{place.name}_{start}-{end}{suffix}")


def _holds(place: Path, content: Path, destination: Destination) -> bool:
    """A link is no copy: it breaks when the original goes."""
    if place.is_symlink():
        return destination.link and os.path.realpath(place) == os.path.realpath(content)
    return filecmp.cmp(place, content, shallow=False)


def _put(source: Path, row: Row, place: Path, destination: Destination) -> Outcome:
    place.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=place.parent, prefix=".") as scratch:  # no half copy is left
        content, draft = source, Path(scratch, "draft")
        if _is_cut(row, destination):
            from warmer.media.clips import SUFFIXES, cut_clip

            with source.open("rb") as file, draft.open("w+b") as target:
                kind = cut_clip(file, target, row["time"], row["end"])
            content, place = draft, _clip_place(place, row, SUFFIXES[kind])
        if os.path.lexists(place):
            if _holds(place, content, destination):
                return "present"
            raise FileExistsError(f"{place} is taken by another file or link; move that away")
        if destination.link:
            place.symlink_to(source)
        else:
            if content is source:
                shutil.copy2(source, draft)
            draft.rename(place)
    return "brought"


def _wanted(file_id: str, rows: Sequence[Row], destination: Destination) -> list[tuple[Row, Path]]:
    """Each copy to make of one file, with the whole file's place."""
    wanted = {}
    for row in rows:
        place = destination.place_for(file_id, row["class"])
        wanted[_clip_place(place, row, "") if _is_cut(row, destination) else place] = row, place
    return list(wanted.values())


@contextmanager
def _listing_failure(file_id: str, failed: list[str]) -> Iterator[None]:
    try:
        yield
    except (Invalid, NotFound, MediaError, OSError) as error:
        failed.append(f"  {file_id}: {getattr(error, 'strerror', None) or error}")


def collect(warmer: Warmer, name: str, rows: Sequence[Row], destination: Destination) -> bool:
    """Nothing is overwritten. Returns whether every file has its place."""
    files: dict[str, list[Row]] = {}
    firm = [row for row in rows if row.get("weight", 1) >= 1 and not row.get("disputed")]
    for row in filter(lambda row: _is_certain(row, destination), firm):
        files.setdefault(row["parent"] or row["id"], []).append(row)
    collection = warmer.collection(name)
    destination.folder.mkdir(parents=True, exist_ok=True)
    done, failed = Counter[Outcome](), list[str]()
    with progress("files", len(files)) as show:
        for count, (file_id, parts) in enumerate(files.items(), 1):
            with _listing_failure(file_id, failed):
                wanted = _wanted(file_id, parts, destination)
                with _source(warmer, collection, parts[0], destination) as source:
                    for row, place in wanted:
                        with _listing_failure(file_id, failed):  # its other clips are still cut
                            done[_put(source, row, place, destination)] += 1
            show(count)
    left = f" It held {counted(done['present'], 'file')} already." if done["present"] else ""
    verb = "Linked" if destination.link else "Copied"
    say(f"{verb} {counted(done['brought'], 'file')} into {destination.folder}.{left}")
    if weak := len(rows) - len(firm):
        say(f"Left out {counted(weak, 'label')} with a dispute or a weight below 1.")
    if unsure := len(firm) - sum(map(len, files.values())):
        say(f"Left out {counted(unsure, 'negative part')}, since the rest of a file may match.")
    if failed:
        for line in ["Failed:", *failed]:
            say(line, err=True)
    return not failed
