"""HTTP: retries, refusals as exceptions, and the server's warnings."""

import math
import re
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

from warmer.client.local_servers import with_local_key
from warmer.client.packing import dumps
from warmer.client.progress import progress
from warmer.schemas import problems
from warmer.schemas.problems import Busy, Invalid, NotFound, Problem, Unavailable

R = TypeVar("R", bound=BaseModel)
T = TypeVar("T")

MEDIA_PATH = "/v1/media/"
FIRST_CONTACT_SECONDS = 1.0  # a wrong address should not take a minute to show
_BACKOFF = wait_exponential(0.1, max=3)
_KINDS: dict[int, type[Problem]] = {
    **{kind.status: kind for kind in Problem.__subclasses__() if kind.__name__ in vars(problems)},
    **dict.fromkeys((408, 502, 504), Unavailable),
}


class ServerWarning(UserWarning):
    """The request was carried out, but may not mean what was intended."""


def _pass_on(reply: Any) -> None:
    for text in getattr(reply, "warnings", ()):
        warnings.warn(text, ServerWarning, stacklevel=4)


class Unreachable(Unavailable):
    """No reply came."""

    retry_after_seconds = 0  # nobody has named a time


def segment(name: str) -> str:
    """A name as one step of a path. The server decodes %2F, which would reach another route."""
    if not name.strip(".") or "/" in name or not name.isprintable():
        raise Invalid(f"{name!r} is not a valid name")
    return quote(name, safe="")


def _refusal(response: httpx.Response) -> Problem:
    try:
        detail = problems.ProblemDocument.model_validate_json(response.read()).detail
    except ValidationError:
        detail = f"{response.url.netloc.decode()} answered {response.status_code}, not as Warmer"
    error = _KINDS.get(response.status_code, Problem)(detail)
    error.status = response.status_code
    if (seconds := response.headers.get("retry-after", "")).isdecimal():
        error.retry_after_seconds = int(seconds)
    return error


def _error_of(state: RetryCallState) -> Any:
    return state.outcome and state.outcome.exception()


class Connection:
    def __init__(
        self,
        url: str,
        key: str | None,
        timeout_seconds: float,
        retry_seconds: float,
        busy_seconds: float,
        engine: httpx.BaseTransport | None = None,
    ) -> None:
        """With an `engine` in this process, requests go to that, and `url` is never called."""
        if not re.match(r"https?://[^/]", url, re.IGNORECASE):
            raise Invalid(f"the server's address must begin with http:// or https://, not {url!r}")
        if key and not re.fullmatch(r"[!-~]+", key):
            raise problems.Unauthorized("the API key holds characters that no key has")
        try:
            self._http = self._open(
                base_url=url,
                transport=engine,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                auth=None if key is not None or httpx.URL(url).userinfo else with_local_key,
                timeout=httpx.Timeout(timeout_seconds, connect=5),
                # A proxy from the environment cannot reach this machine's own server.
                trust_env=httpx.URL(url).host not in ("localhost", "127.0.0.1", "::1"),
            )
        except httpx.InvalidURL as error:
            raise Invalid(f"{url!r} is not an address: {error}") from None
        self.url, self.is_in_process = url.rstrip("/"), engine is not None
        self._retry_seconds, self._busy_seconds = retry_seconds, busy_seconds
        self._has_answered = False

    def _open(self, **options: Any) -> httpx.Client:
        return httpx.Client(**options)

    @property
    def blocking(self) -> "Connection":
        """For what a notebook calls, which awaits nothing."""
        return self

    def sleep(self, seconds: float) -> None:
        """All waiting is done here or in HTTP, so that the asyncio form can take it over."""
        time.sleep(seconds)

    def close(self) -> None:
        self._http.close()

    def _retrying(self, attempt: Callable[[], T]) -> T:
        """429 and outages each have their own allowance, and a 429 shows that an outage is over."""
        down_since = math.inf

        def gives_up(state: RetryCallState) -> bool:
            nonlocal down_since
            seconds = state.seconds_since_start or 0.0
            if isinstance(_error_of(state), Busy):
                down_since = math.inf
                return seconds >= self._busy_seconds
            if not self._has_answered:
                return seconds >= min(self._retry_seconds, FIRST_CONTACT_SECONDS)
            down_since = min(down_since, seconds)
            return seconds - down_since >= self._retry_seconds

        return Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, Busy | Unavailable)),
            wait=lambda state: _error_of(state).retry_after_seconds or _BACKOFF(state),
            stop=gives_up,
            sleep=self.sleep,
            reraise=True,
        )(attempt)

    def _exchange(
        self, read: Callable[[httpx.Response], T], method: str, path: str, **parts: Any
    ) -> T:
        try:
            with self._http.stream(method, path, **parts) as response:
                self._has_answered = True
                if not response.is_success:
                    raise _refusal(response)
                return read(response)
        except httpx.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise Unreachable(
                f"no answer from {self.url} ({cause}); is Warmer running there?"
            ) from error

    def send(
        self, method: str, path: str, body: Any = None, *, repeatable: bool = True, **parts: Any
    ) -> bytes:
        """`body` is JSON, or its bytes; `parts` are those of an httpx request."""
        headers = {"Idempotency-Key": uuid.uuid4().hex} if method in ("POST", "PATCH") else {}
        if body is not None:
            headers["Content-Type"] = "application/json"
            parts["content"] = body if isinstance(body, bytes) else dumps(body)
        tries = 0

        def attempt() -> bytes:
            nonlocal tries
            tries += 1
            try:
                return self._exchange(
                    httpx.Response.read, method, f"/v1{path}", headers=headers, **parts
                )
            except NotFound:
                if method == "DELETE" and tries > 1:  # the try whose reply was lost did it
                    return b""
                raise

        return self._retrying(attempt) if repeatable else attempt()

    def call(self, reply: type[R], method: str, path: str, body: Any = None, **parts: Any) -> R:
        try:
            parsed = reply.model_validate_json(self.send(method, path, body, **parts))
        except ValidationError as error:
            raise Problem(f"the reply from {self.url} is not one of Warmer's") from error
        _pass_on(parsed)
        return parsed

    def get(self, reply: type[R], path: str, **query: Any) -> R:
        given = {name: value for name, value in query.items() if value is not None}
        return self.call(reply, "GET", path, params=given)

    def pages(self, reply: type[R], path: str, query: Mapping[str, Any]) -> Iterator[R]:
        """Each in turn, fetched only when it is asked for."""
        fetch = self.pager(reply, path, **query)
        page: Any = fetch(None)
        yield page
        while page.next_cursor:
            yield (page := fetch(page.next_cursor))

    def pager(self, reply: type[R], path: str, **query: Any) -> Callable[[str | None], R]:
        """Gives the page for a cursor."""
        return lambda cursor: self.get(reply, path, cursor=cursor, **query)

    def read(self, link: str) -> tuple[str, bytes]:
        """The media type and the content of one of the server's own links."""

        def whole(response: httpx.Response) -> tuple[str, bytes]:
            return response.headers["content-type"], response.read()

        return self._retrying(lambda: self._exchange(whole, "GET", link))

    def download(self, link: str, path: Path) -> None:
        """Only the server's own links, so that the key goes nowhere else."""
        if not link.startswith(MEDIA_PATH):
            raise Invalid(f"{link!r} is not a file that this server holds")
        partial = path.with_name(f".{uuid.uuid4().hex}.part")

        def save(response: httpx.Response) -> None:
            size = int(response.headers.get("content-length", 0))
            with partial.open("wb") as file, progress("Downloading", size) as show:
                for piece in response.iter_bytes():
                    file.write(piece)
                    show(response.num_bytes_downloaded)

        try:
            self._retrying(lambda: self._exchange(save, "GET", link))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
