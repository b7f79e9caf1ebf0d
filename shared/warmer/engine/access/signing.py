"""Tokens that cannot be forged: signed ones for links, and encrypted ones for cursors."""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass
from hashlib import blake2b

from nacl.exceptions import CryptoError
from nacl.secret import Aead

from warmer.scheduling.properties import cached_property

SIGNATURE_BYTES = 16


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
