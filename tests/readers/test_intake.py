"""The checks that the rows of every source pass."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from warmer.readers.intake import check_ids, checked
from warmer.readers.vector_files import open_vectors
from warmer.schemas.problems import Invalid
from warmer.storage.features import Feature


def csv(text):
    def write(folder, **options):
        (folder / "a.csv").write_text(text)
        return open_vectors(folder / "a.csv", **options)

    return write


def lines(*ids):
    def write(folder):
        rows = ({"id": name, "vector": [1, at]} for at, name in enumerate(ids))
        (folder / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return open_vectors(folder / "a.jsonl")

    return write


def splits(folder, **options):
    for value, name in enumerate(["test", "train"]):
        (folder / name).mkdir()
        table = pa.table({"id": [0, 1], "vector": [[1.0, value], [2.0, value]]})
        pq.write_table(table, folder / name / "data.parquet")
    return open_vectors(folder, **options)


def paired(folder, **options):
    np.save(folder / "a.npy", np.eye(3))
    (folder / "a.csv").write_text("file\na.wav\nb.wav\na.wav\n")
    return open_vectors(folder / "a.npy", metadata=folder / "a.csv", **options)


windows = csv("file,time,v0,v1\na.wav,0,1,0\nb.wav,0,0,1\na.wav,5,1,1\n")


@pytest.mark.parametrize(
    ("opened", "message"),
    [
        (windows, "a.csv, line 4: the id 'a.wav' is also that of a.csv, line 2, .* from 'file'"),
        (paired, "a.csv, line 4: the id 'a.wav' is also that of a.csv, line 2"),
        (splits, "train/data.parquet, row 0: .* of test/data.parquet, row 0, .*--id-prefix"),
        (csv("id,tag,v0,v1\na,x,1,2\na,x,1,2\na,y,1,2\n"), "line 4: .* of a.csv, line 2"),
        (csv(",v0,v1\n0,1,2\n0,3,4\n"), "from the index"),
        (lines(7, "7"), "line 2: the id '7'"),
        (lines(7, 7.0), "line 2: the id '7'"),
    ],
)
def test_an_id_with_two_contents_is_refused_with_both_places(tmp_path, opened, message):
    with pytest.raises(Invalid, match=message) as refusal:
        check_ids(opened(tmp_path))
    assert "--id-column '#'" in str(refusal.value)


@pytest.mark.parametrize(
    ("opened", "column", "values"),
    [
        (windows, "file", ["a.wav", "b.wav", "a.wav"]),
        (paired, "file", ["a.wav", "b.wav", "a.wav"]),
        (splits, "id", [0, 1, 0, 1]),
    ],
)
def test_numbering_the_rows_keeps_them_all_and_their_ids_as_metadata(
    tmp_path, opened, column, values
):
    file = opened(tmp_path, id_column="#")
    assert check_ids(file) == [] and file.is_numbered()
    rows = [row for c in file.chunks(10) for row in zip(c.ids, c.metadata, strict=True)]
    assert [(int(name), metadata[column]) for name, metadata in rows] == list(enumerate(values))


def test_copies_of_a_row_pass_with_a_note(tmp_path):
    file = csv("id,v0,v1\na,1,2\nb,1,2\na,1.0,2\n")(tmp_path)
    assert check_ids(file) == ["Copies of an earlier row, which add no item: a.csv, line 4 ('a')."]


def test_rows_of_totals_in_several_shards_repeat_no_id(tmp_path):
    for at in (1, 2):
        (tmp_path / f"{at}.csv").write_text(f"id,v0,v1\na{at},{at},0\nb{at},0,1\nTotal,{at},1\n")
    assert check_ids(open_vectors(tmp_path)) == []


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,p,0,0", r"item 'x/b': the vector of feature 'v' .* \(a.csv, line 3\)"),
        ("b" * 1023 + ",p,1,2", r"an id may take at most 1024 bytes .*line 3"),
        ("b," + "p" * 1023 + ",1,2", r"item 'x/b': parent: an id may take at most .*line 3"),
    ],
    ids=["vector", "id", "parent"],
)
def test_what_an_upsert_would_refuse_is_named_with_its_place(tmp_path, row, message):
    file = csv(f"id,parent,v0,v1\na,p,1,2\n{row}\n")(tmp_path)
    with pytest.raises(Invalid, match=message):
        list(checked(file, [Feature(0, "v", 2, "cosine")], "x/"))


def test_text_that_is_not_unicode_is_refused(tmp_path):
    np.savez(tmp_path / "a.npz", ids=["a"], vectors=[[1, 2]], tag=["\ud800"])
    with pytest.raises(Invalid, match="item 'a': it holds text that is not valid Unicode"):
        list(checked(open_vectors(tmp_path / "a.npz"), [Feature(0, "v", 2, "cosine")], ""))
