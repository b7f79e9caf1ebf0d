"""Batches to label. A query replica draws a shortlist, and a worker chooses from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from warmer.engine.index.selections import Selection
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.inputs import JobInput
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.jobs.results import StoredBatch
from warmer.engine.ranking import by_file, candidates
from warmer.engine.ranking.asked import asking
from warmer.engine.ranking.recipes import Fitted, Fitter, Recipe
from warmer.engine.ranking.scoring import quick_scores, stable_scores
from warmer.engine.ranking.views import View
from warmer.engine.sessions import reservations, second_opinions
from warmer.engine.sessions.log import SessionLog, find_session
from warmer.engine.sessions.reservations import SPARE_BATCHES, Claim
from warmer.learning import strategies
from warmer.learning.arrays import take
from warmer.learning.estimates.answers import Answer, Exploration, Way
from warmer.learning.strategies import shortlist
from warmer.learning.strategies.request import BatchRequest, StrategyParameters
from warmer.learning.strategies.shortlist import SHORTLIST_RANDOM
from warmer.scheduling.interpreter import in_turn
from warmer.schemas import limits
from warmer.schemas.jobs import Job
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import NewBatch
from warmer.storage.catalog import asking_table, item_table, reservation_table, session_table
from warmer.storage.catalog.database import Catalog, Connection

BOUNDARY_SAMPLE = 3000


class BatchInput(JobInput):
    """`shortlist` holds row ids, the last `at_random` of them drawn for the `unlisted` too.

    There is no recipe if no item is left to label. `second` holds the row ids of items that await
    a second opinion. What the batch asks is recorded for the session, by file if it counts files.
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
    unlisted: int = 0
    session_id: str = ""
    by_file: bool = False
    has_target: bool = False
    answers: list[Answer] = []
    second: list[int] = []
    lifts: dict[int, float] = {}  # by row id: what an item's words add to its log-odds
    claim: Claim | None = None


class _Chosen(NamedTuple):
    """An item that awaits a second opinion has no `way`, since its first answer is known."""

    score: float
    probability: float
    way: Way | None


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
        scores = np.concatenate([scores, candidates.scan(view.ranking, others)])
    drawn = positions[shortlist.draw(len(head.positions), scores, model.boundary)]
    rest = by_file.without(view, allowed, drawn)
    at_random = by_file.sample(view, rest, max(SHORTLIST_RANDOM, spare), rng)
    work.shortlist = snapshot.column("row", np.concatenate([drawn, at_random])).tolist()
    work.at_random, work.unlisted = len(at_random), by_file.number(view, rest) - len(at_random)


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
            session_id=session_id,
            by_file=view.state.settings.by_file,
            has_target=view.state.settings.target_recall is not None,
            answers=view.asked.answers(),
            **request.model_dump(include={"size", "strategy", "parameters"}),
        )
        if allowed or len(due):
            work.recipe = view.examples.recipe
        if allowed:
            _draw_shortlist(view, allowed, work, SPARE_BATCHES * request.size if seconds else 0)
        if work.recipe and (words := view.ranking.words):
            rows = work.shortlist + work.second
            lifts = words.lifts(snapshot.locate("row", np.array(rows))).tolist()
            work.lifts = {row: lift for row, lift in zip(rows, lifts, strict=True) if lift}
        if seconds:
            project, rows = session.project, work.shortlist + work.second
            versions = (
                {project.record.id: project.state.version}
                if project
                else {session_id: work.version}
            )
            work.claim = Claim.of(caller, session_id, seconds, versions, snapshot, rows)
        return self.jobs.submit(caller, snapshot.collection.id, work)

    def release(self, caller: Caller, session_id: str, ids: list[str] | None = None) -> None:
        keys = None
        if ids is not None:
            keys = list(self.log.open(caller, session_id).view.visible.keys_of(ids).values())
        with self.catalog.write() as tx:
            find_session(tx, caller, session_id)
            reservation_table.release(tx, session_id, caller.principal, keys)

    @in_turn()
    def run(self, attempt: Attempt, work: BatchInput) -> None:
        facts: dict[int, _Chosen] = {}
        fitted = self.fitter.fit(work.recipe) if work.recipe else None

        def choose(size: int, passed_over: set[int]) -> list[int]:
            chosen = (
                self._choose(work, work.recipe, fitted, size, passed_over)
                if work.recipe and fitted
                else {}
            )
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
                scores=[facts[row].score for row in rows],
                probabilities=[facts[row].probability for row in rows],
            )
            if fitted and session_table.lock_all(tx, [work.session_id]):
                asked = {found[row]: way for row in rows if (way := facts[row].way)}
                keys = [(work.by_file and item.parent_key) or item.key for item in asked]
                scores = np.array([facts[item.row].score for item in asked])
                ways = list(asked.values())
                asking_table.add(
                    tx, work.session_id, asking(fitted, work.version, keys, ways, scores)
                )
            attempt.succeed(tx, result)

        reservations.hand_out(self.catalog, work.claim, work.size, choose, finish)

    def _choose(
        self, work: BatchInput, recipe: Recipe, fitted: Fitted, size: int, passed_over: set[int]
    ) -> dict[int, _Chosen]:
        """By row id."""
        shortlist = [row for row in work.shortlist if row not in passed_over]
        at_random = set(work.shortlist[len(work.shortlist) - work.at_random :]) - passed_over
        second = second_opinions.share_of(work.second, passed_over, size, len(shortlist))
        rows = shortlist + second
        vectors = self.fitter.stored_vectors(recipe.features, rows)
        lifts = np.array([work.lifts.get(row, 0) for row in rows], np.float32)
        scores = fitted.lifted(quick_scores(fitted.model, vectors), lifts)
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
            exploration=Exploration.of(work.answers),
            has_target=work.has_target,
            unlisted=work.unlisted,
        )
        batch = strategies.choose(work.strategy, request)
        ways: dict[int, Way | None] = dict(zip(batch.items.tolist(), batch.ways, strict=True))
        ways |= dict.fromkeys(range(len(shortlist), len(rows)))
        chosen = np.array(list(ways), int)
        scores = fitted.lifted(stable_scores(fitted.model, vectors, chosen), lifts[chosen])
        chances = fitted.belief(work.answers).calibration.probabilities(scores)
        facts = map(_Chosen, scores.tolist(), chances.tolist(), ways.values())
        return dict(zip((rows[index] for index in ways), facts, strict=True))
