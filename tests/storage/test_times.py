"""Filters on times, against cases worked out on paper and a model that reads no text."""

import itertools
import random
import time
from dataclasses import dataclass
from datetime import datetime, timedelta

import orjson
import pytest

from tests.storage.test_filters import COMPARISONS, evaluate
from warmer.storage.segments.filters import Postings
from warmer.storage.strings import Strings

TIMES = {
    "eve": "2024-06-10T23:59:59.999",
    "day": "2024-06-11",
    "photo": "2024-06-11 17:45:00",
    "delhi": "2024-06-11T23:00+05:30",
    "london": "2024-06-11T18:00:00Z",
    "lima": "2024-06-11T23:30:00-05",
    "next": "2024-06-12T00:00:00",
    "june": "2024-06",
    "year": "2024",
    "feb30": "2024-02-30",
    "unknown": "unknown",
    "blank": "",
}


def passing(values, condition):
    passed = evaluate([{"a": each} for each in values.values()], {"a": condition})
    return " ".join(itertools.compress(values, passed))


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ({"$lte": "2024-06-11"}, "eve day photo delhi london lima june year feb30"),
        ({"$gt": "2024-06-11"}, "next"),
        ({"$lt": "2024-06-11"}, "eve june year feb30"),
        ({"$gte": "2024-06-11T18:00Z"}, "london lima next"),
        ({"$gte": "2024-06-11T18:00"}, "delhi london lima next"),
        ({"$gt": "2024-06-12T01:00:00+0100"}, "lima"),
        ({"$gte": "2024-06", "$lte": "2024-06"}, "eve day photo delhi london lima next june"),
        ({"$gt": "2024-06"}, "unknown"),
        ({"$gte": "2024-01-01", "$lt": "2024-03-01"}, "year feb30"),
        ("2024-06-11", "day photo delhi london lima"),
        ({"$ne": "2024-06-11"}, "eve next june year feb30 unknown blank"),
        ("2024-06-11 17:30:00.000z", "delhi"),
        ({"$in": ["2024-06-01", "2024-06-11T00:00", "2024-06-10T23:59:59.999000001"]}, ""),
        ({"$in": ["2024-05", "2023", "2024-02-30"]}, "feb30"),
        ("2024-06", "eve day photo delhi london lima next june"),
        ({"$ne": "2024"}, "june feb30 unknown blank"),
        ({"$gte": "01/06/2024"}, "feb30 unknown"),
        ({"$lte": "2024/06/01 10:00"}, "feb30 blank"),
        ({"$gte": "2024-06-11", "$lte": "2024-06-11T24:00:00"}, "day photo delhi london lima"),
    ],
)
@pytest.mark.parametrize("zone", ["UTC0", "NZST-12"])
def test_times_compare_as_times_in_any_zone_of_the_server(condition, expected, zone):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        found = passing(TIMES, condition)
    time.tzset()
    assert found == expected


def test_codes_that_look_like_a_year_or_a_month_compare_as_text():
    codes = ["", "1234", "1234 AB", "1234-01", "1234-05", "1234-13", "1234-A", "12345", "2024", "A"]
    codes += ["2024 AB", "2024-A", "20240611", "20245", "٢٠٢٤"]
    for bound, (name, holds) in itertools.product(
        codes, {**COMPARISONS, "$eq": str.__eq__}.items()
    ):
        found = evaluate([{"a": each} for each in codes], {"a": {name: bound}})
        assert found == [holds(each, bound) for each in codes], (name, bound)


def test_an_id_is_a_name_even_if_it_reads_as_a_time():
    names = ["2024-06-11", "2024-06-11T10:00", "x"]
    postings = Postings.of(Strings.of([orjson.dumps({"id": n, "parent": n}) for n in names]))
    for field in ("$id", "$parent"):
        assert postings.evaluate({field: names[0]}).tolist() == [True, False, False]
        assert postings.evaluate({field: {"$gt": names[0]}}).tolist() == [False, True, True]


def test_the_ends_of_the_calendar_are_no_trouble():
    ends = {"first": "0001-01-01T00:00:00+01:00", "last": "9999-12-31T23:59:59-05:00"}
    assert passing(ends, {"$lt": "2024-06-11T00:00Z"}) == passing(ends, ends["first"]) == "first"
    assert passing(ends, {"$gte": "9999-12-31"}) == "last"


@dataclass(frozen=True)
class Written:
    """A text, and the time from which it was written, if any. A moment has no `end`."""

    text: str
    start: datetime | None = None
    end: datetime | None = None
    offset: timedelta | None = None

    @property
    def is_long(self):
        return self.end is not None and self.end - self.start > timedelta(days=1)


OTHERS = ["", "n/a", "2023-02-30", "2024-13", "2024-A", "2024 A", "20240", "2024-01-01T25:00", "3"]
OFFSETS = {"Z": 0, "+00:00": 0, "+05:30": 330, "+0530": 330, " -0030": -30, "+05": 300, "-12": -720}


def draw(rng):
    """Near the turn of a day, a month or a year, and on a grid, so that many times coincide."""
    turn = rng.choice([datetime(2024, 1, 1), datetime(2024, 3, 1), datetime(2024, 12, 31)])
    at = turn + timedelta(minutes=rng.choice([-720, -330, -300, -30, 0, 30, 300, 330, 1440]))
    at += timedelta(microseconds=rng.choice([0, 0, 0, -1, 500_000, 10**6]))
    day = datetime(at.year, at.month, at.day)
    match rng.randrange(10):
        case 0:
            return Written(rng.choice(OTHERS))
        case 1:
            return Written(f"{at:%Y}", datetime(at.year, 1, 1), datetime(at.year + 1, 1, 1))
        case 2:
            first = day.replace(day=1)
            return Written(f"{at:%Y-%m}", first, (first + timedelta(days=31)).replace(day=1))
        case 3:
            return Written(f"{at:%Y-%m-%d}", day, day + timedelta(days=1))
    specs = ["microseconds", "auto"] + ["milliseconds"] * (at.microsecond % 1000 == 0)
    specs += ["minutes"] * (at.second == at.microsecond == 0)
    text = at.isoformat(rng.choice("T "), rng.choice(specs)).replace(".", rng.choice(".,"))
    if rng.random() < 0.4:
        return Written(text, at)
    zone = rng.choice(list(OFFSETS))
    return Written(text + zone, at, offset=timedelta(minutes=OFFSETS[zone]))


def order(value, bound):
    """Whether the value is before, within or after the bound. None if they do not compare."""
    if not (value.start and bound.start):
        if bound.start and not bound.is_long and value.text[4:5] != "-":
            return None
        return (value.text > bound.text) - (value.text < bound.text)
    at = value.start
    if value.offset is not None and bound.offset is not None:
        at += bound.offset - value.offset
    return -1 if at < bound.start else int(at >= bound.end if bound.end else at > bound.start)


def holds(value, name, bound):
    if name != "$eq":
        return (side := order(value, bound)) is not None and COMPARISONS[name](side, 0)
    if not (value.start and bound.start) or value.is_long:
        return value.text == bound.text
    return order(value, bound) == 0 and bool(bound.end or not value.end)


def test_any_condition_on_times_agrees_with_the_model():
    rng = random.Random(0)
    items = [[draw(rng) for _ in range(rng.choice([0, 1, 1, 1, 3]))] for _ in range(400)]
    texts = [[each.text for each in item] for item in items]
    shapes = [{"a": {"b": t[0]}} if len(t) == 1 else {"a": [{"b": t}]} for t in texts]
    postings = Postings.of(Strings.of([orjson.dumps({"metadata": each}) for each in shapes]))
    for bound in [draw(rng) for _ in range(300)]:
        for name in (*COMPARISONS, "$eq"):
            expected = [any(holds(each, name, bound) for each in item) for item in items]
            assert postings.evaluate({"a.b": {name: bound.text}}).tolist() == expected, bound
        assert (~postings.evaluate({"a.b": {"$nin": [bound.text]}})).tolist() == expected
