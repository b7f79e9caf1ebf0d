"""`warmer ingest` after a library has been reorganised."""

import random
import shutil

import pytest

from tests.client.samples import paint
from tests.media.samples import quarters, scene, write_video
from tests.media.stills import write_dng
from warmer.cli import media_moves

COLOURS = {"a.png": "red", "trip/b.png": "green", "trip/c.png": "blue", "trip/d.png": "white"}


@pytest.fixture
def ingest(run):
    return lambda path, *options, code=0: run(
        "ingest", "c", path, "--preset", "classic", *options, code=code
    )


@pytest.fixture
def library(folder):
    for name, colour in COLOURS.items():
        paint(folder / "old" / name, colour)
    return folder / "old"


@pytest.fixture
def photos(warmer):
    return warmer.collection("c")


def ids(photos):
    return sorted(item.id for item in photos.items())


@pytest.mark.parametrize("options", [[], ["--upload"]])
def test_a_renamed_folder_keeps_labels_and_edits(
    ingest, library, photos, warmer, relay, tmp_path, options
):
    write_video(library / "trip/v.mp4", [quarters()] * 3)
    (tmp_path / "m.csv").write_text("file,year\nb.png,2024\n")
    options = [*options, "--metadata", tmp_path / "m.csv", "--prune"]
    ingest(library, *options)
    (part,) = photos.items(parent="trip/v.mp4")
    session = photos.start(["trip/b.png", part.id], ["a.png"])
    photos.change_metadata({"trip/b.png": {"pet": "cat"}})
    (library / "trip").rename(library / "2024")

    assert "0 ingested, 4 moved, 1 unchanged." in ingest(library, *options, "--url", relay.url)
    assert not relay.sent("POST", "/media")
    info, item = session.info(), photos.item("2024/b.png")
    assert (info.positive, info.ignored) == (["2024/b.png", part.id.replace("trip", "2024")], [])
    assert item.metadata.items() >= {"pet": "cat", "year": 2024, "folder": "2024"}.items()
    warmer.download(item.media_url, tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == (library / "2024/b.png").read_bytes()
    assert "0 ingested, 5 unchanged." in ingest(library, *options)


@pytest.mark.parametrize("by_first_release", [False, True])
def test_a_moved_library_has_working_links(
    ingest, library, photos, warmer, tmp_path, by_first_release
):
    paint(library / "e.png", "pink")
    ingest(library)
    if by_first_release:  # whose stamps do not name the folder
        stamps = {each.id: {"stamp": each.stamp.split(" ")[0] + " "} for each in photos.sources()}
        photos.rename_items({key: key for key in stamps}, stamps)
    session = photos.start(["a.png"])
    moved = library.rename(library.with_name("new"))
    (moved / "a.png").rename(moved / "z.png")
    (moved / "e.png").unlink()
    output = ingest(moved)
    assert "0 ingested, 4 moved." in output and "taken the id" not in output
    assert session.info().positive == ["z.png"]
    warmer.download(photos.item("trip/b.png").media_url, tmp_path / "back")
    ingest(moved, "--prune")
    assert ("e.png" in ids(photos)) == by_first_release


def test_a_library_that_is_moved_and_sorted_anew(ingest, library, photos):
    ingest(library)
    (parent := library.with_name("all")).mkdir()
    library.rename(parent / "mine")
    assert "0 ingested, 4 moved." in ingest(parent)
    assert ids(photos) == [f"mine/{name}" for name in COLOURS]


def test_a_copy_is_no_move(ingest, library, photos):
    ingest(library)
    shutil.copy(library / "a.png", library / "copy.png")
    assert "1 ingested. " in ingest(library / "copy.png")
    shutil.copytree(library / "trip", album := library.with_name("album"))
    assert "3 ingested. " in ingest(album, "--prune")
    assert len(ids(photos)) == 8


def test_labels_follow_the_content_however_names_are_shuffled(ingest, folder, photos, monkeypatch):
    monkeypatch.setattr(media_moves, "FILES_PER_REQUEST", 2)
    rng, names = random.Random(0), [f"{number}.png" for number in range(9)]
    for number, name in enumerate(names):
        paint(folder / name, (25 * number, 0, 0))
    ingest(folder)
    session = photos.start(names)
    for _ in range(3):
        contents = [(folder / name).read_bytes() for name in names]
        for name in names:
            (folder / name).unlink()
        names = [f"{number}.png" for number in rng.sample(range(12), 9)]
        for name, content in zip(names, contents, strict=True):
            (folder / name).write_bytes(content)
        assert "0 ingested" in ingest(folder, "--prune", "--strict")
        assert session.info().positive == names and ids(photos) == sorted(names)


def test_what_would_lose_its_labels_is_counted(ingest, library, photos):
    ingest(library)
    session = photos.start(["trip/b.png"], ["a.png", "trip/c.png"])
    (library / "trip/b.png").replace(library / "a.png")
    for name in ("trip/c.png", "trip/d.png"):
        (library / name).unlink()
    output = ingest(library)
    assert "and kept as missing: 1 file. 1 of them is labelled." in output
    assert "2 files, which --prune marks as missing. 1 of them is labelled." in output
    assert "2 files, kept as missing. 1 of them is labelled." in ingest(library, "--prune")
    assert session.info().positive == ["a.png"]


def test_a_file_that_cannot_be_renamed_fails_alone_and_is_not_pruned(ingest, library, photos):
    ingest(library)
    list(photos.upsert_stream([{"id": "x/b.png", "vectors": photos.item("a.png").vectors}]))
    (library / "trip").rename(library / "x")
    output = ingest(library, "--prune", code=1)
    assert "2 moved" in output and "x/b.png: It cannot take over from 'trip/b.png'" in output
    assert "trip/b.png" in ids(photos)


def test_a_raw_file_and_its_jpeg_are_one_photo(ingest, folder, photos, tmp_path):
    for seed, name in enumerate(["a.dng", "b.dng"]):
        write_dng(folder / name, scene(seed), scene(seed, (16, 12)))
    scene(0).save(folder / "a.jpg")
    (tmp_path / "m.csv").write_text("file,stars\na.dng,5\n")
    ingest(folder, "--metadata", tmp_path / "m.csv")
    assert ids(photos) == ["a.jpg", "b.dng"] and photos.item("a.jpg").metadata["stars"] == 5
    scene(1).save(folder / "b.jpg")
    assert "0 ingested, 2 unchanged." in ingest(folder, "--prune")
