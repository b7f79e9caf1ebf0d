"""Gathering a session's matching files in a folder."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Literal

import orjson

from warmer.cli.terminal import counted, progress, say
from warmer.client import Collection, Invalid, NotFound, Session, Warmer


@dataclass(frozen=True)
class Destination:
    """Files come from `originals` if it is given, and else from the server."""

    folder: Path
    originals: Path | None
    link: bool

    def place_for(self, file_id: str) -> Path:
        """An id is anybody's text, so it is checked both as written and as it resolves."""
        path = PurePath(file_id)
        if self.originals and path.is_relative_to(self.originals.resolve()):
            path = path.relative_to(self.originals.resolve())
        place = self.folder / path
        written_inside = path.parts and not path.anchor and ".." not in path.parts
        if not (written_inside and place.parent.resolve().is_relative_to(self.folder.resolve())):
            raise Invalid("as a path, this id would lead outside the folder")
        return place


def _matching(
    session: Session, content: Literal["matches", "labels"], cutoff: float | None
) -> dict[str, str]:
    """The id of one matching item for each file."""
    with TemporaryDirectory() as scratch:
        session.export(table := Path(scratch, "export.jsonl"), content, cutoff=cutoff)
        with table.open("rb") as lines:
            return {
                record["parent"] or record["id"]: record["id"]
                for record in map(orjson.loads, lines)
                if record.get("label", "positive") == "positive"
            }


def _bring(
    warmer: Warmer, collection: Collection, item_id: str, place: Path, destination: Destination
) -> None:
    if destination.originals is None:
        if (link := collection.item(item_id).media_url) is None:
            raise NotFound("the server has no file for it; --originals names a folder that has")
        place.parent.mkdir(parents=True, exist_ok=True)
        warmer.download(link, place)
        return
    source = destination.originals.resolve() / place.relative_to(destination.folder)
    if not source.is_file():
        raise NotFound(f"there is no file {source}")
    place.parent.mkdir(parents=True, exist_ok=True)
    if destination.link:
        place.symlink_to(source)
    else:
        with TemporaryDirectory(dir=place.parent, prefix=".") as scratch:  # no half copy is left
            Path(shutil.copy2(source, scratch)).rename(place)


def collect(
    warmer: Warmer,
    session: Session,
    content: Literal["matches", "labels"],
    cutoff: float | None,
    destination: Destination,
) -> bool:
    """Nothing is overwritten. Returns whether every file has its place."""
    files = _matching(session, content, cutoff)
    collection = warmer.collection(session.info().collection)
    destination.folder.mkdir(parents=True, exist_ok=True)
    brought, failed = 0, []
    with progress("files", len(files)) as show:
        for count, (file_id, item_id) in enumerate(files.items(), 1):
            try:
                if not os.path.lexists(place := destination.place_for(file_id)):
                    _bring(warmer, collection, item_id, place, destination)
                    brought += 1
            except (Invalid, NotFound, OSError) as error:
                failed.append(f"  {file_id}: {getattr(error, 'strerror', None) or error}")
            show(count)
    present = len(files) - brought - len(failed)
    left = f" {counted(present, 'name')} there already stayed untouched." if present else ""
    verb = "Linked" if destination.link else "Copied"
    say(f"{verb} {counted(brought, 'file')} into {destination.folder}.{left}")
    if failed:
        for line in ["Failed:", *failed]:
            say(line, err=True)
    return not failed
