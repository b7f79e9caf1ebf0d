"""A session: labels in, rankings out, and the result to take away."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from typing_extensions import Unpack

from warmer.client.concepts import Concept, counting
from warmer.client.connection import Connection, segment
from warmer.client.display import Picture
from warmer.client.extras import require, require_readers
from warmer.client.jobs import Job
from warmer.client.label_imports import ImportedLabels, ReadOptions, read_for_session
from warmer.client.packing import FilePath, Filter, Ids, texts
from warmer.client.queries import Settings, settings_body, weights_body
from warmer.client.results import Listing, Results, with_listings
from warmer.client.rounds import OwnRounds, ShownRanks
from warmer.schemas import collections, jobs, outcomes, sessions
from warmer.schemas.fields import Fields
from warmer.schemas.items import Item
from warmer.schemas.outcomes import Audit, AuditList, AuditSummary, Cutoff, ExportFormat, Progress
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import Doubt, Doubts, Hit, LabelledItems, Page, StrategyName

if TYPE_CHECKING:
    from warmer.client.widget import Labeller

FORMATS: dict[str, ExportFormat] = {".csv": "csv", ".jsonl": "jsonl", ".parquet": "parquet"}


class ExportOptions(TypedDict, total=False):
    """As in the API. `base_url` is by default the address that the client uses."""

    include: Sequence[outcomes.ExportExtra]
    merge: bool
    merge_gap: float
    class_name: str | None
    base_url: str
    files_url: str | None
    files_folder: str | None
    split: Mapping[str, float] | None
    link_days: int


def _cutoff_body(
    cutoff: float | None, recall: float | None, precision: float | None
) -> dict[str, Any]:
    asked = {"cutoff": cutoff, "recall": recall, "precision": precision}
    return {name: value for name, value in asked.items() if value is not None}


def run_export(
    connection: Connection,
    source: str,
    path: FilePath,
    format: ExportFormat | None,
    body: dict[str, Any],
    options: ExportOptions,
) -> jobs.ExportResult:
    """`source` is the path of a session, a project or a collection."""
    path = Path(path)
    if not (format := format or FORMATS.get(path.suffix.lower())):
        raise Invalid(
            "give a format, such as coco, raven or label_studio, "
            f"or a name that ends in one of {', '.join(FORMATS)}"
        )
    body = body | {"format": format}
    if format == "label_studio" or "links" in options.get("include", ()):
        if connection.is_in_process and not (options.get("base_url") or options.get("files_url")):
            raise Invalid("links need a server; give its address as `base_url`, or `files_url`")
        body["base_url"] = re.sub(r"//[^/]*@", "//", connection.url)  # with no password
    job: Job[jobs.ExportResult] = Job.start(connection, f"{source}/exports", {**body, **options})
    result = job.wait()
    connection.download(result.url, path)
    return result


class Session:
    def __init__(self, connection: Connection, session_id: str) -> None:
        self._connection, self._path = connection, f"/sessions/{segment(session_id)}"
        self.id, self._rounds, self._ranks = session_id, OwnRounds(), ShownRanks()

    def __repr__(self) -> str:
        return f"Session({self.id!r})"

    @property
    def rounds(self) -> list[int]:
        """The numbers of those that this object has given, and has not undone."""
        return self._rounds.standing

    def info(self) -> sessions.Session:
        return self._connection.get(sessions.Session, self._path)

    def _collection_path(self) -> str:
        return f"/collections/{segment(self.info().collection)}"

    def change(self, **settings: Unpack[Settings]) -> sessions.Session:
        """The labels are kept. None clears a setting, and a new query replaces all of the old."""
        body = settings_body(
            settings,
            lambda: self._connection.get(collections.Collection, self._collection_path()).features,
        )
        return self._connection.call(sessions.Session, "PATCH", self._path, body)

    def delete(self) -> None:
        self._connection.send("DELETE", self._path)

    def label(
        self,
        positive: Ids = (),
        negative: Ids = (),
        *,
        skip: Ids = (),
        clear: Ids = (),
        weights: Mapping[Any, float] | None = None,
        ranks: Mapping[Any, int] | None = None,
        limit: int = 20,
        explain: bool = False,
        settle: bool = False,
    ) -> Listing[Hit]:
        """One round. Returns the best results as they now stand; a `limit` of 0 only stores.

        In a shared session the labels are your opinion, unless `settle` replaces everyone's.
        `ranks` are by default the places in the latest results that this object has fetched.
        """
        labels = {"positive": positive, "negative": negative, "skip": skip, "clear": clear}
        body: dict[str, Any] = {kind: texts(ids) for kind, ids in labels.items()}
        body |= self._ranks.body(chain.from_iterable(body.values()), ranks)
        body |= {"limit": limit, "explain": explain} | weights_body(weights)
        body |= {"settle": True} if settle else {}
        page = self._connection.call(sessions.LabelledPage, "POST", f"{self._path}/labels", body)
        self._rounds.add(page.round)
        return Listing(self._connection, Hit, self._ranks.note(page).results)

    def import_labels(
        self,
        path: FilePath,
        class_name: str | None = None,
        *,
        positive: Ids = (),
        negative: Ids = (),
        **options: Unpack[ReadOptions],
    ) -> ImportedLabels:
        """From a file, or a folder for each class, as one round. Unknown ids are listed.

        `positive` and `negative` are labels in the file, such as near misses of the class's name.
        """
        require_readers()
        info, stated = self.info(), (texts(positive), texts(negative))
        collection = f"/collections/{segment(info.collection)}"
        found = read_for_session(
            self._connection, collection, Path(path), info, class_name, *stated, options
        )
        said = found.positive, found.negative
        self.label(*said, skip=found.skip, weights=found.weights, ranks={}, limit=0)
        return found

    def undo(
        self, round: int | None = None, *, limit: int = 20, explain: bool = False
    ) -> Listing[Hit]:
        """By default this object's latest round, or the session's if it has never labelled."""

        def send(number: int | None) -> list[Hit]:
            body = {"round": number, "limit": limit, "explain": explain}
            page = self._connection.call(Page, "POST", f"{self._path}/undo", body)
            return self._ranks.note(page).results

        return Listing(self._connection, Hit, self._rounds.undo(round, send))

    def labelled(self, limit: int = 100) -> LabelledItems:
        found = self._connection.get(LabelledItems, f"{self._path}/labels", limit=limit)
        return with_listings(self._connection, found, sessions.LabelledItem, "positive", "negative")

    def doubts(self, limit: int = 20) -> Listing[Doubt]:
        """The labelled items that are most likely to be marked wrongly, worst first."""
        found = self._connection.get(Doubts, f"{self._path}/doubts", limit=limit)
        return Listing(self._connection, Doubt, found.results)

    def disagreements(self, limit: int = 100) -> sessions.Disagreements:
        return self._connection.get(
            sessions.Disagreements, f"{self._path}/disagreements", limit=limit
        )

    def ranking(
        self, *, page_size: int = 100, exact: bool = False, explain: bool = False
    ) -> Results[Hit]:
        """Every unlabelled item, best first."""
        query = {"limit": page_size, "exact": exact, "explain": explain}
        fetch = self._connection.pager(Page, f"{self._path}/ranking", **query)
        return Results(self._connection, Hit, self._ranks.noting(fetch), "results")

    def request_batch(
        self,
        size: int = 10,
        strategy: StrategyName = "auto",
        exclude: Ids = (),
        *,
        reserve_seconds: int = 0,
        **parameters: float,
    ) -> Job[jobs.BatchResult]:
        self._ranks.forget()  # a batch is asked, not found
        body = {"size": size, "strategy": strategy, "exclude": texts(exclude)}
        body |= {"reserve_seconds": reserve_seconds} if reserve_seconds else {}
        return Job.start(
            self._connection, f"{self._path}/batches", body | {"parameters": parameters}
        )

    def batch(
        self,
        size: int = 10,
        strategy: StrategyName = "auto",
        exclude: Ids = (),
        *,
        reserve_seconds: int = 0,
        **parameters: float,
    ) -> Listing[Hit]:
        """The items whose labels would teach the session most."""
        job = self.request_batch(
            size, strategy, exclude, reserve_seconds=reserve_seconds, **parameters
        )
        return Listing(self._connection, Hit, job.wait().items)

    def widget(self, size: int = 12, picture: Picture | None = None) -> "Labeller":
        """For a notebook: batches of `size` to label in place, with the advice and the results."""
        require("the widget", "anywidget", "anywidget")
        from warmer.client.widget import Labeller

        connection = self._connection.blocking
        return Labeller(connection, Session(connection, self.id), size, picture)

    def release(self, ids: Ids | None = None) -> None:
        """Give back these items, or all that your batches have reserved."""
        query = {} if ids is None else {"id": texts(ids)}
        if ids is None or query["id"]:
            self._connection.send("DELETE", f"{self._path}/reservations", params=query)

    def fields(self, *, names: Ids = (), limit: int = 10, exact: bool = False) -> Fields:
        """As `Collection.fields`, among this session's matches."""
        query = {"field": texts(names), "limit": limit, "exact": exact}
        return self._connection.get(Fields, f"{self._path}/fields", **query)

    def progress(self) -> Progress:
        return self._connection.get(Progress, f"{self._path}/progress")

    def timeline(self, file_id: str) -> list[outcomes.TimelinePart]:
        """The parts of a recording or a video in order, each with its probability."""
        path = f"{self._path}/timeline"
        return self._connection.get(outcomes.Timeline, path, parent=file_id).parts

    def cutoff(
        self,
        cutoff: float | None = None,
        *,
        recall: float | None = None,
        precision: float | None = None,
        around: int | None = None,
        audit_size: int | None = None,
    ) -> Cutoff:
        """The default cut-off, or the one asked for, with `around` items from each side of it."""
        asked = _cutoff_body(cutoff, recall, precision) | {"audit_size": audit_size}
        found = self._connection.get(Cutoff, f"{self._path}/cutoff", around=around, **asked)
        return with_listings(self._connection, found, Hit, "above", "below")

    def count_events(
        self,
        by: str | None = None,
        *,
        filter: Filter | None = None,
        merge_gap: float = 0,
        cutoff: float | None = None,
        recall: float | None = None,
        precision: float | None = None,
    ) -> outcomes.EventCounts:
        """Matching parts that overlap or touch are one event.

        `by` is `hour`, `day`, `hour_of_day`, `file` or a field.
        """
        query = counting(by, filter, merge_gap) | _cutoff_body(cutoff, recall, precision)
        return self._connection.get(outcomes.EventCounts, f"{self._path}/events", **query)

    def audit(
        self,
        size: int = 60,
        confidence: float = 0.9,
        cutoff: float | None = None,
        *,
        recall: float | None = None,
        precision: float | None = None,
    ) -> Audit:
        """A sample to judge; give the answers to `Warmer.answer_audit`."""
        body = {"size": size, "confidence": confidence} | _cutoff_body(cutoff, recall, precision)
        audit = self._connection.call(Audit, "POST", f"{self._path}/audits", body)
        return with_listings(self._connection, audit, Item, "items")

    def audits(self) -> Iterator[AuditSummary]:
        """Newest first. `Warmer.audit` gives the items that one of them still lacks answers for."""
        for page in self._connection.pages(AuditList, f"{self._path}/audits", {}):
            yield from page.audits

    def export(
        self,
        path: FilePath,
        content: Literal["matches", "labels"] = "matches",
        *,
        format: ExportFormat | None = None,
        cutoff: float | None = None,
        recall: float | None = None,
        precision: float | None = None,
        **options: Unpack[ExportOptions],
    ) -> jobs.ExportResult:
        """Write a file, by default in the format that its name ends in."""
        body = {"content": content} | _cutoff_body(cutoff, recall, precision)
        return run_export(self._connection, self._path, path, format, body, options)

    def save_concept(
        self,
        name: str,
        cutoff: float | None = None,
        *,
        recall: float | None = None,
        precision: float | None = None,
        new_version: bool = False,
    ) -> Concept:
        """A taken name needs `new_version`, unless the session started from that concept."""
        path = self._collection_path()
        body = {"name": name, "session": self.id} | _cutoff_body(cutoff, recall, precision)
        body |= {"new_version": True} if new_version else {}
        self._connection.call(outcomes.Concept, "POST", f"{path}/concepts", body)
        return Concept(self._connection, path, name)
