"""The hashes that are stored with each item. They have 63 bits, so both databases can hold them."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
from xxhash import xxh3_64_intdigest

from warmer.learning.arrays import Ints

HASH_BITS = 63


def short_hash(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest()) >> 1


def id_hashes(ids: Sequence[str]) -> Ints:
    """They find items by their ids in memory."""
    digests = b"".join([blake2b(item_id.encode(), digest_size=8).digest() for item_id in ids])
    hashes: Ints = (np.frombuffer(digests, ">u8") >> 1).astype(np.int64)  # as `short_hash` gives
    return hashes


def new_keys(ids: Sequence[str], salt: int) -> Ints:
    """As hashes, keys break ties without favouring any name, or any order of writing."""
    return id_hashes([f"{salt}\0{each}" for each in ids] if salt else ids)


def vector_hash(vectors: Iterable[bytes]) -> int:
    """Far faster than `short_hash`. It only draws samples, so a forged collision does no harm."""
    return xxh3_64_intdigest(b"".join(vectors)) >> 1
