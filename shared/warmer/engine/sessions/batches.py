"""Batches to label. A query replica draws a shortlist, and a worker chooses from it."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from warmer.engine.index.selections import Selection
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.inputs import JobInput
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.jobs.results import StoredBatch
from warmer.engine.ranking import by_file, candidates
from warmer.engine.ranking.recipes import Fitter, Recipe
from warmer.engine.ranking.scoring import stable_scores
from warmer.engine.ranking.views import View
from warmer.engine.sessions import reservations, second_opinions
from warmer.engine.sessions.log import SessionLog, find_session
from warmer.engine.sessions.reservations import SPARE_BATCHES, Claim
from warmer.learning import strategies
from warmer.learning.arrays import take
from warmer.learning.estimates import coverage
from warmer.learning.estimates.coverage import Extent
from warmer.learning.strategies import shortlist
from warmer.learning.strategies.request import BatchRequest, StrategyParameters
from warmer.learning.strategies.shortlist import SHORTLIST_RANDOM
from warmer.schemas import limits
from warmer.schemas.jobs import Job
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import NewBatch
from warmer.storage.catalog import item_table, reservation_table
from warmer.storage.catalog.database import Catalog, Connection

BOUNDARY_SAMPLE = 3000


class BatchInput(JobInput):
    """`shortlist` holds row ids, the last `at_random` of them drawn at random.

    There is no recipe if no item is left to label. `extent` is set if there is a recall target.
    `second` holds the row ids of items that await a second opinion.
    """

    kind = "batch"
    queue = "batches"
    version: int
    size: int
    strategy: str
    parameters: StrategyParameters = StrategyParameters()
    recipe: Recipe | None = None
    shortlist: list[int] = Field([], alias="pool")
    at_random: int = 0
    extent: Extent | None = None
    second: list[int] = []
    claim: Claim | None = None


def _rng(seed: int, version: int, purpose: int) -> np.random.Generator:
    return np.random.default_rng([seed, version, purpose])


def _draw_shortlist(view: View, allowed: Selection, work: BatchInput, spare: int) -> None:
    """At least `spare` items are drawn at random."""
    snapshot, model = view.snapshot, view.ranking.fitted.model
    rng = _rng(view.examples.recipe.seed, view.state.version, 0)
    head = by_file.head(view, allowed)
    positions, scores = head.positions, head.scores
    if scores.min() > model.boundary:  # the doubtful items lie past the head
        rest = by_file.without(view, allowed, positions)
        others = by_file.sample(view, rest, BOUNDARY_SAMPLE, rng)
        positions = np.concatenate([positions, others])
        scores = np.concatenate([scores, candidates.scan(snapshot, model, others)])
    drawn = positions[shortlist.draw(len(head.positions), scores, model.boundary)]
    if view.state.settings.target_recall and work.strategy == "auto":
        left, positives = by_file.number(view, allowed), len(view.examples.recipe.positive)
        work.extent = Extent.of(left, positives, head.scores, model.boundary)
        at_random = by_file.sample(view, allowed, max(coverage.SAMPLE, spare), rng)
        drawn = drawn[by_file.without(view, allowed, at_random).has(drawn)]
    else:
        rest = by_file.without(view, allowed, drawn)
        at_random = by_file.sample(view, rest, max(SHORTLIST_RANDOM, spare), rng)
    work.shortlist = snapshot.column("row", np.concatenate([drawn, at_random])).tolist()
    work.at_random = len(at_random)


@dataclass(frozen=True)
class Batches:
    catalog: Catalog
    jobs: JobQueue
    log: SessionLog
    fitter: Fitter

    def request(self, caller: Caller, session_id: str, request: NewBatch) -> Job:
        session = self.log.open(caller, session_id)
        view = session.view
        snapshot, seconds = view.snapshot, request.reserve_seconds
        is_published = request.strategy not in ("auto", "random", "top")
        if is_published and len(view.state.labels) > (most := limits.PUBLISHED_LABELS):
            raise Invalid(f"the strategy {request.strategy} takes at most {most} labels; use auto")
        free, own = view.eligible(), None if seconds else caller.principal
        reserved = reservations.reserved(self.catalog, snapshot, session_id, own)
        free = by_file.without(view, by_file.without_named(view, free, request.exclude), reserved)
        due = second_opinions.due(view, free, SPARE_BATCHES * request.size)
        allowed = free & by_file.undecided(view)
        work = BatchInput(
            version=view.state.version,
            second=snapshot.column("row", due).tolist(),
            **request.model_dump(include={"size", "strategy", "parameters"}),
        )
        if allowed or len(due):
            work.recipe = view.examples.recipe
        if allowed:
            _draw_shortlist(view, allowed, work, SPARE_BATCHES * request.size if seconds else 0)
        if seconds:
            project, rows = session.project, work.shortlist + work.second
            versions = (
                {project.record.id: project.state.version}
                if project
                else {session_id: work.version}
            )
            work.claim = Claim.of(caller, session_id, seconds, versions, snapshot, rows)
        return self.jobs.submit(caller, snapshot.collection.id, work)

    def release(self, caller: Caller, session_id: str) -> None:
        with self.catalog.write() as tx:
            find_session(tx, caller, session_id)
            reservation_table.release(tx, session_id, caller.principal)

    def run(self, attempt: Attempt, work: BatchInput) -> None:
        facts: dict[int, tuple[float, float]] = {}

        def choose(size: int, passed_over: set[int]) -> list[int]:
            chosen = self._choose(work, work.recipe, size, passed_over) if work.recipe else {}
            facts.update(chosen)
            return list(chosen)

        def finish(tx: Connection, chosen: list[int]) -> None:
            found = {item.row: item for item in item_table.by_rows(tx, chosen)}
            rows = [row for row in chosen if row in found]
            if work.second:  # so that an item's place does not tell that it has been judged before
                rows.sort(key=lambda row: found[row].key)
            result = StoredBatch(
                version=work.version,
                rows=rows,
                scores=[facts[row][0] for row in rows],
                probabilities=[facts[row][1] for row in rows],
            )
            attempt.succeed(tx, result)

        reservations.hand_out(self.catalog, work.claim, work.size, choose, finish)

    def _choose(
        self, work: BatchInput, recipe: Recipe, size: int, passed_over: set[int]
    ) -> dict[int, tuple[float, float]]:
        """The batch's row ids, each with its score and its probability."""
        fitted = self.fitter.fit(recipe)
        shortlist = [row for row in work.shortlist if row not in passed_over]
        at_random = set(work.shortlist[len(work.shortlist) - work.at_random :]) - passed_over
        second = second_opinions.share_of(work.second, passed_over, size, len(shortlist))
        rows = shortlist + second
        vectors = self.fitter.stored_vectors(recipe.features, rows)
        scores = stable_scores(fitted.model, vectors)
        request = BatchRequest(
            profile=fitted.profile,
            feedback=fitted.feedback,
            model=fitted.model,
            shortlist=take(vectors, slice(len(shortlist))),
            scores=scores[: len(shortlist)],
            at_random=len(at_random),
            size=size - len(second),
            parameters=work.parameters,
            rng=_rng(recipe.seed, work.version, 1),
            extent=work.extent,
        )
        chosen = [
            *strategies.choose(work.strategy, request).tolist(),
            *range(len(shortlist), len(rows)),
        ]
        probabilities = fitted.calibration.probabilities(scores)
        return {rows[i]: (float(scores[i]), float(probabilities[i])) for i in chosen}
