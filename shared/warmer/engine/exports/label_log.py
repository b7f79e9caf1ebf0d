"""The export of every label that was given in a collection: by whom, when and at what rank.

The job reads the logs only when it runs, so its input holds nothing of a user who is then erased.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import orjson

from warmer.engine.access.lookup import living_collection, read_collection
from warmer.engine.access.signing import Signer
from warmer.engine.exports.formats.rows import Row
from warmer.engine.exports.writing import ExportWriter
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.inputs import JobInput
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.labels.state import EMPTY
from warmer.engine.sessions.log import StoredProject, unread_project
from warmer.engine.stamps import timestamp
from warmer.schemas.jobs import Job
from warmer.schemas.keys import Caller
from warmer.schemas.outcomes import ExportOptions, NewLogExport
from warmer.storage.blob_keys import exports_prefix
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import event_table, item_table, project_table, session_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.event_table import Event, Label
from warmer.storage.catalog.session_table import SessionRecord

COLUMNS = {
    "session": "string",
    "project": "string",
    "name": "string",
    "text": "string",
    "round": "int64",
    "id": "string",
    "class": "string",
    "label": "string",
    "weight": "float64",
    "author": "string",
    "labelled_at": "string",
    "rank": "int64",
    "stands": "bool",
    "gone": "bool",
    "metadata": "string",
}
UNDONE, CLASSLESS = "labels that were undone", "labels of deleted classes"
SESSIONS_PER_READ = 1000


class LogExportInput(JobInput):
    kind = "log_export"
    queue = "exports"
    format: str


class _Log(NamedTuple):
    """The rows of one session or project, and how many it leaves out, by the reason."""

    created_at: float
    rows: list[Row]
    left_out: dict[str, int]


def _row(version: int, event: Event, key: int, item_id: str, label: Label | None) -> Row:
    """A label that a session has from a concept keeps its own author and time."""
    author, at = event.author and event.author.name, event.at
    if label and "author" in label.model_fields_set:
        author, at = label.author, label.at
    return {
        "round": version,
        "key": key,
        "id": item_id,
        "label": label.kind if label else "clear",
        "weight": label and label.counts,
        "author": author,
        "labelled_at": None if at is None else timestamp(at),
        "rank": event.ranks.get(key),
    }


def _of_session(connection: Connection, session: SessionRecord) -> _Log:
    events = dict(event_table.read(connection, session.id, 1, session.version))
    state, rows, met = EMPTY.after(events.items()), [], set[tuple[int, Label | None]]()
    query = state.settings.query
    # Backwards, since labels of the first release are equal, and only the latest can stand.
    for given in reversed(state.given):
        # Replaced settings expire, so an earlier sentence is not known for sure.
        text = query.text if query and given.version >= state.set_at.get("query", 0) else None
        about = {"session": session.id, "name": session.name, "text": text}
        for (key, label), item_id in reversed([*zip(given.labels.items(), given.ids, strict=True)]):
            row = _row(given.version, events[given.version], key, item_id, label)
            stands = label in state.opinions_on(key) and (key, label) not in met
            rows.append(row | about | {"stands": stands})
            met.add((key, label))
    undone = sum(len(event.keys) for event in events.values()) - len(rows)
    return _Log(session.created_at, rows[::-1], {UNDONE: undone})


def _of_project(connection: Connection, project: StoredProject) -> _Log:
    """A row without a class speaks for every class that its round does not name for the item."""
    record, names = project.record, {each.number: each.name for each in project.classes}
    latest = session_table.version_of(connection, record.id)
    events = list(event_table.read(connection, record.id, 1, latest))
    state, rows, classless = project.state.after(events), [], 0
    about = {"project": record.id, "name": record.settings.name}
    for given in state.rounds.values():
        for (key, statement), item_id in zip(
            given.statements.items(), given.event.ids, strict=True
        ):
            said: list[tuple[int | None, Label | None]] = [*statement.classes]
            if statement.others or not said:
                said.append((None, statement.others and Label(kind=statement.others)))
            now = state.answers(key).by(given.given.principal)
            for number, label in said:
                if number is not None and number not in names:
                    classless += 1
                    continue
                held = now and (now.others if number is None else now.classes.get(number))
                stands = bool(label and held and held.at == given.event.at)
                row = _row(given.version, given.event, key, item_id, label)
                rows.append(row | about | {"class": names.get(number or 0), "stands": stands})
    undone = sum(len(event.answers) for version, event in events if version not in state.rounds)
    return _Log(record.created_at, rows, {UNDONE: undone, CLASSLESS: classless})


def _logs(connection: Connection, collection_id: int) -> Iterator[_Log]:
    before = math.inf, ""
    while page := session_table.page(connection, collection_id, None, before, SESSIONS_PER_READ):
        yield from (_of_session(connection, each) for each in page if not each.project_id)
        before = page[-1].created_at, page[-1].id
    for record in project_table.of_collection(connection, collection_id):
        if project := unread_project(connection, record.id):
            yield _of_project(connection, project)


def _items(connection: Connection, collection: Collection, keys: set[int]) -> dict[int, Row]:
    """By key, the present id and metadata. A file that is no item has its first part's."""
    found: dict[int, Row] = {}
    for item in item_table.with_keys(connection, collection, keys, and_parts=True):
        fields = {"metadata": {}} | orjson.loads(item.document)
        own = {"id": fields["id"], "metadata": fields["metadata"]}
        if item.key in keys:
            found[item.key] = own
        if item.parent_key in keys:
            found.setdefault(item.parent_key, own | {"id": fields["parent"]})
    return found


@dataclass(frozen=True)
class LogExports:
    catalog: Catalog
    blobs: Blobs
    jobs: JobQueue
    scratch: Path
    signer: Signer

    def request(self, caller: Caller, name: str, request: NewLogExport) -> Job:
        """Its route needs scope write, which sees every session and has no filter."""
        collection = read_collection(self.catalog, caller, name)
        return self.jobs.submit(caller, collection.id, LogExportInput(format=request.format))

    def run(self, attempt: Attempt, work: LogExportInput) -> None:
        job, left_out = attempt.job, Counter[str]()
        with self.catalog.frozen() as connection:
            collection = living_collection(connection, job.collection_id)
            logs = sorted(_logs(connection, collection.id), key=lambda log: log.created_at)
            rows = [row for log in logs for row in log.rows]
            items = _items(connection, collection, {row["key"] for row in rows})
        for log in logs:
            left_out.update(log.left_out)
        for row in rows:
            row |= items.get(row["key"], {"metadata": {}}) | {"gone": row["key"] not in items}
        writer = ExportWriter(self.catalog, self.blobs, self.signer, self.scratch, job, None, True)
        stem = f"{exports_prefix(collection.id)}/{job.id}/labels"
        result = writer.write(stem, work.format, ExportOptions(), COLUMNS, rows, [], left_out)
        with self.catalog.write() as tx:
            attempt.succeed(tx, result)
