"""`warmer ingest` on network drives, photo libraries and WebDataset's shards."""

import io
import json
import os
import shutil
import tarfile

import pytest

from tests.cli.test_moves import ids, ingest, photos
from tests.media.samples import scene
from tests.media.stills import live_exif
from tests.media.test_as_viewed import write_animation
from tests.readers.test_folders import write_film
from tests.support.photos import as_file

__all__ = ["ingest", "photos"]


def save(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    scene(seed).save(path)
    return path


def test_a_photo_in_the_bin_is_gone_until_it_is_restored(ingest, folder, photos):
    for seed, name in enumerate(["a.jpg", "b.jpg", "#snapshot/a.jpg", "#recycle/c.jpg"]):
        save(folder / name, seed)
    assert "2 bins and snapshots" in ingest(folder)
    session = photos.start(["a.jpg"])
    (folder / "a.jpg").rename(folder / "#recycle/a.jpg")
    assert "1 removed" in ingest(folder, "--prune") and ids(photos) == ["b.jpg"]
    (folder / "#recycle/a.jpg").rename(folder / "a.jpg")
    assert "1 back" in ingest(folder, "--prune") and session.info().positive == ["a.jpg"]


def test_what_is_now_passed_over_keeps_its_labels(ingest, folder, photos):
    previews = [f"A.photoslibrary/resources/{seed}.jpg" for seed in range(2)]
    for seed, name in enumerate(previews):
        save(folder / name, seed)
    write_film(folder / "live.mov", "A" * 36)
    scene(2).save(folder / "live.jpg", exif=live_exif("A" * 36))
    ingest(folder / "live.mov")
    ingest(folder / "live.jpg")
    (origin,) = {each.origin for each in photos.sources()}
    details = {name: {"origin": origin} for name in previews}
    photos.index_in_place({name: folder / name for name in previews}, details).wait()
    session = photos.start([previews[0], "live.mov"], ["live.jpg"])
    assert "0 ingested, 2 unchanged, 1 removed" in ingest(folder, "--prune")
    info = session.info()
    assert (info.positive, info.negative) == ([previews[0], "live.mov"], ["live.jpg"])
    assert not info.ignored

    photos.delete_items(["live.mov"])
    assert "1 films of Live Photos" in ingest(folder) and ids(photos) == [previews[0], "live.jpg"]


def test_one_item_that_becomes_an_animation_keeps_its_label(ingest, folder, photos):
    save(folder / "b.png", 5)
    ingest(save(folder / "a.png", 0).parent)
    session = photos.start(["a.png"], ["b.png"])
    write_animation(folder / "a.png", [scene(0), scene(1)], 1000)
    assert "taken the id" not in ingest(folder)
    assert ids(photos) == ["a.png#t=0", "a.png#t=1", "b.png"]
    assert (session.info().positive, session.info().ignored) == (["a.png"], [])


def write_tar(path, members):
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as tar:
        for name, content in members:
            (info := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return path


def sample(key, seed):
    fields = json.dumps({"site": key, "error": None}).encode()
    notes = [(f"{key}.cls", b"%d" % seed), (f"{key}.json", fields), (f"{key}.txt", b"an owl\n")]
    return [*notes[:2], (f"{key}.png", as_file(scene(seed))), notes[2]]


@pytest.mark.parametrize("suffix", ["tar", "tar.gz"])
def test_the_shards_of_a_webdataset(ingest, folder, photos, warmer, tmp_path, suffix):
    write_tar(folder / f"0.{suffix}", [*sample("./x/b", 1), *sample("x/a", 0), ("x/a.npy", b"?")])
    write_tar(folder / "1.tar", [("c.left.png", as_file(scene(2))), ("._c.png", b"?")])
    write_tar(folder / "backup.tar", [("2024/d.png", as_file(scene(3)))])
    (folder / "0.csv").write_text("file,site\na.png,wood\n")  # it could be a table of vectors
    output = ingest(folder, "--metadata", folder / "0.csv")
    assert "no WebDataset:\n  backup.tar" in output and "Uploading 3 files from tars" in output
    assert ids(photos) == [f"0.{suffix}/x/a.png", f"0.{suffix}/x/b.png", "1.tar/c.left.png"]
    item = photos.item(ids(photos)[0])
    assert item.metadata.items() >= {"cls": 0, "site": "wood", "txt": "an owl"}.items()
    assert photos.item(ids(photos)[1]).metadata["site"] == "./x/b"
    warmer.download(item.media_url, tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == as_file(scene(0))
    assert "0 ingested, 3 unchanged" in ingest(folder, "--prune")

    session = photos.start([item.id])
    moved = (folder / f"0.{suffix}").rename(folder / f"2.{suffix}")
    assert "0 ingested, 2 moved, 1 unchanged" in ingest(folder, "--prune")
    assert "2 ingested." in ingest(shutil.copy(moved, tmp_path), "--id-prefix", "copy/")
    assert session.info().positive == [f"2.{suffix}/x/a.png"]
    assert "1 ingested" in ingest(folder / "backup.tar")


@pytest.mark.parametrize("kept", [512, 612, 2000])
def test_a_truncated_shard_is_named_and_loses_nothing(ingest, folder, photos, kept):
    path = write_tar(folder / "0.tar", [*sample("a", 0), *sample("b", 1)])
    ingest(folder)
    with tarfile.open(path) as tar:
        os.truncate(path, tar.getmember("b.png").offset - 512 + kept)
    assert "0.tar/: It cannot be read to its end" in ingest(folder, "--prune", code=1)
    assert ids(photos) == ["0.tar/a.png", "0.tar/b.png"]


def test_members_that_cannot_be_taken_are_named(ingest, folder, photos):
    picture = as_file(scene(0))
    write_tar(folder / "0.tar", [("a.png", picture), ("a.json", b"{"), ("a.png", picture[:9])])
    output = ingest(folder, code=1)
    assert "0.tar/a.json: It cannot be read as" in output and "an earlier member" in output
    assert ids(photos) == ["0.tar/a.png"]
