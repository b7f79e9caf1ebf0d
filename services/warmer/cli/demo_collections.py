"""Which collection `warmer demo` keeps a folder in."""

import os
import re
from hashlib import sha256
from itertools import count
from pathlib import Path

from warmer.cli.media_folders import MediaLoad, Stamp, Survey, survey_files
from warmer.cli.media_moves import find_moves, is_there
from warmer.client import Warmer
from warmer.readers.folders import Listing
from warmer.schemas.items import Source

ONCE_CHOSEN = (
    "media",
    "photos",
    "audio",
    "sounds",
)  # the presets that a folder may have got unasked


def collection_name(folder: Path, preset: str, attempt: int = 0) -> str:
    """Two folders of one name, or two presets, never share a collection."""
    readable = re.sub(r"[\W_]+", "-", folder.name).strip("-")[:40] or "folder"
    return f"{readable}-{preset}-{sha256(os.fsencode(folder) + bytes(attempt)).hexdigest()[:6]}"


def _has_moved_here(load: MediaLoad, survey: Survey, sources: list[Source]) -> bool:
    """A partial copy is no move, though the folder itself may be on a disk that is unplugged."""
    paths = (load.former_path(source) for source in sources)
    if not all(path and not is_there(path) for path in paths):
        return False
    moves = find_moves(load, survey, {source.id: source for source in sources})
    inodes = {file.stamp.inode for file in survey.files.values()} - {""}
    kept = sum(Stamp.parse(each.stamp).inode in inodes for each in sources if each.id in moves)
    return 2 * kept > len(sources) or len(moves) == len(sources) > 1


def _find(warmer: Warmer, load: MediaLoad, listing: Listing, preset: str) -> str | None:
    """A folder that has moved keeps its collection, so that it keeps its labels."""
    names = [each.name for each in warmer.collections()]
    made = [name for name in names if re.search(rf"-{preset}-[0-9a-f]{{6}}$", name)]
    files = {name: [s for s in warmer.collection(name).sources() if s.origin] for name in made}
    own = collection_name(load.folder, preset)
    for name, sources in files.items():
        if any(each.origin == load.origin for each in sources) or (
            name == own and not any(map(load.former_path, sources))
        ):
            return name
    survey = survey_files(load, listing) if files else Survey()
    return next((name for name, each in files.items() if _has_moved_here(load, survey, each)), None)


def collection_for(warmer: Warmer, load: MediaLoad, listing: Listing, preset: str) -> str:
    """Unless a preset was asked for, a folder keeps its collection whatever it now holds."""
    suffix = "-regions" if load.regions else ""
    for each in dict.fromkeys([preset] if load.preset else [preset, *ONCE_CHOSEN]):
        if name := _find(warmer, load, listing, each + suffix):
            return name
    names = [each.name for each in warmer.collections()]
    fresh = (collection_name(load.folder, preset + suffix, attempt) for attempt in count())
    return next(name for name in fresh if name not in names)
