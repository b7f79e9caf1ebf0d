"""A session's state, folded from its append-only log.

An event holds `settings`, `labels` (id to label, null to clear) or `undo`. The first has both of
the former, and cannot be undone.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from warmer.schemas import limits
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import Labels

Event = dict[str, Any]
Round = dict[str, str | None]
KINDS = ("positive", "negative", "skip", "clear")


@dataclass(frozen=True, eq=False)
class State:
    version: int
    settings: dict[str, Any]
    rounds: Sequence[Round]

    @cached_property
    def labels(self) -> dict[str, str]:
        """Oldest first."""
        labels: dict[str, str] = {}
        for changes in self.rounds:
            for item_id, label in changes.items():
                labels.pop(item_id, None)
                if label:
                    labels[item_id] = label
        return labels

    @property
    def size_bytes(self) -> int:
        """Roughly."""
        return 200 * (sum(map(len, self.rounds)) + len(self.settings["candidates"] or ())) + 16384

    def ids(self, label: str) -> list[str]:
        return [item_id for item_id, each in self.labels.items() if each == label]

    def after(self, events: Iterable[Event]) -> "State":
        version, settings, rounds = self.version, dict(self.settings), list(self.rounds)
        for event in events:
            version += 1
            settings |= event.get("settings", {})
            if "labels" in event:
                rounds.append(event["labels"])
            if "undo" in event:
                rounds.pop()
        return State(version, settings, rounds)


EMPTY = State(0, {}, [])


def requested(request: Labels) -> Round:
    changes: dict[str, str] = {}
    for kind in KINDS:
        for item_id in getattr(request, kind, ()):
            if changes.setdefault(item_id, kind) != kind:
                raise Invalid(f"the id {item_id!r} is in both {changes[item_id]} and {kind}")
    return {item_id: None if kind == "clear" else kind for item_id, kind in changes.items()}


def check_size(state: State) -> None:
    if len(state.labels) > limits.LABELS:
        raise Invalid(f"a session may hold at most {limits.LABELS} labels")
