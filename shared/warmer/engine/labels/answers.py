"""What people have answered about one item of a project, and each class's label that follows.

A class goes by its number. Numbers rise as classes are added, and none is used twice.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from warmer.backports import cached_property
from warmer.engine.labels.opinions import is_tied, prevailing
from warmer.storage.catalog.event_table import Effect, Label

ByClass = Mapping[int, Label | None]


def _is(label: Label | None, kind: str) -> bool:
    return label is not None and label.kind == kind


def _time(label: Label | None) -> float:
    return (label.at or 0) if label else 0


@dataclass(frozen=True, eq=False)
class Answer:
    """All that one person has said of an item.

    `others` holds for the classes up to `others_known` that `classes` leaves out. A None in
    `classes` is a label that was cleared. `known` was the newest class when a class was chosen.
    """

    principal: str | None
    classes: ByClass
    others: Label | None = None
    others_known: int = 0
    known: int = 0

    @cached_property
    def chosen(self) -> list[int]:
        return [number for number, label in self.classes.items() if _is(label, "positive")]

    @cached_property
    def labels(self) -> list[Label]:
        return [label for label in (self.others, *self.classes.values()) if label]

    @cached_property
    def word(self) -> Label:
        """The label whose author and time stand for the answer."""
        return max(self.labels, key=lambda x: (x.kind == "positive", x.kind != "skip", _time(x)))

    @cached_property
    def implied(self) -> Label:
        """What the chosen class means for the others, where they exclude each other."""
        return self.word.model_copy(update={"kind": "negative", "implied": True})

    @cached_property
    def content(self) -> Hashable:
        """Equal for answers that say the same, whoever gave them and when."""
        said = frozenset((n, x and (x.kind, x.weight)) for n, x in self.classes.items())
        return said, self.others and (self.others.kind, self.others_known)

    def stated(self, number: int) -> Label | None:
        return self.classes.get(number, self.others if number <= self.others_known else None)

    def choosing(self, number: int, positive: Label, known: int) -> "Answer":
        """With this class in place of any other."""
        classes = {n: x for n, x in self.classes.items() if _is(x, "negative")}
        others = self.others if _is(self.others, "negative") else None
        return replace(self, classes=classes | {number: positive}, others=others, known=known)

    def saying(self, classes: ByClass) -> "Answer":
        return replace(self, classes={**self.classes, **classes})


class Given(NamedTuple):
    """The circumstances of an answer. `known` is the newest class, and `gone` the deleted ones."""

    principal: str | None
    effect: Effect
    known: int
    gone: Collection[int]


class ClassLabel(NamedTuple):
    """The label that teaches one class, and each person's, oldest first."""

    label: Label | None
    opinions: tuple[Label, ...]
    is_tied: bool = False


@dataclass(frozen=True, eq=False)
class ItemAnswers:
    """Each person's one answer, oldest first. Items with the same answers may share this."""

    exclusive: bool
    each: tuple[Answer, ...] = ()

    @cached_property
    def content(self) -> Hashable:
        """Equal for items whose classes get the same labels."""
        said = [x for each in self.each for x in (each.others, *each.classes.values())]
        order = sorted(range(len(said)), key=lambda at: _time(said[at]))
        return *((each.content, *each.classes) for each in self.each), *order

    def by(self, principal: str | None) -> Answer | None:
        return next((each for each in self.each if each.principal == principal), None)

    def replaced(self, given: Given, classes: ByClass, others: Label | None) -> "ItemAnswers":
        """After an answer about every class."""
        answer = Answer(given.principal, classes, others, given.known, given.known)
        return self._with(given, self.each if given.effect == "opinion" else (), answer)

    def amended(self, given: Given, classes: ByClass) -> "ItemAnswers":
        """After labels for some classes. What was said of the others stays, if it still can."""
        answer = (self.by(given.principal) or Answer(given.principal, {})).saying(classes)
        chosen = [(n, x) for n, x in classes.items() if self.exclusive and x and _is(x, "positive")]
        for number, positive in chosen:
            answer = answer.choosing(number, positive, given.known)
        kept = self.each
        if given.effect != "opinion":
            kept = () if chosen else tuple(each.saying(dict.fromkeys(classes)) for each in kept)
        return self._with(given, kept, answer)

    def _with(self, given: Given, kept: tuple[Answer, ...], answer: Answer) -> "ItemAnswers":
        def stays(other: Answer) -> bool:
            # Or a vote for a deleted class would tie with whoever answers the item again.
            is_void = other.chosen and all(number in given.gone for number in other.chosen)
            is_answered = answer.chosen or _is(answer.others, "negative")
            return other.principal != given.principal and not (is_void and is_answered)

        return replace(self, each=tuple(x for x in (*filter(stays, kept), answer) if x.labels))

    @cached_property
    def _vote(self) -> tuple[int | None, set[int]]:
        """The one class that prevails, if any does, and the classes that are tied.

        A class needs more votes than any other, and more than there are people who deny it and
        choose no other. Of equals, the latest prevails.
        """
        votes = Counter(number for each in self.each for number in each.chosen)
        ranks, denials = {}, {}
        for number in votes:
            said = [(each.stated(number), each.chosen) for each in self.each]
            yes = [_time(x) for x, _ in said if _is(x, "positive")]
            no = [_time(x) for x, chosen in said if _is(x, "negative") and not chosen]
            ranks[number], denials[number] = (len(yes), max(yes)), (len(no), max(no, default=0))
        winner = max((n for n in votes if ranks[n] > denials[n]), key=ranks.__getitem__, default=0)
        level = {n for n in votes if votes[n] >= max(denials[n][0], votes[winner])}
        is_clear = level == {winner} and votes[winner] > denials[winner][0]
        return winner or None, set() if is_clear else level

    @property
    def winner(self) -> int | None:
        """Only where classes exclude each other."""
        return self._vote[0] if self.exclusive else None

    def _opinion(self, answer: Answer, number: int) -> Label | None:
        # A choice that has been outvoted by denials says nothing of the other classes.
        implies = self.winner and answer.chosen and number not in answer.classes
        return answer.stated(number) or (answer.implied if implies else None)

    def judges(self, numbers: Iterable[int]) -> bool:
        """Whether the item is a positive or a negative of one of these classes."""
        return any((x := self.of_class(n).label) and x.kind != "skip" for n in numbers)

    def of_class(self, number: int) -> ClassLabel:
        """Where classes exclude each other, only the winner's label can be positive."""
        said = [(x, each) for each in self.each if (x := self._opinion(each, number))]
        opinions = tuple(sorted((label for label, _ in said), key=_time))
        if not self.exclusive:
            return ClassLabel(prevailing(opinions), opinions, is_tied(opinions))
        winner, tied = self._vote
        label = prevailing([x for x in opinions if (x.kind == "positive") == (number == winner)])
        if label and all(x.chosen and x.known < number and not x.stated(number) for _, x in said):
            # The answers are older than the class, so nobody is this label's author.
            label = Label(kind="negative", weight=label.weight, implied=True)
            opinions = (label,)
        return ClassLabel(label, opinions, number in tied)
