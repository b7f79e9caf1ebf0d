from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest.mock import Mock

import pytest

from tests.media.samples import UPRIGHT, beeps, quarters, write_sound, write_video
from tests.media.stills import exif
from tests.support.engine import ADMIN, Engine
from warmer.engine.access import links
from warmer.engine.files.previews import Original, Previews, Wanted
from warmer.media.child_process import ChildPool
from warmer.scheduling.turns import Capacity
from warmer.schemas.collections import NewCollection
from warmer.schemas.items import LocalFiles
from warmer.schemas.problems import Invalid, NotFound
from warmer.storage.blobs import FolderBlobs
from warmer.storage.catalog import job_table, source_table


def test_the_latest_previews_are_kept_within_the_bound(tmp_path):
    path = write_sound(tmp_path / "a.wav", beeps(440, 2, 8000, 4), 8000)
    children = Mock(wraps=ChildPool(Capacity(1)))
    # A second takes 16,044 bytes, so two fit.
    with closing(Previews(FolderBlobs(tmp_path), children, tmp_path, 60, 40_000)) as previews:
        made = []
        for start in (0, 1, 0, 2, 0, 1):
            previews.get(Wanted(path, "digest", (start, start + 1)))
            made.append(children.run.call_count)
        assert made == [1, 2, 2, 3, 3, 4]
        assert len(previews.get(Wanted(path, "digest", (0, 4))).content) > 40_000
        path.write_text("text")
        with pytest.raises(Invalid, match="not a sound or video"):
            previews.get(Wanted(path, "another", (0, 1)))


@pytest.fixture
def engine(tmp_path):
    """Has the files `a` and `b` in place."""
    (root := tmp_path / "media").mkdir()
    quarters().save(root / "a", "JPEG", exif=exif())
    write_video(tmp_path / "b.mov", [quarters()] * 3).rename(root / "b")
    with Engine(tmp_path / "data", media_roots=[root]) as engine:
        engine.collections.create(ADMIN, NewCollection(name="c", preset="classic"))
        ingest(engine, root / "a", root / "b")
        yield engine


def ingest(engine, *paths):
    files = LocalFiles(files=[{"id": path.name, "path": str(path)} for path in paths])
    engine.uploads.accept_in_place(ADMIN, "c", files)
    engine.work()


def link_to_copy(engine, file_id):
    (source,) = (row for row in engine.rows(source_table.TABLE) if row.id == file_id)
    target = source.collection_id, source.id, source.sha256
    return (
        links.Links(engine.downloads.signer, ADMIN, source.collection_id)
        .to("copy", *target)
        .split("/")[-1]
    )


def copies(engine):
    return dict(engine.downloads.blobs.list("copies"))


def sweep(engine):
    with engine.catalog.write() as tx:
        tx.execute(job_table.TABLE.update().values(due_at=0))
    engine.work()


def test_a_copy_is_made_once_and_goes_with_its_file(engine, tmp_path, monkeypatch):
    a, b = (link_to_copy(engine, name) for name in "ab")
    assert engine.downloads.stored(a) is None
    runs = Mock(wraps=engine.downloads.previews._children.run)
    monkeypatch.setattr(engine.downloads.previews._children, "run", runs)
    with ThreadPoolExecutor(4) as threads:
        made = list(threads.map(engine.downloads.resolve, [a, a, b, b]))
    assert [each.content_type for each in made] == ["image/jpeg"] * 2 + ["video/mp4"] * 2
    assert runs.call_count == 2
    sweep(engine)
    assert engine.downloads.stored(a).size == made[0].size and len(copies(engine)) == 2

    quarters(UPRIGHT[::-1]).save(tmp_path / "media/a", "JPEG")
    ingest(engine, tmp_path / "media/a")
    engine.delete(["b"])
    for token in (a, b):
        with pytest.raises(NotFound):
            engine.downloads.resolve(token)
    sweep(engine)
    assert not copies(engine)

    engine.downloads.resolve(link_to_copy(engine, "a"))
    with monkeypatch.context() as full:
        full.setattr(engine.catalog, "has_room", lambda: False)
        engine.upkeep.run()
    assert not copies(engine)

    engine.downloads.resolve(link_to_copy(engine, "a"))
    engine.collections.delete(ADMIN, "c")
    engine.work()
    assert not copies(engine)


def test_no_copy_is_kept_of_a_file_that_changed_or_went_meanwhile(engine, tmp_path, monkeypatch):
    quarters(UPRIGHT[::-1]).save(tmp_path / "media/a", "JPEG")

    def put_late(*blob, put=engine.downloads.blobs.put):
        engine.delete(["b"])
        sweep(engine)
        put(*blob)

    monkeypatch.setattr(engine.downloads.blobs, "put", put_late)
    for name in "ab":
        with pytest.raises(NotFound):
            engine.downloads.resolve(link_to_copy(engine, name))
    assert not copies(engine)


def test_a_copy_that_fails_is_refused_and_not_tried_again_at_once(tmp_path):
    (blobs := FolderBlobs(tmp_path)).put("file", b"text")
    children = Mock(wraps=ChildPool(Capacity(1)))
    with closing(Previews(blobs, children, tmp_path, 60, 1)) as previews:
        for _ in range(2):
            with pytest.raises(Invalid, match=r"no copy without .* not a sound or video"):
                previews.copy(Original(1, "file", "digest", "video/mp4"))
    assert children.run.call_count == 1
