"""A project's answers as its log leaves them, and each class's state, which follows from them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial

from warmer.engine.labels.answers import ClassLabel, Given, ItemAnswers
from warmer.engine.labels.opinions import Opinions, Round, stamp_of
from warmer.engine.labels.state import State
from warmer.storage.catalog.event_table import Event, Label, LabelChanges, Statement
from warmer.storage.catalog.project_table import ClassRecord

BYTES_PER_ITEM = 1000
_NO_ANSWERS = {exclusive: ItemAnswers(exclusive) for exclusive in (False, True)}


@dataclass(frozen=True, eq=False)
class ProjectRound:
    """What one call said. `event` is without its answers; equal `statements` are one object."""

    version: int
    event: Event
    statements: Mapping[int, Statement]
    given: Given

    def applied(self, statement: Statement, before: ItemAnswers) -> ItemAnswers:
        stamp = stamp_of(self.event)
        classes = {n: x and x.model_copy(update=stamp) for n, x in statement.classes}
        if not statement.whole:
            return before.amended(self.given, classes)
        others = statement.others and Label(kind=statement.others, **stamp)
        return before.replaced(self.given, classes, others)

    def number_in(self, member: ClassRecord) -> int | None:
        """By which a class's session may undo it. None if it was given in another class."""
        if self.event.added or member.number > self.given.known:
            return None
        rounds = self.event.rounds
        return self.version - member.offset if rounds is None else rounds.get(member.number)


@dataclass(frozen=True, eq=False)
class ProjectState:
    """`rounds` are those that stand, by version. `newest` is the number of the latest class.

    `history` has, by key and then by version, an item's answers after each round that named it.
    So an answer or an undo goes through only its own items.
    """

    exclusive: bool
    version: int = 0
    newest: int = 0
    rounds: dict[int, ProjectRound] = field(default_factory=dict)
    history: dict[int, dict[int, ItemAnswers]] = field(default_factory=dict)

    @property
    def size_bytes(self) -> int:
        """Roughly."""
        return BYTES_PER_ITEM * (len(self.history) + len(self.rounds))

    def answers(self, key: int) -> ItemAnswers:
        steps = self.history.get(key)
        return next(reversed(steps.values())) if steps else _NO_ANSWERS[self.exclusive]

    def answers_after(self, event: Event) -> dict[int, ItemAnswers]:
        """Of the items that the event answers. Unlike `then`, it copies nothing of the others."""
        given, apply = _round(self.version + 1, event, self.newest), cache(ProjectRound.applied)
        return {key: apply(given, x, self.answers(key)) for key, x in given.statements.items()}

    def after(self, events: Iterable[tuple[int, Event]]) -> "ProjectState":
        """Each event comes with its version."""
        if not (events := list(events)):
            return self
        rounds, history, newest = self.rounds.copy(), self.history.copy(), self.newest
        apply = cache(ProjectRound.applied)

        def step(key: int, given: ProjectRound) -> None:
            steps = history.get(key, {})
            before = next(reversed(steps.values()), _NO_ANSWERS[self.exclusive])
            history[key] = steps | {given.version: apply(given, given.statements[key], before)}

        for version, event in events:
            newest = event.added or newest
            if event.answers:
                rounds[version] = _round(version, event, newest)
                for key in event.answers:
                    step(key, rounds[version])
            withdrawn = [rounds.pop(each) for each in event.withdrawn if each in rounds]
            for key in {key for each in withdrawn for key in each.statements}:
                for standing in filter(None, map(rounds.get, history.pop(key))):
                    step(key, standing)
        return ProjectState(self.exclusive, events[-1][0], newest, rounds, history)

    def then(self, event: Event) -> "ProjectState":
        return self.after([(self.version + 1, event)])

    def known_ids(self, principal: str | None = None) -> dict[int, str]:
        """The id by which each key was last answered, by this author or by any."""
        return {
            key: name
            for each in self.rounds.values()
            if principal in (None, each.given.principal)
            for key, name in zip(each.statements, each.event.ids, strict=True)
        }

    def labelled_at(self, key: int, number: int) -> int:
        """The version at which an item got its present label in a class, or 0 if it has none."""
        since, held = 0, None
        for version, answers in self.history.get(key, {}).items():
            if (label := answers.of_class(number).label) != held:
                since, held = version, label
        return since if held else 0

    def of_class(self, member: ClassRecord, own: State) -> State:
        """The state of a class's session. `own` is what its own log holds: the settings."""
        read: Callable[[ItemAnswers], ClassLabel] = cache(
            partial(ItemAnswers.of_class, number=member.number)
        )
        held: dict[int, ClassLabel] = {}
        first: LabelChanges = {}
        rounds, given, implied = [first], [], {}
        for each in self.rounds.values():
            said: LabelChanges = {}
            ids, changes = [], {}
            for key, name in zip(each.statements, each.event.ids, strict=True):
                answers = self.history[key][each.version]
                before, held[key] = held.get(key, _UNLABELLED).label, read(answers)
                if (label := held[key].label) or before:
                    said[key] = label
                    ids.append(name)
                    if not (label and before and label == before):
                        changes[key] = label
                if each.given.known < member.number:
                    implied[key] = answers.winner or 0
            if said:
                number = each.number_in(member)
                who = each.given.principal, each.event.at
                given.append(Round(number or 0, said, ids, *who, each.given.effect == "opinion"))
            if len(rounds) == 1 and (each.event.added or each.given.known < member.number):
                first |= changes
            elif changes:
                rounds.append(changes)
        # What is older than the class comes first, class by class.
        rounds[0] = dict(sorted(first.items(), key=lambda x: implied.get(x[0]) or member.number))
        labelled = {key: each for key, each in held.items() if each.label}
        opinions: Opinions = {k: x.opinions for k, x in labelled.items() if len(x.opinions) > 1}
        ties = {key for key, each in labelled.items() if each.is_tied}
        version = self.version - member.offset
        return State(version, own.settings, rounds, given, own.set_at, opinions, ties)


_UNLABELLED = ClassLabel(None, ())


def _round(version: int, event: Event, newest: int) -> ProjectRound:
    distinct: dict[Statement, Statement] = {}
    statements = {key: distinct.setdefault(each, each) for key, each in event.answers.items()}
    given = Given(
        event.author.principal if event.author else None, event.effect, newest, event.gone
    )
    return ProjectRound(version, event.model_copy(update={"answers": {}}), statements, given)
