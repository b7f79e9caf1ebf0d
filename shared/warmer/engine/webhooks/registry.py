"""A tenant's webhooks, and the hosts that they may call."""

import secrets
import time
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import httpx

from warmer.engine.access.receipts import once
from warmer.engine.access.signing import Signer, read_page
from warmer.engine.stamps import new_id, timestamp
from warmer.schemas import limits, webhooks
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict, Invalid, NotFound
from warmer.schemas.webhooks import CreatedWebhook, Event, FailedDeliveries, FailedDelivery
from warmer.storage.catalog import webhook_table
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.webhook_table import WebhookRecord

_PORTS = {"http": 80, "https": 443}


def allowed_url(text: str, hosts: Sequence[str]) -> httpx.URL:
    """It is parsed by the library that calls it, so the two cannot disagree about its host."""
    try:
        url = httpx.URL(text)
        host = url.raw_host.decode()
    except (httpx.InvalidURL, UnicodeError):
        raise Invalid("a webhook's url must look like https://HOST/PATH") from None
    if url.scheme not in _PORTS or not host or url.userinfo or not 0 <= (url.port or 0) < 2**16:
        raise Invalid("a webhook's url must look like https://HOST/PATH, without a password")
    host = f"[{host}]" if ":" in host else host
    address = f"{host}:{_PORTS[url.scheme] if url.port is None else url.port}"
    if host not in hosts and address not in hosts:
        raise Invalid(f"webhooks may not call {address}, which is not in WARMER_WEBHOOK_HOSTS")
    return url


def _find(connection: Connection, caller: Caller, webhook_id: str) -> WebhookRecord:
    for webhook in webhook_table.of_tenant(connection, caller.tenant):
        if webhook.id == webhook_id:
            return webhook
    raise NotFound(f"there is no webhook {webhook_id!r}")


def _shown(webhook: WebhookRecord) -> dict[str, object]:
    return webhook._asdict() | {"created_at": timestamp(webhook.created_at)}


@dataclass(frozen=True)
class Webhooks:
    catalog: Catalog
    signer: Signer
    hosts: Sequence[str]

    def create(self, caller: Caller, request: webhooks.NewWebhook) -> CreatedWebhook:
        url = str(allowed_url(request.url, self.hosts))

        def insert() -> str:
            if len(webhook_table.of_tenant(tx, caller.tenant)) >= limits.WEBHOOKS:
                raise Conflict(f"a tenant may have at most {limits.WEBHOOKS} webhooks")
            secret = f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"
            events = list(dict.fromkeys(request.events))
            webhook = WebhookRecord(new_id(), caller.tenant, url, events, secret, time.time())
            webhook_table.insert(tx, webhook)
            if "concept.matched" in events:
                webhook_table.watch_from_now(tx, webhook.id)
            return webhook.id

        with self.catalog.write() as tx:
            made = _find(tx, caller, once(tx, caller, insert))
        return CreatedWebhook.model_validate(_shown(made))

    def list_all(self, caller: Caller) -> webhooks.Webhooks:
        with self.catalog.read() as connection:
            found = webhook_table.of_tenant(connection, caller.tenant)
        return webhooks.Webhooks.model_validate({"webhooks": list(map(_shown, found))})

    def delete(self, caller: Caller, webhook_id: str) -> None:
        with self.catalog.write() as tx:
            webhook_table.delete(tx, _find(tx, caller, webhook_id).id)

    def failures(
        self, caller: Caller, webhook_id: str, limit: int, cursor: str | None
    ) -> FailedDeliveries:
        with self.catalog.read() as connection:
            _find(connection, caller, webhook_id)
            read = partial(webhook_table.failures, connection, webhook_id)
            found, onward = read_page(self.signer, f"failures {webhook_id}", cursor, limit, read)
        failures = [
            FailedDelivery(
                id=each.id,
                event=Event.model_validate_json(each.body),
                attempts=each.attempts,
                error=each.error or "",
                next_attempt_at=None if each.due_at is None else timestamp(each.due_at),
            )
            for each in found
        ]
        return FailedDeliveries(failures=failures, next_cursor=onward)
