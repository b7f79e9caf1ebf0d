"""Users' media in S3, which the operator has opened to a tenant. They are only ever read."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, SecretStr

from warmer.schemas.keys import DEFAULT_TENANT
from warmer.schemas.problems import Unavailable
from warmer.storage.blobs import unguarded
from warmer.storage.s3_blobs import S3Blobs

SCHEME = "s3://"
EACH_TENANT = "/{tenant}"
Prefix = Annotated[str, Field(pattern=r"^s3://[\w.-]+(/.*)?$")]


class BucketSettings(BaseModel, extra="forbid"):
    """One entry of WARMER_MEDIA_BUCKETS. What it lacks comes from the AWS_* variables."""

    tenant: str = DEFAULT_TENANT
    endpoint: str | None = None
    region: str | None = None
    access_key_id: str | None = None
    secret_access_key: SecretStr | None = None

    def config(self) -> dict[str, str]:
        given = self.model_dump(exclude={"tenant"}, exclude_none=True)
        return {k: v if isinstance(v, str) else v.get_secret_value() for k, v in given.items()}


def split(url: str) -> tuple[str, str]:
    """The bucket's URL, and the key or prefix."""
    bucket, _, key = url.removeprefix(SCHEME).partition("/")
    return SCHEME + bucket, key


def is_within(url: str, prefix: str) -> bool:
    return f"{url}/".startswith(f"{prefix.rstrip('/')}/")


@contextmanager
def named_outages(name: str) -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        raise Unavailable(str(error).replace("the blob store", name)) from error.__cause__


@dataclass(frozen=True)
class BucketFile:
    """Its methods raise FileNotFoundError once it has gone."""

    url: str
    store: S3Blobs = field(compare=False)

    def size(self) -> int:
        with named_outages("the bucket of media"):
            return self.store.size(split(self.url)[1])

    def read(self, start: int, stop: int) -> Iterator[bytes]:
        with named_outages("the bucket of media"):
            yield from self.store.read(split(self.url)[1], start, stop)

    def fetch(self, scratch: Path) -> Path:
        """Not under its key, which may be no valid path."""
        scratch.mkdir(parents=True, exist_ok=True)
        (target := scratch / sha256(self.url.encode()).hexdigest()).touch(0o600)
        with target.open("wb") as file:
            file.writelines(self.read(0, self.size()))
        return target


class MediaBuckets:
    def __init__(self, settings: Mapping[str, BucketSettings], timeout_seconds: float) -> None:
        self._prefixes = [
            (
                prefix,
                each.tenant,
                S3Blobs(split(prefix)[0], each.config(), timeout_seconds, unguarded),
            )
            for prefix, each in sorted(settings.items(), key=lambda entry: -len(entry[0]))
        ]

    def file(self, tenant: str, url: str) -> BucketFile | None:
        """None unless it is the tenant's. A file belongs to the longest prefix that holds it."""
        steps = split(url)[1].split("/")
        if {"", ".", ".."} & {*steps} or any(letter < " " or letter == "\x7f" for letter in url):
            return None  # a store may take these for another key
        for prefix, owner, store in self._prefixes:
            prefix = prefix.rstrip("/")
            if is_within(url, shared := prefix.removesuffix(EACH_TENANT)):
                is_own = (
                    owner == tenant if shared == prefix else is_within(url, f"{shared}/{tenant}")
                )
                return BucketFile(url, store) if is_own else None
        return None
