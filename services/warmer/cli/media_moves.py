"""Knowing a moved or renamed file by its content, and telling the server.

A copy has the same content, and its original may only be on a disk that is unplugged. So a file has
moved only if it has kept its inode, has visibly left its folder, or came with all of that folder.
"""

import os
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from hashlib import file_digest
from pathlib import Path

from warmer.cli.media_folders import MediaLoad, Stamp, Survey
from warmer.cli.terminal import counted, progress, say
from warmer.client import Collection, Conflict, Invalid, NotFound
from warmer.readers.tars import Unpacker
from warmer.schemas.items import Source

FILES_PER_REQUEST = 250


def _digests(survey: Survey, ids: list[str]) -> dict[str, str]:
    """A file that cannot be read is left out, and fails when it is sent."""
    found: dict[str, str] = {}
    if ids:
        with progress("files compared", len(ids)) as show, Unpacker() as unpacker:
            for count, file_id in enumerate(ids, 1):
                with suppress(OSError), survey.files[file_id].open(unpacker) as content:
                    found[file_id] = file_digest(content, "sha256").hexdigest()
                show(count)
    return found


def _pair(
    left: Mapping[str, Source], arrivals: Mapping[str, str], survey: Survey
) -> dict[str, str]:
    """`arrivals` has digests by id. Of several copies, the likeliest pair first."""
    names: dict[str, str] = {}
    ways: list[Callable[[str, Stamp], str]] = [
        lambda key, _: key,
        lambda _, stamp: stamp.inode,
        lambda key, _: key.rpartition("/")[2],
        lambda *_: "",
    ]
    for way in ways:
        waiting, taken = defaultdict[tuple[str, str], deque[str]](deque), set(names.values())
        for key in sorted(left.keys() - names.keys()):
            waiting[left[key].sha256, way(key, Stamp.parse(left[key].stamp))].append(key)
        for key in sorted(arrivals.keys() - taken):
            if same := waiting.get((arrivals[key], way(key, survey.files[key].stamp))):
                names[same.popleft()] = key
    return names


def _holds_something(folder: Path) -> bool:
    """The folder on which a disk was mounted is empty without it."""
    with suppress(OSError), os.scandir(folder) as entries:
        return any(not entry.name.startswith(".") for entry in entries)
    return os.path.isfile(folder)  # noqa: PTH113 - a tar; this never raises


def is_there(path: Path) -> bool:
    """A member of a tar is taken to be there while the tar is."""
    return os.path.lexists(path) or any(map(os.path.isfile, path.parents))


def find_moves(load: MediaLoad, survey: Survey, sources: Mapping[str, Source]) -> dict[str, str]:
    """New ids by old ones. The two are equal for a file whose whole folder has moved."""
    # Files that did not come from this command have no origin, and no place to leave.
    own = {key: each for key, each in sources.items() if each.origin and not each.former_id}
    stamps = {key: Stamp.parse(each.stamp) for key, each in own.items()}
    paths = {key: load.former_path(each) for key, each in own.items()}
    here = {key for key, each in own.items() if each.origin == load.origin}
    changed = {
        key: file.stamp
        for key, file in survey.files.items()
        if key not in here or stamps[key].file != file.stamp.file
    }

    def may_have_left(key: str) -> bool:
        if key in here and (key in survey.files or load.path.is_dir()):
            return key in changed or survey.lacks(key)
        return not ((path := paths[key]) and is_there(path))

    left = {key: source for key, source in own.items() if changed and may_have_left(key)}
    # Only files that have changed, and have the size of another that may have left, are read.
    sizes = Counter(stamps[key].size for key in left)
    wanted = [
        key
        for key, stamp in sorted(changed.items())
        if sizes[stamp.size] > (key in here and stamps[key].size == stamp.size)
    ]
    digests = _digests(survey, wanted)
    # A file whose id has its bytes already is no arrival, unless it has come with its folder.
    stayed = {key for key in digests if key in sources and digests[key] == sources[key].sha256}
    pairs = _pair(left, {k: v for k, v in digests.items() if k not in stayed - left.keys()}, survey)

    holds_something = cache(_holds_something)

    def vanished_with(key: str) -> Path | str | None:
        """The outermost folder that is gone with the file, or None if its own is still there."""
        if (path := paths[key]) is None:
            return own[key].origin
        gone = [folder for folder in path.parents if not holds_something(folder)]
        return gone[-1] if gone else None

    groups = {key: vanished_with(key) for key in left}
    had, came = Counter(groups.values()), Counter(groups[key] for key in pairs)

    def has_moved(old: str, new: str) -> bool:
        was, now, group = stamps[old], survey.files[new].stamp, groups[old]
        if old == new or (was.inode and (was.inode, was.machine) == (now.inode, now.machine)):
            return True
        if group is None:  # a link may have taken the place of its folder
            return old in changed or not os.path.lexists(paths[old] or "")
        if not was.inode.isdigit() and was.file.split(":")[:2] == now.file.split(":")[:2]:
            return 2 * came[group] > had[group]  # an earlier release has noted only its time
        return came[group] == had[group] > 1

    return {old: new for old, new in pairs.items() if has_moved(old, new)}


def _with_left_behind(
    load: MediaLoad, survey: Survey, sources: Mapping[str, Source], names: Mapping[str, str]
) -> dict[str, str]:
    """If most files of another folder have moved here, the others are gone from here too."""
    had = Counter(source.origin for source in sources.values())
    came = Counter(sources[key].origin for key in names)
    return {
        key: key
        for key, source in sources.items()
        if source.origin != load.origin
        and 2 * came[source.origin] > had[source.origin]
        and load.path.is_dir()
        and survey.lacks(key)
        and (path := load.former_path(source))
        and not is_there(path)
    } | dict(names)


def _steps(names: Mapping[str, str]) -> Iterator[list[str]]:
    """Old ids, in an order in which each is free before it is taken. A ring is one step."""
    rest = dict(names)
    while rest:
        first, onward = rest.popitem()
        path = [first]
        while onward in rest:
            path.append(onward)
            onward = rest.pop(onward)
        yield from [path] if onward == first else ([each] for each in reversed(path))


def _rename(
    collection: Collection, names: Mapping[str, str], notes: Mapping[str, dict[str, str]]
) -> dict[str, str]:
    """Gives the cause for each old id that could not be renamed."""

    def send(steps: list[list[str]]) -> Iterable[tuple[str, str]]:
        olds = [old for step in steps for old in step]
        try:
            collection.rename_items({old: names[old] for old in olds}, notes)
        except (Conflict, Invalid, NotFound) as error:
            if len(steps) == 1:
                return [(old, str(error)) for old in olds]
            return [*send(steps[: len(steps) // 2]), *send(steps[len(steps) // 2 :])]
        return []

    steps = list(_steps(names))
    starts = range(0, len(steps), FILES_PER_REQUEST)
    return dict(each for at in starts for each in send(steps[at : at + FILES_PER_REQUEST]))


def with_labels(collection: Collection, ids: Sequence[str]) -> str:
    count = len(collection.labelled(ids))
    return f" {count:,} of them {'is' if count == 1 else 'are'} labelled." if count else ""


def _sources(collection: Collection) -> dict[str, Source]:
    return {each.id: each for gone in (True, False) for each in collection.sources(missing=gone)}


def follow_moves(
    collection: Collection, load: MediaLoad, survey: Survey
) -> tuple[dict[str, Source], set[str]]:
    """Gives the sources afterwards, and the ids to which files have moved."""
    sources = _sources(collection)
    moves = find_moves(load, survey, sources)
    moves = {
        old: new for old, new in moves.items() if old != new or sources[old].origin != load.origin
    }
    names, notes = _with_left_behind(load, survey, sources, moves), {}
    for key, source in sources.items():
        stamp, file = Stamp.parse(source.stamp), survey.files.get(names.get(key, key))
        if file and key in moves:  # a file in place is still sent, for its path
            times = f"{stamp.size}:moved" if source.in_place else file.stamp.file
            stamp = stamp._replace(file=times, inode=file.stamp.inode)
        elif (
            file
            and source.origin == load.origin
            and stamp.file == file.stamp.file
            and stamp.inode != file.stamp.inode
        ):
            stamp, names[key] = stamp._replace(inode=file.stamp.inode), key
        if key in names:
            stamp = stamp._replace(machine=load.stamp.machine, place=load.stamp.place)
            notes[key] = {"stamp": str(stamp), "origin": load.origin}
    if lost := [new for new in moves.values() if new in sources and new not in moves]:
        labels = with_labels(collection, lost)
        say(f"Overwritten by a move, and kept as missing: {counted(len(lost), 'file')}.{labels}")
        collection.mark_missing(lost)
    names = {old: new for old, new in names.items() if old not in lost}
    refused = _rename(collection, names, notes)
    sources = _sources(collection) if names else sources
    for old in refused.keys() & moves.keys():
        survey.failed[names[old]] = f"It cannot take over from {old!r}: {refused[old]}."
        sources.pop(old, None)  # so that it is not pruned
        for file_id in (old, names[old]):
            survey.files.pop(file_id, None)
    moved = {new for old, new in moves.items() if old not in refused}
    return sources, {key for key in moved if key in sources and not sources[key].missing}
