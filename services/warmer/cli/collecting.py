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

from warmer.cli.ledger import Ledger
from warmer.cli.terminal import counted, progress, say, warn
from warmer.cli.training_files import readable_copy
from warmer.client import Collection, Invalid, NotFound, Session, Warmer
from warmer.media.errors import MediaError
from warmer.schemas.items import Item
from warmer.schemas.jobs import ExportResult

Row = dict[str, Any]
_UNSAFE = {ord(each): f"%{ord(each):02X}" for each in '%~/\\:*?"<>|' + bytes(range(32)).decode()}


def _as_name(text: str) -> str:
    """One step of a path on any system. Readers of data sets pass over names like .a and __a."""
    name = text.translate(_UNSAFE).replace("%2F", "~")
    return f"%{ord(name[0]):02X}{name[1:]}" if name.startswith((".", "__")) else name


def _path_of(file_id: str, originals: Path | None) -> PurePath:
    path = PurePath(file_id)
    if originals and path.is_relative_to(originals.resolve()):
        path = path.relative_to(originals.resolve())
    if not path.parts or path.anchor or ".." in path.parts:
        raise Invalid("as a path, this id would lead outside the folder")
    return path


def original_of(file_id: str, originals: Path) -> Path:
    path = originals.resolve() / _path_of(file_id, originals)
    if not path.is_file():
        raise NotFound(f"there is no file {path}")
    return path


@dataclass(frozen=True)
class Destination:
    """Files come from `originals` if it is given, and else from the server.

    An `owner`, the id of a session or a project, keeps its files in the folder up to date.
    """

    folder: Path
    originals: Path | None
    link: bool
    clips: bool
    by_class: bool
    owner: str | None

    def place_for(self, file_id: str, row: Row) -> Path:
        """An id is anybody's text, so it is checked both as written and as it resolves.

        A class's folder has no subfolders, which readers would take for the classes.
        """
        path = _path_of(file_id, self.originals)
        if self.by_class:
            path = PurePath(_as_name(row["class"]), _as_name(path.as_posix()))
        place = Path(self.folder, row.get("split", ""), path)
        if not place.parent.resolve().is_relative_to(self.folder.resolve()):
            raise Invalid("as a path, this id would lead outside the folder")
        return place


def tell_of(result: ExportResult) -> None:
    if result.splits:
        say(f"Split: {', '.join(f'{count:,} {name}' for name, count in result.splits.items())}.")
    if result.left_out:
        warn(f"Left out {counted(result.left_out, 'row')}: {result.note}.")
    for warning in result.warnings:
        warn(warning)


def exported_rows(
    session: Session,
    content: Literal["matches", "labels"],
    cutoff: float | None,
    class_name: str,
    with_negatives: bool,
    options: Any,
) -> tuple[list[Row], ExportResult]:
    """Each has a `class`."""
    with TemporaryDirectory() as scratch:
        table = Path(scratch, "export.jsonl")
        result = session.export(table, content, cutoff=cutoff, **options)
        with table.open("rb") as lines:
            rows = list(map(orjson.loads, lines))
    classes = {"positive": class_name} | (
        {"negative": f"not {class_name}"} if with_negatives else {}
    )
    labelled = ((row, row.get("label", "positive")) for row in rows)
    return [row | {"class": classes[label]} for row, label in labelled if label in classes], result


def firm(rows: Sequence[Row]) -> list[Row]:
    kept = [row for row in rows if row.get("weight", 1) >= 1 and not row.get("disputed")]
    if weak := len(rows) - len(kept):
        say(f"Left out {counted(weak, 'label')} with a dispute or a weight below 1.")
    return kept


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
        yield original_of(row["parent"] or row["id"], destination.originals)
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


def _holds(place: Path, content: Path, is_link: bool) -> bool:
    """A link is no copy: it breaks when the original goes."""
    if place.is_symlink():
        return is_link and os.path.realpath(place) == os.path.realpath(content)
    return filecmp.cmp(place, content, shallow=False)


def _put(source: Path, row: Row, place: Path, destination: Destination, ledger: Ledger) -> bool:
    """Returns whether the file is new to the folder."""
    place.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=place.parent, prefix=".") as scratch:  # no half copy is left
        content, draft = source, Path(scratch, "draft")
        if _is_cut(row, destination):
            from warmer.media.clips import SUFFIXES, cut_clip

            with source.open("rb") as file, draft.open("w+b") as target:
                kind = cut_clip(file, target, row["time"], row["end"])
            content, place = draft, _clip_place(place, row, SUFFIXES[kind])
        if destination.by_class:
            content, name = readable_copy(content, place.name, row["metadata"], Path(scratch))
            place = place.with_name(name)
        is_link = destination.link and content is source
        if os.path.lexists(place):
            if _holds(place, content, is_link):
                ledger.keep(place)
                return False
            if not ledger.remove(place):
                raise FileExistsError(f"{place} is taken by another file or link; move that away")
        if is_link:
            place.symlink_to(source)
        else:
            (Path(shutil.copy2(source, draft)) if content is source else content).rename(place)
    ledger.add(place)
    return True


def _wanted(file_id: str, rows: Sequence[Row], destination: Destination) -> list[tuple[Row, Path]]:
    """Each copy to make of one file, with the whole file's place."""
    wanted = {}
    for row in rows:
        place = destination.place_for(file_id, row)
        wanted[_clip_place(place, row, "") if _is_cut(row, destination) else place] = row, place
    return list(wanted.values())


@contextmanager
def listing_failure(file_id: str, failed: list[str]) -> Iterator[None]:
    try:
        yield
    except (Invalid, NotFound, MediaError, OSError) as error:
        failed.append(f"  {file_id}: {getattr(error, 'strerror', None) or error}")


def report(failed: Sequence[str]) -> bool:
    for line in ["Failed:", *failed] if failed else ():
        say(line, err=True)
    return not failed


def collect(warmer: Warmer, name: str, rows: Sequence[Row], destination: Destination) -> bool:
    """Only an owner's own copies are replaced or removed. Returns whether all have their place."""
    files: dict[str, list[Row]] = {}
    for row in filter(lambda row: _is_certain(row, destination), rows):
        files.setdefault(row["parent"] or row["id"], []).append(row)
    collection = warmer.collection(name)
    destination.folder.mkdir(parents=True, exist_ok=True)
    done, failed = Counter[bool](), list[str]()
    with Ledger(destination.folder, destination.owner) as ledger:
        with progress("files", len(files)) as show:
            for count, (file_id, parts) in enumerate(files.items(), 1):
                faults, wanted = len(failed), []
                with listing_failure(file_id, failed):
                    wanted = _wanted(file_id, parts, destination)
                    with _source(warmer, collection, parts[0], destination) as source:
                        for row, place in wanted:
                            with listing_failure(file_id, failed):  # its other clips are still cut
                                done[_put(source, row, place, destination, ledger)] += 1
                for _, place in wanted if len(failed) > faults else ():
                    ledger.keep_all_of(place)  # the disk with the originals may be unplugged
                show(count)
        removed, changed = ledger.remove_the_rest()
    left = f" It held {counted(done[False], 'file')} already." if done[False] else ""
    verb = "Linked" if destination.link else "Copied"
    say(f"{verb} {counted(done[True], 'file')} into {destination.folder}.{left}")
    if removed:
        say(f"Removed {counted(removed, 'file')} of an earlier export that this one lacks.")
    failed += [f"  {each} no longer belongs there, but you have changed it" for each in changed]
    if unsure := len(rows) - sum(map(len, files.values())):
        say(f"Left out {counted(unsure, 'negative part')}, since the rest of a file may match.")
    return report(failed)
