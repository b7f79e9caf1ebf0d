"""`warmer demo`, as a real process."""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import psutil
import pytest
from sklearn.datasets import load_digits

from tests.client.samples import paint
from tests.support.embedded import WARMER, environment
from warmer.cli import demo_server, digits
from warmer.cli.demo_collections import collection_for, collection_name
from warmer.cli.media_folders import MediaLoad
from warmer.client import Unavailable, Warmer
from warmer.readers.folders import walk
from warmer.server.settings import Settings


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def demo(*arguments, end):
    """Gives the collection once it is ready, and the output so far."""
    command = [WARMER, "demo", "--port", "0", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=environment(), start_new_session=True, **pipes) as process:
        try:
            lines = [process.stdout.readline()]
            while lines[-1] and not lines[-1].startswith("Ready"):
                lines.append(process.stdout.readline())
            link = lines[0].split()[-1]
            assert lines[-1].endswith(f"{link}\n"), lines
            url, name, key = re.fullmatch(r"(.*)/\?collection=(.*)#key=(.*)", link).groups()
            with Warmer(url, key) as warmer:
                yield warmer.collection(unquote(name)), "".join(lines)
            children = psutil.Process(process.pid).children(recursive=True)
            end(process.pid)
            assert process.stdout.read() == ""  # returns once every child has closed it too
            assert process.wait(30) == 0
            psutil.wait_procs([child for child in children if not has_ended(child)], 3)
            assert all(map(has_ended, children))
        finally:
            process.kill()


def test_a_folder_is_served_until_a_signal_and_kept_up_to_date(tmp_path):
    for name in ("a.png", "b.png"):
        paint(tmp_path / "Mes photos (été)" / name, "red")
    folder = tmp_path / "Mes photos (été)"
    arguments = folder, "--preset", "classic", "--data", folder / "warmer-data"
    with demo(*arguments, end=lambda pid: os.killpg(pid, signal.SIGINT)) as (pictures, output):
        assert pictures.info().items == 2 and "Uploading" not in output
    (folder / "b.png").unlink()
    with demo(*arguments, end=lambda pid: os.kill(pid, signal.SIGTERM)) as (pictures, output):
        assert "0 ingested, 1 unchanged, 1 removed" in output


def test_a_failed_ingest_ends_the_server(tmp_path):
    (tmp_path / "empty.jpg").touch()
    command = [WARMER, "demo", tmp_path, "--preset", "classic", "--port", "0"]
    done = subprocess.run(command, env=environment(), cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: none of the files could be ingested\n")


def test_feedback_finds_a_digit(run, warmer, folder, monkeypatch):
    sample = load_digits()
    sample.images = sample.images[:300]
    monkeypatch.setattr("sklearn.datasets.load_digits", lambda: sample)
    digits.write_digits(folder)
    run("ingest", "digits", folder, "--preset", "classic")
    shares = []
    for digit in range(10):
        right = {f"{row:04}.png" for row in np.flatnonzero(sample.target == digit)}
        session = warmer.collection("digits").start(min(right))
        shown = {hit.id for hit in session.batch(10)}
        best = session.label(shown & right, shown - right, limit=10)
        shares.append(np.mean([hit.id in right for hit in best]))
    assert np.mean(shares) > 0.85  # by chance, 0.1


def test_folders_and_presets_have_collections_of_their_own(warmer):
    folders = ["/a/photos", "/b/photos", "/", "/.写真 #1", "/" + "x" * 200]
    for folder in folders:
        for preset in ("classic", "photos"):
            warmer.create_collection(collection_name(Path(folder), preset), dim=1)
    assert len(warmer.collections()) == 2 * len(folders)


def test_a_folder_keeps_its_collection_when_another_preset_would_suit_it(warmer, folder):
    paint(folder / "a.png", "red")
    warmer.create_collection(first := collection_name(folder, "photos"), dim=1)
    assert collection_for(warmer, MediaLoad(folder), walk(folder), "media") == first
    asked = collection_for(warmer, MediaLoad(folder, "media"), walk(folder), "media")
    assert asked == collection_name(folder, "media")


def test_a_moved_folder_keeps_its_collection_and_a_copy_does_not(run, warmer, folder):
    def show(name):
        found = collection_for(warmer, MediaLoad(folder / name), walk(folder / name), "classic")
        run("ingest", found, folder / name, "--preset", "classic")
        return found

    paint(folder / "old/a.png", "red")
    first = show("old")
    (folder / "old").rename(folder / "new")
    assert [show("new"), show("new")] == [first, first]
    paint(folder / "old/a.png", "red")
    assert first != show("old") == show("old")

    for colour in ("red", "green", "blue"):
        paint(folder / f"disk/{colour}.png", colour)
    whole = show("disk")
    shutil.copytree(folder / "disk", folder / "some", ignore=shutil.ignore_patterns("blue.png"))
    (folder / "disk").rename(folder / "unplugged")
    assert show("some") != whole
    (folder / "unplugged").rename(folder / "disk")
    assert show("disk") == whole


def test_only_the_default_port_gives_way():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with demo_server._listen(Settings.model_construct(set(), port=port)) as listener:
            assert listener.getsockname()[1] > port
        with pytest.raises(Unavailable, match=f"port {port}"):
            demo_server._listen(Settings(port=port))
