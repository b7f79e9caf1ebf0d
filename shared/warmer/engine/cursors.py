"""Cursors. They are signed and hold all their state, so any replica can go on from one."""

import time
import zlib
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np
import orjson

from warmer.engine.signing import Signer
from warmer.learning.arrays import Ints
from warmer.schemas import limits
from warmer.schemas.problems import Conflict, Invalid

T = TypeVar("T")


def _payload(signer: Signer, purpose: str, token: str) -> bytes:
    payload = signer.verify(purpose, token)
    if payload is None:
        raise Invalid("this cursor does not belong to this request; start from the first page")
    return payload


def write_place(signer: Signer, purpose: str, place: Any) -> str:
    """The cursor of a plain list."""
    return signer.sign(purpose, orjson.dumps(place))


def read_place(signer: Signer, purpose: str, token: str | None, start: T) -> T:
    place: T = start if token is None else orjson.loads(_payload(signer, purpose, token))
    return place


@dataclass(frozen=True)
class Moment:
    """What a ranking's model and items were on its first page."""

    version: int
    generation: int
    revision: int
    profile_revision: int
    next_row: int
    started_at: float


@dataclass(frozen=True, eq=False)
class RankingCursor:
    """`offset` counts into `head`, the row ids in order. `after` is the last score and key past it.

    `ceiling` is the last score shown. No later one exceeds it.
    """

    moment: Moment
    head: Ints
    offset: int = 0
    ceiling: float = float(np.finfo(np.float32).max)
    after: tuple[float, int] | None = None

    def write(self, signer: Signer, purpose: str) -> str:
        moment = [getattr(self.moment, field.name) for field in fields(Moment)]
        state = orjson.dumps([moment, self.offset, self.ceiling, self.after])
        # Plane by plane, the row ids' high bytes are constant and compress to nothing.
        planes = (self.moment.next_row - self.head).astype("<i8").view(np.uint8).reshape(-1, 8).T
        return signer.sign(purpose, zlib.compress(state + b"\n" + planes.tobytes(), 1))

    @classmethod
    def read(cls, signer: Signer, purpose: str, token: str) -> "RankingCursor":
        state, planes = zlib.decompress(_payload(signer, purpose, token)).split(b"\n", 1)
        values, offset, ceiling, after = orjson.loads(state)
        moment = Moment(*values)
        if time.time() - moment.started_at >= limits.CURSOR_SECONDS:
            raise Conflict("this cursor has expired; start from the first page")
        ages = np.frombuffer(planes, np.uint8).reshape(8, -1).T.copy().view("<i8")[:, 0]
        return cls(moment, moment.next_row - ages, offset, ceiling, after and tuple(after))
