"""With Milvus a replica reads segments where they lie. Mapped copies of them are the reference."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.api import clusters, item
from tests.support.engine import ADMIN, Engine
from warmer.engine.access.lookup import read_collection
from warmer.engine.collections.facets import Wanted, summarise
from warmer.engine.documents import item_id
from warmer.engine.ranking.wording import held_in
from warmer.schemas.items import Upsert
from warmer.schemas.problems import Unavailable
from warmer.schemas.sessions import Search
from warmer.storage import blob_arrays
from warmer.storage.blobs import FolderBlobs
from warmer.storage.catalog import segment_table
from warmer.storage.hashes import id_hashes
from warmer.storage.indexes import milvus
from warmer.storage.segments import manifests, remote

SIZE, DIM = 12_000, 16


def metadata(n):
    return {
        "n": n,
        "tag": f"t{n % 7}",
        "caption": "Harbours of 東京" if n % 4000 == 5 else "京都",
        "at": ("2024-06-11T23:00+05:30", "2024-06-11T18:00Z")[n % 2],
    }


@pytest.fixture(scope="module")
def engine(tmp_path_factory, milvus_url):
    settings = {"index": "milvus", "milvus_url": milvus_url, "exact_items": 2000}
    with Engine(tmp_path_factory.mktemp("remote"), **settings) as engine:
        engine.create(DIM)
        items = [
            item(n, vector, metadata=metadata(n), parent=f"file {n % 3000}")
            for n, vector in enumerate(clusters(SIZE, kinds=40, dim=DIM))
        ]
        for start in range(0, SIZE, 4000):
            engine.items.upsert(ADMIN, "c", Upsert(items=items[start : start + 4000]))
        engine.work()
        engine.delete(map(str, range(0, SIZE, 1000)))
        yield engine


def segments(engine):
    collection = read_collection(engine.catalog, ADMIN, "c")
    with engine.catalog.read() as connection:
        return collection, segment_table.live(connection, collection.id)


def both(engine):
    """The replica's snapshot, and the same one over mapped files."""
    collection, records = segments(engine)
    ours = engine.replica.snapshot(collection)
    mapped = [
        replace(held, indexed=engine.checker.opener.open(collection, record))
        for held, record in zip(ours.segments.held, records, strict=True)
    ]
    assert [held.block.is_remote for held in (*ours.held, *mapped)] == [True, False]
    return ours, replace(ours, segments=replace(ours.segments, held=mapped))


@pytest.mark.parametrize("most", [remote.MOST_LOOKED_UP, 3])
@pytest.mark.parametrize("positions", [[], [7], [9000, 5, 9000, 11_999], range(3000, 0, -2)])
def test_items_are_read_as_from_a_copy(engine, monkeypatch, positions, most):
    monkeypatch.setattr(remote, "MOST_LOOKED_UP", most)
    positions = np.array(positions, np.int64)
    hashes = id_hashes([*map(str, positions[:20]), "1000", "nobody", "file 5", "file 1000"])

    def read(snapshot):
        return [
            snapshot.documents(positions),
            snapshot.vectors(positions)["v"].tolist(),
            [snapshot.column(name, positions).tolist() for name in remote.COLUMNS],
            snapshot.locate("id_hash", hashes).tolist(),
            snapshot.locate("row", snapshot.column("row", positions[:20])).tolist(),
            [each.tolist() for each in snapshot.parts(hashes, "parent_hash")],
        ]

    ours, theirs = map(read, both(engine))
    assert ours == theirs
    assert len(ours[-1][0]) == 4  # those of the second file are deleted


def test_filters_and_facets_are_those_of_a_copy(engine):
    clause = {"n": {"$gte": 500}, "tag": {"$in": ["t1", "t4"]}, "$id": {"$prefix": "1"}}
    ours, theirs = (
        summarise(ADMIN, each, each.passing(clause).mask(), Wanted((), 5)) for each in both(engine)
    )
    assert ours == theirs
    wanted = [n for n in range(500, SIZE) if n % 7 in (1, 4) and str(n)[0] == "1" and n % 1000]
    assert ours.items == len(wanted)
    assert (ours.fields["at"].min, ours.fields["at"].max) == (metadata(0)["at"], metadata(1)["at"])


@pytest.mark.parametrize("piece", ["harbour", "東京", "東"])
def test_words_are_found_in_place(engine, piece):
    ours, _ = both(engine)
    positions, _ = held_in(ours.held[0].block, ["speech", "caption"], piece)
    assert sorted(map(item_id, ours.documents(positions))) == ["4005", "5", "8005"]


def test_a_segment_of_the_last_version_compares_times_until_it_has_been_rebuilt(engine):
    def later():
        engine.restart()
        snapshot = engine.replica.snapshot(segments(engine)[0])
        block = snapshot.held[0].block
        uses_files = block.postings is not None
        count = snapshot.passing({"at": {"$gt": "2024-06-11T17:45Z"}, "n": {"$lt": 40}}).count
        return block.is_remote, uses_files, count

    _, (old,) = segments(engine)
    with engine.catalog.write() as tx:
        segment_table.set_built(
            tx, old.id, old.size, old.manifest.model_copy(update={"version": 2})
        )
    assert later() == (False, False, 20)
    engine.upkeep.run()
    engine.work()
    assert later() == (True, True, 20)


def test_a_file_may_have_more_parts_than_milvus_gives_at_once(engine, monkeypatch):
    monkeypatch.setattr(milvus, "MOST_RESULTS", 3)
    hashes = id_hashes(["file 71", "file 72"])
    ours, theirs = (each.parts(hashes)[1].tolist() for each in both(engine))
    assert (ours, len(ours)) == (theirs, 8)


def test_a_snapshot_keeps_a_document_that_has_since_changed(engine):
    ours, theirs = both(engine)
    positions = ours.locate("id_hash", id_hashes(["41", "9041"]))
    engine.delete(["41"])
    assert ours.documents(positions) == theirs.documents(positions)


@pytest.mark.parametrize("settings", [{}, {"group_by": "parent", "negative": ["file 3"]}])
def test_a_round_copies_no_file_and_reads_only_a_few_pages(engine, monkeypatch, settings):
    read, asked = FolderBlobs.read, []

    def counted(self, key, start, stop):
        asked.append((key.rpartition("/")[2], stop - start))
        return read(self, key, start, stop)

    engine.restart()
    monkeypatch.delattr(FolderBlobs, "fetch")
    monkeypatch.setattr(remote, "DENSE", 2)  # so few items would otherwise all count as dense
    monkeypatch.setattr(FolderBlobs, "read", counted)
    request = Search(positive=["1", "81"], limit=50, **settings)
    found = engine.rounds.search(ADMIN, "c", request).results
    assert not {"documents", "vectors_0"} & {name for name, _ in asked}
    assert max(size for _, size in asked) <= blob_arrays.PAGE_BYTES
    exact = engine.rounds.search(ADMIN, "c", request.model_copy(update={"exact": True})).results
    assert len({hit.id for hit in found} & {hit.id for hit in exact}) >= 47


def test_a_file_that_is_gone_is_an_outage(tmp_path):
    blob = blob_arrays.Blob(FolderBlobs(tmp_path), "gone", 100)
    with pytest.raises(Unavailable, match="replaced or lost"):
        blob.read(0, 10)


def test_a_segment_without_a_directory_is_copied_until_it_has_been_rebuilt(engine):
    _, (old,) = segments(engine)
    del old.manifest.files[manifests.REMOTE_MARK]
    with engine.catalog.write() as tx:
        segment_table.set_built(tx, old.id, old.size, old.manifest)
    engine.restart()
    assert not engine.replica.snapshot(segments(engine)[0]).held[0].block.is_remote
    engine.upkeep.run()
    engine.work()
    engine.restart()
    assert engine.replica.snapshot(segments(engine)[0]).held[0].block.is_remote
