"""All that a user has told one search: its settings, and its labels round by round."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar, get_args

from warmer.backports import cached_property
from warmer.engine.collections.naming import check_known
from warmer.engine.labels.opinions import Opinions, Round, apply, is_tied, opinions_on, relabel
from warmer.schemas import limits
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import Labels
from warmer.storage.catalog.event_table import (
    Effect,
    Event,
    Label,
    LabelChanges,
    LabelKind,
    Settings,
)

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class State:
    """`version` is that of the latest event.

    `given` has the rounds as their authors gave them, and `rounds` what each did to `labels`. The
    two differ only where several people judged one item. `set_at` has the version at which each
    setting was last changed. `ties` is set for a project's class, where whole answers are counted.
    """

    version: int
    settings: Settings
    rounds: Sequence[LabelChanges]
    given: Sequence[Round] = ()
    set_at: Mapping[str, int] = field(default_factory=dict)
    opinions: Opinions = field(default_factory=dict)
    ties: Container[int] | None = None

    @cached_property
    def labels(self) -> dict[int, Label]:
        """By key, oldest first."""
        labels: dict[int, Label] = {}
        for changes in self.rounds:
            relabel(labels, changes)
        return labels

    def opinions_on(self, key: int) -> tuple[Label, ...]:
        """Each person's label on an item, oldest first."""
        return opinions_on(key, self.labels, self.opinions)

    def decides(self, key: int) -> bool:
        """Whether an item's label is more than a click, and is not just the latest of a tie."""
        if self.ties is None:
            tied = key in self.opinions and is_tied(self.opinions[key])
        else:
            tied = key in self.ties
        return not tied and self.labels[key].weight >= 1

    @cached_property
    def weights(self) -> dict[int, float]:
        """How much each label counts now, if not 1. The labels of one round are equally old."""
        weights = {key: x.counts for key, x in self.labels.items() if x.counts != 1}
        if half_life := self.settings.half_life:
            aged: set[int] = set()
            for changes in reversed(self.rounds):
                standing = [key for key in changes.keys() - aged if self._is_answered(key)]
                share = 0.5 ** (len(aged) / half_life)
                weights |= {key: self.labels[key].counts * share for key in standing}
                aged.update(standing)
        return {key: weight for key, weight in weights.items() if weight != 1}

    def _is_answered(self, key: int) -> bool:
        return key in self.labels and self.labels[key].kind != "skip"

    def is_news(self, key: int, label: Label | None, principal: str, effect: Effect) -> bool:
        """Whether giving this label would change anything. Saying it again renews a faded one.

        An opinion replaces only its author's label, and the other effects everyone's.
        """
        replaced = self.opinions_on(key)
        if effect == "opinion":
            replaced = tuple(each for each in replaced if each.principal in (None, principal))
        if len(replaced) != 1 or label is None or replaced[0].implied:
            return bool(replaced or label)
        held = replaced[0]
        # Agreeing with another's label is news too, since the other may take theirs back.
        if effect != "replace" and held.principal != principal:
            return True
        if effect == "settle" and not held.settled:
            return True
        counts = self.weights.get(key, 1.0) if held is self.labels[key] else held.counts
        return (held.kind, held.weight, counts) != (label.kind, label.weight, label.weight)

    def known_ids(self, principals: Container[str | None] | None = None) -> dict[int, str]:
        """The id by which each key was last labelled or cleared, by these authors or by any."""
        return {
            key: name
            for each in self.given
            if principals is None or each.principal in principals
            for key, name in zip(each.labels, each.ids, strict=True)
        }

    @property
    def size_bytes(self) -> int:
        """Roughly."""
        return 200 * sum(map(len, self.rounds)) + 200 * len(self.settings.candidates or ()) + 16384

    def keys(self, kind: LabelKind) -> list[int]:
        return [key for key, label in self.labels.items() if label.kind == kind]

    def after(self, events: Iterable[tuple[int, Event]]) -> "State":
        """Each event comes with its version."""
        version, settings, given = self.version, self.settings, list(self.given)
        set_at, standing = dict(self.set_at), len(given)
        for number, event in events:
            version = number
            if event.settings is not None:
                changed = event.settings.model_fields_set
                set_at |= dict.fromkeys(changed, version)
                settings = settings.model_copy(
                    update={name: getattr(event.settings, name) for name in changed}
                )
            if event.labels is not None:
                given.append(Round.of(version, event))
            if withdrawn := {given[-1].version} if event.undo else set(event.withdrawn):
                given, standing = [each for each in given if each.version not in withdrawn], 0
        if version == self.version:
            return self
        # Unless a round has been taken back, only the new ones are gone through.
        start = self if standing else EMPTY
        labels, opinions = dict(start.labels), dict(start.opinions)
        rounds = [*start.rounds, *(apply(each, labels, opinions) for each in given[standing:])]
        state = State(version, settings, rounds, given, set_at, opinions)
        vars(state)["labels"] = labels
        return state

    def then(self, event: Event) -> "State":
        return self.after([(self.version + 1, event)])

    @property
    def most_labels(self) -> int:
        return limits.LABELS if self.settings.ranker == "auto" else limits.PUBLISHED_LABELS

    def check_size(self) -> None:
        if len(self.labels) > self.most_labels:
            ranker = self.settings.ranker
            hint = (
                "" if ranker == "auto" else f" with the ranker {ranker}; auto takes {limits.LABELS}"
            )
            raise Invalid(f"a session may hold at most {self.most_labels} labels{hint}")


EMPTY = State(0, Settings(), [])


def requested_labels(request: Labels) -> dict[str, Label | None]:
    """By id, as it was typed."""
    changes: dict[str, Label | None] = {}
    fields: dict[str, str] = {}
    for name in (*get_args(LabelKind), "clear"):
        label = None if name == "clear" else Label(kind=name)
        for typed in getattr(request, name, ()):
            if fields.setdefault(typed, name) != name:
                raise Invalid(f"the id {typed!r} is in both {fields[typed]} and {name}")
            changes[typed] = label
    for typed, weight in getattr(request, "weights", {}).items():
        if fields.get(typed) not in ("positive", "negative"):
            raise Invalid(f"the id {typed!r} has a weight, but is not in positive or negative")
        if weight != 1:
            changes[typed] = Label(kind=fields[typed], weight=weight)
    return changes


def by_key(said: Mapping[str, T], keys: Mapping[str, int]) -> tuple[dict[int, T], dict[int, str]]:
    """What was said of some ids, by key; and the id by which the caller named each key."""
    check_known(said, keys)
    values: dict[int, T] = {}
    ids: dict[int, str] = {}
    for typed, value in said.items():
        if values.setdefault(key := keys[typed], value) != value:
            raise Invalid(f"the ids {ids[key]!r} and {typed!r} name one item, with two labels")
        ids[key] = typed
    return values, ids


class Keyed(NamedTuple):
    """Labels by key, and the id by which the caller named each key."""

    labels: LabelChanges
    ids: dict[int, str]

    @classmethod
    def of(cls, labels: Mapping[str, Label | None], keys: Mapping[str, int]) -> "Keyed":
        return cls(*by_key(labels, keys))
