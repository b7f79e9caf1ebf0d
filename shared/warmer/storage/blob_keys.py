"""Where in the blob store each kind of file lies, and copying those that cannot be rebuilt."""

from pathlib import Path
from tempfile import TemporaryDirectory

from warmer.storage.blobs import Blobs

KEPT_BLOBS = ("media", "exports")
COPIES = "copies"
OWN_BLOBS = (*KEPT_BLOBS, "segments", COPIES)
OWNERS = "owners"  # see `blob_owner`
IMPORTS = "imports"  # the operator puts files of vectors below it, and Warmer only reads them


def media_prefix(collection_id: int) -> str:
    """Below it, each job has a folder of files and thumbnails, named by their SHA-256.

    No job reuses another's blob, so a sweep cannot remove what an upload is about to rely on.
    """
    return f"media/{collection_id}"


def copies_prefix(collection_id: int) -> str:
    """Below it, a file's copy without tags lies in a folder that is named by the file's SHA-256."""
    return f"{COPIES}/{collection_id}"


def exports_prefix(collection_id: int) -> str:
    """Below it, each job has a folder."""
    return f"exports/{collection_id}"


def segment_prefix(collection_id: int, segment_id: str) -> str:
    return f"segments/{collection_id}/{segment_id}"


def collection_id_in(key: str) -> int:
    return int(key.split("/")[1])


def copy_blobs(source: Blobs, target: Blobs) -> None:
    """Index segments and copies are left out, since they are made again."""
    for prefix in KEPT_BLOBS:
        present = {key for key, _ in target.list(prefix)}
        for key, _ in source.list(prefix):
            if key not in present:
                with TemporaryDirectory() as folder:
                    try:
                        path = source.fetch(key, Path(folder))
                    except FileNotFoundError:  # swept since it was listed
                        continue
                    with path.open("rb") as content:
                        target.put(key, content)
