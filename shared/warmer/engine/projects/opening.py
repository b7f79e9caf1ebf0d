"""Finding a project, and reading all its classes over one snapshot of the collection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np

from warmer.backports import cached_property
from warmer.engine.access.fields import check_fields
from warmer.engine.collections.naming import as_array
from warmer.engine.index.selections import Selection
from warmer.engine.index.snapshots import Snapshot
from warmer.engine.ranking.views import View
from warmer.engine.sessions.log import SessionLog, may_open
from warmer.learning.arrays import Bools, Floats, Ints
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict, NotFound
from warmer.storage.catalog import collection_table, project_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Connection
from warmer.storage.catalog.project_table import ProjectRecord

_VALUES = {"positive": 1.0, "negative": 0.0, "skip": -1.0}


def find_project(
    connection: Connection, caller: Caller, project_id: str, lock: bool = False
) -> tuple[ProjectRecord, Collection]:
    """Whatever changes a project's classes or answers holds its lock, before its sessions'."""
    if record := project_table.find(connection, project_id, lock):
        collection = collection_table.by_id(connection, record.collection_id)
        if collection and may_open(caller, collection, record.owner, record.settings.shared):
            return record, collection
    raise NotFound(f"there is no project {project_id!r}")


@dataclass(frozen=True, eq=False)
class Sheet:
    """The n items that have a label in some class, and that the caller sees.

    `matches` (n, classes) is 1, 0, or NaN for a skip or no label. `is_answered` (n,) says whether
    an item needs no further answer.
    """

    keys: list[int]
    positions: Ints
    matches: Floats
    is_answered: Bools


@dataclass(frozen=True, eq=False)
class OpenProject:
    """`sessions` and `views` are by the name of the class. There is at least one."""

    record: ProjectRecord
    sessions: Mapping[str, str]
    views: Mapping[str, View]

    @classmethod
    def of(cls, log: SessionLog, caller: Caller, project_id: str) -> "OpenProject":
        with log.catalog.read() as connection:
            record, _ = find_project(connection, caller, project_id)
            sessions = project_table.sessions(connection, project_id)
        check_fields(caller, record.settings.filter)
        found = log.views_of(caller, record.collection_id, list(sessions.values()))
        if not (sessions := {name: key for name, key in sessions.items() if key in found}):
            raise Conflict("the project has no class left; add one")
        return cls(record, sessions, {name: found[key] for name, key in sessions.items()})

    @property
    def first(self) -> View:
        return next(iter(self.views.values()))

    @property
    def snapshot(self) -> Snapshot:
        return self.first.snapshot

    @property
    def versions(self) -> dict[str, int]:
        """By the id of each session."""
        return {self.sessions[name]: view.state.version for name, view in self.views.items()}

    def known_ids(self) -> dict[int, str]:
        caller = self.first.caller
        own = [caller.principal] if caller.filter else None
        return dict(chain(*(view.state.known_ids(own).items() for view in self.views.values())))

    def keys_of(self, ids: Sequence[str]) -> dict[str, int]:
        """A file that is no item takes no answer."""
        keys = self.first.visible.keys_of(ids, self.known_ids)
        located = self.first.visible.locate(keys.values())
        is_file = (located.items < 0) & (located.standing() >= 0)
        return dict(compress(keys.items(), ~is_file))

    def eligible(self) -> Selection:
        return self.snapshot.passing(self.first.caller.filter, self.record.settings.filter)

    @cached_property
    def sheet(self) -> Sheet:
        labels = [view.state.labels for view in self.views.values()]
        keys = list(dict.fromkeys(chain(*labels)))
        places = dict(zip(keys, range(len(keys)), strict=True))
        values = np.full((len(keys), len(labels)), np.nan, np.float32)
        for column, each in enumerate(labels):
            rows = np.fromiter(map(places.__getitem__, each), np.int64, len(each))
            values[rows, column] = [_VALUES[label.kind] for label in each.values()]
        is_answered = np.logical_not(np.isnan(values).any(axis=1))
        if self.record.settings.exclusive:  # a label given in one session alone settles the rest
            has_class = (values == 1).any(axis=1)
            values[has_class] = np.nan_to_num(values[has_class])
            is_answered |= has_class
        values[values < 0] = np.nan
        positions = self.first.visible.items(as_array(keys))
        seen = np.flatnonzero(positions >= 0)
        return Sheet(
            [keys[i] for i in seen.tolist()], positions[seen], values[seen], is_answered[seen]
        )
