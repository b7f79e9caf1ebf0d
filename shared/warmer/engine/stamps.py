"""New ids, and times as replies and events show them."""

import time
import uuid
from datetime import UTC, datetime
from typing import Any

from warmer.schemas.webhooks import Event, EventType


def new_id() -> str:
    return uuid.uuid4().hex


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def event_body(kind: EventType, data: dict[str, Any]) -> str:
    """Of something that has just happened."""
    return Event(type=kind, timestamp=timestamp(time.time()), data=data).model_dump_json()
