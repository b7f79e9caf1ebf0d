"""Export jobs. A worker reads the items from the catalog, so it needs no index."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from pydantic import BaseModel

from warmer.engine import documents
from warmer.engine.access.receipts import earlier
from warmer.engine.access.signing import Signer
from warmer.engine.collections.naming import Located, as_array
from warmer.engine.documents import PLACE, file_id
from warmer.engine.exports.formats.rows import VECTORS, Row
from warmer.engine.exports.writing import ExportWriter, check_may_ask, with_class
from warmer.engine.index.snapshots import Snapshot
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.inputs import JobInput
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.labels.opinions import is_disputed
from warmer.engine.outcomes.finishing import cutoff_of
from warmer.engine.outcomes.verdicts import with_verdicts
from warmer.engine.ranking.grouping import block_groups, first_of_each, groups_of
from warmer.engine.ranking.recipes import Fitter, Recipe
from warmer.engine.ranking.scoring import against
from warmer.engine.sessions.log import SessionLog
from warmer.engine.sessions.second_opinions import authorship
from warmer.learning.arrays import Bools, Ints
from warmer.learning.estimates.answers import Answer
from warmer.schemas.jobs import Job
from warmer.schemas.keys import Caller
from warmer.schemas.outcomes import DEFAULT_CLASS, ExportOptions, NewExport
from warmer.schemas.problems import Conflict
from warmer.storage.blob_keys import exports_prefix
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import collection_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.event_table import Label
from warmer.storage.features import Feature
from warmer.storage.segments.blocks import Block, read_blocks
from warmer.storage.segments.terms import WHOLE

_ITEM = {"parent": "string", "time": "float64", "metadata": "string"}
MATCH_COLUMNS = {
    "id": "string",
    "score": "float64",
    "confirmed": "bool",
    **_ITEM,
    "probability": "float64",
}
LABEL_COLUMNS = {"id": "string", "label": "string", **_ITEM}
DELETED = "labels of deleted items"
SKIPPED = "skipped items that reach the cut-off"


FEW, MOST_FOUND = 0.25, 250_000
"""If only this share of a collection can be in an export, and so many, the job reads just those."""

QUICKLY_SCORED = 2_000_000
"""Of more items, a request scores none unless it must, to choose the cut-off."""


class Found(BaseModel):
    """The row ids of the only items that could be in an export, as of a revision."""

    revision: int
    rows: list[int]


class ExportInput(JobInput):
    """The session at `version`. Items and files are named by their keys.

    Only an export of matches has a recipe and a cut-off.
    """

    kind = "export"
    queue = "exports"
    content: str
    format: str
    version: int
    generation: int
    labels: dict[int, Label] = {}
    disputed: list[int] = []
    key_filter: dict[str, Any] | None = None
    filter: dict[str, Any] | None = None
    candidates: list[int] | None = None
    recipe: Recipe | None = None
    answers: list[Answer] = []
    cutoff: float | None = None
    options: ExportOptions = ExportOptions()
    class_name: str = DEFAULT_CLASS
    features: list[Feature] = []  # those whose vectors are written, or decide a split
    may_write: bool = False
    by_file: bool = False
    ignores_regions: bool = False
    files: list[int] = []  # the labelled keys that have parts
    itemless: list[int] = []  # those of them that are no items themselves
    found: Found | None = None


def passing(block: Block, clause: dict[str, Any] | None) -> Bools:
    return documents.passing(block.documents, clause) if clause else np.ones(len(block), bool)


def rows_at(block: Block, positions: Ints, features: Sequence[Feature]) -> list[Row]:
    rows = [{"metadata": {}} | orjson.loads(each) for each in block.documents.take(positions)]
    named = block.columns["key"][positions].tolist(), groups_of(block, "parent", positions).tolist()
    for row, key, file_key in zip(rows, *named, strict=True):
        row.update(key=key, file_key=file_key)
    for feature in features:
        vectors = block.vectors[feature.name][positions].astype(np.float32)
        for row, vector in zip(rows, vectors, strict=True):
            row[VECTORS + feature.name] = vector
    return rows


def visible_blocks(
    catalog: Catalog,
    attempt: Attempt,
    generation: int,
    key_filter: dict[str, Any] | None,
    features: Sequence[Feature],
    only: Found | None = None,
) -> Iterator[tuple[Block, Bools]]:
    """The collection at one moment, and which of its items the caller's key may read.

    With `only`, just the items that were found, and all that have been written or changed since.
    """
    done = 0
    with catalog.frozen() as connection:
        collection = collection_table.by_id(connection, attempt.job.collection_id)
        if collection is None or collection.generation != generation:
            raise Conflict("the collection's features have changed; ask for the export again")
        read = partial(read_blocks, connection, collection.id, features)
        known = only.revision if only else 0
        for block in chain(
            read(0, known, only.rows) if only else (), read(known, collection.revision)
        ):
            yield block, passing(block, key_filter)
            done += len(block)
            attempt.report(0.95 * done / collection.item_count)


def _found(snapshot: Snapshot, labelled: Located, matching: Ints) -> Found | None:
    positions = np.concatenate([labelled.items[labelled.items >= 0], labelled.parts, matching])
    rows, collection = np.unique(snapshot.column("row", positions)), snapshot.collection
    if len(rows) > min(FEW * collection.item_count, MOST_FOUND):
        return None
    return Found(revision=collection.revision, rows=rows.tolist())


def _as_file(part: Row) -> Row:
    whole = {name: value for name, value in part.items() if name not in PLACE}
    return whole | {"id": file_id(part), "key": part["file_key"]}


@dataclass(frozen=True)
class Exports:
    catalog: Catalog
    blobs: Blobs
    jobs: JobQueue
    log: SessionLog
    fitter: Fitter
    scratch: Path
    signer: Signer

    def request(self, caller: Caller, session_id: str, request: NewExport) -> Job:
        if known := earlier(self.catalog, caller):
            return self.jobs.get(caller, known)
        check_may_ask(caller, request)
        session = self.log.open(caller, session_id)
        view = session.view
        state, collection = view.state, view.snapshot.collection
        work = ExportInput(
            content=request.content,
            format=request.format,
            version=state.version,
            generation=collection.generation,
            key_filter=caller.filter,
            may_write=caller.owner is None,
            filter=state.settings.filter,
            options=request.model_dump(include=set(ExportOptions.model_fields)),
            class_name=request.class_name or state.settings.name or DEFAULT_CLASS,
            features=collection.features if request.needs_vectors else [],
        )
        if state.settings.candidates is not None:
            present = view.candidates[view.candidates >= 0]
            work.candidates = view.snapshot.column("key", present).tolist()
        decided = with_verdicts(session) if request.content == "matches" else view
        keys, located = list(decided.state.labels), decided.labelled.located
        files = np.unique(located.owners)
        work.files = [keys[index] for index in files]
        work.itemless = [keys[index] for index in files[located.items[files] < 0]]
        work.by_file = view.state.settings.by_file and not request.merge  # events are made of parts
        if request.content == "matches":
            work.labels, work.ignores_regions = decided.state.labels, view.ignores_regions
            work.cutoff, work.recipe = cutoff_of(view, request), view.examples.recipe
            work.answers = view.asked.answers()
            if request.cutoff is None or collection.item_count <= QUICKLY_SCORED:
                eligible = view.eligible().positions()
                scores = against(view.ranking.scores, eligible, work.cutoff)
                work.found = _found(view.snapshot, located, eligible[scores >= work.cutoff])
        else:
            # Only those that the caller may know of, since the missing ones are counted.
            work.labels = {key: each.label for key, each in session.shown().items()}
            work.disputed = [key for key, each in state.opinions.items() if is_disputed(each)]
            work.found = _found(view.snapshot, located, files[:0])
        return self.jobs.submit(caller, collection.id, work)

    def run(self, attempt: Attempt, work: ExportInput) -> None:
        if work.recipe and work.cutoff is not None:
            rows, skipped = self._matches(attempt, work, work.recipe, work.cutoff)
            columns, left_out = MATCH_COLUMNS, {SKIPPED: skipped}
        else:
            rows = self._labels(attempt, work)
            columns, left_out = dict(LABEL_COLUMNS), {DELETED: len(work.labels) - len(rows)}
            if any(row["weight"] != 1 for row in rows):
                columns["weight"] = "float64"
            if any(row["disputed"] for row in rows):
                columns["disputed"] = "bool"
        job = attempt.job
        rows = [with_class(row, work.class_name) for row in rows]
        for row in rows if "authors" in work.options.include else ():
            label = work.labels.get(row["key"]) or work.labels.get(row["file_key"])
            row.update(authorship(label) if label else {})
        if any("region" in row for row in rows):
            work.options.include = [*work.options.include, "regions"]
        stores = self.catalog, self.blobs, self.signer, self.scratch
        stem = f"{exports_prefix(job.collection_id)}/{job.id}/{work.content}"
        writer = ExportWriter(*stores, job, work.key_filter, work.may_write)
        result = writer.write(
            stem, work.format, work.options, columns, rows, work.features, left_out
        )
        result.version, result.cutoff = work.version, work.cutoff
        with self.catalog.write() as tx:
            attempt.succeed(tx, result)

    def _labels(self, attempt: Attempt, work: ExportInput) -> list[Row]:
        """In the order of labelling."""
        labelled, disputed = as_array(work.labels), set(work.disputed)
        found: dict[int, Row] = {}
        for block, visible in visible_blocks(
            self.catalog, attempt, work.generation, work.key_filter, work.features, work.found
        ):
            positions = np.flatnonzero(visible & np.isin(block.columns["key"], labelled))
            found |= {row["key"]: row for row in rows_at(block, positions, work.features)}
            if work.itemless:
                files = block_groups(block, "parent")
                parts = np.flatnonzero(visible & np.isin(files, as_array(work.itemless)))
                for row in rows_at(block, parts[first_of_each(files[parts])], work.features):
                    found.setdefault(row["file_key"], _as_file(row))
        return [
            found[key] | {"label": each.kind, "weight": each.weight, "disputed": key in disputed}
            for key, each in work.labels.items()
            if key in found
        ]

    def _matches(
        self, attempt: Attempt, work: ExportInput, recipe: Recipe, cutoff: float
    ) -> tuple[list[Row], int]:
        """The confirmed items, then the others; each best first. And how many a skip keeps out."""
        fitted = self.fitter.fit(recipe)
        calibration = fitted.belief(work.answers).calibration
        labelled, named = as_array(work.labels), as_array(work.candidates or [])
        positive, negative, skips = (
            as_array(key for key, each in work.labels.items() if each.kind == kind)
            for kind in ("positive", "negative", "skip")
        )
        closed = as_array(
            [key for key in work.files if work.by_file or work.labels[key].kind == "negative"]
        )
        # These are confirmed though none of their items is.
        whole = np.intersect1d(positive, as_array(work.files if work.by_file else work.itemless))
        rows, kept_out = [], set[int]()
        for block, visible in visible_blocks(
            self.catalog, attempt, work.generation, work.key_filter, recipe.features, work.found
        ):
            keys = block.columns["key"]
            eligible = visible & passing(block, work.filter)
            if work.candidates is not None:
                eligible &= np.isin(keys, named)
            if work.ignores_regions:
                eligible &= passing(block, WHOLE)
            files = block_groups(block, "parent") if work.by_file or work.files else keys
            confirmed = np.isin(keys, positive)
            in_whole = np.isin(files, whole) & ~np.isin(keys, negative)
            is_open = ~np.isin(files, closed)
            undecided = is_open & ~np.isin(keys, labelled)
            skipped = np.isin(np.where(is_open, keys, files), skips)
            positions = np.flatnonzero(eligible & (confirmed | undecided | in_whole | skipped))
            scores = np.zeros(len(block), np.float32)
            scores[positions] = fitted.scores_in(block, positions)
            positions = positions[np.argsort(-scores[positions], kind="stable")]
            sure, standing = positions[confirmed[positions]], positions[in_whole[positions]]
            standing = standing[first_of_each(files[standing])]
            likely = positions[(undecided & (scores >= cutoff))[positions]]
            units = files if work.by_file else keys
            kept_out.update(units[eligible & skipped & (scores >= cutoff)].tolist())
            if work.by_file:
                likely = likely[first_of_each(files[likely])]
            for chosen, is_sure in ((sure, True), (standing, True), (likely, False)):
                chances = np.where(is_sure, 1, calibration.probabilities(scores[chosen]))
                facts = scores[chosen].tolist(), chances.tolist()
                found = rows_at(block, chosen, work.features)
                for row, score, chance in zip(found, *facts, strict=True):
                    row = _as_file(row) if chosen is standing and not work.by_file else row
                    rows.append(row | {"score": score, "confirmed": is_sure, "probability": chance})
        rows.sort(key=lambda each: (not each["confirmed"], -each["score"], each["id"]))
        best_rows: dict[int, Row] = {}
        for row in rows:
            best_rows.setdefault(row["file_key" if work.by_file else "key"], row)
        return list(best_rows.values()), len(kept_out - best_rows.keys())
