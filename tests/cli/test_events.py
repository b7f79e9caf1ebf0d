"""`warmer events`, on recordings whose times are in their names."""

import csv
import json

import numpy as np
import pytest

from tests.media.samples import beeps, write_sound
from warmer.client.connection import ServerWarning

RATE = 8000


def record(path, calls=(), hum=0, **options):
    """Forty seconds of hiss, with calls of one second."""
    time = np.arange(40 * RATE) / RATE
    samples = np.random.default_rng(list(path.name.encode())).normal(0, 0.02, len(time))
    samples += hum * np.sin(2 * np.pi * 300 * time)
    for call in calls:
        samples[call * RATE : (call + 1) * RATE] += beeps(1500, 4, RATE, 1)
    return write_sound(path, samples, RATE, **options)


def test_an_ecologist_counts_calls_an_hour_and_is_told_of_the_odd_night(warmer, run, folder):
    first = "20260501_035940.WAV"
    record(folder / first, [6, 31])
    tagged = {"comment": "Recorded at 06:00:00 01/05/2026 (UTC) by AudioMoth"}
    record(folder / "20260501_050000.WAV", tags=tagged)
    run("ingest", "pond", folder, "--preset", "sounds")
    marks = "-p", f"{first}#t=5", "-p", f"{first}#t=27.5", "-n", f"{first}#t=15"
    run("search", "pond", "--name", "frog", *marks)
    lines = run("events", "pond", "--session", "frog", "--by", "hour").splitlines()
    assert [line.split()[:4] for line in lines[1:]] == [
        ["2026-05-01T03:00", "1", "0:00:20", "180.0"],
        ["2026-05-01T04:00", "1", "0:00:20", "180.0"],
        ["2026-05-01T06:00", "0", "0:00:40", "0.0"],
        ["all", "2", "0:01:20", "90.0"],
    ]

    run("concepts", "save", "pond", "frog", "--session", "frog")
    odd = record(folder / "20260502_040000.WAV", [11], hum=0.5)
    run("ingest", "pond", folder)
    asked = "events", "pond", "--concept", "frog", "--by", "day"
    with pytest.warns(ServerWarning, match="unlike what was taught.*20260502_040000"):
        run(*asked, "--export", folder / "days.csv")
    rows = list(csv.DictReader((folder / "days.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["value"], row["low"], row["unlike"]) for row in rows] == [
        ("2026-05-01", "2", "false"),
        ("2026-05-02", "", "true"),
    ]
    scored = run("concepts", "score", "pond", "frog", odd, folder / first)
    assert (scored.count("is unlike"), f"{odd} is unlike" in scored) == (1, True)

    pond = warmer.collection("pond")
    pond.rename_items({first: "20260430_120000.WAV"})
    reply = json.loads(run(*asked, "--filter", '{"captured": {"$lt": "2026-05"}}', "--json"))
    assert [(each["value"], each["events"]) for each in reply["groups"]] == [("2026-04-30", 2)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "either --session or --concept"),
        ("--concept a --recall 0.9", "need --session"),
        ("--session a --since 3", "need --concept"),
        ("--session a --export a.csv", "needs --by"),
        ("--session a --by day --export a.txt", "ends in one of"),
    ],
)
def test_options_that_do_not_go_together_are_refused(run, options, cause):
    assert cause in run("events", "pond", *options.split(), code=1)
