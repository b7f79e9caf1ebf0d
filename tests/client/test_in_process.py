"""Warmer in the caller's process."""

import gc
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tests.client.samples import blobs, paint
from tests.client.test_aio import run
from tests.support.embedded import Embedded, environment
from warmer.client import Conflict, Forbidden, Invalid, Problem, Warmer
from warmer.client.aio import AsyncWarmer

# It has no `__main__` guard, closes nothing, and ends while a job is running.
SCRIPT = """
import sys

def refuse_network(event, arguments):
    assert event not in ("socket.bind", "socket.connect"), arguments

sys.addaudithook(refuse_network)
print("started")
import torch
from warmer.client import Warmer

torch.set_num_threads(2)
torch.ones(300, 300) @ torch.ones(300, 300)
points = Warmer(":memory:").create_collection("points", dim=8)
points.upsert(range(2500), torch.eye(8)[torch.arange(2500) % 8] + torch.rand(2500, 8) / 20)
points.wait_until_indexed()
print(int(next(points.search(positive=[3])).id) % 8, torch.get_num_threads())

pictures = Warmer(path="data").create_collection("pictures", preset="classic")
pictures.upload(["red.png", "blue.png"]).wait()
pictures.start("red.png", "blue.png", name="reds").save_concept("red")
print(pictures.upload({str(number): "red.png" for number in range(20)}).id)
"""


def test_a_plain_script_with_pytorch_writes_a_folder_that_can_be_served(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "script.py").write_text(SCRIPT)
    (temporary := tmp_path / "temporary").mkdir()
    red, _ = (paint(tmp_path / f"{colour}.png", colour) for colour in ("red", "blue"))
    variables = environment(exact_items=2000, metrics_port=1, api_key="of another server")
    done = subprocess.run(
        [sys.executable, "script.py"],
        cwd=tmp_path,
        env=variables | {"TMPDIR": str(temporary)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    started, found, job = done.stdout.splitlines()
    assert (started, found, list(temporary.glob("warmer*"))) == ("started", "3 2", [])

    with Embedded(tmp_path) as server, Warmer(server.url) as warmer:
        result, pictures = warmer.job(job).wait(), warmer.collection("pictures")
        assert (result.ingested, result.failed) == (20, [])
        assert [each.name for each in pictures.sessions()] == ["reds"]
        assert pictures.concept("red").score_file(red).match
        with pytest.raises(Conflict, match="another Warmer is using"):
            Warmer(path=server.data)


def test_clients_share_a_folder_until_it_is_deleted(tmp_path):
    folder = tmp_path / "data"
    with Warmer(path=folder) as first:
        first.create_collection("c", dim=8)
        key = first.create_key("search").key
        with Warmer(path=folder, api_key=key) as reader, pytest.raises(Forbidden):
            reader.collection("c").delete()
        assert len(first.collections()) == 1
        shutil.rmtree(folder)
        with Warmer(path=folder) as second:
            assert second.collections() == []
            with pytest.raises(Problem, match="has been closed"):
                first.create_collection("lost", dim=8)


def test_an_engine_leaves_the_process_as_it_was_and_ends_when_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with threadpool_limits(2, "blas"):
        before, threads = (
            (threadpool_info(), sys.getswitchinterval(), gc.get_threshold()),
            set(threading.enumerate()),
        )
        points = Warmer(":memory:").create_collection("c", dim=8)
        gc.collect()
        points.upsert(range(30), blobs(30))
        with ThreadPoolExecutor(3) as pool:
            best = list(pool.map(next, map(points.search, range(3))))
        assert [int(hit.id) % 3 for hit in best] == [0, 1, 2]
        assert all(each in threadpool_info() for each in before[0])
        assert (sys.getswitchinterval(), gc.get_threshold()) == before[1:]
    assert len(list(tmp_path.iterdir())) == 1
    del points
    gc.collect()
    for thread in set(threading.enumerate()) - threads:
        if thread.name == "warmer-closing":
            thread.join()
    assert list(tmp_path.iterdir()) == []


def test_asyncio_reaches_it_too(in_process, engine_folder, tmp_path):
    async def main():
        async with AsyncWarmer(path=engine_folder) as warmer:
            pictures = await warmer.create_collection("p", preset="classic")
            await (await pictures.upload(paint(tmp_path / "red.png", "red"))).wait()
            return (await pictures.items().head())._repr_html_()

    assert "data:image/jpeg;base64," in run(main())


def test_what_needs_a_server_is_refused(in_process, tmp_path):
    points = in_process.create_collection("c", dim=8)
    points.upsert(range(30), blobs(30))
    with pytest.raises(Invalid, match="links need a server"):
        points.start([0]).export(tmp_path / "m.csv", include=["links"])
    with pytest.raises(Invalid, match="not both"):
        Warmer(":memory:", path=tmp_path)
