"""`warmer ingest` and `warmer missing`, with disks, cards and tables that come and go."""

import shutil

import pytest
from PIL import Image

from tests.media.samples import scene

NAMES = ["a.jpg", "disk/b.jpg", "disk/c.jpg", "disk/d.jpg"]


def fill(folder, first_seed=0):
    for seed, name in enumerate(NAMES, first_seed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        scene(seed).save(folder / name)
    return folder


@pytest.fixture
def ingest(run):
    return lambda path, *options: run("ingest", "c", path, "--preset", "classic", *options)


@pytest.fixture
def library(ingest, folder):
    ingest(fill(folder / "library"))
    return folder / "library"


@pytest.fixture
def photos(warmer, library):
    return warmer.collection("c")


@pytest.fixture
def is_whole(photos):
    """Whether an id has the label and the edit that `disk/b.jpg` is given here."""
    photos.change_metadata({"disk/b.jpg": {"private": True}})
    session = photos.start(["disk/b.jpg"])

    def is_whole(file_id="disk/b.jpg"):
        info, edited = session.info(), [i.id for i in photos.items() if "private" in i.metadata]
        assert edited == [each for each in info.positive if each not in info.ignored]
        return edited == [file_id]

    return is_whole


def test_a_second_table_takes_nothing_away(ingest, library, photos, is_whole, tmp_path):
    (tmp_path / "a.csv").write_text("file,year\nb.jpg,2023\nc.jpg,2024\n")
    (tmp_path / "b.csv").write_text("file,place\nb.jpg,Oslo\n")
    ingest(library, "--metadata", tmp_path / "a.csv")
    ingest(library, "--metadata", tmp_path / "b.csv")
    scene(1).rotate(180).save(library / "disk/b.jpg", quality=40)
    assert "1 ingested, 3 unchanged." in ingest(library)
    assert photos.item("disk/b.jpg").metadata.items() >= {"year": 2023, "place": "Oslo"}.items()
    assert photos.item("disk/c.jpg").metadata["year"] == 2024 and is_whole()


@pytest.mark.parametrize("options", [[], ["--upload"]])
def test_a_second_card_in_the_same_place(ingest, library, is_whole, options):
    output = ingest(fill(library, 10), *options)
    assert "has taken the id of 4 files. 1 of them is labelled." in output and not is_whole()
    assert "0 ingested, 4 back." in ingest(fill(library), *options) and is_whole()


@pytest.mark.parametrize("left", ["nothing", "an empty folder", "a link"])
def test_a_disk_that_is_away_keeps_its_labels_from_a_copy(
    run, ingest, library, is_whole, tmp_path, left
):
    away = (library / "disk").rename(library.with_name("away"))
    if left == "an empty folder":
        (library / "disk").mkdir()
    elif left == "a link":
        (library / "disk").symlink_to(away)
    shutil.copy2(away / "b.jpg", library / "copy.jpg")
    assert "1 ingested, 1 unchanged, 3 removed." in ingest(library, "--prune")
    shutil.copy2(away / "b.jpg", tmp_path / "elsewhere.jpg")
    assert "1 ingested." in ingest(tmp_path / "elsewhere.jpg")
    assert "disk/b.jpg (labelled)\n  disk/c.jpg\n" in run("missing", "c")
    if left == "a link":
        (library / "disk").unlink()
    away.replace(library / "disk")
    assert "0 ingested, 3 back, 2 unchanged." in ingest(library, "--prune") and is_whole()


def test_a_folder_that_is_copied_whole_and_then_deleted_has_moved(ingest, library, is_whole):
    shutil.copytree(library / "disk", library / "new")
    shutil.rmtree(library / "disk")
    assert "0 ingested, 3 moved" in ingest(library) and is_whole("new/b.jpg")


def test_a_missing_file_may_return_under_another_name(ingest, library, is_whole, tmp_path):
    shutil.move(library / "disk/b.jpg", tmp_path)
    ingest(library, "--prune")
    shutil.move(tmp_path / "b.jpg", library / "z.jpg")
    assert "0 ingested, 1 back, 3 unchanged." in ingest(library) and is_whole("z.jpg")


def test_missing_files_are_deleted_only_when_asked(run, ingest, library, is_whole):
    for name in NAMES[:2]:
        (library / name).unlink()
    ingest(library, "--prune")
    assert "Deleted 1 missing file." in run("missing", "c", "--prefix", "disk/", "--delete")
    assert "1 ingested, 1 back" in ingest(fill(library)) and not is_whole()


@pytest.mark.parametrize("mode", ["RGB", "F"])
def test_the_other_pages_of_a_tiff_are_named(ingest, folder, mode):
    first, *others = (Image.new(mode, (8, 8), level) for level in range(3))
    first.save(folder / "one.tif")
    first.save(folder / "scan.tif", save_all=True, append_images=others)
    assert ingest(folder).endswith(
        "out:\n  scan.tif: Pages 2 to 3 are not indexed, only the first.\n"
    )
