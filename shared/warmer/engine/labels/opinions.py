"""How the answers of several people to one item become the item's one label."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from warmer.storage.catalog.event_table import Event, Label, LabelChanges

Opinions = dict[int, tuple[Label, ...]]
"""By key, oldest first. An item is here only if more than one person has a label on it."""


def stamp_of(event: Event) -> dict[str, Any]:
    """The fields that a label has from its event."""
    author = event.author
    by = {"author": author.name, "principal": author.principal} if author else {}
    return by | {"at": event.at, "settled": event.effect == "settle"}


@dataclass(frozen=True, eq=False)
class Round:
    """What one call said. Each label has its author and time, if the event had them.

    Only a round with a `version` above 1 can be undone.
    """

    version: int
    labels: LabelChanges
    ids: Sequence[str]
    principal: str | None
    at: float | None
    is_opinion: bool

    @classmethod
    def of(cls, version: int, event: Event) -> "Round":
        labels = event.labels or {}
        if event.author:
            stamp = stamp_of(event)
            # A concept's labels keep their own. Equal labels stay one object, to save memory.
            distinct = {
                id(each): each
                for each in labels.values()
                if each and "author" not in each.model_fields_set
            }
            stamped = {key: each.model_copy(update=stamp) for key, each in distinct.items()}
            labels = {key: stamped.get(id(each), each) for key, each in labels.items()}
        principal = event.author.principal if event.author else None
        return cls(version, labels, event.ids, principal, event.at, event.effect == "opinion")


def opinions_on(key: int, labels: Mapping[int, Label], opinions: Opinions) -> tuple[Label, ...]:
    return opinions.get(key) or ((labels[key],) if key in labels else ())


def is_disputed(opinions: Sequence[Label]) -> bool:
    return {"positive", "negative"} <= {each.kind for each in opinions}


def is_tied(opinions: Sequence[Label]) -> bool:
    votes = Counter(each.kind for each in opinions)
    return votes["positive"] == votes["negative"] > 0


def prevailing(opinions: Sequence[Label]) -> Label | None:
    """The answer that most have given; of equals, the latest. A skip is no answer.

    Of the labels that give it, the heaviest counts, so that a click cannot weaken an answer.
    """
    if len(opinions) < 2:
        return next(iter(opinions), None)
    votes = Counter[str](each.kind for each in opinions if each.kind != "skip")
    kind = max(reversed(opinions), key=lambda each: votes[each.kind]).kind
    return max((x for x in reversed(opinions) if x.kind == kind), key=lambda each: each.weight)


def apply(given: Round, labels: dict[int, Label], opinions: Opinions) -> LabelChanges:
    """Changes `labels` and `opinions` in place, and gives what has changed in `labels`."""
    changes = given.labels
    if given.is_opinion:
        changes = {}
        for key, label in given.labels.items():
            held = opinions_on(key, labels, opinions)
            # A label without an author is nobody's to take back, so anyone may replace it.
            kept = [each for each in held if each.principal not in (None, given.principal)]
            kept += [label] if label else []
            opinions.pop(key, None)
            if len(kept) > 1:
                opinions[key] = tuple(kept)
            if (counting := prevailing(kept)) is not labels.get(key):
                changes[key] = counting
    else:
        for key in opinions.keys() & changes.keys():
            del opinions[key]
    relabel(labels, changes)
    return changes


def relabel(labels: dict[int, Label], changes: LabelChanges) -> None:
    """In place. A changed label becomes the newest."""
    for key, label in changes.items():
        labels.pop(key, None)
        if label:
            labels[key] = label
