"""A collection: its items, files and features, and the searches in it."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from typing_extensions import Unpack

from warmer.client import bulk
from warmer.client.concepts import Concept
from warmer.client.connection import Connection, segment
from warmer.client.extras import require_readers
from warmer.client.jobs import Job
from warmer.client.label_imports import ImportedAnswers, ReadOptions, look_up, read_for_project
from warmer.client.packing import (
    Array,
    File,
    FilePath,
    Filter,
    Ids,
    Vectors,
    check_lengths,
    content_of,
    dumps,
    is_table,
    pack_rows,
    text,
    texts,
)
from warmer.client.progress import progress
from warmer.client.projects import Classes, Project, ProjectSettings, classes_body, send_answers
from warmer.client.queries import Settings, by_feature, settings_body, weights_body
from warmer.client.results import Results
from warmer.client.sessions import FORMATS, Session, run_export
from warmer.client.tables import Table, cells_of, columns_of, metadata_of, take
from warmer.client.uploads import upload_all
from warmer.client.vector_imports import VectorOptions, files_body
from warmer.schemas import collections, limits, outcomes, projects, sessions
from warmer.schemas.collections import DistanceName
from warmer.schemas.fields import Fields
from warmer.schemas.items import (
    Item,
    Items,
    ItemWithVectors,
    LabelledIds,
    Source,
    Sources,
    Stamps,
    Written,
)
from warmer.schemas.jobs import ExportResult, ImportResult, MediaResult, SwitchResult, TuneResult
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import Hit, Page, SessionOrder, Sessions, SessionSummary

INDEX_POLL_SECONDS = 0.2
Metadata = Mapping[str, Any]
Files = Iterable[FilePath] | Mapping[str, FilePath]
"""Paths, whose names become the ids; or paths by id."""


def _distinct(ids: Ids) -> list[str]:
    names = texts(ids)
    if len(set(names)) < len(names):
        raise Invalid(f"the id {Counter(names).most_common(1)[0][0]!r} is given twice")
    return names


def _by_id(files: Files) -> dict[str, Any]:
    if isinstance(files, Mapping):
        return dict(zip(_distinct(files), files.values(), strict=True))
    if is_table(files):
        raise Invalid("give a table to `upload_table`")
    paths = [Path(path) for path in ([files] if isinstance(files, str | PathLike) else files)]
    named = {path.name: path for path in paths}
    if len(named) < len(paths):
        raise Invalid("two files have one name; give the paths in a dict by id")
    return named


def _details(
    details: Mapping[Any, Metadata] | None, spoken: Iterable[str] = ()
) -> dict[str, Metadata]:
    own = {text(name): each for name, each in (details or {}).items()}
    return own | {name: {"speech": True, **own.get(name, {})} for name in spoken}


class Collection:
    def __init__(self, connection: Connection, name: str) -> None:
        self._connection, self._path = connection, f"/collections/{segment(name)}"
        self._items = f"{self._path}/items"
        self.name = name

    def __repr__(self) -> str:
        return f"Collection({self.name!r})"

    def info(self) -> collections.Collection:
        return self._connection.get(collections.Collection, self._path)

    def _features(self) -> Iterable[str]:
        return self.info().features

    def change(self, *, location: bool) -> collections.Collection:
        """With `location` off, files' positions are gone once `indexing` is false."""
        body = {"location": location}
        return self._connection.call(collections.Collection, "PATCH", self._path, body)

    def delete(self) -> None:
        """The whole collection, with its items, sessions and concepts."""
        self._connection.send("DELETE", self._path)

    def wait_until_indexed(self, timeout_seconds: float = math.inf) -> collections.Collection:
        """Items can be found as soon as they are written; from here on, at full speed."""
        deadline = time.monotonic() + timeout_seconds
        with progress("Indexing") as show:
            while (info := self.info()).indexing:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{self.name!r} is still being indexed")
                show(info.items)
                self._connection.sleep(INDEX_POLL_SECONDS)
        return info

    def tune(self) -> Job[TuneResult]:
        """Learn from the named sessions and concepts, so that later searches need fewer labels."""
        return Job.start(self._connection, f"{self._path}/tune", {})

    def undo_tuning(self) -> None:
        self._connection.send("DELETE", f"{self._path}/tune")

    # Items

    def upsert(
        self,
        ids: Ids,
        vectors: Vectors,
        metadata: Sequence[Metadata | None] | Table | None = None,
        **columns: Array,
    ) -> Written:
        """Row i is item ids[i].

        `columns` may be media_url, thumbnail_url, parent, time, end, region and stamp.
        """
        names = _distinct(ids)
        fields: dict[str, Any] = {name: cells_of(name, each) for name, each in columns.items()}
        fields["id"] = names
        if "parent" in fields:
            fields["parent"] = [None if each is None else text(each) for each in fields["parent"]]
        if is_table(metadata) or isinstance(metadata, Mapping):
            fields["metadata"] = metadata_of(columns_of(metadata), len(names))
        elif metadata is not None:
            fields["metadata"] = cells_of("metadata", metadata)
        check_lengths(len(names), fields)
        fields["vectors"] = pack_rows(by_feature(vectors, self._features), len(names))
        rows = zip(*fields.values(), strict=True)
        items = (dict(zip(fields, row, strict=True)) for row in rows)
        return bulk.total(self.upsert_stream(items), len(names))

    def upsert_table(
        self,
        table: Table,
        *,
        ids: str | Ids = "id",
        vectors: str | Vectors | None = None,
        **columns: str | Array,
    ) -> Written:
        """As `upsert`, but a text names a column. The columns that are not named become metadata.

        By default the vectors are in the columns that are called as the features.
        """
        rest = columns_of(table)
        names = take(rest, ids, "ids")
        if vectors is None:
            vectors = {feature: feature for feature in self._features()}
        given = by_feature(vectors, self._features)
        arrays = {feature: take(rest, each, "vectors") for feature, each in given.items()}
        own = {field: take(rest, each, field) for field, each in columns.items()}
        return self.upsert(names, arrays, rest, **own)

    def upsert_stream(
        self, items: Iterable[dict[str, Any]], *, numbered: bool = False, dry_run: bool = False
    ) -> Iterator[tuple[int, Written]]:
        """Items in the API's own form, from a stream of any length.

        Yields how many more have been acknowledged, with the reply, after each request.
        Ids that are `numbered` replace no item with other vectors. A `dry_run` writes nothing.
        """
        options = {"numbered": numbered, "dry_run": dry_run}
        return bulk.write(self._connection, "POST", self._items, "items", items, **options)

    def import_vectors(
        self, path: FilePath, *, id_prefix: str = "", **options: Unpack[VectorOptions]
    ) -> Job[ImportResult]:
        """The server reads a file or a folder of shards itself.

        `path` is an absolute path under a media root, or a blob's key under `imports/TENANT/`.
        """
        body = files_body(path, options) | {"id_prefix": id_prefix}
        return Job.start(self._connection, f"{self._path}/imports", body)

    def change_metadata(self, changes: Mapping[str, Metadata], *, replace: bool = False) -> Written:
        """By id. Fields are merged in, and None removes one."""
        items = ({"id": text(name), "metadata": fields} for name, fields in changes.items())
        sent = bulk.write(self._connection, "PATCH", self._items, "items", items, replace=replace)
        return bulk.total(sent, len(changes))

    def rename_items(
        self, names: Mapping[str, str], notes: Mapping[str, Metadata] | None = None
    ) -> Written:
        """New ids by old ones, all in one request. `notes` has files' `stamp` and `origin`."""
        items = [
            {"id": text(k), "to": text(v), **(notes or {}).get(k, {})} for k, v in names.items()
        ]
        return self._connection.call(Written, "POST", f"{self._items}/rename", {"items": items})

    def labelled(self, ids: Ids) -> list[str]:
        """Those that have a label in some session, themselves or on one of their parts."""
        path, groups = f"{self._items}/labelled", bulk.groups(texts(ids), limits.ITEMS_PER_WRITE)
        replies = (self._connection.call(LabelledIds, "POST", path, {"ids": g}) for g in groups)
        return [each for reply in replies for each in reply.ids]

    def _write_ids(self, path: str, ids: Ids) -> Written:
        names = texts(ids)
        return bulk.total(bulk.write(self._connection, "POST", path, "ids", names), len(names))

    def delete_items(self, ids: Ids) -> Written:
        """A file's id takes its parts with it. Unknown ids are passed over."""
        return self._write_ids(f"{self._items}/delete", ids)

    def withdraw_items(self, ids: Ids) -> Written:
        """Deletes only these items. One that is written again comes back with its labels."""
        return self._write_ids(f"{self._items}/withdraw", ids)

    def stamps(self) -> dict[str, str]:
        """By id, of the items that were written with a `stamp`."""
        pages = self._connection.pages(Stamps, f"{self._path}/stamps", {})
        return {name: stamp for page in pages for name, stamp in page.stamps.items()}

    def delete_matching(self, filter: Filter) -> Written:
        return self._connection.call(Written, "POST", f"{self._items}/delete", {"filter": filter})

    def item(self, item_id: str | int) -> ItemWithVectors:
        return self._connection.get(ItemWithVectors, self._items, id=text(item_id))

    def lookup(self, ids: Ids) -> dict[str, str]:
        """The stored id for each of these that names an item or a file."""
        return look_up(self._connection, self._path, texts(ids)).ids

    def items(
        self, filter: Filter | None = None, parent: str | None = None, page_size: int = limits.PAGE
    ) -> Results[Item]:
        query = {"filter": dumps(filter or {}).decode(), "parent": parent, "limit": page_size}
        fetch = self._connection.pager(Items, self._items, **query)
        return Results(self._connection, Item, fetch, "items")

    def fields(self, filter: Filter | None = None, *, names: Ids = (), limit: int = 10) -> Fields:
        """Each field's types, range and `limit` commonest values, among the items that pass."""
        query = {"filter": dumps(filter or {}).decode(), "field": texts(names), "limit": limit}
        return self._connection.get(Fields, f"{self._path}/fields", **query)

    # Media files. `details` holds, by id, a file's `metadata`, `step`, `stamp` and `origin`.

    def upload(
        self,
        files: Files | Mapping[str, File],
        details: Mapping[str, Metadata] | None = None,
        *,
        speech: bool = False,
    ) -> Job[MediaResult]:
        """With `speech`, what is said in each part becomes its `speech` field."""
        named = _by_id(files)
        form = {
            "ids": dumps(list(named)),
            "details": dumps(_details(details, named if speech else ())),
        }
        with ExitStack() as stack:

            def opened(file: File) -> Any:
                is_path = isinstance(file, str | PathLike)
                return stack.enter_context(Path(file).open("rb")) if is_path else content_of(file)

            parts = [("files", ("file", opened(file))) for file in named.values()]
            return Job.start(self._connection, f"{self._path}/media", data=form, files=parts)

    def upload_table(
        self, table: Table, *, files: str | Array, ids: str | Ids = "id"
    ) -> MediaResult:
        """Any number of files, in the column `files`. The other columns become their metadata.

        It waits until all are in. A file that cannot be read is listed in `failed`.
        """
        rest = columns_of(table)
        names, contents = _distinct(take(rest, ids, "ids")), take(rest, files, "files")
        check_lengths(len(names), {"files": contents})
        rows = zip(names, contents, metadata_of(rest, len(names)), strict=True)
        return upload_all(self.upload, rows, len(names))

    def index_in_place(
        self, files: Files, details: Mapping[str, Metadata] | None = None, *, speech: bool = False
    ) -> Job[MediaResult]:
        """The paths must lie under one of the tenant's media roots."""
        named = _by_id(files)
        known = _details(details, named if speech else ())
        entries = [
            {"id": name, "path": str(Path(path).absolute()), **known.get(name, {})}
            for name, path in named.items()
        ]
        return Job.start(self._connection, f"{self._path}/media/local", {"files": entries})

    def index_in_bucket(
        self, urls: Mapping[str, str], details: Mapping[str, Metadata] | None = None
    ) -> Job[MediaResult]:
        """By id, s3:// URLs under one of the tenant's prefixes. The files stay there."""
        entries = [{"id": k, "path": url, **(details or {}).get(k, {})} for k, url in urls.items()]
        return Job.start(self._connection, f"{self._path}/media/local", {"files": entries})

    def sources(self, *, missing: bool = False) -> Iterator[Source]:
        """The files that have been ingested: those that are there, or else the `missing` ones."""
        query = {"limit": limits.PAGE, "missing": missing}
        for page in self._connection.pages(Sources, f"{self._path}/sources", query):
            yield from page.sources

    def mark_missing(self, ids: Ids) -> Written:
        """The files leave rankings, and return with their labels and edits when sent again."""
        return self._write_ids(f"{self._path}/sources/missing", ids)

    def delete_missing(self, ids: Ids) -> Written:
        """For good. Ids that name no missing file are passed over."""
        return self._write_ids(f"{self._path}/sources/missing/delete", ids)

    # Features

    def add_feature(
        self,
        name: str,
        *,
        dim: int | None = None,
        distance: DistanceName | None = None,
        encoder: str | None = None,
        model: str | None = None,
        revision: str | None = None,
        dtype: collections.NumberType | None = None,
        precision: collections.Precision | None = None,
        text_encoder: str | None = None,
    ) -> collections.Collection:
        """It stays pending until it is filled and switched on."""
        body = {"name": name, "dim": dim, "encoder": encoder, "model": model, "revision": revision}
        body |= {"distance": distance} if distance else {}
        body |= {"dtype": dtype} if dtype else {}
        body |= {"precision": precision} if precision else {}
        body |= {"text_encoder": text_encoder} if text_encoder else {}
        return self._connection.call(collections.Collection, "POST", f"{self._path}/features", body)

    def _feature(self, name: str) -> str:
        return f"{self._path}/features/{segment(name)}"

    def change_feature(self, feature: str, *, text_encoder: str) -> collections.Collection:
        """Sessions that have a sentence keep the vector that they were given."""
        body = {"text_encoder": text_encoder}
        return self._connection.call(collections.Collection, "PATCH", self._feature(feature), body)

    def put_feature_vectors(self, feature: str, ids: Ids, vectors: Array) -> Written:
        names = texts(ids)
        rows = zip(names, pack_rows({feature: vectors}, len(names)), strict=True)
        items = ({"id": name, "vector": row[feature]} for name, row in rows)
        path = f"{self._feature(feature)}/vectors"
        return bulk.total(bulk.write(self._connection, "POST", path, "items", items), len(names))

    def fill_feature(self, feature: str) -> Job[MediaResult]:
        """From the stored media."""
        return Job.start(self._connection, f"{self._feature(feature)}/fill")

    def switch_features(self, activate: Ids = (), drop: Ids = ()) -> Job[SwitchResult]:
        body = {"activate": texts(activate), "drop": texts(drop)}
        return Job.start(self._connection, f"{self._path}/features/switch", body)

    def abandon_feature(self, feature: str) -> None:
        self._connection.send("DELETE", self._feature(feature))

    # Searching

    def _request(
        self, positive: Ids, negative: Ids, weights: Mapping[Any, float] | None, settings: Settings
    ) -> dict[str, Any]:
        labels = {"positive": texts(positive), "negative": texts(negative)} | weights_body(weights)
        return settings_body(settings, self._features) | labels

    def search(
        self,
        positive: Ids = (),
        negative: Ids = (),
        *,
        weights: Mapping[Any, float] | None = None,
        page_size: int = 100,
        exact: bool = False,
        explain: bool = False,
        **settings: Unpack[Settings],
    ) -> Results[Hit]:
        """Every other item, best first. The server stores nothing."""
        body = self._request(positive, negative, weights, settings)
        body |= {"limit": page_size, "exact": exact, "explain": explain}

        def fetch(at: str | None) -> Page:
            return self._connection.call(
                Page, "POST", f"{self._path}/search", body | {"cursor": at}
            )

        return Results(self._connection, Hit, fetch, "results")

    def start(
        self,
        positive: Ids = (),
        negative: Ids = (),
        *,
        weights: Mapping[Any, float] | None = None,
        **settings: Unpack[Settings],
    ) -> Session:
        body = self._request(positive, negative, weights, settings)
        created = self._connection.call(sessions.Session, "POST", f"{self._path}/sessions", body)
        return Session(self._connection, created.id)

    def reopen(
        self,
        concept: str,
        *,
        version: int | None = None,
        saved_in: str | None = None,
        **settings: Unpack[Settings],
    ) -> Session:
        """A session with a concept's labels. `saved_in` is the concept's collection, if another."""
        body = {"concept": concept, "concept_version": version, "concept_collection": saved_in}
        body |= settings_body(settings, self._features)
        created = self._connection.call(sessions.Session, "POST", f"{self._path}/sessions", body)
        return Session(self._connection, created.id)

    def sessions(
        self,
        search: str | None = None,
        user: str | None = None,
        *,
        order: SessionOrder = "created_at",
    ) -> Iterator[SessionSummary]:
        """Newest first. A search keeps the named ones whose name holds each of its words."""
        query = {"search": search, "user": user, "order": order}
        for page in self._connection.pages(Sessions, f"{self._path}/sessions", query):
            yield from page.sessions

    def export_labels(
        self, path: FilePath, *, format: Literal["csv", "jsonl", "parquet"] | None = None
    ) -> ExportResult:
        """Every label of every session and project, with its author, time and rank."""
        if not (chosen := format or FORMATS.get(Path(path).suffix.lower())):
            raise Invalid(f"give a format, or a name that ends in one of {', '.join(FORMATS)}")
        return run_export(self._connection, self._path, path, chosen, {}, {})

    def start_project(
        self,
        name: str,
        classes: Classes,
        *,
        exclusive: bool = True,
        **settings: Unpack[ProjectSettings],
    ) -> Project:
        """`classes` has names, or by name the ids of examples."""
        body = {"name": name, "exclusive": exclusive, **classes_body(classes), **settings}
        created = self._connection.call(projects.Project, "POST", f"{self._path}/projects", body)
        return Project(self._connection, created.id)

    def import_project(
        self, name: str, path: FilePath, **options: Unpack[ReadOptions]
    ) -> ImportedAnswers:
        """A new project with the classes and answers of a table, or of a folder for each class."""
        require_readers()
        found = read_for_project(self._connection, self._path, Path(path), (), options)
        classes = sorted({each for names in found.answers.values() for each in names})
        if not classes:
            raise Invalid(
                f"{Path(path).name} gives no item a class. {' '.join(found.notes)}".strip()
            )
        exclusive = all(len(names) < 2 for names in found.answers.values())
        project = self.start_project(name, classes, exclusive=exclusive)
        send_answers(project, found.answers)
        found.project = project.id
        return found

    def projects(self) -> list[projects.Project]:
        """Newest first."""
        return self._connection.get(projects.Projects, f"{self._path}/projects").projects

    def concept(self, name: str, version: int | None = None) -> Concept:
        return Concept(self._connection, self._path, name, version)

    def concepts(self) -> list[outcomes.Concept]:
        return self._connection.get(outcomes.Concepts, f"{self._path}/concepts").concepts
