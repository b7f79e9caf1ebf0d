"""Tuning a collection's space on its finished searches: its named sessions and its concepts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from warmer.engine.access.lookup import find_collection, living_collection, lock_collection
from warmer.engine.access.receipts import once
from warmer.engine.collections.spaces import current_space, replace_space
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.inputs import JobInput
from warmer.engine.jobs.queue import JobQueue, active_jobs
from warmer.engine.ranking.recipes import Fitter
from warmer.engine.sessions.log import read_states
from warmer.learning.gp import tuning
from warmer.learning.gp.learned_space import MOST_NUMBERS
from warmer.learning.gp.tuning import FEWEST_MATCHES, MOST_MATCHES
from warmer.learning.profile import Tuning
from warmer.schemas import limits
from warmer.schemas.jobs import Job, TuneResult
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict, Unavailable
from warmer.storage.catalog import concept_table, item_table, job_table, session_table
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.item_table import ItemRecord

Source = Literal["sessions", "concepts"]

_NOTHING_TO_LEARN = (
    f"no named session or concept has {FEWEST_MATCHES} positive items to learn from; "
    "give a name to the sessions that you have finished"
)


class TuneInput(JobInput):
    kind = "tune"
    queue = "exports"


def _positives(connection: Connection, collection_id: int) -> Iterator[tuple[Source, list[int]]]:
    """The keys of each finished search's matches. A concept of the first release has kept none."""
    named = session_table.named(connection, collection_id, limits.TUNED_SEARCHES)
    for state in read_states(connection, named):
        yield "sessions", state.keys("positive")
    for labels in concept_table.newest_labels(connection, collection_id, limits.TUNED_SEARCHES):
        yield "concepts", labels.positive if labels else []


def _count(connection: Connection, collection_id: int) -> int:
    tables = session_table.count_named, concept_table.count
    return sum(count(connection, collection_id) for count in tables)


def _matches(items: Mapping[int, ItemRecord], keys: Sequence[int]) -> tuple[int, ...]:
    """The row ids of the living items, by the hashes of their vectors. Copies count once."""
    rows = {items[key].vector_hash: items[key].row for key in keys if key in items}
    return tuple(rows[vector_hash] for vector_hash in sorted(rows)[:MOST_MATCHES])


@dataclass(frozen=True)
class Tuner:
    catalog: Catalog
    jobs: JobQueue
    fitter: Fitter

    def request(self, caller: Caller, name: str) -> Job:
        def accept() -> str:
            collection = find_collection(tx, caller, name, lock=True)
            if not _count(tx, collection.id):
                raise Conflict(_NOTHING_TO_LEARN)
            return self.jobs.enqueue(tx, collection.id, TuneInput(), caller=caller)

        with self.catalog.write() as tx:
            job_id = once(tx, caller, accept)
        return self.jobs.get(caller, job_id)

    def undo(self, caller: Caller, name: str) -> None:
        """Jobs that have not ended are cancelled, or they would tune it again."""
        with self.catalog.write() as tx:
            collection = find_collection(tx, caller, name, lock=True)
            for job_id in active_jobs(tx, collection.id, TuneInput):
                self.jobs.wind_up(tx, job_table.cancel(tx, job_id))
            if collection.tuned_on:
                space = current_space(tx, collection).with_tuning(collection.features, Tuning())
                replace_space(tx, replace(collection, tuned_on=0), space)

    def run(self, attempt: Attempt, _: TuneInput) -> None:
        """Each run starts afresh, so the result does not depend on earlier ones."""
        searches: dict[tuple[int, ...], Source] = {}
        with self.catalog.frozen() as connection:
            before = living_collection(connection, attempt.job.collection_id)
            total = _count(connection, before.id)
            finished = list(_positives(connection, before.id))
            wanted = {key for _, keys in finished for key in keys}
            items = {each.key: each for each in item_table.with_keys(connection, before, wanted)}
        for source, keys in finished:
            if len(rows := _matches(items, keys)) >= FEWEST_MATCHES:
                searches.setdefault(rows, source)  # a concept may repeat its session
        if not searches:
            raise Conflict(_NOTHING_TO_LEARN)
        features, sources = before.features, list(searches.values())
        most = max(MOST_NUMBERS // (len(searches) * sum(f.dim for f in features)), FEWEST_MATCHES)
        profile = self.fitter.profile(before.id, features, before.profile_revision, before.space)
        matches = [self.fitter.stored_vectors(features, rows[:most]) for rows in searches]
        tuned = tuning.tune(profile, matches)
        result = TuneResult(
            sessions=sources.count("sessions"),
            concepts=sources.count("concepts"),
            matches=sum(min(len(rows), most) for rows in searches),
            passed_over=total - len(searches),
        )
        with self.catalog.write() as tx:
            now = lock_collection(tx, before.id)
            if now.generation != before.generation:
                raise Unavailable("the collection's features changed while it was being tuned")
            attempt.succeed(tx, result)
            space = current_space(tx, now).with_tuning(features, tuned)
            replace_space(tx, replace(now, tuned_on=len(searches)), space)
