"""Ranking once in the collections that were searched last, so that no user waits for that."""

from functools import partial

import numpy as np

from warmer.engine import documents
from warmer.engine.periodic import guarded
from warmer.engine.sessions.rounds import Rounds
from warmer.schemas.keys import Caller
from warmer.schemas.sessions import Search
from warmer.storage.catalog import collection_table, session_table
from warmer.storage.catalog.collection_table import Collection

COLLECTIONS = 4
SESSIONS_READ = 200
EXAMPLES = 2


def _search_once(rounds: Rounds, collection: Collection) -> None:
    snapshot = rounds.views.replica.snapshot(collection)
    first = np.arange(min(100, snapshot.starts[-1]))
    examples = first[snapshot.passing().has(first)][:EXAMPLES]
    ids = list(map(documents.item_id, snapshot.documents(examples)))
    request = Search(positive=ids[:1], negative=ids[1:])
    rounds.search(Caller(tenant=collection.tenant), collection.name or "", request)


def warm_up(rounds: Rounds) -> None:
    """If too few have sessions, the largest of the others are added."""
    with rounds.catalog.read() as connection:
        latest = session_table.collections_used_last(connection, SESSIONS_READ)
        living = [each for each in collection_table.every(connection) if each.name]
    places = {collection_id: place for place, collection_id in enumerate(latest)}
    living.sort(key=lambda each: (places.get(each.id, len(places)), -each.item_count))
    for collection in living[:COLLECTIONS]:
        guarded(partial(_search_once, rounds, collection))
