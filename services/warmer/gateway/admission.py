"""Who may come in, to which routes, how often, and with how much under way."""

import asyncio
import ipaddress
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar
from urllib.parse import urlsplit

import limits
from cachetools import TTLCache
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from warmer.engine.access import keys, links, tokens
from warmer.engine.access.signing import Signer
from warmer.scheduling import accounts
from warmer.scheduling.accounts import Account, Quota
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Busy, Forbidden, Unauthorized, Unavailable
from warmer.storage.catalog import installation_table
from warmer.storage.catalog.database import Catalog

T = TypeVar("T")

# A request counts against nobody until its key is known, so such requests must not pile up.
IDENTIFY_SECONDS = 10

KEYS = {"member": "you have", "tenant": "your tenant's keys together have"}
LINKS = {"member": "this link has", "tenant": "this collection's links have"}

OPEN_TO_TOKENS = {
    "whoami",
    "list_collections",
    "get_collection",
    "list_items",
    "get_item",
    "list_fields",
    "list_match_fields",
    "search",
    "search_by_file",
    "create_session",
    "create_session_by_file",
    "list_sessions",
    "get_session",
    "change_session",
    "delete_session",
    "label",
    "list_labelled_items",
    "undo",
    "get_ranking",
    "request_batch",
    "get_job",
    "cancel_job",
    "get_progress",
    "count_events",
    "list_doubts",
    "list_disagreements",
    "release_batches",
    "get_project",
    "request_project_batch",
    "release_project_batches",
    "answer_project",
    "undo_answers",
    "list_project_disagreements",
    "get_project_progress",
}
"""By operation id. A new route is closed to tokens until it is listed here."""


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    return False


class _Window:
    def __init__(self, seconds: float) -> None:
        self.ends, self.requests = time.monotonic() + seconds, 0


class Admission:
    """With `no_keys`, a server does without a key until the first one has been made."""

    def __init__(self, catalog: Catalog, no_keys: bool, origins: Sequence[str], rate: str) -> None:
        self._catalog, self._origins = catalog, origins
        self._needs_keys = not no_keys
        self._rate = limits.parse(rate)
        # The limits package's own store starts a thread for nearly every request.
        self._windows: TTLCache[Account, _Window] = TTLCache(math.inf, self._rate.get_expiry())
        with catalog.read() as connection:
            self._signer = Signer(bytes.fromhex(installation_table.read(connection).signing_secret))

    def is_foreign(self, headers: Headers) -> bool:
        """Whether a page of another site may have made the user's browser send this."""
        host, origin = headers.get("host", ""), headers.get("origin")
        try:
            local = is_loopback(urlsplit(f"//{host}").hostname)
        except ValueError:
            return True
        known = origin in (None, f"http://{host}", *self._origins) or "*" in self._origins
        return not (local and known)

    def is_open(self, headers: Headers) -> bool:
        self._needs_keys = self._needs_keys or keys.configured(self._catalog)
        if not self._needs_keys and self.is_foreign(headers):
            raise Forbidden(
                "a server without keys answers only requests with a local Host and Origin; "
                "start it without --no-keys"
            )
        return not self._needs_keys

    async def _reading(self, read: Callable[[], T]) -> T:
        if self._catalog.is_sqlite:  # its reads wait for nobody, and take less than a thread's turn
            return read()
        try:
            async with asyncio.timeout(IDENTIFY_SECONDS):
                return await asyncio.to_thread(read)
        except TimeoutError:
            raise Unavailable("the catalog database is too slow to check the key") from None

    async def identify(self, headers: Headers) -> Caller:
        return await self._reading(lambda: self._identify(headers))

    def _identify(self, headers: Headers) -> Caller:
        is_open = self.is_open(headers)
        scheme, _, key = headers.get("authorization", "").partition(" ")
        # A token binds even on a server without keys, so that a product can be tried on one.
        if scheme.lower() == "bearer" and key.strip().startswith(tokens.PREFIX):
            return tokens.identify(self._catalog, self._signer, key.strip())
        if is_open:
            return Caller()
        if scheme.lower() != "bearer":
            raise Unauthorized(
                "this server needs an API key, as `Authorization: Bearer KEY`; `warmer serve` "
                "keeps one in the file api-key of its data folder, and `warmer keys create` "
                "makes more"
            )
        return keys.identify(self._catalog, key.strip())

    async def admit_link(self, token: str) -> Account:
        group, key_id = links.group_of(self._signer, token), links.key_id_of(token)
        if key_id:
            await self._reading(lambda: keys.check_link(self._catalog, key_id))
        return accounts.of_link(group, token)

    def count(self, account: Account) -> None:
        window = self._windows.setdefault(account, _Window(self._rate.get_expiry()))
        window.requests += 1
        if window.requests > self._rate.amount:
            error = Busy(f"you have passed your rate limit of {self._rate}")
            error.retry_after_seconds = max(1, math.ceil(window.ends - time.monotonic()))
            raise error


class InFlight:
    """Limits what each caller has under way. `what` and `holders` are for the message."""

    def __init__(self, limit: int, what: str, holders: dict[str, str] = KEYS) -> None:
        self._quota, self._what, self._holders = Quota(limit), what, holders

    @contextmanager
    def hold(self, account: Account, amount: int = 1) -> Iterator[None]:
        if excess := self._quota.excess(account):
            cause = f"{self._holders[excess]} too many {self._what}; let some finish first"
            # FastAPI turns any other kind of error into a 400 while it reads a body.
            raise HTTPException(429, cause, {"Retry-After": "1"})
        self._quota.add(account, amount)
        try:
            yield
        finally:
            self._quota.add(account, -amount)
