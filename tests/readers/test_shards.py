"""Folders of shards, laid out as the programs that write them do."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from warmer.media.errors import MediaError
from warmer.readers.vector_files import holds_vectors, open_vectors

VECTORS = np.arange(36, dtype=np.float32).reshape(12, 3) / 4
IDS = [f"{at}.jpg" for at in range(12)]
TABLE = pa.table({"id": IDS, "embedding": VECTORS.tolist(), "year": [2023] * 6 + [2024] * 6})


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def spark(folder):
    pq.write_table(TABLE[:0], folder / "part-00000-c000.snappy.parquet")
    for at in range(3):
        pq.write_table(TABLE[4 * at :][:4], folder / f"part-0000{at + 1}-c000.snappy.parquet")
    (folder / "_SUCCESS").touch()
    (folder / ".part-00000-c000.snappy.parquet.crc").write_bytes(b"crc")
    pq.write_table(TABLE, made(folder / "_temporary/part-00009.parquet"))


def spark_json(folder):
    (folder / "part-00000.json").touch()
    for at in range(3):
        rows = TABLE[4 * at :][:4].to_pylist()
        (folder / f"part-0000{at + 1}.json").write_text("\n".join(map(json.dumps, rows)))


def partitioned(folder):
    pq.write_to_dataset(TABLE, folder, partition_cols=["year"])


def saved_dataset(folder):
    for at in range(2):
        name = made(folder / f"train/data-0000{at}-of-00002.arrow")
        with pa.ipc.new_stream(name, TABLE.schema) as file:
            file.write_table(TABLE[6 * at :][:6])
    (folder / "train/cache-1f2e.arrow").write_bytes(name.read_bytes())
    for name in ("dataset_dict.json", "train/state.json", "train/dataset_info.json"):
        (folder / name).write_text("{}")


def clip_retrieval(folder):
    """Its numbers have no leading zeros here, so that 10 must come after 2."""
    for at in range(12):
        np.save(made(folder / f"img_emb/img_emb_{at}.npy"), VECTORS[at : at + 1].astype("f2"))
        rows = TABLE[at : at + 1].select(["id", "year"]).rename_columns(["image_path", "year"])
        pq.write_table(rows, made(folder / f"metadata/metadata_{at}.parquet"))
    made(folder / "stats/0.json").write_text("{}")


@pytest.mark.parametrize("write", [spark, spark_json, partitioned, saved_dataset, clip_retrieval])
def test_each_layout_gives_the_whole_table(tmp_path, write):
    write(tmp_path)
    assert holds_vectors(tmp_path)
    chunks = list(open_vectors(tmp_path).chunks(3))
    assert [each for chunk in chunks for each in chunk.ids] == IDS
    assert open_vectors(tmp_path).id_hashes().tolist() == list(map(hash, IDS))
    assert np.array_equal(np.concatenate([c.vectors["default"] for c in chunks]), VECTORS)
    years = TABLE.select(["year"]).to_pylist()
    assert [row for chunk in chunks for row in chunk.metadata] == years


def test_embeddings_of_pictures_and_of_texts_are_two_features(tmp_path):
    clip_retrieval(tmp_path)
    for at in range(12):
        np.save(made(tmp_path / f"text_emb/text_emb_{at}.npy"), VECTORS[at : at + 1, :2])
    assert open_vectors(tmp_path).features == {"img_emb": 3, "text_emb": 2}
    assert open_vectors(tmp_path, vector_columns=["text_emb"]).features == {"default": 2}


def test_row_numbers_run_through_all_shards(tmp_path):
    for at in range(2):
        np.save(tmp_path / f"part_{at}.npy", VECTORS[:2])
    assert [chunk.ids for chunk in open_vectors(tmp_path).chunks(9)] == [["0", "1"], ["2", "3"]]


@pytest.mark.parametrize(
    ("write", "spoil", "message"),
    [
        (clip_retrieval, lambda f: (f / "metadata/metadata_3.parquet").unlink(), "missing shards"),
        (clip_retrieval, lambda f: np.save(f / "img_emb/img_emb_3.npy", VECTORS), "12 vectors"),
        (spark, lambda f: (f / "part-7.parquet").write_text("PAR1"), "part-7.parquet is damaged"),
        (spark, lambda f: (f / "notes.csv").write_text("a,b"), "several formats"),
        (
            spark,
            lambda f: pq.write_table(pa.table({"id": [1], "embedding": [[1.0]]}), f / "z.parquet"),
            "z.parquet has .* of length 1",
        ),
    ],
)
def test_shards_that_do_not_fit_are_refused_before_a_row_is_read(tmp_path, write, spoil, message):
    write(tmp_path)
    spoil(tmp_path)
    with pytest.raises(MediaError, match=message):
        open_vectors(tmp_path)


@pytest.mark.parametrize("name", ["a.png", "without a suffix"])
def test_a_folder_with_media_is_no_table(tmp_path, name):
    spark(tmp_path)
    Image.new("RGB", (8, 8)).save(tmp_path / name, "PNG")
    assert not holds_vectors(tmp_path)
