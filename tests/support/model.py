"""One collection as the manual describes it, in lists and dictionaries.

It imports nothing from Warmer. When a test finds that the two differ, the manual decides.
"""

from collections import Counter
from dataclasses import dataclass, field

USERS = ("ann", "bob")


class Refused(Exception):
    """The call gets this status, and changes nothing."""


class Unspecified(Exception):
    """The manual does not say what this call does."""


@dataclass(frozen=True)
class Caller:
    """Callers with one `owner` share their concepts."""

    name: str
    owner: str
    token: bool = False
    public_only: bool = False

    @property
    def writes(self):
        return self.owner == "tenant"


@dataclass(eq=False)
class Thing:
    """An item, or a file that items name as their parent. Its id may change."""

    id: str
    metadata: dict | None = None
    parent: "Thing | None" = None


@dataclass(eq=False)
class Opinion:
    """`says` is a label or a project's answer."""

    thing: Thing
    says: str | None
    author: str | None


@dataclass
class Round:
    author: str
    opinions: list
    settles: bool = False


@dataclass
class Session:
    """Or a project, whose opinions are answers.

    `kept` has the things whose vectors came with a concept, and is None without one. `typed` has
    each author and id that were ever used here.
    """

    maker: Caller
    shared: bool
    first: list
    kept: set | None = None
    typed: set = field(default_factory=set)
    rounds: dict = field(default_factory=dict)

    def opinions(self):
        """Those that stand on each thing, oldest first."""
        standing = {}
        for round in [Round("", self.first), *self.rounds.values()]:
            for new in round.opinions:
                others = [
                    old
                    for old in standing.pop(new.thing, [])
                    if self.shared and not round.settles and old.author not in (new.author, None)
                ]
                if left := others + [new] * (new.says != "clear"):
                    standing[new.thing] = left
        return standing

    def managed_by(self, caller):
        return caller.writes or caller == self.maker

    def gave(self, caller, opinion):
        """Whoever made the session gave its first labels, also if they came from a concept."""
        return caller.name == (self.maker.name if opinion in self.first else opinion.author)

    def undoable(self, caller):
        return [n for n, r in self.rounds.items() if not self.shared or r.author == caller.name]


def is_project(name):
    return name.startswith("project")


def answers(opinions):
    return [each for each in opinions if each.says != "skip"]


def prevailing(opinions):
    """The answer that most gave, and in a tie the latest. A skip counts only if nobody answered."""
    votes = Counter(each.says for each in answers(opinions))
    return max(reversed(opinions), key=lambda each: votes[each.says])


def disputed(opinions):
    return len({each.says for each in answers(opinions)}) > 1


class Model:
    def __init__(self):
        self.items, self.sessions, self.concepts = [], {}, {}

    def visible(self, caller):
        return [each for each in self.items if each.metadata["public"] or not caller.public_only]

    def things(self, caller=None):
        """The items and files that the caller sees, by id."""
        items = self.visible(caller) if caller else self.items
        return {each.id: each for item in items for each in (item, item.parent) if each}

    def upsert(self, caller, items):
        things = self.things()
        for id, (public, parent) in items.items():
            item = things.setdefault(id, Thing(id))
            item.metadata = {"public": public}
            item.parent = parent and things.setdefault(parent, Thing(parent))
            self.items = [each for each in self.items if each is not item] + [item]

    def edit(self, caller, changes):
        things = self.things()
        if changes.keys() - things.keys():
            raise Refused(404)
        for id, metadata in changes.items():
            things[id].metadata |= metadata

    def delete(self, caller, ids):
        before, doomed = len(self.items), {t for id, t in self.things().items() if id in ids}
        self.items = [each for each in self.items if not {each, each.parent} & doomed]
        return before - len(self.items)

    def rename(self, caller, pairs):
        things = self.things()
        unknown = pairs.keys() - things.keys()
        taken = set(pairs.values()) & (things.keys() - pairs.keys())
        if unknown and taken:
            raise Unspecified
        if unknown or taken:
            raise Refused(404 if unknown else 409)
        for old, new in pairs.items():
            things[old].id = new

    def open(self, caller, name):
        session = self.sessions.get(name)
        if not session or not (session.shared or session.managed_by(caller)):
            raise Refused(404)
        return session

    def _opinions(self, caller, labels):
        things = self.things(caller)
        if labels.keys() - things.keys():
            raise Refused(422)
        return [Opinion(things[id], says, caller.name) for id, says in labels.items()]

    def start(self, caller, name, shared, labels):
        self.sessions[name] = Session(caller, shared, self._opinions(caller, labels))
        self.sessions[name].typed |= {(caller.name, id) for id in labels}

    def start_project(self, caller, name, shared):
        if caller.token:
            raise Refused(403)
        self.start(caller, name, shared, {})

    def end(self, caller, name):
        if caller.token and is_project(name):
            raise Refused(403)
        if not self.open(caller, name).managed_by(caller):
            raise Refused(403)
        del self.sessions[name]

    def label(self, caller, name, round, labels, settle=False):
        """Whether anything changed."""
        session = self.open(caller, name)
        if settle and not session.shared:
            raise Unspecified
        if settle and not session.managed_by(caller):
            raise Refused(403)
        for thing, said in self.seen(caller, session).items() if settle else ():
            if [(each.author, each.says) for each in said] == [(caller.name, labels.get(thing.id))]:
                raise Unspecified  # whether it is a round to settle what only oneself has said
        unseen = labels.keys() - self.things(caller).keys()
        if unseen and (session.kept is not None or unseen & {id for _, id in session.typed}):
            raise Unspecified  # which of the things that once had this id is meant
        opinions = self._opinions(caller, labels)
        session.typed |= {(caller.name, id) for id in labels}
        return self._add(session, round, Round(caller.name, opinions, settle))

    answer = label

    def _add(self, session, name, round):
        def state():
            return {
                thing: {(each.says, session.shared and each.author) for each in opinions}
                for thing, opinions in session.opinions().items()
            }

        before = state()
        session.rounds[name] = round
        after = state()
        round.opinions = [o for o in round.opinions if before.get(o.thing) != after.get(o.thing)]
        if not round.opinions:
            del session.rounds[name]
        return bool(round.opinions)

    def clear_ignored(self, caller, name, round):
        session = self.open(caller, name)
        if self.perhaps_ignored(caller, session):
            raise Unspecified
        clears = [Opinion(thing, "clear", caller.name) for thing in self.ignored(caller, session)]
        return self._add(session, round, Round(caller.name, clears))

    def undo(self, caller, name, round=None):
        session = self.open(caller, name)
        possible = session.undoable(caller)
        if not possible or round not in (None, *possible):
            raise Refused(409)
        del session.rounds[round or possible[-1]]

    def erase(self, caller, user):
        """The number of the user's own sessions."""
        own = [name for name, session in self.sessions.items() if session.maker.name == user]
        for name in own:
            del self.sessions[name]
        for session in self.sessions.values():
            session.rounds = {n: each for n, each in session.rounds.items() if each.author != user}
        return len(own)

    def save(self, caller, name, concept):
        if caller.token:
            raise Refused(403)
        session = self.open(caller, name)
        seen, gone = self.seen(caller, session), self.gone(caller, session)
        labels = [prevailing(said) for said in (seen | gone).values()]
        teaching = (seen | gone).keys() - self.ignored(caller, session)
        positives = [x.thing for x in labels if x.says == "positive" and x.thing in teaching]
        if not positives:
            raise Refused(409)
        if all(each.metadata is None for each in positives):
            raise Unspecified  # what a positive file teaches if its parts are negative
        self.concepts[caller.owner, concept] = (
            [Opinion(x.thing, x.says, None if x.author in USERS else x.author) for x in labels],
            {each.thing for each in answers(labels)} & teaching,
        )

    def reopen(self, caller, name, concept, shared):
        if caller.token:
            raise Refused(403)
        if (caller.owner, concept) not in self.concepts:
            raise Refused(404)
        self.sessions[name] = Session(caller, shared, *self.concepts[caller.owner, concept])

    def seen(self, caller, session):
        """The opinions on what the caller sees."""
        things = self.things(caller).values()
        return {thing: said for thing, said in session.opinions().items() if thing in things}

    def gone(self, caller, session):
        """Those on what is deleted or hidden. A caller with a filter is told only of its own."""
        things, found = self.things(caller).values(), {}
        for thing, said in session.opinions().items():
            told = [each for each in said if not caller.public_only or session.gave(caller, each)]
            if told and thing not in things:
                found[thing] = told
        return found

    def ignored(self, caller, session):
        """A concept's vectors stand in for what is gone, but not for a guest with a filter."""
        is_limited = caller.public_only and not session.managed_by(caller)
        kept = () if is_limited else session.kept or ()
        return [
            thing
            for thing, said in self.gone(caller, session).items()
            if not (answers(said) and thing in kept)
        ]

    def perhaps_ignored(self, caller, session):
        """A concept keeps no vectors for a file whose parts all have labels of their own."""
        kept = self.gone(caller, session).keys() - self.ignored(caller, session)
        return [thing for thing in kept if thing.metadata is None]

    def ranked(self, caller, session):
        labels = {thing: prevailing(said).says for thing, said in session.opinions().items()}
        return [
            item
            for item in self.visible(caller)
            if item not in labels and labels.get(item.parent) != "negative"
        ]

    def labelled(self):
        """What is positive or negative in some session, or has a part that is."""
        judged = {
            thing
            for session in self.sessions.values()
            for thing, said in session.opinions().items()
            if answers(said)
        }
        judged |= {item.parent for item in self.items if item in judged}
        return [thing for thing in self.things().values() if thing in judged]
