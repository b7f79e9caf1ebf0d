"""`warmer ingest` on folders of media."""

import json
import os
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pytest

from tests.client.samples import paint
from tests.media.samples import beeps, scene, write_sound, write_video
from warmer.cli import media_sending

NAMES = ["a.png", "trip/b é.PNG", "trip/写真.jpg"]


@pytest.fixture
def ingest(run):
    return lambda path, *options, code=0: run(
        "ingest", "c", path, "--preset", "classic", *options, code=code
    )


@pytest.fixture
def items(warmer):
    return lambda: {item.id: item.metadata for item in warmer.collection("c").items()}


def fill(folder):
    for name, colour in zip(NAMES, ["red", "green", "blue"], strict=True):
        paint(folder / name, colour)
    return folder


def named_in(requests):
    return [file["id"] for request in requests for file in json.loads(request.body)["files"]]


def test_bad_files_fail_alone_and_are_named(ingest, items, folder):
    fill(folder)
    for name in ("[red]\x1b[2J.jpg", ".hidden.png", "a.xmp", "notes.txt"):
        (folder / name).write_text("text")
    paint(folder / ("é" * 120 + "/").join("vwxyz") / ("é" * 50 + ".png"), "red")
    output = ingest(folder, code=1)
    assert "1 hidden, 1 sidecars, 1 not media" in output
    assert "3 ingested, 2 failed" in output and "bytes of UTF-8" in output
    assert "  [red]\\x1b[2J.jpg: " in output and "Uploading" not in output
    assert sorted(items()) == NAMES
    assert "3 unchanged" in ingest(folder, code=1)
    assert "0 ingested, 1 failed" in ingest(folder / "[red]\x1b[2J.jpg", code=1)


def test_what_is_passed_over_can_be_listed_and_media_fails_a_strict_run(ingest, items, folder):
    for name in ("a.xmp", "notes.txt", "trip/写真.NEF"):
        (fill(folder) / name).write_text("text")
    assert "notes.txt" not in ingest(folder, "--strict")
    output = ingest(folder, "--list-passed-over")
    assert "not media:\n  notes.txt" in output and "JPEG:\n  trip/写真.NEF" in output
    (folder / "layers.xcf").write_text("gimp xcf")
    assert "unsupported formats:\n  layers.xcf" in ingest(folder, "--strict", code=1)
    assert sorted(items()) == NAMES


def test_outside_the_media_roots_files_are_uploaded(ingest, items, warmer, tmp_path):
    fill(tmp_path)
    (tmp_path / "huge.jpg").write_bytes(bytes(25 * 2**20))  # past the server's upload limit
    output = ingest(tmp_path, code=1)
    assert "Uploading" in output and "huge.jpg: The file cannot be sent" in output
    assert sorted(items()) == NAMES
    content = (tmp_path / "a.png").read_bytes()
    (tmp_path / "a.png").unlink()
    warmer.download(warmer.collection("c").item("a.png").media_url, tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == content


def test_a_link_that_leaves_the_roots_is_uploaded_alone(ingest, items, relay, folder, tmp_path):
    (fill(folder) / "0.png").symlink_to(paint(tmp_path / "far.png", "pink"))
    ingest(folder, "--url", relay.url)
    (upload,) = relay.sent("POST", "/media")
    assert upload.body.count(b"filename=") == 1 and len(items()) == 4


def test_a_second_run_sends_only_what_changed(ingest, items, relay, folder):
    ingest(fill(folder))
    before = (folder / "a.png").stat()
    paint(folder / "a.png", "yellow")
    os.utime(folder / "a.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    paint(folder / "new.png", "white")
    (folder / NAMES[1]).unlink()
    output = ingest(folder, "--url", relay.url)
    assert named_in(relay.sent("POST", "/local")) == ["a.png", "new.png"]
    assert "2 ingested, 1 unchanged" in output and "Gone from the folder: 1 file" in output
    assert NAMES[1] in items()


def test_pruning_takes_only_what_has_gone_from_this_folder(
    ingest, items, folder, tmp_path, monkeypatch
):
    ingest(fill(folder))
    ingest(paint(tmp_path / "elsewhere.png", "white"))
    (folder / "a.png").unlink()
    paint(folder / "z.png", "pink")

    def scandir(path, real=os.scandir):  # permissions do not bind root
        if path == folder / "trip":
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert "1 removed" in ingest(folder, "--prune", code=1)
    assert set(items()) == {"elsewhere.png", "z.png", *NAMES[1:]}
    (folder / "z.png").unlink()
    assert "holds no pictures" in ingest(folder, "--prune", code=1)
    assert len(items()) == 4


def test_two_folders_with_the_same_names(ingest, items, folder):
    ingest(fill(folder / "one"))
    assert "taken the id" not in ingest(fill(folder / "two"), "--id-prefix", "two/", "--prune")
    assert len(items()) == 6
    assert "0 ingested, 3 unchanged" in ingest(folder / "two")


def test_an_interrupted_run_resumes(ingest, items, relay, folder, monkeypatch):
    monkeypatch.setattr(media_sending, "FILES_PER_JOB", 1)
    monkeypatch.setattr(media_sending, "JOBS_UNDER_WAY", 1)
    relay.spoil("POST", "/local", None, None, (500, {}))
    ingest(fill(folder), "--url", relay.url, code=1)
    relay.requests.clear()
    ingest(folder, "--url", relay.url)
    assert named_in(relay.sent("POST", "/local")) == NAMES[2:] and sorted(items()) == NAMES


def test_the_first_files_to_arrive_are_from_all_over_the_folder(
    ingest, items, relay, folder, monkeypatch
):
    for at in range(40):
        paint(folder / str(at // 10) / f"{at}.png", "red")
    monkeypatch.setattr(media_sending, "FILES_PER_JOB", 4)
    monkeypatch.setattr(media_sending, "JOBS_UNDER_WAY", 1)
    relay.spoil("POST", "/local", None, (500, {}))
    ingest(folder, "--url", relay.url, code=1)
    assert sorted(each["folder"] for each in items().values()) == ["0", "1", "2", "3"]


def test_a_precision_needs_a_model_and_a_new_collection(ingest, folder):
    assert "is for a Hugging Face model" in ingest(fill(folder), "--precision", "int8", code=1)
    ingest(folder)
    assert "was not made with int8" in ingest(folder, "--precision", "int8", code=1)


def test_metadata_is_joined_and_follows_its_file(ingest, items, folder, tmp_path):
    def tags(text):
        (tmp_path / "m.csv").write_text(f"file,tag\n{text}\n")
        output = ingest(folder, "--metadata", tmp_path / "m.csv")
        return output, [items()[name].get("tag") for name in NAMES]

    fill(folder)
    output, found = tags(
        f"{folder}/a.png,x\n{normalize('NFD', 'b é.png').replace(' ', chr(0xA0))},007\nlost.png,y"
    )
    assert found == ["x", "007", None] and "such as 'lost.png'" in output
    assert "3 unchanged" in ingest(folder) and items()["a.png"]["tag"] == "x"
    assert tags("trip\\b é.PNG,new\n写真,z")[1] == ["x", "new", "z"]
    assert tags("a.png,\n写真,z")[1] == [None, "new", "z"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("a.png,1", "could be"), ("lost.png,1", "no row"), ("x/b.png,1\nb.png,2", "two different")],
)
def test_metadata_that_cannot_be_joined_changes_nothing(ingest, warmer, folder, rows, cause):
    for name in ("x/a.png", "y/a.png", "x/b.png"):
        paint(folder / name, "red")
    (folder / "m.csv").write_text(f"file,tag\n{rows}\n")
    assert cause in ingest(folder, "--metadata", folder / "m.csv", code=1)
    assert warmer.collections() == []


@pytest.mark.parametrize(
    ("names", "flags", "preset", "said"),
    [
        (["tone.WAV"], [], "audio", "--preset sounds"),
        (["a.png", "mute.mkv"], [], "photos", "--preset classic"),
        (["a.png", "tone.WAV"], [], "media", "clap"),
        (["mute.mkv", "talkie.mkv"], [], "media", "siglip"),
        (["talkie.mkv"], ["--regions"], "photos", "siglip"),
    ],
)
def test_the_default_preset_follows_the_files(run, relay, folder, names, flags, preset, said):
    tone = beeps(440, 2, 48_000, 1)
    for path in (folder / name for name in names):
        if path.suffix == ".mkv":
            write_video(path, [scene(0)], sound=tone if path.stem == "talkie" else None)
        elif path.suffix == ".png":
            paint(path, "red")
        else:
            write_sound(path, tone, 48_000)
    relay.spoil("POST", "/collections", (500, {}))  # before any download
    output = run("ingest", "c", folder, "--url", relay.url, *flags, code=1)
    assert json.loads(relay.sent("POST", "/collections")[0].body)["preset"] == preset
    assert f"with the {preset} preset" in output and said in output


def test_a_collection_keeps_its_preset_and_says_what_that_leaves_out(run, folder):
    write_video(folder / "a.mkv", [scene(0)], sound=beeps(440, 2, 48_000, 1))
    assert "a.mkv: The pictures are not" in run("ingest", "s", folder, "--preset", "sounds")
    assert "other encoders (sounds)" in run("ingest", "s", folder, "--preset", "classic", code=1)


@pytest.mark.parametrize(
    ("path", "options", "cause"),
    [
        ("absent", [], "no file or folder"),
        (".", ["--distance", "chi2"], "only for vectors"),
        ("a.png", ["--prune"], "only for a folder"),
    ],
)
def test_misuse_is_one_line(ingest, folder, path, options, cause):
    (line,) = ingest(Path(fill(folder), path), *options, code=1).splitlines()
    assert cause in line


def test_subtitles_beside_a_video_are_followed_as_they_change(ingest, items, folder):
    def said():
        return [each.get("speech") for each in items().values()]

    write_video(folder / "a.mp4", [scene(0)] * 20)
    for line in ("Hello", "Goodbye"):
        (folder / "a.en.srt").write_text(f"1\n00:00:00,500 --> 00:00:01,500\n{line}\n")
        assert "1 ingested" in ingest(folder)
        assert said() == [line]
    assert "1 unchanged" in ingest(folder, "--speech")
    (folder / "a.en.srt").unlink()
    ingest(folder)
    assert said() == [None]


def test_the_step_is_kept_and_what_it_skips_is_said(run, items, folder):
    write_sound(folder / "night.wav", np.random.default_rng(0).normal(0, 0.1, 25_000), 1000)
    assert "--step must be from 0.1 to 600" in run("ingest", "c", folder, "--step", "0", code=1)
    assert "night.wav: A step of 10 s skips" in run(
        "ingest", "c", folder, "--step", "10", "--preset", "sounds"
    )
    output = run("ingest", "c", folder, "--strict")
    assert "1 unchanged" in output and "A step of 10 s skips" in output
    assert len(items()) == 3
    output = run("ingest", "c", folder, "--step", "5")
    assert "1 ingested" in output and "Left out" not in output
    assert sorted(items()) == sorted(f"night.wav#t={time}" for time in range(0, 21, 5))
