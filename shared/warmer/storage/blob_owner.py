"""Which installation a shared blob store belongs to.

Each installation deletes the blobs that its own catalog does not name, so two must never share one.
"""

import time
from dataclasses import dataclass

from warmer.schemas.problems import Unavailable
from warmer.storage.blob_keys import OWN_BLOBS, OWNERS
from warmer.storage.blobs import Blobs

VERIFIED_SECONDS = 5


class ForeignStore(Unavailable):
    """To a running service this is an outage, so that its jobs wait and nothing is given up."""

    def __init__(self) -> None:
        super().__init__(
            "the blob store belongs to another installation, and the two would delete each other's "
            "files. Set WARMER_BLOB_URL to an empty prefix or folder; or, if the other "
            "installation will never use this store again, run `warmer take-over-blobs`"
        )


@dataclass
class Ownership:
    """The owner's id is the name of an empty blob, since not every S3 has conditional writes.

    If two installations claim a store at once, at least one of them sees both names and refuses.
    `is_new` says that the installation has never had a collection, and so has stored nothing.
    """

    blobs: Blobs
    installation_id: str
    is_new: bool
    _verified_until: float = 0

    @property
    def _marker(self) -> str:
        return f"{OWNERS}/{self.installation_id}"

    def _markers(self) -> set[str]:
        return {key for key, _ in self.blobs.list(OWNERS)}

    def verify(self, will_write: bool = False) -> None:
        """Raises `ForeignStore`. A store without an owner is claimed."""
        if not (markers := self._markers()):
            is_used = any(next(self.blobs.list(prefix), None) for prefix in OWN_BLOBS)
            if is_used and self.is_new:
                raise ForeignStore
            if not (is_used or self.is_new or will_write):
                return  # a marker would make a folder that is not mounted look as if it were
            self.blobs.put(self._marker, b"")
            markers = self._markers()
        if markers != {self._marker}:
            raise ForeignStore

    def before_change(self) -> None:
        """The store may have been down at the start, or have been taken over since."""
        if (now := time.monotonic()) >= self._verified_until:
            self.verify(will_write=True)
            self._verified_until = now + VERIFIED_SECONDS

    def take_over(self) -> None:
        self.blobs.put(self._marker, b"")
        for key in self._markers() - {self._marker}:
            self.blobs.delete(key)
