"""What a release's record holds, and how it is packed and unpacked."""

import tarfile
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tests.releases.questions import Question

# Their commits, oldest first.
RELEASES = ("1dd5380", "3f52e42")


class Contents(BaseModel):
    """contents.json: what the recorded installation holds, and what the release said of it."""

    keys: dict[str, str] = {}
    # A token lasts a day at most, so these are the requests that make them, by the token's name.
    tokens: dict[str, Question] = {}
    # Writes that carried an Idempotency-Key, with their replies.
    receipts: list[Question] = []
    # To be asked in this order, once the queued jobs have ended. The last ones write.
    questions: list[Question] = []
    # Sessions, each with the search that has the same query, settings and labels.
    searches: dict[str, Question] = {}
    # Queued jobs, each with the request that made it.
    queued: dict[str, Question] = {}
    # By collection, the sample files that were uploaded under their own names.
    uploads: dict[str, list[str]] = {}
    # The sessions from which concepts were saved, by the concept's path.
    concepts: dict[str, str] = {}
    # For each collection with concepts, vectors for them to score.
    vectors: dict[str, list[dict[str, Any]]] = {}


def archive_of(release: str) -> Path:
    return Path(__file__).with_name("recorded") / f"{release}.tar.xz"


def pack(folder: Path, release: str) -> None:
    def unowned(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(archive_of(release), "w:xz", preset=9) as archive:
        archive.add(folder, ".", filter=unowned)


def unpack(release: str, parent: Path) -> Path:
    folder = parent / release
    with tarfile.open(archive_of(release)) as archive:
        # Debian's Python 3.11.2 has no filters, and later Pythons warn unless one is named.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder


def read(release: str, name: str) -> bytes:
    with tarfile.open(archive_of(release)) as archive:
        return archive.extractfile(f"./{name}").read()
