"""`warmer events`: how many calls or sightings there are in each hour, day, file or other group."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from warmer.cli.concepts import Since, Version, Within, check_table_name, write_table
from warmer.cli.sessions import find_session
from warmer.cli.terminal import (
    ApiKey,
    AsJson,
    Cutoff,
    Precision,
    Recall,
    Url,
    parse_json,
    print_json,
    print_table,
)
from warmer.schemas.outcomes import EventCount, EventCounts
from warmer.schemas.problems import Invalid

COLUMNS = {
    "value": "string",
    **dict.fromkeys(("events", "expected", "low", "high"), "int64"),
    **dict.fromkeys(("seconds", "per_hour"), "float64"),
    "unlike": "bool",
    "metadata": "string",
}


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _likely(count: EventCount) -> str:
    if count.range:
        return "{:,} ({:,} to {:,})".format(count.expected, *count.range)
    return "unknown: unlike what was taught" if count.unlike else "unknown"


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def _print(by: str | None, counts: EventCounts) -> None:
    rows: Sequence[EventCount] = [*counts.groups, counts.total]
    names = ["(none)" if each.value is None else _text(each.value) for each in counts.groups]
    recorded = {
        "recorded": [_clock(each.seconds) for each in rows],
        "an hour": ["" if each.per_hour is None else f"{each.per_hour:,.1f}" for each in rows],
    }
    print_table(
        {by or "": [*names, "all"]},
        {"found": [f"{each.events:,}" for each in rows]},
        recorded if counts.total.seconds else {},
        {"true number (range)": [_likely(each) for each in rows]},
    )


def events(
    collection: str,
    session: Annotated[str | None, Option(help="Count for this session, by id or name.")] = None,
    concept: Annotated[str | None, Option(help="Or for this concept.")] = None,
    by: Annotated[str | None, Option(help="hour, day, hour_of_day, file or a field.")] = None,
    clause: Annotated[str | None, Option("--filter", help="Only these items, as JSON.")] = None,
    merge_gap: Annotated[
        float, Option(min=0, help="Also join parts that are this many seconds apart.")
    ] = 0,
    cutoff: Cutoff = None,
    recall: Recall = None,
    precision: Precision = None,
    within: Within = None,
    version: Version = None,
    since: Since = 0,
    export: Annotated[
        Path | None,
        Option(dir_okay=False, help="Also write the groups to a .csv, .jsonl or .parquet file."),
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Count events, such as calls an hour. Matching parts that overlap or touch are one event."""
    from warmer.client import Warmer

    if (session is None) == (concept is None):
        raise Invalid("give either --session or --concept")
    if concept is not None and (cutoff, recall, precision) != (None, None, None):
        raise Invalid("--cutoff, --recall and --precision need --session; a concept has its own")
    if session is not None and (within or version or since):
        raise Invalid("--in, --version and --since need --concept")
    if export and not by:
        raise Invalid("--export writes a row for each group, so it needs --by")
    check_table_name(export)
    asked = {"filter": parse_json(clause, "--filter", {"site": "pond"}), "merge_gap": merge_gap}
    with Warmer(url, api_key) as warmer:
        if concept is None:
            source = find_session(warmer, collection, session or "")
            counts = source.count_events(
                by, **asked, cutoff=cutoff, recall=recall, precision=precision
            )
        else:
            saved = warmer.collection(collection).concept(concept, version)
            counts = saved.count_events(by, **asked, since=since, collection=within)
    if as_json:
        print_json(counts)
    else:
        _print(by, counts)
    if export:
        rows: list[dict[str, Any]] = [
            dict(each, value=_text(each.value), metadata={})
            | dict(zip(("low", "high"), each.range or (None, None), strict=True))
            for each in counts.groups
        ]
        write_table(export, COLUMNS, rows, as_json)
