import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from warmer.media.errors import MediaError
from warmer.readers.metadata_files import read_metadata
from warmer.readers.reading import Reading

EXPECTED = {
    "café.jpg": {"place": "Zürich, CH", "price": 1234.5, "code": "007", "good": True},
    "trip/b c.JPG": {"price": -3, "code": "12", "good": False},
}
CLEAN = (
    'file,place,price,code,good\ncafé.jpg,"Zürich, CH",1234.5,007,true\ntrip/b c.JPG,,-3,12,false\n'
)
EUROPEAN = (
    "Photos 2024;;;;\r\n\r\nFile Name;place;price;code;good\r\n"
    "café.jpg;Zürich, CH;1.234,5;007;TRUE\r\n;;;;\r\ntrip\\b c.JPG;;-3;12;FALSE\r\n"
)


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    return read_metadata(tmp_path / "a.csv", **options)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("1234.5", '"1,234.5"').replace("-3", "−3"), "utf-8"),
        ("sep=,\n" + CLEAN.replace("file", "photo"), "utf-8"),
        ("Exported,2024-01-31\nBy,a program\n" + CLEAN, "utf-8"),
        ("Photo,,Shop,,\n" + CLEAN, "utf-8"),
        (EUROPEAN, "utf-8"),
        ("\ufeff" + CLEAN, "utf-16-be"),
        (EUROPEAN.replace(";", "\t").replace("1.234", "1\u00a0234"), "utf-16"),
    ],
)
def test_as_programs_and_spreadsheets_save_it(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == EXPECTED


def test_parquet_and_json_lines(tmp_path):
    rows = [{"file": name} | row for name, row in EXPECTED.items()]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert read_metadata(tmp_path / "a.parquet") == read_metadata(tmp_path / "a.jsonl") == EXPECTED


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Łódź", "cp1250"), ("Zürich", "cp1252"), ("北京照片", "gbk"), ("Москва", "utf-16-le")],
)
def test_what_is_not_utf8_needs_its_encoding(tmp_path, word, encoding):
    text = f"file,place\na.jpg,{word}\n"
    with pytest.raises(MediaError, match=r"a\.csv.* is not utf-8 text.*--encoding.*`encoding`"):
        read(tmp_path, text, encoding)
    assert read(tmp_path, text, encoding, reading=Reading(encoding)) == {"a.jpg": {"place": word}}


@pytest.mark.parametrize("given", ["utf-8", "ascii", "utf-16", "cp9", "hex"])
def test_a_given_encoding_that_fails_is_not_replaced_by_another(tmp_path, given):
    with pytest.raises(MediaError, match=f"{given}.*--encoding"):
        read(tmp_path, CLEAN, "cp1252", reading=Reading(given))


def test_a_given_delimiter(tmp_path):
    rows = read(tmp_path, "file^a,b\nx.jpg^c,d\n", reading=Reading(delimiter="^"))
    assert rows == {"x.jpg": {"a,b": "c,d"}}


@pytest.mark.parametrize(
    ("cells", "values", "note"),
    [
        (["about 10", "20", "30"], ["about 10", 20, 30], "these stay text: a.csv, line 2 ('about"),
        (["1", "n/a", "3"], [1, None, 3], "missing values: a.csv, line 3 ('n/a')"),
        (["10115", "01067", "20095"], None, "text, because of: a.csv, line 3 ('01067')"),
        (["1", "2", "B1", "B2"], None, "text, because of: a.csv, line 4 ('B1')"),
        (["$5", "$6"], None, "text, because of: a.csv, line 2 ('$5')"),
        (["31/01/2023", "03/02/2024"], None, "as 2024-01-31: a.csv, line 2 ('31/01/2023')"),
        (["45322", "44698"], [45322, 44698], "meant dates: a.csv, line 2 ('45322')"),
        (["2023-01-31", "2024-02-03"], None, ""),
        (["Oslo", "Lima", "7"], None, ""),
    ],
)
def test_what_is_retyped_or_assumed_is_reported_with_its_line(tmp_path, cells, values, note):
    text = "file,date\n" + "".join(f"{at}.jpg,{cell}\n" for at, cell in enumerate(cells))
    rows = read(tmp_path, text, reading=(reading := Reading()))
    assert [row.get("date") for row in rows.values()] == (values or cells)
    assert [note in each for each in reading.notes()] == ([True] if note else [])


def test_skipped_lines_are_reported(tmp_path):
    read(tmp_path, "Photos\nfile,n\na.jpg,1\nfile,n\nb.jpg,2\n", reading=(reading := Reading()))
    assert reading.notes() == [
        "Skipped above the table: a.csv, line 1 ('Photos').",
        "Skipped as a repeat of the header: a.csv, line 4 ('file,n').",
    ]


def test_odd_but_valid_utf8_is_utf8(tmp_path):
    assert read(tmp_path, "file,n\n™©.jpg,™©\n") == {"™©.jpg": {"n": "™©"}}


def test_a_missing_number_does_not_turn_its_column_into_text(tmp_path):
    rows = read(tmp_path, "file,n,country\na.jpg,1,NA\nb.jpg,#DIV/0!,DE\nc.jpg,NaN,\n")
    assert rows == {"a.jpg": {"n": 1, "country": "NA"}, "b.jpg": {"country": "DE"}, "c.jpg": {}}


def test_a_named_key_column_stays_text(tmp_path):
    assert read(tmp_path, "sku,n\n007,1\n7,2\n", key_column="SKU") == {
        "007": {"n": 1},
        "7": {"n": 2},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("file,n\n", "no rows"),
        ("a.jpg,1\nb.jpg,2\n", "no header"),
        ("x,y\n1,2\n", "column of file names"),
        ("file,n,n\na.jpg,1,2\n", "2 columns called 'n'"),
        ("file,n\na.jpg,1\na.jpg,2\n", "line 3: 'a.jpg' has other values on line 2"),
        ("file,place\na.jpg,Paris, France\n", "line 2: 3 cells"),
        ("file,tags\na.jpg,red,green,blue,grey\n", "line 2: 5 cells"),
        ('file,place\na.jpg,"Paris\nb.jpg,Oslo\n', "quotes are in pairs"),
        ("file;n\na.jpg;1.234\nb.jpg;5\n", "line 2: '1.234' under 'n' could be 1.234 or 1234"),
        ("Photo,,Shop\nfile,place,price\na.jpg,Oslo,1\n", "column 2 has values but no name"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, text, message):
    with pytest.raises(MediaError, match=message):
        read(tmp_path, text)


def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "a.csv")
    with pytest.raises(MediaError, match="not a regular file"):
        read_metadata(tmp_path / "a.csv")
