"""The cursor of a ranking, which keeps its model and its order while the collection changes."""

import struct
import time
import zlib
from dataclasses import dataclass

import numpy as np

from warmer.engine.access.signing import Signer, cursor_payload
from warmer.engine.ranking.examples import Labelled
from warmer.engine.ranking.wording import Wording
from warmer.learning.arrays import Ints
from warmer.schemas import limits
from warmer.schemas.problems import Conflict
from warmer.storage.catalog import tombstone_table
from warmer.storage.catalog.database import Catalog

# Every number has a fixed width, so that a cursor's length says nothing of the collection's size.
_NUMBERS = struct.Struct("<5qd2q2H?fq2HB")
HISTORY_SECONDS = limits.CURSOR_SECONDS + 300
"""How long dead vectors, old profiles and replaced settings are kept, for cursors and jobs."""


def _with_layout(purpose: str) -> str:
    """So that a cursor whose numbers are laid out otherwise is refused, and not misread."""
    return f"{purpose} {_NUMBERS.format}"


@dataclass(frozen=True)
class Moment:
    """What a ranking's model and items were on its first page.

    `parts` is a checksum of the labelled files' parts. `ignored` has a bit for each label whose
    item was deleted or hidden then.
    """

    version: int
    generation: int
    revision: int
    profile_revision: int
    next_row: int
    started_at: float
    space: int
    parts: int
    ignored: bytes
    wording: Wording | None = None

    @classmethod
    def of(cls, labelled: Labelled, since: "Moment | None") -> "Moment":
        """`since`, if a ranking can still go on from it; or else the present one."""
        snapshot = labelled.visible.snapshot
        now, parts = snapshot.collection, snapshot.column("row", labelled.located.parts)
        checksum = zlib.crc32(parts.tobytes())
        if since and since.generation != now.generation:
            raise Conflict("the collection's features have changed; start from the first page")
        if since and since.parts != checksum:
            raise Conflict("a labelled file has changed; start from the first page")
        counters = labelled.state.version, now.generation, now.revision, now.profile_revision
        ignored = np.packbits(labelled.positions < 0).tobytes().rstrip(b"\0")
        return since or cls(*counters, now.next_row, time.time(), now.space, checksum, ignored)

    def rows_of(self, labelled: Labelled, catalog: Catalog) -> Ints:
        """The row ids that the labelled items had at this moment, or 0."""
        collection, keys = labelled.visible.snapshot.collection, list(labelled.state.labels)
        if self.revision >= collection.revision:
            return labelled.rows
        with catalog.read() as connection:
            former = tombstone_table.former_rows(
                connection, collection.id, keys, self.revision, self.next_row
            )
        old = np.where(labelled.rows < self.next_row, labelled.rows, 0).tolist()
        rows = np.array([former.get(k, row) for k, row in zip(keys, old, strict=True)], np.int64)
        rows[np.flatnonzero(np.unpackbits(np.frombuffer(self.ignored, np.uint8)))] = 0
        return rows


@dataclass(frozen=True, eq=False)
class RankingCursor:
    """`head` holds the row ids of the best items in order, and `offset` says how many were shown.

    The first `compared` were found together, and the others added to give more groups.
    Past the head, `after` is the steered score and the key of the last item shown.
    """

    moment: Moment
    head: Ints
    compared: int
    offset: int = 0
    after: tuple[float, int] | None = None

    def write(self, signer: Signer, purpose: str) -> str:
        *values, ignored, wording = vars(self.moment).values()
        wording = zlib.compress(wording.model_dump_json().encode()) if wording else b""
        ignored = ignored and zlib.compress(ignored)  # a long session's would not fit a URL
        ages = self.moment.next_row - self.head
        width = 4 if ages.max(initial=0) < 2**32 else 8
        place = self.compared, self.offset, self.after is not None, *(self.after or (0, 0))
        numbers = _NUMBERS.pack(*values, *place, len(ignored), len(wording), width)
        payload = numbers + wording + ignored + ages.astype(f"<u{width}").tobytes()
        return signer.encrypt(_with_layout(purpose), payload)

    @classmethod
    def read(cls, signer: Signer, purpose: str, token: str) -> "RankingCursor":
        payload = cursor_payload(signer, _with_layout(purpose), token)
        numbers = _NUMBERS.unpack_from(payload)
        *values, compared, offset, is_past, score, key, size, length, width = numbers
        wording, rest = payload[_NUMBERS.size :][:length], payload[_NUMBERS.size + length :]
        values.append(zlib.decompress(rest[:size]) if size else b"")
        values.append(Wording.model_validate_json(zlib.decompress(wording)) if length else None)
        moment = Moment(*values)
        if time.time() - moment.started_at >= limits.CURSOR_SECONDS:
            raise Conflict("this cursor has expired; start from the first page")
        rows = moment.next_row - np.frombuffer(rest[size:], f"<u{width}").astype(np.int64)
        return cls(moment, rows, compared, offset, (score, key) if is_past else None)
