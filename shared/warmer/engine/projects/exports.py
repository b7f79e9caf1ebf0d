"""A project's export: one table with each item's class and its probability."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from warmer.engine.access.receipts import earlier
from warmer.engine.access.signing import Signer
from warmer.engine.exports.formats.rows import Row
from warmer.engine.exports.sessions import DELETED, rows_at, visible_blocks
from warmer.engine.exports.writing import ExportWriter
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.inputs import JobInput
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.outcomes.verdicts import decided_view
from warmer.engine.projects.joint_recipes import from_digits, to_digits
from warmer.engine.projects.opening import OpenProject
from warmer.engine.ranking.recipes import Fitter, Recipe
from warmer.engine.ranking.scoring import stable_scores
from warmer.engine.sessions.log import SessionLog
from warmer.engine.sessions.second_opinions import authorship
from warmer.learning.arrays import Bools, Floats
from warmer.learning.estimates.classes import excluding
from warmer.schemas.jobs import Job
from warmer.schemas.keys import Caller
from warmer.schemas.projects import NewProjectExport
from warmer.storage.blob_keys import exports_prefix
from warmer.storage.blobs import Blobs
from warmer.storage.catalog.database import Catalog
from warmer.storage.features import Feature

COLUMNS = {
    "id": "string",
    "class": "string",
    "probability": "float64",
    "confirmed": "bool",
    "parent": "string",
    "time": "float64",
    "metadata": "string",
}
UNDECIDED = "answers that are tied, or weigh less than 1"


class ProjectExportInput(JobInput):
    """`matches` has each class's labels on `keys`, from `to_digits`. `recipes` may be empty."""

    kind = "project_export"
    queue = "exports"
    request: NewProjectExport
    version: int
    generation: int
    features: list[Feature]
    names: list[str]
    exclusive: bool
    keys: list[int]
    matches: list[str]
    authors: dict[int, dict[str, str | None]] = {}
    left_out: dict[str, int] = {}
    recipes: list[Recipe] = []
    key_filter: dict[str, Any] | None = None
    filter: dict[str, Any] | None = None


def _authors(project: OpenProject) -> dict[int, dict[str, str | None]]:
    """Of each item's latest label, or of its latest positive one if it has any."""
    every = (pair for view in project.views.values() for pair in view.state.labels.items())
    latest = dict(sorted(every, key=lambda pair: (pair[1].kind == "positive", pair[1].at or 0)))
    return {key: authorship(latest[key]) for key in project.sheet.keys}


def _is_answered(known: Floats) -> Bools:
    answered: Bools = (known == 1).any(axis=1) | (known == 0).all(axis=1)
    return answered


def _answered(project: OpenProject) -> set[int]:
    return set(compress(project.sheet.keys, _is_answered(project.sheet.matches)))


def _gone(project: OpenProject, caller: Caller) -> set[int]:
    """Others' labels may name items that are hidden from a caller with a filter."""
    return {
        key
        for view in project.views.values()
        for key, label in compress(view.state.labels.items(), view.labelled.positions < 0)
        if not caller.filter or label.principal == caller.principal
    }


def _verdicts(
    names: Sequence[str], known: Floats, chances: Floats, exclusive: bool
) -> Iterator[Row]:
    """One item's classes. If it has none, the probability is that of having none."""
    if exclusive:
        none, best = 1 - chances.sum(), int(chances.argmax())
        classes = np.flatnonzero(known == 1).tolist() or [best] * bool(chances[best] > none)
    else:
        none, classes = (1 - chances).prod(), np.flatnonzero(chances >= 0.5).tolist()
    for c in classes:
        chance, confirmed = (1.0, True) if known[c] == 1 else (float(chances[c]), False)
        yield {"class": names[c], "probability": chance, "confirmed": confirmed}
    if not classes:  # to formats that hold only annotations, this is as a skipped item
        confirmed = bool((known == 0).all())
        yield {"class": None, "probability": float(none), "confirmed": confirmed, "label": "skip"}


@dataclass(frozen=True)
class ProjectExports:
    catalog: Catalog
    blobs: Blobs
    jobs: JobQueue
    log: SessionLog
    fitter: Fitter
    scratch: Path
    signer: Signer

    def request(self, caller: Caller, project_id: str, request: NewProjectExport) -> Job:
        if known := earlier(self.catalog, caller):
            return self.jobs.get(caller, known)
        if request.link_days > 1:
            caller.require("write")
        project = OpenProject.of(self.log, caller, project_id)
        collection, settings = project.snapshot.collection, project.record.settings
        views = {name: decided_view(project.sessions[name], v) for name, v in project.views.items()}
        decided = replace(project, views=views)
        work = ProjectExportInput(
            request=request,
            version=sum(project.versions.values()),
            generation=collection.generation,
            features=collection.features,
            names=list(views),
            exclusive=settings.exclusive,
            keys=decided.sheet.keys,
            matches=to_digits(decided.sheet.matches),
            authors=_authors(decided) if "authors" in request.include else {},
            key_filter=caller.filter,
            filter=settings.filter,
        )
        if request.content == "items" and collection.item_count:
            work.recipes = [view.examples.recipe for view in project.views.values()]
        if request.content == "labels":
            undecided = _answered(project) - _answered(decided)
            work.left_out = {DELETED: len(_gone(project, caller)), UNDECIDED: len(undecided)}
        return self.jobs.submit(caller, collection.id, work)

    def run(self, attempt: Attempt, work: ProjectExportInput) -> None:
        job, request, places = attempt.job, work.request, {n: i for i, n in enumerate(work.names)}
        rows = sorted(
            self._rows(attempt, work),
            key=lambda row: (places.get(row["class"], len(places)), -row["probability"], row["id"]),
        )
        stores = self.catalog, self.blobs, self.signer, self.scratch
        stem = f"{exports_prefix(job.collection_id)}/{job.id}/classes"
        writer = ExportWriter(*stores, job, work.key_filter)
        result = writer.write(stem, request.format, request, COLUMNS, rows, work.left_out)
        result.version = work.version
        with self.catalog.write() as tx:
            attempt.succeed(tx, result)

    def _rows(self, attempt: Attempt, work: ProjectExportInput) -> Iterator[Row]:
        request, fits = work.request, [self.fitter.fit(recipe) for recipe in work.recipes]
        places = {key: place for place, key in enumerate(work.keys)}
        # The last row stands for every item without a label.
        labels = np.vstack([from_digits(work.matches), np.full(len(work.names), np.nan)])
        written = work.features if "vectors" in request.include else []
        read = work.features if fits else written
        for block, visible in visible_blocks(
            self.catalog, attempt, work.generation, work.key_filter, read
        ):
            known = labels[[places.get(each, -1) for each in block.columns["key"].tolist()]]
            wanted = _is_answered(known)
            if fits:
                wanted |= block.passing(work.filter) if work.filter else True
            positions = np.flatnonzero(visible & wanted)
            known = known[positions]
            chances = np.nan_to_num(known)
            for column, fitted in enumerate(fits):
                gaps = np.flatnonzero(np.isnan(known[:, column]))
                scores = stable_scores(fitted.model, block.vectors, positions[gaps])
                chances[gaps, column] = fitted.calibration.probabilities(scores)
            chances = excluding(chances) if work.exclusive else chances
            for row, *facts in zip(rows_at(block, positions, written), known, chances, strict=True):
                for verdict in _verdicts(work.names, facts[0], facts[1], work.exclusive):
                    if verdict["probability"] >= request.min_probability:
                        author = work.authors.get(row["key"], {}) if verdict["confirmed"] else {}
                        yield row | verdict | author
