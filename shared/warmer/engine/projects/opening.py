"""Finding a project, and laying its answers over one snapshot of the collection."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import orjson

from warmer.backports import cached_property
from warmer.engine import documents
from warmer.engine.access.fields import check_fields
from warmer.engine.collections.naming import Visible, as_array
from warmer.engine.index.selections import Selection
from warmer.engine.index.snapshots import Snapshot
from warmer.engine.labels.answers import ItemAnswers
from warmer.engine.labels.project_state import ProjectState
from warmer.engine.labels.state import State
from warmer.engine.outcomes.verdicts import Verdicts
from warmer.engine.ranking.views import View, Views
from warmer.engine.sessions.log import SessionLog, StoredProject, may_open
from warmer.learning.arrays import Bools, Floats, Ints
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict, NotFound
from warmer.storage.catalog import collection_table, project_table, session_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Connection
from warmer.storage.catalog.project_table import ClassRecord, ProjectRecord
from warmer.storage.catalog.session_table import SessionRecord
from warmer.storage.hashes import id_hashes
from warmer.storage.segments.terms import WHOLE

_VALUES = {"positive": 1.0, "negative": 0.0, "skip": -1.0}


def _checked(
    connection: Connection, caller: Caller, project_id: str, record: ProjectRecord | None
) -> tuple[ProjectRecord, Collection]:
    collection = record and collection_table.by_id(connection, record.collection_id)
    if record and collection and may_open(caller, collection, record.owner, record.settings.shared):
        return record, collection
    raise NotFound(f"there is no project {project_id!r}")


def find_project(
    connection: Connection, caller: Caller, project_id: str
) -> tuple[ProjectRecord, Collection]:
    return _checked(connection, caller, project_id, project_table.find(connection, project_id))


def _read(
    connection: Connection, log: SessionLog, caller: Caller, project_id: str
) -> tuple[StoredProject, Collection]:
    """The log first: every item that it names is then within the collection's revision."""
    project = log.project(connection, project_id)
    _, collection = _checked(connection, caller, project_id, project.record if project else None)
    assert project is not None
    return project, collection


def lock_project(
    tx: Connection, log: SessionLog, caller: Caller, project_id: str
) -> tuple[SessionRecord, StoredProject]:
    """The record of its log, and the project as it stays until the transaction ends."""
    locked = session_table.lock_all(tx, [project_id])
    project, _ = _read(tx, log, caller, project_id)
    return locked[0], project


def whole_id(region: bytes) -> str:
    """Of the picture or frame that has the region with this document."""
    fields = orjson.loads(region)
    return documents.ingested_id(documents.file_id(fields), fields.get("time"), None)


def _row(answers: ItemAnswers, numbers: Sequence[int], firm: bool) -> Floats:
    """For each class one of `_VALUES`, or NaN. If `firm`, a tie or a click is NaN too."""
    row = np.full(len(numbers), np.nan, np.float32)
    for column, (label, _, is_tied) in enumerate(map(answers.of_class, numbers)):
        if label and not (firm and (is_tied or label.weight < 1)):
            row[column] = _VALUES[label.kind]
    choices = [each.chosen for each in answers.each if each.word.kind != "skip"]
    if (row == 1).any() or not any(choices):
        return row
    # Someone has given it a class, so its negatives alone must not pass for "none".
    counting = [[answers.winner] if answers.winner else []] if answers.exclusive else choices
    if any(each and set(each).isdisjoint(numbers) for each in counting):  # that class is deleted
        row[:] = _VALUES["skip"] if len(choices) < len(answers.each) else np.nan
    elif firm and not answers.exclusive and 2 * choices.count([]) <= len(choices):
        row[:] = np.nan
    elif answers.exclusive:  # it is in dispute, which asking again would not end
        row[np.isnan(row)] = _VALUES["skip"]
    return row


@dataclass(frozen=True, eq=False)
class Sheet:
    """The n items that have an answer, and that the caller sees. None of them is a region.

    `matches` (n, classes) is 1, 0, or NaN for a skip or no label. `is_answered` (n,) says whether
    an item needs no further answer. `regions` has, by key, the region that gave an item its class.
    """

    keys: list[int]
    positions: Ints
    matches: Floats
    is_answered: Bools
    regions: Mapping[int, int]


@dataclass(frozen=True, eq=False)
class OpenProject:
    """It has at least one class. A class's labels are worked out only when they are asked for."""

    log: SessionLog
    caller: Caller
    stored: StoredProject
    snapshot: Snapshot

    @classmethod
    def of(cls, log: SessionLog, caller: Caller, project_id: str) -> "OpenProject":
        with log.catalog.read() as connection:
            project, collection = _read(connection, log, caller, project_id)
        check_fields(caller, project.record.settings.filter)
        if not project.classes:
            raise Conflict("the project has no class left; add one")
        return cls(log, caller, project, log.views.replica.snapshot(collection))

    @property
    def record(self) -> ProjectRecord:
        return self.stored.record

    @property
    def state(self) -> ProjectState:
        return self.stored.state

    @property
    def classes(self) -> list[ClassRecord]:
        return self.stored.classes

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.classes]

    @property
    def source(self) -> Views:
        return self.log.views

    @property
    def visible(self) -> Visible:
        return Visible(self.snapshot, self.caller.filter)

    @cached_property
    def own(self) -> dict[ClassRecord, State]:
        """Each class's settings, without its labels."""
        with self.log.catalog.read() as connection:
            return self.log.own_states(connection, self.stored)

    def view(self, member: ClassRecord) -> View:
        state = self.state.of_class(member, self.own[member])
        return View(self.source, self.caller, self.snapshot, state, member.session_id)

    def keys_of(self, ids: Sequence[str]) -> dict[str, int]:
        """A file that is no item takes no answer."""
        # Others may have answered hidden items, so a caller with a filter knows only their own.
        own = self.caller.principal if self.caller.filter else None
        keys = self.visible.keys_of(ids, lambda: self.state.known_ids(own))
        located = self.visible.locate(keys.values())
        is_file = (located.items < 0) & (located.standing() >= 0)
        return dict(compress(keys.items(), ~is_file))

    def eligible(self) -> Selection:
        whole = WHOLE if self.snapshot.collection.has_regions else None
        return self.visible.passing(self.record.settings.filter, whole)

    @cached_property
    def sheet(self) -> Sheet:
        """With the labels that teach."""
        return self._sheet(self._rows(firm=False))

    def decided(self, verdicts: Mapping[int, Verdicts]) -> Sheet:
        """With the labels that decide, and with the verdicts of each class's audits."""
        rows, blank = self._rows(firm=True), np.full(len(self.classes), np.nan, np.float32)
        for key in set[int]().union(*verdicts.values()):
            rows[key] = rows.get(key, blank).copy()
        for column, member in enumerate(self.classes):
            for key, matches in verdicts[member.number].items():
                rows[key][column] = matches
        return self._sheet(rows)

    def _rows(self, firm: bool) -> dict[int, Floats]:
        """By key. Items with like answers share a row."""
        numbers, rows = [each.number for each in self.classes], {}
        distinct: dict[Hashable, Floats] = {}
        for key in self.state.history:
            if (answers := self.state.answers(key)).each:
                if answers.content not in distinct:
                    distinct[answers.content] = _row(answers, numbers, firm)
                rows[key] = distinct[answers.content]
        return rows

    def _sheet(self, rows: dict[int, Floats]) -> Sheet:
        regions = self._join_regions(rows) if self.snapshot.collection.has_regions else {}
        positions = self.visible.items(as_array(rows))
        seen = positions >= 0
        values = np.array([*compress(rows.values(), seen)], np.float32)
        values = values.reshape(-1, len(self.classes))
        if self.state.exclusive:
            has_class = (values == 1).any(axis=1)
            values[has_class] = values[has_class] == 1
        is_answered = np.logical_not(np.isnan(values).any(axis=1))
        values[values < 0] = np.nan
        return Sheet([*compress(rows, seen)], positions[seen], values, is_answered, regions)

    def _join_regions(self, rows: dict[int, Floats]) -> dict[int, int]:
        """In place of regions' rows, their pictures and frames get the classes that they lack.

        Where classes exclude each other, one whose regions have several classes gets none.
        """
        keys, positions = as_array(rows), self.visible.items(as_array(rows))
        are_regions = (positions >= 0) & ~self.snapshot.passing(WHOLE).has(positions)
        names = list(map(whole_id, self.snapshot.documents(positions[are_regions])))
        wholes = self.visible.items(id_hashes(names), "id_hash")
        found: dict[int, Bools] = {}
        sources = {}
        for region, at in zip(keys[are_regions].tolist(), wholes.tolist(), strict=True):
            if (classes := rows.pop(region) == 1).any() and at >= 0:
                found[at], sources[at] = found.get(at, classes) | classes, region
        joined, regions = self.snapshot.column("key", as_array(found)).tolist(), dict[int, int]()
        for key, (at, classes) in zip(joined, found.items(), strict=True):
            own = rows.get(key, np.full(len(classes), np.nan, np.float32))
            row = np.where(classes & (own != 0), 1, own)
            if (row == 1).sum() == 1 or not self.state.exclusive:
                rows[key] = row
                regions |= {} if (own == 1).any() else {key: sources[at]}
        return regions
