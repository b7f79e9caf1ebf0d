"""Webhooks, and the events that they are sent."""

from typing import Annotated, Any, Literal

from pydantic import Field

from warmer.schemas import limits
from warmer.schemas.base import Reply, Request

EventType = Literal["job.ended", "concept.matched"]


class NewWebhook(Request):
    url: Annotated[str, Field(max_length=limits.URL_CHARACTERS)]
    events: Annotated[list[EventType], Field(min_length=1)]


class Webhook(Reply):
    id: str
    url: str
    events: list[EventType]
    created_at: str


class CreatedWebhook(Webhook):
    """`secret` verifies the signatures. No list shows it."""

    secret: str


class Webhooks(Reply):
    webhooks: list[Webhook]


class Event(Reply):
    """The body of a call to a webhook."""

    type: EventType
    timestamp: str
    data: dict[str, Any]


class FailedDelivery(Reply):
    """`id` is the call's `webhook-id`. `next_attempt_at` is null once it has been given up."""

    id: str
    event: Event
    attempts: int
    error: str
    next_attempt_at: str | None


class FailedDeliveries(Reply):
    failures: list[FailedDelivery]
    next_cursor: str | None
