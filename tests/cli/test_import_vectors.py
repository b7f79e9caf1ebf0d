"""`warmer import`."""

import numpy as np
import pytest

from tests.client.samples import blobs
from warmer.client import NotFound


def test_it_creates_the_collection_and_says_what_it_did(run, warmer, folder, monkeypatch):
    np.savez(folder / "v.npz", ids=["a", "b", "a"], x=(x := blobs(2)[[0, 1, 0]]), y=abs(x))
    (folder / "m.csv").write_text("id,tag\nb,x\nlost,y\n")
    monkeypatch.chdir(folder)
    options = "--distance", "y=chi2", "--dtype", "float16", "--metadata", "m.csv"
    said = run("import", "c", "v.npz", *options, "--id-prefix", "p/")
    assert "Ids: 'ids'." in said and "fit no id, such as 'lost'" in said
    assert "Copies of an earlier row, which add no item: v.npz, row 2 ('a')." in said
    assert "Loaded 3 rows. 'c' has 2 items.\n1 row replaced an item" in said
    feature = warmer.collection("c").info().features["y"]
    assert (feature.distance, feature.dtype) == ("chi2", "float16")
    assert warmer.collection("c").item("p/b").metadata == {"tag": "x"}

    assert "uses chi2 for 'y'" in run("import", "c", "v.npz", "--distance", "cosine", code=1)
    assert warmer.job(run("import", "c", "v.npz", "--detach").strip()).wait().rows == 3


def test_a_failure_says_how_far_it_came_and_leaves_no_empty_collection(run, warmer, folder):
    np.save(folder / "v_0.npy", blobs(2))
    np.save(folder / "v_1.npy", 0 * blobs(2))
    said = run("import", "c", folder, code=1)
    assert "Stopped; the first 2 rows are in." in said and "item '2': the vector" in said
    run("import", "empty", folder / "v_1.npy", code=1)
    with pytest.raises(NotFound):
        warmer.collection("empty").info()
