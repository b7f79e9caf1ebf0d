"""Blobs in a bucket of Amazon S3, or of a service with the same interface."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random_exponential

from warmer.scheduling.interpreter import aside
from warmer.schemas.problems import Unavailable
from warmer.storage.blobs import CHUNK_BYTES, Content, Guard, replacing

T = TypeVar("T")
PARTS_AT_ONCE = 4
# These two are multiples of the timeout.
THROTTLING_TIMEOUTS = 3
UPLOAD_TIMEOUTS = 30

_THROTTLED = "it is throttling requests, or is overloaded"
_CAUSES = {
    404: "its bucket does not exist",
    401: "it refuses Warmer's credentials",
    403: "it refuses Warmer's credentials",
    429: _THROTTLED,
    503: _THROTTLED,
}


def _cause(error: BaseException) -> str:
    """obstore gives the details only as text, which holds addresses that callers must not see."""
    text = str(error)
    if "AuthorizationHeaderMalformed" in text or "incorrectly configured region" in text:
        return "its bucket is in another region"
    if "InvalidCertificate" in text:
        return "its certificate is not trusted"
    if status := re.search(r"status code: (\d{3})", text):
        return _CAUSES.get(int(status[1]), f"it answered with status {status[1]}")
    return "it did not answer in time" if "TimedOut" in text else "it cannot be reached"


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        raise Unavailable(f"the blob store is not available: {_cause(error)}") from error


def _store(url: str, config: dict[str, str], **options: Any) -> S3Store:
    """obstore adds the AWS_* variables to `config`, though they may be meant for another store."""
    # Warmer deletes one key at a time, and Google's S3 interface has no bulk delete.
    whole: Any = config | {"disable_bulk_delete": True}
    if "endpoint" in config:  # which AWS_ENDPOINT_URL_S3 would override
        whole["aws_endpoint_url_s3"] = config["endpoint"]
    if "access_key_id" in config:  # which would be sent with AWS_SESSION_TOKEN
        key = {name: config[name] for name in ("access_key_id", "secret_access_key")}
        options["credential_provider"] = lambda: key | {"token": None, "expires_at": None}
    _, bucket, path, _, _ = urlsplit(url)  # `from_url` refuses that endpoint's key
    return S3Store(bucket, prefix=unquote(path).strip("/") or None, config=whole, **options)


class S3Blobs:
    """`timeout_seconds` is how long the store may be silent. `config` is obstore's S3Config."""

    def __init__(
        self, url: str, config: dict[str, str], timeout_seconds: float, guard: Guard
    ) -> None:
        self._arguments, self._guard = (url, config, timeout_seconds, guard), guard
        timeout = timedelta(seconds=timeout_seconds)

        def client(silence: timedelta, retries: int, retry_timeout: timedelta) -> S3Store:
            return _store(
                url,
                config,
                client_options={
                    "allow_http": True,
                    "connect_timeout": timeout / 5,
                    "read_timeout": silence,
                    "timeout": timedelta(days=7),  # a download may go on while bytes arrive
                },
                retry_config={
                    "max_retries": retries,
                    "retry_timeout": retry_timeout,
                    "backoff": {"max_backoff": timeout / 2},
                },
            )

        # obstore retries a refused connection as often as a throttled request. A dead store must
        # not hold a request's thread, so this client gives up soon and only throttling is retried.
        self._brief = client(timeout, 2, timeout / 2)
        self._while_throttled = Retrying(
            retry=retry_if_exception(lambda error: _cause(error) == _THROTTLED),
            wait=wait_random_exponential(0.1, max=timeout / 2),
            stop=stop_after_delay(THROTTLING_TIMEOUTS * timeout),
            reraise=True,
        )
        # The read timeout also runs while a body is being sent, so uploads need a longer one.
        # Small ones do too: a SeaweedFS that has just started holds writes for 20 s.
        # Uploads and listings take many requests, each of which obstore must retry on its own.
        self._patient = client(UPLOAD_TIMEOUTS * timeout, 20, THROTTLING_TIMEOUTS * timeout)

    def __reduce__(self) -> tuple[Any, ...]:
        """A child process makes clients of its own."""
        return S3Blobs, self._arguments

    def _call(self, function: Callable[..., T], key: str, **options: Any) -> T:
        """One request. FileNotFoundError means that the bucket is there and the key is not."""
        with aside(), _outages():
            try:
                return self._while_throttled(function, self._brief, key, **options)
            except FileNotFoundError:
                # A missing bucket gives 404 too, but only then does a listing fail.
                self._while_throttled(obstore.list_with_delimiter, self._brief, key)
        raise FileNotFoundError(key)

    def _check_that_it_answers(self, key: str) -> None:
        """Before the patient client is used, so that a silent store costs only one timeout."""
        with _outages(), suppress(FileNotFoundError):
            self._while_throttled(obstore.head, self._brief, key)

    def put(self, key: str, content: Content) -> None:
        self.put_all({key: content})

    def put_all(self, contents: Mapping[str, Content]) -> None:
        self._guard()
        for key in islice(contents, 1):
            self._check_that_it_answers(key)
        with _outages():
            for key, content in contents.items():
                obstore.put(self._patient, key, content, max_concurrency=PARTS_AT_ONCE)

    def fetch(self, key: str, scratch: Path) -> Path:
        target = scratch / key
        if not target.exists():
            chunks = self._call(obstore.get, key).stream(CHUNK_BYTES)
            with _outages():
                try:
                    with replacing(target) as partial:
                        partial.touch(0o600)  # others may be able to enter the scratch folder
                        with partial.open("wb") as file:
                            file.writelines(chunks)
                except OSError as error:
                    cause = f"the scratch folder cannot be written: {error.strerror}"
                    raise Unavailable(cause) from error
        return target

    def size(self, key: str) -> int:
        return self._call(obstore.head, key)["size"]

    def stored_at(self, key: str) -> float:
        return self._call(obstore.head, key)["last_modified"].timestamp()

    def read(self, key: str, start: int, stop: int) -> Iterator[bytes]:
        if start < stop:
            reply = self._call(obstore.get, key, options={"range": (start, stop)})
            with _outages():
                yield from map(bytes, reply.stream(CHUNK_BYTES))

    def list(self, prefix: str) -> Iterator[tuple[str, float]]:
        return ((blob["path"], blob["last_modified"].timestamp()) for blob in self.describe(prefix))

    def describe(self, prefix: str) -> Iterator["obstore.ObjectMeta"]:
        self._check_that_it_answers(prefix)
        with _outages():
            for page in obstore.list(self._patient, prefix):
                yield from page

    def delete(self, key: str) -> None:
        self._guard()
        with suppress(FileNotFoundError):  # which Google reports, and Amazon does not
            self._call(obstore.delete, key)
