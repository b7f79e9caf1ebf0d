"""`warmer search` and `warmer export`."""

import json
import subprocess

import pyarrow.parquet as pq
import pytest

from tests.client.samples import blobs, paint
from tests.support.embedded import WARMER, environment

COLOURS = {"reds/a.png": "#f00", "reds/b é.png": "#f01", "c.png": "#00f", "d.png": "#01f"}


@pytest.fixture
def points(warmer):
    collection = warmer.create_collection("c", dim=8)
    collection.upsert(range(90), blobs(), [{"cluster": i % 3} for i in range(90)])
    return collection


@pytest.fixture
def search(run):
    def search(*options):
        reply = json.loads(run("search", "c", *options, "--json"))
        return reply["session"], [hit["id"] for hit in reply["results"]]

    return search


@pytest.fixture
def pictures(warmer, folder):
    collection = warmer.create_collection("c", preset="classic")
    paths = {name: paint(folder / name, colour) for name, colour in COLOURS.items()}
    collection.index_in_place(paths).wait()
    return collection


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_session_goes_on_over_several_commands(search, warmer, points):
    session, ids = search("-p", "0")
    assert len(ids) == 20 and {int(each) % 3 for each in ids} == {0}
    _, ids = search("--session", session, "-p", "1", "-n", "0", "-n", "3", "--limit", "5")
    assert len(ids) == 5 and {int(each) % 3 for each in ids} == {1}
    _, ids = search("--session", session, "--undo", "--filter", '{"cluster": 2}', "--batch")
    assert len(ids) == 10 and {int(each) % 3 for each in ids} == {2}
    assert warmer.session(session).info().positive == ["0"]


def test_doubts_list_a_slip_and_a_named_session_tunes(run, search, warmer, points):
    labels = [f"-p{row}" for row in (0, 3, 6, 9, 12, 15, 1)] + ["-n4", "-n7", "-n10"]
    session, _ = search(*labels, "--name", "zeros")
    heading, worst, *_ = run("search", "c", "--session", session, "--doubts").splitlines()
    assert (heading.split(), worst.split()[1:]) == (["doubt", "id", "label"], ["1", "positive"])
    assert "7 items from 1 session and 0 concepts" in run("tune", "c")
    assert points.info().tuned_on == 1
    run("tune", "c", "--undo")
    assert points.info().tuned_on == 0


def test_reordering_stays_off_until_it_is_turned_on(search, warmer, points):
    session, _ = search("-p", "0", "--no-reorder")
    search("--session", session, "-n", "1")
    assert warmer.session(session).info().reorder is False
    search("--session", session, "--reorder")
    assert warmer.session(session).info().reorder is True


def test_a_file_is_the_query(search, pictures, tmp_path):
    _, ids = search("--file", paint(tmp_path / "q.png", "#00e"))
    assert set(ids[:2]) == {"c.png", "d.png"}


def test_the_table_shows_text_as_text(run, warmer):
    long = "x" * 200
    warmer.create_collection("c", dim=8).upsert(
        ["a", "[bold]:smile:\x1b[2J\u202e", long], blobs(3), [{}, {"note": "1\n2\x9b"}, {}]
    )
    output = run("search", "c", "-p", "a", "--show", "note")
    assert "[bold]:smile:\\x1b[2J\\u202e" in output and "1\\n2\\x9b" in output and long in output


def test_a_terminal_without_the_script_gets_escapes(embedded, key, warmer):
    warmer.create_collection("c", dim=8).upsert(["写"], blobs(1))
    env = environment(url=embedded.url, api_key=key) | {"PYTHONIOENCODING": "latin-1"}
    assert b"\\u5199" in subprocess.check_output([WARMER, "search", "c"], env=env)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["a dog"], "no encoder"),
        (["-p", "absent"], "'absent'"),
        (["--filter", "{a"], "must be JSON"),
        (["--filter", '{"$no": 1}'], "unknown operator"),
        (["--session", "absent"], "no session"),
        (["--undo"], "needs --session"),
    ],
)
def test_a_bad_search_is_one_line(run, points, options, cause):
    (line,) = run("search", "c", *options, code=1).splitlines()
    assert cause in line


def test_tables_are_exported(run, warmer, points, tmp_path):
    session = points.start([0, 3, 6], [1, 2]).id
    rows = 3 + warmer.session(session).cutoff().predicted
    assert rows > 3 and f"Wrote {rows} rows" in run("export", session, tmp_path / "m.parquet")
    assert {int(i) % 3 for i in pq.read_table(tmp_path / "m.parquet")["id"].to_pylist()} == {0}
    run("export", session, tmp_path / "l.txt", "--labels", "--format", "jsonl")
    labels = [json.loads(line)["label"] for line in (tmp_path / "l.txt").read_text().splitlines()]
    assert labels == ["positive"] * 3 + ["negative"] * 2
    assert "Wrote 3 rows" in run("export", session, tmp_path / "m.csv", "--cutoff", "1e9")
    assert "give a format" in run("export", session, tmp_path / "m.xlsx", code=1)
    assert sorted(files_in(tmp_path)) == ["l.txt", "m.csv", "m.parquet"]


def test_both_sides_of_a_cutoff_are_listed(run, points):
    session = points.start([0, 3, 6], [1, 2], name="zeros", reorder=False)
    ranked = list(session.ranking())
    asked = ("cutoff", "c", "--session", "zeros")
    score = (ranked[26].score + ranked[27].score) / 2
    count, expected, provable, _, *rows = run(
        *asked, f"--cutoff={score}", "--around", "2"
    ).splitlines()
    reply = session.cutoff(score)
    assert "({:.0%} to {:.0%})".format(*reply.expected.range.recall) in expected
    assert f"of 60 items could prove at most {reply.provable_recall:.0%}" in provable
    assert count.startswith("Matches: 30, of which 3 confirmed and 27 at or above")
    assert [row.split()[0] for row in rows] == ["in", "in", "out", "out"]
    assert [row.split()[2] for row in rows] == [hit.id for hit in ranked[25:29]]
    for option in ("recall", "precision"):
        reply = json.loads(run(*asked, f"--{option}", "0.5", "--json"))
        assert reply == session.cutoff(**{option: 0.5}, around=5).model_dump(mode="json")
    assert "only one" in run(*asked, "--recall", "1", "--cutoff", "0", code=1)


def test_a_timeline_has_its_longest_bars_at_the_matches(run, warmer):
    collection = warmer.create_collection("c", dim=8)
    collection.upsert(range(12), blobs(12), parent=["a.wav"] * 12, time=range(0, 24, 2))
    asked = ("--session", collection.start([0, 3], [1, 2]).id)
    _, *rows = run("timeline", "c", "a.wav", *asked).splitlines()
    assert [row.split()[:2] for row in rows] == [[f"{2 * n}.00", str(n)] for n in range(12)]
    assert {*sorted(rows, key=lambda row: row.count("#"))[-4:]} == {*rows[::3]}
    parts = json.loads(run("timeline", "c", "a.wav", *asked, "--json"))
    assert [part["time"] for part in parts] == [*range(0, 24, 2)]
    assert "no file" in run("timeline", "c", "b.wav", *asked, code=1)


def test_matching_files_are_copied_or_linked(run, pictures, folder, tmp_path):
    session = pictures.start("reds/a.png", "c.png").id
    reds = {name: (folder / name).read_bytes() for name in COLOURS if "reds" in name}
    run("export", session, "--copy-to", tmp_path / "fetched")
    run("export", session, "--copy-to", tmp_path / "copied", "--originals", folder)
    run("export", session, "--link-to", tmp_path / "linked", "--originals", folder)
    assert all(files_in(tmp_path / each) == reds for each in ("fetched", "copied", "linked"))
    assert (tmp_path / "linked/reds/a.png").readlink() == folder / "reds/a.png"

    for option, name in (("--copy-to", "copied"), ("--link-to", "linked")):
        again = run("export", session, option, tmp_path / name, "--originals", folder)
        assert "It held 2 files already" in again


@pytest.mark.parametrize("option", ["--copy-to", "--link-to"])
def test_a_name_that_is_taken_is_a_failure(run, pictures, folder, tmp_path, option):
    (out := tmp_path / "out").mkdir()
    (out / "c.png").write_bytes(mine := (folder / "c.png").read_bytes()[::-1])
    (out / "d.png").symlink_to(folder / "c.png")
    session = pictures.start(["c.png", "d.png", "reds/a.png"]).id
    output = run("export", session, "--labels", option, out, "--originals", folder, code=1)
    assert "1 file into" in output and output.count("is taken by another file or link") == 2
    assert (out / "c.png").read_bytes() == mine and (out / "d.png").readlink() == folder / "c.png"
    assert (out / "reds/a.png").read_bytes() == (folder / "reds/a.png").read_bytes()


def test_the_command_says_what_it_left_out(run, pictures, tmp_path):
    session = pictures.start(["reds/a.png", "c.png", "d.png"], weights={"c.png": 0.1}).id
    pictures.delete_items(["d.png"])
    note = "Left out 1 row: labels of deleted items (1)."
    assert note in run("export", session, tmp_path / "l.csv", "--labels")
    output = run("export", session, "--labels", "--copy-to", tmp_path / "out")
    assert note in output and "Left out 1 label with a dispute or a weight below 1" in output
    assert list(files_in(tmp_path / "out")) == ["reds/a.png"]


def test_an_id_never_leads_outside_the_folder(run, pictures, folder, tmp_path):
    (inside := tmp_path / "inside").mkdir()
    (outside := tmp_path / "outside").mkdir()
    (inside / "door").symlink_to(outside)
    ids = ["../outside/a.png", f"{outside}/b.png", "x/../../c.png", "door/d.png", ".."]
    pictures.index_in_place(dict.fromkeys(ids, folder / "c.png")).wait()
    session = pictures.start([*ids, "c.png"]).id
    output = run("export", session, "--labels", "--copy-to", inside, code=1)
    assert output.count("would lead outside") == len(ids)
    assert list(files_in(tmp_path)) == ["inside/c.png"]


def test_a_search_is_steered_and_its_fields_are_listed(search, run, warmer, points):
    boost = '[{"filter": {"cluster": 2}, "factor": 5}]'
    assert {int(each) % 3 for each in search("--boost", boost)[1]} == {2}
    assert search("--candidates", '{"4": 1, "5": 9, "6": 3}')[1] == ["5", "6", "4"]
    session, _ = search("-p", "0", "-p", "3", "--weight", "0.5", "--half-life", "9")
    info = warmer.session(session).info()
    assert (info.weights, info.half_life) == ({"0": 0.5, "3": 0.5}, 9)

    assert "cluster: number in 90 items, from 0 to 2\n       30  0" in run("fields", "c")
    among = json.loads(run("fields", "c", "--session", session, "--json"))
    assert among["fields"]["cluster"]["values"][0]["value"] == 0


def test_a_recall_target_and_a_precision_from_the_shell(run, warmer, points, tmp_path):
    reply = json.loads(run("search", "c", "-p", "0", "--target-recall", "0.9", "--json"))
    assert reply["progress"]["target"]["recall"] == 0.9
    session = reply["session"]
    shown = run("search", "c", "--session", session, "-n", "1")
    assert "probability" in shown and "Advice: continue. The target of 90%" in shown
    for option, share in (("recall", 1), ("precision", 0.9)):
        said = run("export", session, tmp_path / "m.csv", f"--{option}", str(share))
        asked = warmer.session(session).cutoff(**{option: share})
        assert f"Wrote {asked.confirmed + asked.predicted} row" in said
    assert "only one" in run(
        "export", session, tmp_path / "m.csv", "--recall", "1", "--cutoff", "0", code=1
    )


def test_a_cutoff_that_is_too_high_is_not_said_to_show_that_nothing_matches(run, points):
    vector = points.item(0).vectors["default"]
    session = points.start(vector=vector)
    said = run("cutoff", "c", "--session", session.id, "--cutoff", "99")
    assert "No item reaches this cut-off" in said and "Nothing seems" not in said
