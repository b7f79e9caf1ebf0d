"""A project's batches. One model chooses them, so many classes cost little more than one."""

from dataclasses import dataclass

import numpy as np

from warmer.engine.collections.naming import as_array
from warmer.engine.index.selections import Selection
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.inputs import JobInput
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.jobs.results import StoredBatch
from warmer.engine.projects.joint_recipes import JointRecipe, fit_here
from warmer.engine.projects.opening import OpenProject, find_project
from warmer.engine.ranking import candidates
from warmer.engine.ranking.recipes import Fitter
from warmer.engine.ranking.scoring import CHUNK, SCORED_IN_FULL
from warmer.engine.sessions import reservations, second_opinions
from warmer.engine.sessions.log import SessionLog
from warmer.engine.sessions.reservations import SPARE_BATCHES, Claim
from warmer.learning.arrays import Ints
from warmer.learning.estimates.classes import excluding
from warmer.learning.strategies import classes
from warmer.schemas.jobs import Job, LikelyClass
from warmer.schemas.keys import Caller
from warmer.schemas.projects import NewProjectBatch
from warmer.storage.catalog import item_table, reservation_table
from warmer.storage.catalog.database import Catalog, Connection

SEARCHED_CLASSES, SAMPLE = 3, 6000
"""Of many items, the candidates are the best for a few of the classes, and a random sample."""

LIKELY, MOST_LIKELY = 0.05, 5
"""An item names its likeliest class, and a few more that have at least this probability."""


class ProjectBatchInput(JobInput):
    """`shortlist` and `second` hold row ids. There is no recipe if no item is left to answer."""

    kind = "project_batch"
    queue = "batches"
    version: int
    size: int
    names: list[str]
    exclusive: bool
    recipe: JointRecipe | None = None
    shortlist: list[int] = []
    second: list[int] = []
    claim: Claim | None = None


def _pool(project: OpenProject, allowed: Selection, rng: np.random.Generator) -> Ints:
    """In an order that every replica agrees on."""
    snapshot = project.snapshot
    if allowed.count <= SCORED_IN_FULL:
        found = allowed.positions()
    else:
        needs = 1 / (1 + (project.sheet.matches == 1).sum(axis=0))
        turns = rng.choice(
            len(needs), min(len(needs), SEARCHED_CLASSES), False, needs / needs.sum()
        )
        views = (project.view(project.classes[c]) for c in turns)
        heads = [candidates.head(each.ranking, allowed, reorder=False).positions for each in views]
        found = np.unique(
            np.concatenate([*heads, candidates.sample(snapshot, allowed, SAMPLE, rng)])
        )
    return found[np.argsort(snapshot.column("vector_hash", found), kind="stable")]


def _due(project: OpenProject, allowed: Selection) -> Ints:
    """The positions of the answered items that await the caller's opinion, oldest first."""
    sheet, settings = project.sheet, project.record.settings
    drawn = second_opinions.is_drawn(
        as_array(sheet.keys), settings.second_opinions * settings.shared
    )
    places = np.flatnonzero(drawn & sheet.is_answered & allowed.has(sheet.positions)).tolist()
    said = ([each.word for each in project.state.answers(sheet.keys[at]).each] for at in places)
    waiting = [second_opinions.awaits(each, project.caller) for each in said]
    return sheet.positions[places].compress(waiting)


@dataclass(frozen=True)
class ProjectBatches:
    catalog: Catalog
    jobs: JobQueue
    log: SessionLog
    fitter: Fitter

    def request(self, caller: Caller, project_id: str, request: NewProjectBatch) -> Job:
        project, seconds = OpenProject.of(self.log, caller, project_id), request.reserve_seconds
        snapshot, sheet, allowed = project.snapshot, project.sheet, project.eligible()
        excluded = project.visible.keys_of(request.exclude)
        allowed = allowed.without(snapshot.locate("key", as_array(excluded.values())))
        own = None if seconds else caller.principal
        allowed = allowed.without(reservations.reserved(self.catalog, snapshot, project_id, own))
        due = _due(project, allowed)[: SPARE_BATCHES * request.size]
        allowed = allowed.without(sheet.positions[sheet.is_answered])
        work = ProjectBatchInput(
            version=project.state.version,
            size=request.size,
            names=project.names,
            exclusive=project.state.exclusive,
            second=snapshot.column("row", due).tolist(),
        )
        if allowed or len(due):
            work.recipe, model = fit_here(project)
        if allowed:
            pool = _pool(project, allowed, np.random.default_rng(work.version))
            chunks = np.array_split(pool, 1 + len(pool) // CHUNK)
            scores = np.vstack([model.scores(snapshot.vectors(chunk)) for chunk in chunks])
            wanted = max(classes.SHORTLIST, SPARE_BATCHES * request.size)
            work.shortlist = snapshot.column(
                "row", pool[classes.shortlist(scores, wanted)]
            ).tolist()
        if seconds:
            rows = work.shortlist + work.second
            work.claim = Claim.of(
                caller, project_id, seconds, {project_id: work.version}, snapshot, rows
            )
        return self.jobs.submit(caller, snapshot.collection.id, work)

    def release(self, caller: Caller, project_id: str, ids: list[str] | None = None) -> None:
        """These items, or all that the caller has reserved."""
        keys = None
        if ids is not None:
            keys = list(OpenProject.of(self.log, caller, project_id).keys_of(ids).values())
        with self.catalog.write() as tx:
            find_project(tx, caller, project_id)
            reservation_table.release(tx, project_id, caller.principal, keys)

    def run(self, attempt: Attempt, work: ProjectBatchInput) -> None:
        facts: dict[int, tuple[float, list[LikelyClass]]] = {}

        def choose(size: int, passed_over: set[int]) -> list[int]:
            chosen = self._choose(work, work.recipe, size, passed_over) if work.recipe else {}
            facts.update(chosen)
            return list(chosen)

        def finish(tx: Connection, chosen: list[int]) -> None:
            # By their keys, so that a place does not tell that an item has been judged.
            items = sorted(item_table.by_rows(tx, chosen), key=lambda item: item.key)
            result = StoredBatch(
                version=work.version,
                rows=[item.row for item in items],
                scores=[facts[item.row][0] for item in items],
                probabilities=[facts[item.row][1][0].probability for item in items],
                classes=[facts[item.row][1] for item in items],
            )
            attempt.succeed(tx, result)

        reservations.hand_out(self.catalog, work.claim, work.size, choose, finish)

    def _choose(
        self, work: ProjectBatchInput, recipe: JointRecipe, size: int, passed_over: set[int]
    ) -> dict[int, tuple[float, list[LikelyClass]]]:
        """The batch's row ids, each with its best score and its likely classes."""
        model = recipe.fit(self.fitter)
        left = [row for row in work.shortlist if row not in passed_over]
        second = second_opinions.share_of(work.second, passed_over, size, len(left))
        left = left[: max(classes.CANDIDATES, 2 * size)]
        vectors = self.fitter.stored_vectors(recipe.features, left)
        picked = classes.select(model, vectors, model.scores(vectors), size - len(second))
        rows = [left[index] for index in picked.tolist()] + second
        scores = model.scores(self.fitter.stored_vectors(recipe.features, rows))
        chances = model.probabilities(scores)
        chosen = {}
        for row, own, each in zip(
            rows, scores, excluding(chances) if work.exclusive else chances, strict=True
        ):
            best = np.argsort(-each, kind="stable")[:MOST_LIKELY].tolist()
            likely = [c for c in best if c == best[0] or each[c] >= LIKELY]
            named = [LikelyClass(name=work.names[c], probability=float(each[c])) for c in likely]
            chosen[row] = float(own[best[0]]), named
        return chosen
