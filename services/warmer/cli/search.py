"""`warmer search`: a session from a shell."""

import json
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from warmer.cli.sessions import find_session
from warmer.cli.terminal import ApiKey, UndoRound, Url, parse_json, print_table, say
from warmer.schemas import limits
from warmer.schemas.items import Item
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import Disagreement, Doubt, Hit, RankerName, StrategyName


def _parse_box(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(each) for each in text.strip("[]").split(",")]
    except ValueError:
        raise Invalid("--region takes X,Y,WIDTH,HEIGHT in shares, such as 0.5,0,0.25,0.4") from None


def _doubt_columns(doubts: Sequence[Doubt]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {
        "doubt": [f"{each.doubt:.2f}" for each in doubts],
        "id": [each.id for each in doubts],
        "label": [each.label for each in doubts],
    }
    is_contested = any(len(each.opinions) > 1 for each in doubts)
    return columns | _opinion_column(doubts) if is_contested else columns


def _opinion_column(items: Sequence[Doubt | Disagreement]) -> dict[str, list[Any]]:
    said = ([f"{each.author}: {each.label}" for each in item.opinions] for item in items)
    return {"opinions": [", ".join(each) for each in said]}


def _hit_columns(hits: Sequence[Hit]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {
        "score": [f"{hit.score: .4g}" for hit in hits],
        "id": [hit.id for hit in hits],
        "probability": [
            "" if hit.probability is None else f"{hit.probability:.2f}" for hit in hits
        ],
    }
    if any(hit.region for hit in hits):
        columns["region"] = [",".join(f"{x:.2g}" for x in hit.region or ()) for hit in hits]
    if any(hit.matched for hit in hits):
        columns["matched"] = [hit.matched or "" for hit in hits]
    for name in ("because", "duplicates"):
        if any(getattr(hit, name) for hit in hits):
            columns[name] = [", ".join(getattr(hit, name) or []) for hit in hits]
    return columns


def search(
    collection: str,
    text: Annotated[str | None, Argument(help="A sentence, if the encoder reads text.")] = None,
    file: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Search for what is like this file.")
    ] = None,
    item: Annotated[
        str | None, Option(help="Search for what is like this item, without labelling it.")
    ] = None,
    region: Annotated[
        str | None, Option(help="Only this box of the file or item: X,Y,WIDTH,HEIGHT, from 0 to 1.")
    ] = None,
    without: Annotated[
        list[str] | None, Option(help="A sentence for what is not wanted. Repeat it for more.")
    ] = None,
    positive: Annotated[
        list[str] | None, Option("--positive", "-p", help="The id of a match. Repeat it for more.")
    ] = None,
    negative: Annotated[
        list[str] | None, Option("--negative", "-n", help="The id of an item that is no match.")
    ] = None,
    session: Annotated[
        str | None, Option(help="Go on with this session, by id or by name.")
    ] = None,
    name: Annotated[
        str | None, Option(help="Name the session, to find it again and to tune on it.")
    ] = None,
    concept: Annotated[str | None, Option(help="Go on from this saved concept's labels.")] = None,
    concept_version: Annotated[int | None, Option(help="The latest by default.")] = None,
    concept_collection: Annotated[
        str | None, Option(help="Where the concept is saved, if not in this collection.")
    ] = None,
    shared: Annotated[
        bool | None, Option("--shared/--no-shared", help="Let everyone's key open it and label.")
    ] = None,
    second_opinions: Annotated[
        float | None, Option(help="The share of a shared session's items that two people judge.")
    ] = None,
    reserve: Annotated[
        int, Option(min=0, metavar="SECONDS", help="Keep the batch from others for this long.")
    ] = 0,
    release: Annotated[
        bool, Option("--release", help="First give back the items that you have reserved.")
    ] = False,
    settle: Annotated[
        bool, Option("--settle", help="These labels replace everyone's on the same items.")
    ] = False,
    disagreements: Annotated[
        bool, Option("--disagreements", help="List the items on which people differ.")
    ] = False,
    undo: Annotated[bool, Option("--undo", help="First take back its last labels.")] = False,
    undo_round: UndoRound = None,
    batch: Annotated[
        bool, Option("--batch", help="List the items best labelled next, not the best results.")
    ] = False,
    doubts: Annotated[
        bool, Option("--doubts", help="List the labels that are most likely to be slips.")
    ] = False,
    limit: Annotated[
        int | None, Option(min=1, help="How many to list: 20, or 10 in a batch.")
    ] = None,
    clause: Annotated[str | None, Option("--filter", help="A metadata filter, as JSON.")] = None,
    boost: Annotated[
        str | None, Option(help="A list of boosts, each with a filter and a factor, as JSON.")
    ] = None,
    candidates: Annotated[
        str | None, Option(help="The only ids to rank, or a score for each, as JSON.")
    ] = None,
    weight: Annotated[float, Option(help="How much each label of this command counts.")] = 1.0,
    half_life: Annotated[
        float | None, Option(help="A label counts half once this many have followed it.")
    ] = None,
    group_by: Annotated[
        str | None, Option(help="List only the best of each `parent`, or of a metadata value.")
    ] = None,
    ranker: Annotated[RankerName | None, Option(help="auto by default.")] = None,
    reorder: Annotated[
        bool | None,
        Option("--reorder/--no-reorder", help="Without it, items come by their own scores."),
    ] = None,
    target_recall: Annotated[
        float | None, Option(help="The share of all matches to go after, as in 0.9.")
    ] = None,
    advice: Annotated[
        bool, Option("--advice", help="Say whether to go on. A recall target implies it.")
    ] = False,
    strategy: Annotated[StrategyName, Option(help="How a batch is chosen.")] = "auto",
    explain: Annotated[bool, Option("--explain", help="Name the examples behind a score.")] = False,
    show: Annotated[list[str] | None, Option(help="A metadata field to add to the table.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the session's id and results.")] = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Search from a sentence, a file or examples, and refine with more labels."""
    from warmer.client import Warmer

    given: dict[str, Any] = {
        "text": text,
        "file": file,
        "group_by": group_by,
        "ranker": ranker,
        "reorder": reorder,
        "name": name,
        "shared": shared,
        "second_opinions": second_opinions,
    }
    given["target_recall"] = target_recall
    given["filter"] = parse_json(clause, "--filter", {"year": 2024})
    given["boost"] = parse_json(boost, "--boost", [{"filter": {"new": True}, "factor": 3}])
    given["candidates"] = parse_json(candidates, "--candidates", {"a.jpg": 7.2, "b.jpg": 3.1})
    given["half_life"] = half_life
    given |= {"item": item, "region": _parse_box(region), "without": without or None}
    settings: Any = {key: value for key, value in given.items() if value is not None}
    settings |= {"group_by": None} if group_by == "" else {}
    labels, count = (positive or [], negative or []), limit or (10 if batch else 20)
    weights = dict.fromkeys(labels[0] + labels[1], weight) if weight != 1 else None
    undo = undo or undo_round is not None
    if (undo or release) and not session:
        raise Invalid(f"--{'undo' if undo else 'release'} needs --session")
    if batch and count > limits.BATCH:
        raise Invalid(f"a batch may hold at most {limits.BATCH} items")
    if doubts and (batch or count > limits.PAGE):
        raise Invalid(f"--doubts lists at most {limits.PAGE} labels, and does not go with --batch")
    if disagreements and (batch or doubts):
        raise Invalid("give only one of --batch, --doubts and --disagreements")
    if concept and session:
        raise Invalid("--concept starts a new session, so leave out --session")
    if (concept_version or concept_collection) and not concept:
        raise Invalid("--concept-version and --concept-collection need --concept")
    if reserve and not batch:
        raise Invalid("--reserve needs --batch")
    with Warmer(url, api_key) as warmer:
        if concept:
            current = warmer.collection(collection).reopen(
                concept, version=concept_version, saved_in=concept_collection, **settings
            )
            current.label(*labels, weights=weights, limit=0)
        elif session is None:
            current = warmer.collection(collection).start(*labels, weights=weights, **settings)
        else:
            current = find_session(warmer, collection, session)
            if release:
                current.release()
            if undo:
                current.undo(undo_round, limit=0)
            if any(labels):
                current.label(*labels, weights=weights, limit=0, settle=settle)
            if settings:
                current.change(**settings)
        listed: Sequence[Item]
        if doubts:
            listed = doubted = current.doubts(count)
            columns = _doubt_columns(doubted)
        elif disagreements:
            found = current.disagreements(count)
            say(f"People differ on {found.total:,} of {found.compared:,} compared.", err=True)
            listed, columns = found.results, {"id": [each.id for each in found.results]}
            columns |= {"label": [each.label for each in found.results]}
            columns |= _opinion_column(found.results)
        elif batch:
            listed = hits = [*current.batch(count, strategy, reserve_seconds=reserve)]
            columns = _hit_columns(hits)
        else:
            ranking = current.ranking(page_size=min(count, limits.PAGE), explain=explain)
            listed = hits = [*islice(ranking, count)]
            columns = _hit_columns(hits)
        progress = current.progress() if advice or current.info().target_recall else None
    if as_json:
        reply: dict[str, Any] = {
            "session": current.id,
            "results": [each.model_dump() for each in listed],
        }
        reply |= {"round": current.rounds[-1]} if current.rounds else {}
        typer.echo(json.dumps(reply | ({"progress": progress.model_dump()} if progress else {})))
        return
    if listed:
        print_table(columns, {f: [each.metadata.get(f, "") for each in listed] for f in show or ()})
    elif not disagreements:
        say("The session has no labels." if doubts else "No unlabelled item is left.")
    if current.rounds:
        say(f"Take these labels back with: --undo-round {current.rounds[-1]}", err=True)
    if progress:
        say(f"Advice: {progress.advice}. {progress.reason}", err=True)
    if progress and progress.advice == "stop":
        say(f"Take the matches with: warmer export {current.id} matches.csv", err=True)
    else:
        say(f"Go on with: --session {current.id} -p RIGHT_ID -n WRONG_ID", err=True)
