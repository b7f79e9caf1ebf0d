"""`warmer sync` for media in a folder or a bucket. A file that has gone is marked as missing."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from warmer.cli.media_folders import File, MediaLoad, Stamp
from warmer.cli.media_loading import (
    list_media,
    load_media,
    open_collection,
    say_left_out,
    say_replaced,
)
from warmer.cli.media_sending import Sender
from warmer.cli.terminal import counted, progress, say
from warmer.client import Collection, Job, NotFound, Unavailable, Warmer
from warmer.readers.folders import Listing
from warmer.schemas.jobs import MediaResult
from warmer.storage.blobs import unguarded
from warmer.storage.media_buckets import named_outages, split
from warmer.storage.s3_blobs import S3Blobs

LISTING_SECONDS = 10  # for which the bucket may be silent


def _fingerprint(folder: Path) -> int:
    """Of all files, since a sidecar's change counts too."""
    states = []
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):
                status = path.stat()
                states.append(hash((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)))
    return hash(frozenset(states))


@dataclass
class FolderMirror:
    """The load of `warmer ingest --prune`, whenever something has changed."""

    warmer: Warmer
    collection: str
    load: MediaLoad
    _seen: tuple[int, int | None] | None = None  # the folder, and the collection's revision

    def _revision(self) -> int | None:
        with suppress(NotFound):
            return self.warmer.collection(self.collection).info().revision
        return None

    def run(self) -> int:
        """Gives the number of files that failed. They are tried again after the next change."""
        if not self.load.path.is_dir():
            raise Unavailable(f"there is no folder {self.load.path}, so nothing was changed")
        folder = _fingerprint(self.load.folder)
        if self._seen == (folder, self._revision()):
            return 0
        outcome = load_media(self.warmer, self.collection, self.load, list_media(self.load))
        self._seen = folder, self._revision()
        return outcome.failed


class _BucketSender(Sender):
    def __init__(self, collection: Collection, url: str, show: Callable[[float], None]) -> None:
        super().__init__(collection, False, show)
        self._url = url

    def _start(self, batch: list[File]) -> Job[MediaResult]:
        urls = {file.id: self._url + file.id for file in batch}
        return self._collection.index_in_bucket(urls, {file.id: file.details for file in batch})


@dataclass
class BucketMirror:
    """An id is a key without the prefix. The server reads the files, and this only lists them."""

    warmer: Warmer
    collection: str
    load: MediaLoad
    url: str  # ends in a slash
    _failed: dict[str, Stamp] | None = None  # they are tried again once they have changed

    def _files(self) -> dict[str, File]:
        (bucket, prefix), suffixes = split(self.url), set(self.warmer.formats().suffixes)
        with named_outages(self.url):
            listed = list(S3Blobs(bucket, {}, LISTING_SECONDS, unguarded).describe(prefix))
        files = {}
        for each in listed:
            name, stamp = (
                each["path"].removeprefix(prefix),
                Stamp(f"{each['size']}:{each['e_tag']}"),
            )
            if PurePosixPath(name).suffix.lower() in suffixes and "/." not in f"/{name}":
                speech = self.load.transcribes(PurePosixPath(name))
                details = {"stamp": stamp.file, "origin": self.url, "speech": speech}
                files[name] = File(name, Path(), stamp, details=details)
        if files and self._failed is None:
            others = len(listed) - len(files)
            passed = f" Passed over: {others:,} hidden or of other kinds." if others else ""
            say(f"Found {counted(len(files), 'media file')}.{passed}")
        return files

    def run(self) -> int:
        """Gives the number of files that failed."""
        is_first = self._failed is None
        if not (files := self._files()):
            raise Unavailable(f"{self.url} holds no media, so nothing was changed")
        listing = Listing(files=[(name, Path(name)) for name in files])
        collection = open_collection(self.warmer, self.collection, self.load, listing)
        own = {each.id: each for each in collection.sources() if each.origin == self.url}
        known = {
            name: Stamp(each.stamp or "")
            for name, each in own.items()
            if each.complete and (each.speech or not self.load.transcribes(PurePosixPath(name)))
        }
        refused = self._failed or {}
        due = [
            f for name, f in files.items() if f.stamp not in (known.get(name), refused.get(name))
        ]
        with progress("files", len(due)) as show:
            (sender := _BucketSender(collection, self.url, show)).send(due)
        gone, result = list(own.keys() - files.keys()), sender.result
        removed = collection.mark_missing(gone).count if gone else 0
        failed = {each.id: files[each.id].stamp for each in result.failed}
        self._failed = refused | failed
        if is_first or due or removed:
            say(
                f"{result.ingested:,} ingested, {removed:,} removed, {len(failed):,} failed. "
                f"{self.collection!r} has {counted(collection.info().items, 'item')}."
            )
        if result.replaced:
            say_replaced(collection, result.replaced)
        for failure in result.failed:
            say(f"  {failure.id}: {failure.reason}")
        say_left_out(result.left_out)
        return len(failed)
