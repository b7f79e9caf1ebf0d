import numpy as np
import orjson
import pytest

from tests.support.api import clusters, item
from tests.support.engine import ADMIN, Engine
from warmer.engine.ranking import grouping
from warmer.engine.ranking.rankings import Ranking
from warmer.schemas.items import Upsert
from warmer.storage.hashes import id_hashes
from warmer.storage.segments.blocks import Block
from warmer.storage.strings import Strings


@pytest.mark.parametrize("field", ["a", "a.b", "none"])
def test_postings_give_the_groups_that_documents_give(field):
    values = [1, 1.0, "1", "0", True, None, [], [1], [1, 1], [None], {"b": 1}, [{"b": 1}], {}]
    records = [{"metadata": {"a": value}} for value in values * 2]
    records += [{}, {"metadata": {"a.b": 1}}]
    ids = [str(number) for number in range(len(records))]
    documents = [orjson.dumps({"id": i, **each}) for i, each in zip(ids, records, strict=True)]
    block = Block({"key": id_hashes(ids)}, Strings.of(documents), {})
    expected = grouping.groups_of(block, field, np.arange(len(ids)))
    assert grouping.block_groups(block, field).tolist() == expected.tolist()


def test_few_groups_are_found_without_scoring_every_item(tmp_path, monkeypatch):
    with Engine(tmp_path, exact_items=500) as engine:
        engine.create(8)
        vectors = clusters(4800, kinds=4, dim=8)
        items = [item(i, x, metadata={"kind": i % 4}) for i, x in enumerate(vectors)]
        engine.items.upsert(ADMIN, "c", Upsert(items=items))
        engine.work()
        session = engine.session(positive=["0"], negative=["1"], group_by="kind")
        exact = engine.page(session, exact=True).results

        monkeypatch.delattr(Ranking, "own_scores")
        whole = engine.page(session)
        assert whole.next_cursor is None
        assert sorted(hit.metadata["kind"] for hit in whole.results) == [0, 1, 2, 3]
        assert whole.results[0].id == exact[0].id
        scores = [[hit.score for hit in hits] for hits in (whole.results, exact)]
        np.testing.assert_allclose(*scores, atol=0.02)

        pages = [engine.page(session, 1)]
        while cursor := pages[-1].next_cursor:
            pages.append(engine.page(session, 1, cursor))
        assert [page.results[0].id for page in pages] == [hit.id for hit in whole.results]
