"""What people have in Python goes in as it is."""

import io
import wave
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from PIL import Image

from tests.client.samples import paint
from warmer.client import Invalid, packing, uploads

VECTORS = [[1.0, 0.5], [0.25, 2.0]]
COLUMNS = {
    "id": [1, 2],
    "embedding": VECTORS,
    "taken": [datetime(2024, 5, 6, 7, 8, tzinfo=UTC), None],
    "price": [Decimal("1.50"), Decimal("3.00")],
    "size": [None, 0.5],
    "tags": [["a", "b"], []],
}
METADATA = [
    {"taken": "2024-05-06T07:08:00+00:00", "price": 1.5, "tags": ["a", "b"]},
    {"price": 3, "size": 0.5, "tags": []},
]
TABLES = {
    "pandas": lambda: pd.DataFrame(COLUMNS, index=[9, 4]),
    "pandas from Arrow": lambda: pa.table(COLUMNS).to_pandas(),
    "pandas on Arrow": lambda: pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": lambda: pl.DataFrame(COLUMNS),
    "Polars arrays": lambda: pl.DataFrame(COLUMNS).cast({"embedding": pl.Array(pl.Float32, 2)}),
    "Arrow": lambda: pa.table(COLUMNS),
    "Hugging Face": lambda: datasets.Dataset(pa.table(COLUMNS).take([1, 0])).select([1, 0]),
    "dict": lambda: COLUMNS,
}


@pytest.fixture
def collection(warmer):
    return warmer.create_collection("c", dim=2)


def stored(collection):
    items = sorted(collection.items(), key=lambda item: item.id)
    return [(i.id, collection.item(i.id).vectors["default"], i.metadata) for i in items]


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_goes_in_whole_or_by_its_columns(collection, kind):
    table = TABLES[kind]()
    collection.upsert_table(table, vectors="embedding")
    assert stored(collection) == list(zip("12", VECTORS, METADATA, strict=True))
    collection.upsert(table["id"], table["embedding"], table)
    assert [(name, vector, each["id"]) for name, vector, each in stored(collection)] == [
        ("1", VECTORS[0], 1),
        ("2", VECTORS[1], 2),
    ]


def test_columns_fill_features_and_an_items_own_fields(warmer):
    collection = warmer.create_collection("c", features={"a": {"dim": 2}, "b": {"dim": 1}})
    frame = pd.DataFrame({"a": VECTORS, "b": [[1], [2]], "file": [7, None], "at": [1.5, None]})
    collection.upsert_table(frame, ids=frame.index, parent="file", time="at")
    first, second = collection.item(0), collection.item(1)
    assert (first.parent, first.time, first.metadata) == ("7", 1.5, {})
    assert (second.parent, second.vectors) == (None, {"a": VECTORS[1], "b": [2]})


def test_tensors_go_in(collection):
    torch = pytest.importorskip("torch")
    vectors = torch.tensor(VECTORS, dtype=torch.bfloat16, requires_grad=True)
    for form in (vectors, list(vectors)):
        collection.upsert(torch.tensor([1, 2]), form, [{"n": n} for n in torch.arange(2)])
        assert stored(collection) == [("1", VECTORS[0], {"n": 0}), ("2", VECTORS[1], {"n": 1})]
    assert [hit.id for hit in collection.search(torch.tensor(1), vector=vectors[1])] == ["2"]


def test_values_of_numpy_and_pandas_keep_their_meaning(collection):
    given = {
        "numpy": np.datetime64("2024-05-06T07:08:09", "ns"),
        "pandas": pd.Timestamp("2024-05-06 07:08:09"),
        "days": np.array(["2024-05-06"], "datetime64[D]"),
        "lengths": [np.timedelta64(1500_000_000, "ns"), pd.Timedelta("2s"), timedelta(minutes=1)],
        "gaps": [pd.NA, pd.NaT, np.datetime64("NaT", "ns"), Decimal("NaN")],
        "code": Decimal(2**60 + 1),
    }
    collection.upsert(["a"], VECTORS[:1], [given])
    assert collection.item("a").metadata == {
        "numpy": "2024-05-06T07:08:09",
        "pandas": "2024-05-06T07:08:09",
        "days": ["2024-05-06"],
        "lengths": [1.5, 2, 60],
        "gaps": [None] * 4,
        "code": 2**60 + 1,
    }
    assert len(list(collection.items({"numpy": {"$gte": date(2024, 5, 6)}}))) == 1


def test_a_whole_float_is_the_same_id_as_the_number(collection):
    collection.upsert([1, 2], VECTORS)
    collection.upsert(np.array([2.0]), VECTORS[:1])
    collection.change_metadata({1.0: {"n": 1}})
    assert stored(collection) == [("1", VECTORS[0], {"n": 1}), ("2", VECTORS[0], {})]
    session = collection.start(pd.Series([2.0]), weights=pd.Series({2.0: 0.5}))
    assert session.info().weights == {collection.item(2.0).id: 0.5}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"id": [1, 2.5]}, "whole number, not 2.5"),
        ({"id": [1, None]}, "whole number, not nan"),
        ({"id": [True, False]}, "whole number, not True"),
        ({"id": [1, 2.0**60]}, "lost digits"),
        ({"embedding": [[1, 2], None]}, "row 1 of the vectors.* not None"),
        ({"embedding": [[1, 2], [1]]}, "row 0 has 2 numbers, and row 1 has 1"),
        ({"embedding": ["[1, 2]", "[3, 4]"]}, r"row 0 of the vectors.* not '\[1, 2\]'"),
        ({"size": [b"a", b"b"]}, "leave out the column 'size'"),
    ],
)
def test_a_bad_column_is_named_and_changes_nothing(collection, changes, cause):
    with pytest.raises(Invalid, match=cause):
        collection.upsert_table(pd.DataFrame(COLUMNS | changes), vectors="embedding")
    assert collection.info().items == 0


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (pd.DataFrame({"key": [1]}), "no column 'id'; give `ids`. Its columns: 'key'"),
        (pl.LazyFrame({"id": [1]}), "not a LazyFrame"),
        ({"train": pa.table({"id": [1]})}, "one of these tables: 'train'"),
    ],
    ids=["no ids", "lazy", "splits"],
)
def test_what_is_no_table_of_items_is_refused(collection, table, cause):
    with pytest.raises(Invalid, match=cause):
        collection.upsert_table(table)


def test_lists_are_packed_as_arrays_are(monkeypatch):
    expected = list(packing.pack_rows({"v": np.array(VECTORS)}))
    monkeypatch.setattr(packing, "HAS_NUMPY", False)
    for form in (VECTORS, pa.array(VECTORS), pl.Series(VECTORS)):
        assert list(packing.pack_rows({"v": form})) == expected


def test_a_dataset_goes_in_with_its_pictures(warmer, tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "FILES_PER_JOB", 1)
    blue = paint(tmp_path / "blue.png", "blue")
    cells = [
        {"bytes": paint(tmp_path / "red.png", "red").read_bytes(), "path": "elsewhere.png"},
        {"bytes": None, "path": str(blue)},
        {"bytes": b"no picture", "path": None},
        None,
    ]
    dataset = datasets.Dataset.from_dict({"image": cells, "label": [5, 6, 7, 8]})
    dataset = dataset.cast_column("image", datasets.Image())
    pictures = warmer.create_collection("p", preset="classic")
    result = pictures.upload_table(dataset, files="image", ids=range(4))
    assert (result.ingested, [each.id for each in result.failed]) == (2, ["2", "3"])
    best = next(pictures.search(file=dataset[1]["image"]))
    assert (best.id, best.metadata["label"]) == ("1", 6)
    warmer.download(best.media_url, tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == blue.read_bytes()


def test_a_pillow_image_stays_upright():
    (tags := Image.Exif())[0x0112] = 6
    Image.new("RGB", (8, 4)).save(file := io.BytesIO(), "JPEG", exif=tags)
    assert Image.open(io.BytesIO(packing.content_of(Image.open(file)))).getexif()[0x0112] == 6


def test_a_dataset_goes_in_with_its_sounds_which_then_play(warmer):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes((9000 * np.sin(np.arange(8000) / 3)).astype("<i2").tobytes())
    table = pa.table({"id": ["tone"], "audio": [{"bytes": file.getvalue(), "path": "tone.wav"}]})
    dataset = datasets.Dataset(table).cast_column("audio", datasets.Audio())
    sounds = warmer.create_collection("s", preset="sounds")
    assert sounds.upload_table(dataset, files="audio").ingested == 1
    assert '<audio controls preload="metadata" src="data:audio/' in sounds.items()._repr_html_()
