"""Tokens that cannot be forged: signed ones for links, and encrypted ones for cursors.

A cursor holds all its state, so any replica can go on from one. It is encrypted, because row ids
would tell a key with a filter how many items it cannot see. A cursor's purpose starts with a word
for the kind of list, so that no two kinds can share one.
"""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Protocol, TypeVar

import orjson
from nacl.exceptions import CryptoError
from nacl.secret import Aead

from warmer.backports import cached_property
from warmer.schemas.problems import Invalid

SIGNATURE_BYTES = 16


class _Created(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def created_at(self) -> float: ...


T = TypeVar("T")
C = TypeVar("C", bound=_Created)


@dataclass(frozen=True)
class Signer:
    secret: bytes

    def _signature(self, purpose: str, payload: bytes) -> bytes:
        message = blake2b(payload, digest_size=SIGNATURE_BYTES, key=self.secret)
        message.update(f"\0{purpose}".encode())
        return message.digest()

    def sign(self, purpose: str, payload: bytes) -> str:
        return urlsafe_b64encode(self._signature(purpose, payload) + payload).decode().rstrip("=")

    def verify(self, purpose: str, token: str) -> bytes | None:
        """The payload, if the token was signed here for this purpose."""
        try:
            payload = urlsafe_b64decode(token + "==")[SIGNATURE_BYTES:]
        except ValueError:
            return None
        return payload if hmac.compare_digest(self.sign(purpose, payload), token) else None

    @cached_property
    def _cipher(self) -> Aead:
        return Aead(blake2b(b"cipher", digest_size=Aead.KEY_SIZE, key=self.secret).digest())

    def encrypt(self, purpose: str, payload: bytes) -> str:
        """Its holder learns only the payload's length."""
        sealed = self._cipher.encrypt(payload, purpose.encode())
        return urlsafe_b64encode(sealed).decode().rstrip("=")

    def decrypt(self, purpose: str, token: str) -> bytes | None:
        """The payload, if the token was encrypted here for this purpose."""
        try:
            return self._cipher.decrypt(urlsafe_b64decode(token + "=="), purpose.encode())
        except (ValueError, CryptoError):
            return None


def cursor_payload(signer: Signer, purpose: str, token: str) -> bytes:
    payload = signer.decrypt(purpose, token)
    if payload is None:
        raise Invalid(
            "this cursor does not belong to this request, or is from before an upgrade; "
            "start from the first page"
        )
    return payload


def write_cursor(signer: Signer, purpose: str, last: Any) -> str:
    """The cursor of a plain list. `last` says, as JSON, where the page has ended."""
    return signer.encrypt(purpose, orjson.dumps(last))


def read_cursor(signer: Signer, purpose: str, token: str | None, start: T) -> T:
    last: T = start if token is None else orjson.loads(cursor_payload(signer, purpose, token))
    return last


def read_page(
    signer: Signer,
    purpose: str,
    token: str | None,
    limit: int,
    read: Callable[[tuple[float, str], int], list[C]],
) -> tuple[list[C], str | None]:
    """A page and the next cursor. `read` gives the newest records before a time and an id."""
    created_at, last_id = read_cursor(signer, purpose, token, (1e300, ""))
    records = read((created_at, last_id), limit + 1)
    if len(records) <= limit:
        return records, None
    last = records[limit - 1]
    return records[:limit], write_cursor(signer, purpose, [last.created_at, last.id])
