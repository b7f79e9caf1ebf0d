import os

import pytest

from tests.media.samples import quarters, scene, write_video
from tests.media.stills import exif, live_exif, write_dng
from warmer.media.errors import MediaError
from warmer.readers.folders import Why, walk
from warmer.readers.pairs import comparing


def test_every_entry_is_listed_failed_or_counted(tmp_path):
    media = ["A.JPG", "b.NEF", "no extension", "wrong.txt", "旅行/день 1/ü #1?.HeIc"]
    hidden = [".DS_Store", "._A.JPG", ".git/a.jpg", "Thumbs.db", "@eaDir/a.jpg"]
    for name in [*media, *hidden, "A.JPG.xmp", "A.AAE", "a.NEF"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        quarters().save(tmp_path / name, "jpeg")
    for name in ("notes.txt", "layers.xcf"):
        (tmp_path / name).write_text("Day one")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "gone.jpg").symlink_to(tmp_path / "nothing")
    os.mkfifo(tmp_path / "pipe.wav")
    os.mkfifo(tmp_path / "pipe")
    listing = walk(tmp_path)
    assert listing.files == [(name, tmp_path / name) for name in media]
    assert [name for name, _ in listing.failed] == ["gone.jpg", "pipe.wav"]
    assert {why: names for why in Why if (names := listing.named(why))} == {
        Why.HIDDEN: [".DS_Store", "._A.JPG", ".git", "@eaDir", "Thumbs.db"],
        Why.SIDECAR: ["A.AAE", "A.JPG.xmp"],
        Why.RAW_TWIN: ["a.NEF"],
        Why.FOLDER_LINK: ["loop"],
        Why.UNSUPPORTED: ["layers.xcf"],
        Why.OTHER: ["notes.txt", "pipe"],
    }


def test_bins_snapshots_and_previews_are_passed_over(tmp_path):
    taken = [
        "Cache/a.jpg",
        "L/Lightroom Library.lrlibrary/0a1c/originals/a.jpg",
        "L/Mobile Downloads.lrdata/a.jpg",
        "Old.aplibrary/Masters/a.jpg",
        "Photos Library.photoslibrary/originals/A/a.jpg",
        "recycled/previews/a.jpg",
    ]
    bins = ["#recycle", "$RECYCLE.BIN", "2024/#snapshot", "@Recently-Snapshot", "@Recycle"]
    previews = [
        "2024/CaptureOne/Cache",
        "L/Catalog Smart Previews.lrdata",
        "L/Lightroom Library.lrlibrary/0a1c/previews",
        "Old.aplibrary/Thumbnails",
        "Photos Library.photoslibrary/resources",
        "iPhoto Library.photolibrary/Previews",
    ]
    for name in [*taken, *(f"{folder}/a.jpg" for folder in bins + previews)]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    listing = walk(tmp_path)
    assert [name for name, _ in listing.files] == taken
    assert (listing.named(Why.BIN), listing.named(Why.PREVIEWS)) == (bins, previews)
    assert walk(tmp_path / "Photos Library.photoslibrary").named(Why.PREVIEWS) == ["resources"]
    assert all(walk(tmp_path / named).files for named in bins + previews)


def test_a_raw_file_is_its_namesake_only_if_they_hold_one_shot(tmp_path):
    leica = exif("2024:01:15 18:30:06")
    leica.update({271: "Leica", 272: "Q"})
    jpegs = {
        "tagged": (1, leica),  # the tags are enough
        "bare": (0, b""),
        "other year": (0, exif("2019:01:15 18:30:05")),
        "other camera": (1, exif()),
        "other scene": (1, b""),
    }
    for stem, (seed, tags) in jpegs.items():
        write_dng(tmp_path / f"{stem}.DNG", scene(0), scene(0))
        scene(seed).save(tmp_path / f"{stem}.jpg", exif=tags)
    with comparing() as compare:
        listing = walk(tmp_path, compare)
    assert listing.twins == {"bare.DNG": "bare.jpg", "tagged.DNG": "tagged.jpg"}
    assert len(listing.files) == 8


def write_film(path, identifier):
    tags = {"com.apple.quicktime.content.identifier": identifier} if identifier else {}
    return write_video(path, [scene(0)] * 2, tags=tags, movflags="use_metadata_tags")


def test_a_live_photo_is_known_by_its_identifier(tmp_path):
    for name, identifier in {
        "a.JPG": "A",
        "a (edited).jpg": "A",
        "c.jpg": "C",
        "d.jpg": "D",
    }.items():
        scene(0).save(tmp_path / name, exif=live_exif(identifier * 36))
    scene(0).save(tmp_path / "b.heic", "avif", exif=live_exif("B" * 36))  # it has HEIC's boxes
    for name, identifier in {"a.MOV": "A", "b_3.mov": "B", "c.mov": "X", "d.mp4": ""}.items():
        write_film(tmp_path / name, identifier * 36)
    (tmp_path / "damaged.mov").write_text("text")
    listing = walk(tmp_path)
    assert listing.twins == {"a.MOV": "a.JPG", "b_3.mov": "b.heic"}
    assert listing.named(Why.LIVE_FILM) == ["a.MOV", "b_3.mov"] and len(listing.files) == 8


def test_one_file_and_a_missing_folder(tmp_path):
    (tmp_path / "a.jpg").touch()
    assert walk(tmp_path / "a.jpg").files == [("a.jpg", tmp_path / "a.jpg")]
    with pytest.raises(MediaError, match="no folder or file"):
        walk(tmp_path / "missing")
