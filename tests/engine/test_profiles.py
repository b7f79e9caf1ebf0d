"""A profile that is made from the one before it, against one worked out from all the vectors."""

import numpy as np

from tests.support.engine import ADMIN, Engine
from warmer.engine.access.lookup import find_collection
from warmer.engine.collections import profiles
from warmer.storage.catalog import item_table, profile_table


def test_it_holds_the_first_copy_of_each_of_the_smallest_hashes(tmp_path, monkeypatch):
    monkeypatch.setattr(profiles, "SAMPLE_SIZE", 20)
    rng = np.random.default_rng(0)
    with Engine(tmp_path) as engine:
        engine.create(2)
        for step in range(12):
            with_copies = rng.integers(12, size=(15, 2))
            engine.put({f"{step}-{at}": vector for at, vector in enumerate(with_copies)})
            if step == 5:
                engine.delete(f"1-{at}" for at in range(15))
            if step == 8:  # as an earlier release has left it
                with engine.catalog.write() as tx:
                    tx.execute(profile_table.TABLE.update().values(hashes=None))
            first = {i.hash: i.row for i in sorted(engine.rows(item_table.TABLE), reverse=True)}
            with engine.catalog.read() as connection:
                collection = find_collection(connection, ADMIN, "c")
                profile = profile_table.find(connection, collection.id, collection.revision)
            assert profile.rows == [first[each] for each in sorted(first)[:20]]
