"""The job that learns a collection's space from its items, again each time that its profile is new.

Until the first one ends, and in a collection that its profile holds whole, the `auto` ranker learns
the same from the profile.
"""

import time
from contextlib import closing
from dataclasses import dataclass, replace

from warmer.engine.access.lookup import living_collection, lock_collection
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.inputs import SpaceInput
from warmer.engine.jobs.queue import JobQueue, has_import
from warmer.learning.gp import learned_space
from warmer.learning.profile import SAMPLE_SIZE
from warmer.media.child_process import ChildPool
from warmer.storage.catalog import (
    collection_table,
    item_table,
    job_table,
    profile_table,
    space_table,
    vector_table,
)
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.space_table import SpaceRecord, Variations
from warmer.storage.features import senses_of, widened

LEARNING_SECONDS = 3600
ITEMS_PER_QUIET_SECOND = 20_000
MOST_QUIET_SECONDS = 5.0


def is_space_due(collection: Collection) -> bool:
    is_stale = collection.space_profile < collection.profile_revision
    return is_stale and collection.sampled_count > SAMPLE_SIZE


def _seconds_to_wait(connection: Connection, collection: Collection) -> float:
    """Until the profile has lasted a while, which grows with the job's cost, and no import runs."""
    seconds = max(min(collection.item_count / ITEMS_PER_QUIET_SECOND, MOST_QUIET_SECONDS), 1.0)
    if has_import(connection, collection.id):
        return seconds
    age = time.time() - profile_table.created_at(connection, collection)
    return min(max(seconds - age, 0), seconds)


def learn_space_later(tx: Connection, jobs: JobQueue, collection: Collection) -> None:
    """If it is due."""
    if is_space_due(collection):
        work = SpaceInput(profile_revision=collection.profile_revision)
        jobs.ensure(tx, collection.id, work, _seconds_to_wait(tx, collection))


def learn_space_now(tx: Connection, jobs: JobQueue, collection: Collection) -> None:
    """If it is due. At the end of an import there is no need to wait for more items."""
    if is_space_due(collection):
        for waiting in job_table.ids(tx, collection.id, [SpaceInput.kind], ["queued"]):
            job_table.cancel(tx, waiting)
        jobs.enqueue(tx, collection.id, SpaceInput(profile_revision=collection.profile_revision))


def current_space(connection: Connection, collection: Collection) -> SpaceRecord:
    space = space_table.find(connection, collection.id, collection.space)
    assert space is not None  # only spaces that have been replaced are deleted
    return space


def replace_space(tx: Connection, collection: Collection, space: SpaceRecord) -> Collection:
    """Under the collection's lock. The former space stays a while, for cursors and jobs."""
    space_table.insert(tx, collection.id, collection.space + 1, space)
    return collection_table.save(tx, replace(collection, space=collection.space + 1))


def _between_neighbours(catalog_url: str, collection: Collection) -> Variations:
    """Runs in a child process. The sample does not depend on the items' ids or order."""
    features = collection.features
    size = learned_space.items_searched(sum(feature.dim for feature in features))
    with closing(Catalog(catalog_url)) as catalog, catalog.frozen() as connection:
        rows = item_table.with_smallest_hashes(connection, collection, size)[:, 0].tolist()
        stored = {f: vector_table.of_rows(connection, f.id, rows) for f in features}
    variations, senses = {}, senses_of(features)
    for feature, by_row in stored.items():
        # Items that were written after a switch of features lack the dropped ones.
        x = feature.to_array(b"".join(by_row.pop(row) for row in rows if row in by_row))
        may_lack = feature.name in senses
        if variation := learned_space.between_neighbours(feature.distance, widened(x), may_lack):
            variations[feature.id] = variation
    return variations


@dataclass(frozen=True)
class SpaceLearner:
    catalog: Catalog
    jobs: JobQueue
    children: ChildPool

    def run(self, attempt: Attempt, work: SpaceInput) -> None:
        with self.catalog.read() as connection:
            before = living_collection(connection, attempt.job.collection_id)
            is_same = before.profile_revision == work.profile_revision
            is_same &= not has_import(connection, before.id)
            has_lasted = is_same or not _seconds_to_wait(connection, before)
        # A fresh profile shows that items are still pouring in, so the next job will do.
        learned = None
        if has_lasted:
            learned = self.children.run(
                LEARNING_SECONDS, _between_neighbours, self.catalog.url, before
            )
        with self.catalog.write() as tx:
            now = lock_collection(tx, before.id)
            attempt.succeed(tx)
            if learned is not None:
                space = current_space(tx, now)._replace(between_neighbours=learned)
                now = replace_space(tx, replace(now, space_profile=before.profile_revision), space)
            learn_space_later(tx, self.jobs, now)
