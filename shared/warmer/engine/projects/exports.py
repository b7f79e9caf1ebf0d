"""A project's export: one table with each item's class and its probability."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from warmer.engine.access.receipts import earlier
from warmer.engine.access.signing import Signer
from warmer.engine.exports.formats.rows import Row
from warmer.engine.exports.sessions import DELETED, passing, rows_at, visible_blocks
from warmer.engine.exports.writing import ExportWriter, check_may_ask
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.inputs import JobInput
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.outcomes.verdicts import project_verdicts
from warmer.engine.projects.joint_recipes import from_digits, to_digits
from warmer.engine.projects.opening import OpenProject, Sheet, whole_id
from warmer.engine.ranking.recipes import Fitted, Fitter, Recipe
from warmer.engine.ranking.scoring import CHUNK, LARGEST
from warmer.engine.sessions.log import SessionLog
from warmer.engine.sessions.second_opinions import authorship
from warmer.learning.arrays import Bools, Floats, Ints, take
from warmer.learning.estimates.answers import Answer
from warmer.learning.estimates.classes import excluding
from warmer.learning.models.shared_bases import SharedBases
from warmer.schemas.jobs import Job
from warmer.schemas.keys import Caller
from warmer.schemas.projects import NewProjectExport
from warmer.storage.blob_keys import exports_prefix
from warmer.storage.blobs import Blobs
from warmer.storage.catalog.database import Catalog
from warmer.storage.features import Feature
from warmer.storage.segments.blocks import Block
from warmer.storage.segments.terms import WHOLE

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
    answers: dict[int, list[Answer]] = {}  # by the index of a recipe
    key_filter: dict[str, Any] | None = None
    filter: dict[str, Any] | None = None
    has_regions: bool = False
    may_write: bool = False


def _authors(
    project: OpenProject, sheet: Sheet, audited: set[int]
) -> dict[int, dict[str, str | None]]:
    """Of each item's latest label, or of its latest positive one if it has any."""
    authors = {}
    for key, known in zip(sheet.keys, sheet.matches == 1, strict=True):
        answers = project.state.answers(source := sheet.regions.get(key, key))
        classes = compress(project.classes, known) if known.any() else project.classes
        labels = [x for each in classes if (x := answers.of_class(each.number).label)]
        if labels and source not in audited:
            authors[key] = authorship(max(labels, key=lambda each: each.at or 0))
    return authors


def _is_answered(known: Floats) -> Bools:
    answered: Bools = (known == 1).any(axis=1) | (known == 0).all(axis=1)
    return answered


def _answered(sheet: Sheet) -> set[int]:
    return set(compress(sheet.keys, _is_answered(sheet.matches)))


def _gone(project: OpenProject) -> int:
    """Others' answers may name items that are hidden from a caller with a filter."""
    state, caller = project.state, project.caller
    gone = compress(state.history, project.visible.locate(state.history).standing() < 0)
    said = (state.answers(key) for key in gone)
    return sum(bool(each.by(caller.principal) if caller.filter else each.each) for each in said)


class _Classes:
    """The classes' models. Each item is scored for all of them in one pass."""

    def __init__(self, fits: Sequence[Fitted]) -> None:
        self._fits, self._bases = fits, SharedBases.of([each.model for each in fits])

    def scores_in(self, block: Block, positions: Ints) -> Floats:
        """(n, classes), as `Fitted.scores_in` gives each column."""
        pieces = np.array_split(positions, 1 + len(positions) // CHUNK)
        chunks = (take(block.vectors, some).items() for some in pieces)
        wide = ({name: x.astype(np.float64) for name, x in chunk} for chunk in chunks)
        with np.errstate(all="ignore"):
            scores = np.vstack(list(map(self._bases.scores, wide)), dtype=np.float32)
        np.nan_to_num(scores, copy=False, nan=-LARGEST)
        for own, fitted in zip(scores.T, self._fits, strict=True):
            if fitted.wording:
                own[:] = fitted.lifted(own, fitted.wording.lifts_in(block)[positions])
        return scores


def _verdicts(
    names: Sequence[str], known: Floats, chances: Floats, exclusive: bool
) -> Iterator[tuple[int, Row]]:
    """Each item's index with each of its classes, or else with its probability of having none."""
    is_sure = known == 1
    if exclusive:
        none = 1 - chances.sum(axis=1)
        is_best = np.arange(len(names)) == chances.argmax(axis=1)[:, None]
        likely = is_best & (chances > none[:, None])
        has = np.where(is_sure.any(axis=1, keepdims=True), is_sure, likely)
    else:
        none, has = (1 - chances).prod(axis=1), chances >= 0.5
    facts = np.argwhere(has), np.where(is_sure, 1, chances)[has], is_sure[has]
    for (item, c), chance, confirmed in zip(*(each.tolist() for each in facts), strict=True):
        yield item, {"class": names[c], "probability": chance, "confirmed": confirmed}
    others = np.flatnonzero(~has.any(axis=1))
    rest = others, none[others], (known[others] == 0).all(axis=1)
    for item, chance, confirmed in zip(*(each.tolist() for each in rest), strict=True):
        # To formats that hold only annotations, this is as a skipped item.
        yield item, {"class": None, "probability": chance, "confirmed": confirmed, "label": "skip"}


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
        check_may_ask(caller, request)
        project = OpenProject.of(self.log, caller, project_id)
        collection, settings = project.snapshot.collection, project.record.settings
        verdicts = project_verdicts(self.catalog, project.stored)
        decided, audited = project.decided(verdicts), set[int]().union(*verdicts.values())
        work = ProjectExportInput(
            request=request,
            version=project.state.version,
            generation=collection.generation,
            features=collection.features,
            names=project.names,
            exclusive=settings.exclusive,
            keys=decided.keys,
            matches=to_digits(decided.matches),
            authors=_authors(project, decided, audited) if "authors" in request.include else {},
            key_filter=caller.filter,
            may_write=caller.owner is None,
            filter=settings.filter,
            has_regions=collection.has_regions,
        )
        if request.content == "items" and collection.item_count:
            views = [project.view(each) for each in project.classes]
            work.recipes = [view.examples.recipe for view in views]
            work.answers = dict(enumerate(view.asked.answers() for view in views))
        if request.content == "labels":
            undecided = _answered(project.sheet) - _answered(decided)
            work.left_out = {DELETED: _gone(project), UNDECIDED: len(undecided)}
        return self.jobs.submit(caller, collection.id, work)

    def run(self, attempt: Attempt, work: ProjectExportInput) -> None:
        job, request, places = attempt.job, work.request, {n: i for i, n in enumerate(work.names)}
        rows = sorted(
            self._rows(attempt, work),
            key=lambda row: (places.get(row["class"], len(places)), -row["probability"], row["id"]),
        )
        stores = self.catalog, self.blobs, self.signer, self.scratch
        stem = f"{exports_prefix(job.collection_id)}/{job.id}/classes"
        writer = ExportWriter(*stores, job, work.key_filter, work.may_write)
        result = writer.write(
            stem, request.format, request, COLUMNS, rows, work.features, work.left_out
        )
        result.version = work.version
        with self.catalog.write() as tx:
            attempt.succeed(tx, result)

    def _best_regions(
        self, attempt: Attempt, work: ProjectExportInput, classes: _Classes
    ) -> dict[str, Floats]:
        """By the id of each picture or frame, the score of its best region in each class.

        That is minus infinity in the classes that do not go by regions.
        """
        best: dict[str, Floats] = {}
        by_region = [each.by_best_region for each in work.recipes]
        seen = work.generation, work.key_filter, work.features
        for block, visible in (
            visible_blocks(self.catalog, attempt, *seen) if any(by_region) else ()
        ):
            regions = np.flatnonzero(visible & ~passing(block, WHOLE))
            scores = np.where(by_region, classes.scores_in(block, regions), -np.inf)
            for name, own in zip(map(whole_id, block.documents.take(regions)), scores, strict=True):
                best[name] = np.maximum(best.get(name, own), own)
        return best

    def _rows(self, attempt: Attempt, work: ProjectExportInput) -> Iterator[Row]:
        request, fits = work.request, [self.fitter.fit(recipe) for recipe in work.recipes]
        curves = [x.belief(work.answers.get(c, ())).calibration for c, x in enumerate(fits)]
        classes = _Classes(fits)
        best = self._best_regions(attempt, work, classes)
        places = {key: place for place, key in enumerate(work.keys)}
        # The last row stands for every item without a label.
        labels = np.vstack([from_digits(work.matches), np.full(len(work.names), np.nan)])
        written = work.features if request.needs_vectors else []
        read = work.features if fits else written
        for block, visible in visible_blocks(
            self.catalog, attempt, work.generation, work.key_filter, read
        ):
            known = labels[[places.get(each, -1) for each in block.columns["key"].tolist()]]
            wanted = passing(block, work.filter) if fits else _is_answered(known)
            if work.has_regions:
                wanted = wanted & passing(block, WHOLE)
            positions = np.flatnonzero(visible & wanted)
            known, rows = known[positions], rows_at(block, positions, written)
            chances = np.nan_to_num(known)
            if fits:
                scores = classes.scores_in(block, positions)
                for row, own in zip(rows, scores, strict=True) if best else ():
                    np.maximum(own, best.get(row["id"], own), out=own)
                guessed = [x.probabilities(own) for x, own in zip(curves, scores.T, strict=True)]
                chances = np.where(np.isnan(known), np.transpose(guessed), known)
            chances = excluding(chances) if work.exclusive else chances
            for at, verdict in _verdicts(work.names, known, chances, work.exclusive):
                if verdict["probability"] >= request.min_probability:
                    author = work.authors.get(rows[at]["key"], {}) if verdict["confirmed"] else {}
                    yield rows[at] | verdict | author
