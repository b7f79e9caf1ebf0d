"""Calling webhooks with the events that wait in the catalog, signed as Standard Webhooks."""

import threading
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

import httpx
from standardwebhooks.webhooks import Webhook

from warmer.backports import cached_property
from warmer.engine.periodic import guarded
from warmer.engine.webhooks.registry import allowed_url
from warmer.schemas.problems import Invalid
from warmer.storage.catalog import webhook_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.webhook_table import Delivery, WebhookRecord

POLL_SECONDS = 1.0
ANSWER_SECONDS = 15
LEASE_SECONDS = 2 * ANSWER_SECONDS
LONGEST_PAUSE_SECONDS = 3600
TRYING_SECONDS = 3 * 86400
KEPT_SECONDS = 30 * 86400


class Sender:
    """Each webhook with due events has a thread, so a silent receiver delays only its own."""

    def __init__(self, catalog: Catalog, hosts: Sequence[str], stopping: threading.Event) -> None:
        self._catalog, self._hosts, self._stopping = catalog, hosts, stopping
        self._threads: dict[str, threading.Thread] = {}

    @cached_property
    def _transport(self) -> httpx.HTTPTransport:
        """Without a client around it, there are no redirects, cookies or ambient proxies."""
        return httpx.HTTPTransport(limits=httpx.Limits(max_connections=None))

    def start_due(self) -> None:
        self._threads = {key: thread for key, thread in self._threads.items() if thread.is_alive()}
        with self._catalog.read() as connection:
            due = webhook_table.with_due_deliveries(connection)
        for webhook in (each for each in due if each.id not in self._threads):
            send = partial(self.send_due, webhook)
            self._threads[webhook.id] = threading.Thread(target=guarded, args=[send], daemon=True)
            self._threads[webhook.id].start()

    def send_due(self, webhook: WebhookRecord) -> None:
        while not self._stopping.is_set():
            with self._catalog.write() as tx:
                delivery = webhook_table.take_delivery(tx, webhook.id, LEASE_SECONDS)
            if delivery is None:
                return
            error, now = self._call(webhook, delivery), time.time()
            with self._catalog.write() as tx:
                if error is None:
                    webhook_table.delete_delivery(tx, delivery.id)
                else:
                    pause = min(3 ** (delivery.attempts - 1), LONGEST_PAUSE_SECONDS)
                    due_at = now + pause if now < delivery.created_at + TRYING_SECONDS else None
                    webhook_table.note_failure(tx, delivery.id, error, due_at)

    def _call(self, webhook: WebhookRecord, delivery: Delivery) -> str | None:
        """Says why it failed. The reply's body is never read."""
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "user-agent": "Warmer",
            "webhook-id": delivery.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(webhook.secret).sign(delivery.id, now, delivery.body),
        }
        timeouts = {"timeout": httpx.Timeout(ANSWER_SECONDS).as_dict()}
        try:
            url = allowed_url(webhook.url, self._hosts)  # the operator may have changed the list
            reply = self._transport.handle_request(
                httpx.Request(
                    "POST", url, headers=headers, content=delivery.body, extensions=timeouts
                )
            )
        except Invalid as error:
            return str(error)
        except httpx.TimeoutException:
            return f"the receiver did not answer within {ANSWER_SECONDS} s"
        except httpx.ConnectError as error:
            return f"the receiver cannot be reached: {error}"
        except httpx.TransportError:
            return "the receiver closed the connection, or does not speak HTTP"
        reply.close()
        if reply.is_success:
            return None
        redirect = "; redirects are not followed" if reply.is_redirect else ""
        return f"the receiver answered with status {reply.status_code}{redirect}"
