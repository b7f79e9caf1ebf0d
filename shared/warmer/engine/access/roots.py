"""The folders on the server that its operator has opened, and the tenant to whom each belongs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from warmer.storage.blob_keys import IMPORTS, OWN_BLOBS
from warmer.storage.blobs import Blobs, FolderBlobs
from warmer.storage.catalog.database import Catalog
from warmer.storage.media_buckets import BucketFile, MediaBuckets

EACH_TENANT = "{tenant}"  # which is no tenant's name


@dataclass(frozen=True)
class Root:
    """With `EACH_TENANT`, each subfolder is that of the tenant whose name it has."""

    tenant: str
    path: Path


def own_places(catalog: Catalog, blobs: Blobs, scratch: Path) -> list[Path]:
    """Where Warmer keeps every tenant's data. A media root may well hold them."""
    kinds = (*OWN_BLOBS, IMPORTS)
    stored = [blobs.root / kind for kind in kinds] if isinstance(blobs, FolderBlobs) else []
    return [scratch, *stored, *catalog.files, *{file.parent for file in catalog.files}]


def without_dots(path: str) -> Path:
    """Whether a step through `..` succeeds would tell which folders another tenant has."""
    return Path(os.path.normpath(path))


def _ancestry(path: Path) -> list[tuple[object, str]]:
    """From the end of all links upwards: each place, and the name of the step below it.

    A place is known by its inode if it exists, since a disk may ignore the case of names.
    """
    real, places, below = Path(os.path.realpath(path)), list[tuple[object, str]](), ""
    for each in (real, *real.parents):
        places.append((_identity(each), below))
        below = each.name
    return places


def _identity(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return path.absolute()
    return status.st_dev, status.st_ino


def has_no_link(path: Path) -> bool:
    return Path(os.path.realpath(path)) == path


@dataclass(frozen=True)
class Roots:
    """A path belongs to the innermost root that holds it. `private` places are nobody's roots."""

    roots: Sequence[Root]
    private: Sequence[Path] = ()
    buckets: MediaBuckets | None = None

    def in_bucket(self, tenant: str, path: str | None) -> BucketFile | None:
        """If the path is an s3:// URL under one of the tenant's prefixes."""
        return self.buckets.file(tenant, path) if self.buckets and path else None

    def owners(self, path: Path) -> set[str]:
        """Links are followed first. There are several if the operator has named a folder twice."""
        roots = [(_identity(root.path), root.tenant) for root in self.roots]
        private = set(map(_identity, self.private))
        for place, below in _ancestry(path):
            tenants = {tenant for root, tenant in roots if root == place}
            if tenants or place in private:
                return {below if each == EACH_TENANT else each for each in tenants} - {""}
        return set()

    def admit(self, tenant: str, path: Path) -> bool:
        """Whether a request of the tenant may name the path."""
        return path == without_dots(str(path)) and tenant in self.owners(path)

    def keep(self, tenant: str, path: Path) -> bool:
        """Whether a job may read a path that was admitted.

        The root may be another tenant's by now, but no link may lead into such a root.
        """
        owners = self.owners(path)
        return tenant in owners or (bool(owners) and has_no_link(path))

    def cover(self, path: Path) -> bool:
        """Whether the path is under anybody's root."""
        roots = {_identity(root.path) for root in self.roots}
        return any(place in roots for place, _ in _ancestry(path))

    def has_others_in(self, tenant: str, folder: Path) -> bool:
        """Whether the folder holds a private place, or a root that is not the tenant's."""
        wanted = _identity(folder)
        return any(
            tenant not in self.owners(inner)
            for inner in [*self.private, *(root.path for root in self.roots)]
            if any(place == wanted for place, _ in _ancestry(inner))
        )
