import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import psutil
import pytest
from PIL import Image

from tests.media.samples import beeps, quarters, write_sound, write_video
from warmer.media.child_process import ChildLostError, ChildProcess
from warmer.media.encoders.presets import preset_encoders
from warmer.media.encoders.specs import NEURAL, EncoderSpec
from warmer.media.errors import MediaError, PoolClosedError
from warmer.media.pool import MediaPool


@pytest.fixture
def child():
    with closing(ChildProcess()) as child:
        yield child


def test_a_child_that_hangs_or_crashes_is_replaced(child):
    first = child.run(30, os.getpid)
    with pytest.raises(ChildLostError, match=r"limit of 0\.2 s"):
        child.run(0.2, time.sleep, 600)
    assert not psutil.pid_exists(first)
    with pytest.raises(ChildLostError, match="crashed"):
        child.run(30, os._exit, 1)
    assert child.run(30, abs, -1) == 1


def test_a_child_killed_while_idle_fails_no_call(child):
    os.kill(child.run(30, os.getpid), signal.SIGKILL)
    assert child.run(30, abs, -1) == 1


def test_closing_ends_a_call_and_its_process(child):
    pid = child.run(30, os.getpid)
    with ThreadPoolExecutor() as threads:
        call = threads.submit(child.run, 600, time.sleep, 600)
        time.sleep(0.2)
        child.close()
        assert isinstance(call.exception(30), PoolClosedError)
    assert not psutil.pid_exists(pid)


def test_the_same_bytes_give_the_same_vectors_in_any_process_and_order(pool, tmp_path):
    rng = np.random.default_rng(0)
    seen = [write_video(tmp_path / "a.mp4", [quarters()] * 30)]
    for at in range(12):
        seen.append(tmp_path / f"{at}.jpg")
        quarters(rng.integers(0, 256, (4, 3))).save(seen[-1])
    heard = [
        write_sound(tmp_path / f"{hz}.m4a", beeps(hz, 2, 8000), 8000, "aac") for hz in (99, 800)
    ]

    def vectors(pool, paths, preset):
        results = pool.encode_files(paths, preset_encoders(preset))
        return [[part.vectors for part in result.parts] for result in results]

    with closing(MediaPool(2, 60, 1 << 30)) as other:
        for paths, preset in ((seen, "classic"), (heard, "sounds")):
            backwards = vectors(other, paths[::-1], preset)
            np.testing.assert_equal(vectors(pool, paths, preset), backwards[::-1])


def test_small_files_share_calls_and_one_that_crashes_its_call_fails_alone(
    see, tmp_path, monkeypatch
):
    paths, calls, run = [tmp_path / f"{at}.png" for at in range(20)], [], MediaPool._run
    for at, path in enumerate(paths):
        Image.new("RGB", (8 + at, 8)).save(path)

    def crashing(self, effort, function, files, needs):
        calls.append(len(files))
        if paths[17] in dict(files):
            return run(self, effort, os._exit, 1)
        return run(self, effort, function, files, needs)

    monkeypatch.setattr(MediaPool, "_run", crashing)
    results = see(*paths)
    assert results.pop(17).reason == "Decoding the file crashed or ran out of memory."
    assert [each.metadata["width"] - 8 for each in results] == [*range(17), 18, 19]
    assert calls == [16, 4, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (EncoderSpec("sift"), "Choose one of: rgb_histogram"),
        (EncoderSpec("rgb_histogram", "some/model"), "takes no model"),
        (EncoderSpec("rgb_histogram", revision="0"), "as a new feature"),
    ],
)
def test_an_encoder_that_cannot_be_used(pool, spec, message):
    with pytest.raises(MediaError, match=message):
        pool.describe(spec)


def test_text_needs_a_model(pool):
    with pytest.raises(MediaError, match="photos preset"):
        pool.encode_text("a dog", preset_encoders("classic"))


def test_without_the_extra_the_error_names_the_install_command(pool, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    monkeypatch.syspath_prepend(tmp_path)  # children inherit sys.path
    with pytest.raises(MediaError, match=r'needs torch.*pip install "\.\[models\]"'):
        pool.describe(EncoderSpec(NEURAL, "some/model"))
