"""Finds the media files under a folder."""

import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from warmer.media.decoders.table import MEDIA_SIGNATURE, MEDIA_SUFFIXES
from warmer.media.errors import MediaError
from warmer.readers import pairs, tars

SIDECAR_SUFFIXES = {
    *(".xmp", ".aae", ".thm", ".lrv", ".lrf", ".pp3", ".dop", ".on1"),
    *(".json", ".srt", ".vtt", ".ass", ".ssa", ".cue", ".lrc", ".nfo", ".asd"),
}
# Pictures, sounds and videos for which there is no decoder.
UNSUPPORTED_SUFFIXES = {
    *(".xcf", ".kra", ".psb", ".exr", ".hdr", ".tga", ".pcx", ".dds", ".qoi", ".jxr", ".bpg"),
    *(".svg", ".x3f", ".raw", ".gpr", ".fff", ".mos", ".fits", ".dcm", ".czi", ".nd2"),
    *(".lif", ".braw", ".r3d", ".crm", ".ari", ".swf", ".wac", ".w4v", ".zc", ".dsf", ".dff"),
    *(".mid", ".midi", ".m4p", ".aax"),
}
# Hidden by the systems that write them, though not by a leading dot.
SYSTEM_NAMES = {
    *("thumbs.db", "desktop.ini", "__macosx", "@eadir", "@__thumb", "@transcode"),
    *("system volume information", "lost+found"),
}
# Of Windows, Synology, QNAP, NetApp, Netatalk and Nextcloud. Others start with a dot.
BINS = {
    *("$recycle.bin", "#recycle", "@recycle", "@sharebin", "network trash folder"),
    *("#snapshot", "@sharesnap", "@recently-snapshot", "~snapshot"),
    *("files_trashbin", "files_versions"),
}
# How the paths of the folders end in which applications keep what they make of the originals.
PREVIEWS = re.compile(
    r"""( (\.(migrated)?(photos?|ap)library | \.cocatalog | /iphoto\ library | \.lrlibrary/[^/]+)
            / (?!originals|masters) [^/]+
        | (?<!mobile\ downloads)\.lrdata  # Lightroom Classic keeps a phone's originals there
        | /captureone/cache
        | \.(fcpbundle|imovielibrary)/[^/]+/(render\ files|transcoded\ media|analysis\ files)
        | /m4root/(thmbnl|sub)  # on a Sony camera's card
    )$""",
    re.IGNORECASE | re.VERBOSE,
)


class Why(StrEnum):
    """Why a name was passed over. The values follow a count."""

    HIDDEN = "hidden"
    BIN = "bins and snapshots"
    PREVIEWS = "folders of applications' previews"
    SIDECAR = "sidecars"
    RAW_TWIN = "raw beside a JPEG"
    LIVE_FILM = "films of Live Photos"
    FOLDER_LINK = "links to folders"
    TAR = "tars that are no WebDataset"
    UNSUPPORTED = "in unsupported formats"
    OTHER = "not media"


@dataclass
class Listing:
    """`files` holds (id, path), sorted by id; an id is the path from the root, with slashes.

    `failed` holds (name, reason) for files that look like media but cannot be taken, and for
    folders that cannot be read. `passed_over` holds all other names; a folder stands for all that
    it holds. `twins` gives, for each raw file or film that was passed over, the id of its still.
    If one file was listed, `neighbours` has the names of the others in its folder.

    `shards` holds the tars, as `files` does. `add_members` adds their media to `files`, with paths
    that cannot be opened, and to `members`.
    """

    files: list[tuple[str, Path]] = field(default_factory=list)
    failed: list[tuple[str, str]] = field(default_factory=list)
    passed_over: list[tuple[str, Why]] = field(default_factory=list)
    twins: dict[str, str] = field(default_factory=dict)
    neighbours: list[str] = field(default_factory=list)
    shards: list[tuple[str, Path]] = field(default_factory=list)
    members: dict[str, tars.Member] = field(default_factory=dict)

    def named(self, why: Why) -> list[str]:
        return [name for name, reason in self.passed_over if reason == why]

    def sort(self) -> None:
        for each in (self.files, self.failed, self.passed_over, self.shards):
            each.sort()


def walk(root: Path, compare: pairs.Compare | None = None) -> Listing:
    """List a folder, or one file. Links to files are taken; links to folders are not followed.

    `compare` is asked about a raw file and a JPEG of one name whose tags do not tell.
    """
    listing = Listing()
    if root.is_file():
        if _is_tar(root):  # whatever it holds, since the user has named it
            listing.shards.append((root.name, root))
        else:
            _consider(root, root.name, listing)
        with suppress(OSError):
            listing.neighbours = [path.name for path in root.parent.iterdir()]
        return listing
    if not root.is_dir():
        raise MediaError(f"There is no folder or file {str(root)!r}.")
    folders = [(root, "")]
    while folders:
        folder, prefix = folders.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            reason = f"The folder cannot be read: {error.strerror}."
            if folder == root:
                raise MediaError(reason) from None
            listing.failed.append((_printable(prefix), reason))
            continue
        for entry in entries:
            path, name = folder / entry.name, prefix + entry.name
            if why := _by_name(entry.name):
                listing.passed_over.append((_printable(name), why))
            elif not entry.is_dir(follow_symlinks=False):
                _consider(path, name, listing)
            elif PREVIEWS.search(path.absolute().as_posix()):
                listing.passed_over.append((_printable(name), Why.PREVIEWS))
            else:
                folders.append((path, f"{name}/"))
    files = dict(sorted(listing.files))
    found = {Why.RAW_TWIN: pairs.raw_twins(files, compare), Why.LIVE_FILM: pairs.live_films(files)}
    for why, twins in found.items():
        listing.twins |= twins
        listing.passed_over += [(name, why) for name in twins]
    listing.files = [each for each in listing.files if each[0] not in listing.twins]
    listing.sort()
    return listing


def add_members(listing: Listing) -> None:
    """Reads each shard through. To ids, a shard is a folder."""
    for shard, path in listing.shards:
        try:
            for inner, member in tars.members(path):
                name = _printable(f"{shard}/{inner}")
                if why := next(filter(None, map(_by_name, inner.split("/"))), None):
                    listing.passed_over.append((name, why))
                elif isinstance(member, str):
                    listing.failed.append((name, member))
                elif member and (path / inner).suffix.lower() in MEDIA_SUFFIXES:
                    listing.files.append((name, path / inner))
                    listing.members[name] = member
                else:
                    listing.passed_over.append((name, _other(inner) if member else Why.SIDECAR))
        except OSError as error:
            reason = f"It cannot be read to its end: {error.strerror or error}."
            listing.failed.append((_printable(f"{shard}/"), reason))
    listing.sort()


def _by_name(name: str) -> Why | None:
    if name.lower() in BINS:
        return Why.BIN
    return Why.HIDDEN if name.startswith(".") or name.lower() in SYSTEM_NAMES else None


def _other(name: str) -> Why:
    return Why.UNSUPPORTED if Path(name).suffix.lower() in UNSUPPORTED_SUFFIXES else Why.OTHER


def _is_tar(path: Path) -> bool:
    return path.name.lower().endswith(tars.SUFFIXES)


def _consider(path: Path, name: str, listing: Listing) -> None:
    suffix = path.suffix.lower()
    named_as_media = suffix in MEDIA_SUFFIXES
    if suffix in SIDECAR_SUFFIXES and not named_as_media:
        listing.passed_over.append((_printable(name), Why.SIDECAR))
        return
    problem, why = None, _other(name)
    try:
        if not stat.S_ISREG(mode := path.stat().st_mode):
            why = Why.FOLDER_LINK if stat.S_ISDIR(mode) else why
            problem = "It is a folder, pipe or device, not a regular file."
        elif _is_tar(path):
            if tars.is_shard(path):
                listing.shards.append((name, path))
                return
            why = Why.TAR
        elif named_as_media or _begins_like_media(path):
            if _printable(name) == name:
                listing.files.append((name, path))
            else:
                listing.failed.append((_printable(name), "The name is not UTF-8. Rename it."))
            return
    except OSError as error:
        problem = f"The file cannot be read: {error.strerror}."
    if problem and named_as_media:
        listing.failed.append((_printable(name), problem))
    else:
        listing.passed_over.append((_printable(name), why))


def _begins_like_media(path: Path) -> bool:
    with path.open("rb") as file:
        return MEDIA_SIGNATURE.match(file.read(16)) is not None


def _printable(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
