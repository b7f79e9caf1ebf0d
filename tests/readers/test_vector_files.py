import gzip
import json
import os
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from warmer.media.errors import MediaError
from warmer.readers.vector_files import open_vectors

IDS = ["007", "7", "1e3", "a/ü b", "NA"]
VECTORS = np.arange(15, dtype=np.float32).reshape(5, 3) / 4 - 1
MINUS = "\N{MINUS SIGN}"
LONG = [at / 2 for at in range(17)]
NUMBERED, VALUES = ",".join(f"d{at}" for at in range(17)), ",".join(map(str, LONG))
YEARS = [2020, 2021, 2022, 2023, 2024]
ROWS = list(zip(IDS, VECTORS.tolist(), YEARS, strict=True))


def lines(header, line, encoding="utf-8"):
    text = header + "".join(f"{line(*row)}\n" for row in ROWS)
    return lambda path: path.write_text(text, encoding)


def parquet(**columns):
    table = pa.table({"id": IDS, "year": YEARS, **columns})
    return lambda path: pq.write_table(table, path, row_group_size=2)


def arrow(writer):
    table = pa.table({"id": IDS, "year": YEARS, "embedding": VECTORS.tolist()})

    def write(path):
        with writer(path, table.schema) as file:
            file.write_table(table, 4)

    return write


def spark(vector, sparse):
    """As Spark stores a VectorUDT."""
    if not sparse:
        return {"type": 1, "size": None, "indices": None, "values": vector}
    indices = np.flatnonzero(vector).tolist()
    return {"type": 0, "size": 3, "indices": indices, "values": [vector[at] for at in indices]}


OBJECTS = [{"id": i, "vector": v, "year": y} for i, v, y in ROWS]
WRITERS = {
    "dense.parquet": parquet(features=[spark(v, False) for _, v, _ in ROWS]),
    "sparse.parquet": parquet(features=[spark(v, y % 2) for _, v, y in ROWS]),
    "printed.parquet": parquet(x=[str(v) for v in VECTORS]),
    "batched.parquet": parquet(x=VECTORS[:, None].tolist()),
    "stream.arrow": arrow(pa.ipc.new_stream),
    "file.feather": arrow(pa.ipc.new_file),
    "array.json": lambda path: path.write_text(json.dumps(OBJECTS)),
    "array.jsonl": lambda path: path.write_text(json.dumps(OBJECTS, indent=2)),
    "packed.jsonl.gz": lambda path: path.write_bytes(
        gzip.compress("\n".join(map(json.dumps, OBJECTS)).encode())
    ),
    "plain.npz": lambda path: np.savez(path, ids=IDS, vectors=VECTORS, year=YEARS),
    "packed.npz": lambda path: np.savez_compressed(
        path, ids=np.char.encode(IDS, "utf-8"), x=np.asfortranarray(VECTORS, ">f2"), year=YEARS
    ),
    "list.parquet": parquet(embedding=VECTORS.tolist()),
    "fixed.PARQUET": parquet(x=pa.FixedSizeListArray.from_arrays(VECTORS.ravel(), 3)),
    "spread.parquet": parquet(**{f"v{at}": VECTORS[:, at] for at in range(3)}),
    "flat.jsonl": lines("", lambda i, v, y: json.dumps({"id": i, "vector": v, "year": y})),
    "quoted.jsonl": lines(
        "\n", lambda i, v, y: json.dumps({"id": i, "vector": [*map(str, v)], "year": y}), "utf-16"
    ),
    "items.jsonl": lines(
        "",
        lambda i, v, y: json.dumps({"id": i, "vectors": {"default": v}, "metadata": {"year": y}}),
    ),
    "cell.csv": lines("ID,Vector,year\n", lambda i, v, y: f'{i},"{v}",{y}', "utf-8-sig"),
    "numpy.tsv": lines("id\tx\tyear\n", lambda i, v, y: f"{i}\t{np.array(v)}\t{y}"),
    "spread.csv": lines(",0,1,2,year\n", lambda i, v, y: ",".join(map(str, [i, *v, y]))),
    "european.csv": lines(
        "Export\n\nid;year;v1;v2;v3\n",
        lambda i, v, y: ";".join(map(str, [i, y, *v])).replace(".", ","),
        "utf-16",
    ),
    "write_csv2.csv": lines(
        '"";"id";"year";"V1";"V2";"V3"\n',
        lambda i, v, y: ";".join(map(str, [f'"{y}"', f'"{i}"', y, *v])).replace(".", ","),
    ),
    "nordic.csv": lines(
        "id;year;v1;v2;v3\n",
        lambda i, v, y: ";".join(map(str, [i, y, *v])).replace(".", ",").replace("-", MINUS),
    ),
    "minus.csv": lines("id,x,year\n", lambda i, v, y: f'{i},"{v}",{y}'.replace("-", MINUS)),
}


def read(path, **columns):
    chunks = list(open_vectors(path, **columns).chunks(2))
    assert all(len(chunk.ids) <= 2 for chunk in chunks)
    return (
        [item_id for chunk in chunks for item_id in chunk.ids],
        np.concatenate([chunk.vectors["default"] for chunk in chunks]).tolist(),
        [row for chunk in chunks for row in chunk.metadata],
    )


@pytest.mark.parametrize("name", WRITERS)
def test_every_layout_gives_the_same_rows(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert open_vectors(tmp_path / name).features == {"default": 3}
    metadata = [{"year": year} for year in YEARS]
    assert read(tmp_path / name) == (IDS, VECTORS.tolist(), metadata)
    assert open_vectors(tmp_path / name).id_hashes().tolist() == list(map(hash, IDS))


@pytest.mark.parametrize("name", ["a.npy", "a.csv", "headed.csv"])
def test_a_bare_matrix_has_row_numbers_for_ids(tmp_path, name):
    np.save(tmp_path / "a.npy", VECTORS)
    np.savetxt(tmp_path / "a.csv", VECTORS, delimiter=",")
    np.savetxt(tmp_path / "headed.csv", VECTORS, delimiter=",", header="v0,v1,v2")
    assert read(tmp_path / name) == (list("01234"), VECTORS.tolist(), [{}] * 5)


@pytest.mark.parametrize(
    ("last", "kept"),
    [
        ("Total,4.01,6", []),
        ("Total,,", []),
        ("Sum:,4,6", []),
        ("total,4,5", ["total"]),
        ("c,4,6", ["c"]),
    ],
)
def test_a_row_of_totals_is_no_item(tmp_path, last, kept):
    (tmp_path / "a.csv").write_text(f"id,v0,v1\na,1,2\nb,3,4\n{last}\n")
    file = open_vectors(tmp_path / "a.csv")
    assert [i for chunk in file.chunks(2) for i in chunk.ids] == ["a", "b", *kept]
    assert ["a.csv, line 4" in note for note in file.notes()] == ([] if kept else [True])


@pytest.mark.parametrize(
    "cell",
    [
        "[ 0.5  -1.\n  2.e-01]",
        "array([ 0.5, -1. ,  0.2], dtype=float32)",
        "[np.float32(0.5), np.float32(-1.0), np.float32(0.2)]",
        "(np.float64(0.5), np.float64(-1.0), np.float64(0.2))",
        "tensor([[ 0.5000, -1.0000,  0.2000]], device='cuda:0', grad_fn=<DivBackward0>)",
        "[tensor(0.5000), tensor(-1.), tensor(0.2000, device='cuda:0')]",
        "tf.Tensor([ 0.5 -1.   0.2], shape=(3,), dtype=float32)",
        "<tf.Tensor: shape=(3,), dtype=float32, numpy=array([ 0.5, -1. ,  0.2], dtype=float32)>",
        "DenseVector([0.5, -1.0, 0.2])",
        "['0.5', '-1.0', '0.2']",
        "c(0.5, -1, 0.2)",
        "{0.5,-1,0.2}",
        "0.5 -1 0.2",
        "0.5|-1|0.2",
        "0,5; -1; 0,2",
    ],
)
def test_a_vector_as_programs_print_it(tmp_path, cell):
    (tmp_path / "a.csv").write_text(f'id,x,note\na,"{cell}","see [1, 2]"\n')
    vector = np.float32([0.5, -1, 0.2]).tolist()
    assert read(tmp_path / "a.csv") == (["a"], [vector], [{"note": "see [1, 2]"}])


@pytest.mark.parametrize(
    ("header", "row", "taken", "rival"),
    [
        ("label1,label2,clip", f'1,5,"{LONG}"', LONG, "'label1' to 'label2'"),
        (f"score1,score2,{NUMBERED}", f"0.1,0.2,{VALUES}", LONG, "'score1' to 'score2'"),
        (f"position,{NUMBERED}", f'"[0.1, 0.2]",{VALUES}', LONG, "'position'"),
        ("bbox,v0,v1", '"[1.5, 2, 3, 4]",0.5,1', [0.5, 1], "'bbox'"),
        ("tags,clip", '"[1, 2, 3]","[0.5, 1]"', [0.5, 1], "'tags'"),
        ("embedding,vector", '"[7.5, 2]","[0.5, 1]"', [0.5, 1], "'embedding'"),
    ],
)
def test_a_rival_of_the_vector_is_named(tmp_path, header, row, taken, rival):
    (tmp_path / "a.csv").write_text(f"id,{header}\na,{row}\n")
    assert read(tmp_path / "a.csv")[1] == [taken]
    (note,) = open_vectors(tmp_path / "a.csv").notes()
    assert rival in note


@pytest.mark.parametrize(
    ("header", "row", "name", "taken"),
    [
        ("a1,a2,b1,b2", "0.5,1,0.25,2", "b*", [0.25, 2]),
        (f"{NUMBERED},v0,v1", "1," * 17 + "0.25,2", "v", [0.25, 2]),
        (f"{NUMBERED},clip", f'{VALUES},"{LONG[::-1]}"', "clip", LONG[::-1]),
        ("s1,s2,s3,text_embedding", '0.5,1,2,"[0.25, 2]"', "s", [0.5, 1, 2]),
    ],
)
def test_between_equal_rivals_the_user_chooses(tmp_path, header, row, name, taken):
    (tmp_path / "a.csv").write_text(f"id,{header}\na,{row}\n")
    with pytest.raises(MediaError, match=r"could be .* or .*--vector-column"):
        open_vectors(tmp_path / "a.csv")
    assert read(tmp_path / "a.csv", vector_columns=[name])[1] == [taken]


def test_columns_fill_the_items_own_fields_where_they_fit(tmp_path):
    (tmp_path / "a.csv").write_text(
        "id,Thumbnail URL,parent,time,end,region,v0,v1\n"
        'a,https://example.org/a.jpg,007,1.5,3,"[0, 0.25, 0.5, 0.5]",1,2\n'
        "b,thumbs/b.jpg,,4,3,Europe,1,2\n"
    )
    file = open_vectors(tmp_path / "a.csv")
    (chunk,) = file.chunks(10)
    own = {"parent": "007", "time": 1.5, "end": 3, "region": [0, 0.25, 0.5, 0.5]}
    assert chunk.fields == [own | {"thumbnail_url": "https://example.org/a.jpg"}, {"time": 4}]
    assert chunk.metadata[1]["region"] == "Europe"
    places = [note.rpartition("a.csv, ")[2] for note in file.notes()]
    assert places == ["line 3 ('thumbs/b.jpg').", "line 3 (3).", "line 3 ('Europe')."]


def test_an_items_metadata_fills_no_field(tmp_path):
    item = {"id": "a", "vectors": {"x": [1, 2]}, "parent": "p", "metadata": {"time": 3}}
    (tmp_path / "a.jsonl").write_text(json.dumps(item))
    (chunk,) = open_vectors(tmp_path / "a.jsonl").chunks(10)
    assert (list(chunk.vectors), chunk.fields) == (["x"], [{"parent": "p"}])


@pytest.mark.parametrize(
    ("table", "ids", "tags"),
    [
        ("image_path,tag\nb.jpg,x\na.jpg,y\n", ["b.jpg", "a.jpg"], ["x", "y"]),
        ("id,tag\n1,x\n2,y\n", ["1", "2"], ["x", "y"]),
        ("tag\nx\ny\n", ["0", "1"], ["x", "y"]),
        ("id,tag\n1,x\n0,y\n", ["0", "1"], ["y", "x"]),
        ("id,tag\n1,x\n", ["0", "1"], [None, "x"]),
    ],
)
def test_a_table_beside_a_bare_matrix(tmp_path, table, ids, tags):
    np.save(tmp_path / "a.npy", VECTORS[:2])
    (tmp_path / "a.csv").write_text(table)
    found, vectors, metadata = read(tmp_path / "a.npy", metadata=tmp_path / "a.csv")
    assert (found, vectors) == (ids, VECTORS[:2].tolist())
    assert [row.get("tag") for row in metadata] == tags


def test_a_table_of_another_length_is_not_paired(tmp_path):
    np.save(tmp_path / "a.npy", VECTORS)
    (tmp_path / "a.csv").write_text("file\na.jpg\n")
    with pytest.raises(MediaError, match="1 rows, but there are 5 vectors"):
        open_vectors(tmp_path / "a.npy", metadata=tmp_path / "a.csv")


def test_metadata_finds_an_id_in_another_unicode_form(tmp_path):
    np.savez(tmp_path / "a.npz", ids=["cafe\u0301"], vectors=VECTORS[:1])
    pq.write_table(pa.table({"id": ["caf\xe9"], "n": [1]}), tmp_path / "a.parquet")
    ids, _, metadata = read(tmp_path / "a.npz", metadata=tmp_path / "a.parquet")
    assert (ids, metadata) == (["cafe\u0301"], [{"n": 1}])


@pytest.mark.parametrize(
    "text",
    ['a,"2,500.25","0,5"', "a;2.500,25;0,5", "a;2\u00a0500,25;0,5"],
)
def test_values_as_a_spreadsheet_shows_them(tmp_path, text):
    (tmp_path / "a.csv").write_text(f"id{text[1]}v0{text[1]}v1\n{text}\n")
    assert read(tmp_path / "a.csv")[1] == [[2500.25, 0.5]]


def test_json_keeps_its_types_and_says_where_filters_would_miss(tmp_path):
    row = {"year": "2024", "taken": "31/01/2024", "code": "007"}
    (tmp_path / "a.jsonl").write_text(json.dumps(row | {"vector": [1, 2]}))
    assert read(tmp_path / "a.jsonl")[2] == [row]
    notes = open_vectors(tmp_path / "a.jsonl").notes()
    assert [note.split()[0] for note in notes] == ["'year'", "'taken'"]


def test_several_features_and_named_columns(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, sku=IDS, colour=VECTORS, shape=VECTORS[:, :2], legend=["x", "y"])
    file = open_vectors(path)
    assert (file.features, file.rows, file.ignored) == ({"colour": 3, "shape": 2}, 5, ["legend"])
    ids, vectors, _ = read(path, id_column="sku", vector_columns=["shape"])
    assert (ids, vectors) == (IDS, VECTORS[:, :2].tolist())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "1,2", "not a file of vectors"),
        ("a.csv", "id,v0,v1\n", "holds no vectors"),
        ("a.csv", "id,v0,v1\na,1,2\nb,1,n/a\n", "line 3: 'n/a'"),
        ("a.csv", "1,0.5,0.5\n2,0.1,0.9\n", "could be ids"),
        ("a.csv", "?,0.5,0.5\n0.2,0.1,0.9\n0.3,0.1,0.9\n", "line 1: '\\?' in the vector"),
        ("a.csv", 'id,v0,v1\na,"1,234",2\n', "line 2: '1,234' in the vector"),
        ("a.csv", "id,v0,v1\n,1,2\n", "line 2: the id is ''"),
        ("a.csv", f'id,x\na,"{np.arange(2000) / 2}"\n', "line 2: the vector was cut short"),
        ("a.csv", 'id,vector\na,"[[1, 2], [3, 4]]"\n', "not a finite number"),
        ("a.tsv", "V1\tV2\na\t1\t2\n", "line 2: 3 cells.*as R writes"),
        ("a.xlsx", "PK", "Save its sheet as CSV"),
        ("a.json", '[\n{"vector": [1, 2]},\n{"vector": [1,}\n]', "line 3"),
        ("a.jsonl", '{"vector": [1, null]}', "line 1: None in the vector"),
        ("a.jsonl", '{"vector": [1, 1e39]}', "line 1: 1e\\+39 in the vector"),
        ("a.jsonl", '{"vector": [1, %s]}' % ("9" * 400), "not a finite number"),
        ("a.jsonl", "[1, 2]\n[1, 2, 3]\n", "line 2: the vector has 3 values"),
        ("a.jsonl", '[1, 2]\n{"vector": [1,', "line 2"),
        ("a.jsonl", "[" * 100_000, "line 1"),
        ("a.npy", "not an array", "damaged"),
        ("a.npz", "", "damaged"),
        ("a.parquet", "PAR1", "damaged"),
        ("a.csv", os.mkfifo, "not a regular file"),
        ("a.npy", lambda path: None, "cannot be read"),
        ("a.npy", lambda path: np.save(path, VECTORS[0]), r"shape \(3,\)"),
        ("a.npy", lambda path: np.save(path, [[1, 2], [3, np.nan]]), "row 1"),
        ("a.npy", lambda path: (np.save(path, VECTORS), os.truncate(path, 150)), "too short"),
        ("a.npz", lambda path: np.savez(path, x=VECTORS, ids=np.array(IDS, object)), "pickled"),
        ("a.npz", lambda path: np.savez(path, x=VECTORS, ids=IDS[:4]), "one id for each"),
        ("a.parquet", parquet(vector=[[1.0]] * 4 + [None]), "row 4"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(tmp_path, name, content, message):
    if callable(content):
        content(tmp_path / name)
    else:
        (tmp_path / name).write_text(content)
    with pytest.raises(MediaError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize("name", ["dense.parquet", "stream.arrow", "packed.npz", "european.csv"])
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    """Under a name that is not UTF-8."""
    WRITERS[name](tmp_path / name)
    path = (tmp_path / name).rename(tmp_path / f"\udce9{name}")
    assert read(path)[0] == IDS
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for at in rng.integers(len(whole), size=100):
        path.write_bytes(whole[:at] + rng.bytes(1) + whole[at + 1 :])
        with suppress(MediaError):
            assert all(len(c.ids) == len(c.metadata) for c in open_vectors(path).chunks(2))
