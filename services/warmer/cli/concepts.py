"""`warmer concepts`: save a session's model and labels under a name, and apply what is saved."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from warmer.cli.sessions import find_session
from warmer.cli.terminal import (
    ApiKey,
    AsJson,
    Cutoff,
    Precision,
    Recall,
    Url,
    counted,
    print_json,
    print_table,
    progress,
    say,
    warn,
)
from warmer.schemas.outcomes import Score
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import Hit

app = typer.Typer(no_args_is_help=True, help="Save, list, apply and delete concepts.")
Version = Annotated[int | None, Option(min=1, help="The latest by default.")]
Within = Annotated[str | None, Option("--in", help="Another collection with the same features.")]
Since = Annotated[int, Option(min=0, help="Only among the items written after this revision.")]
COLUMNS = {
    "id": "string",
    "score": "float64",
    "probability": "float64",
    "confirmed": "bool",
    "parent": "string",
    "time": "float64",
    "end": "float64",
    "region": "float64[]",
    "metadata": "string",
}


@app.command()
def save(
    collection: str,
    name: str,
    session: Annotated[str, Option(help="Its id or its name.")],
    new_version: Annotated[
        bool, Option("--new-version", help="If the name is taken, save the next version.")
    ] = False,
    cutoff: Cutoff = None,
    recall: Recall = None,
    precision: Precision = None,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Save a session. One that was started from this concept becomes its next version."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        source = find_session(warmer, collection, session)
        saved = source.save_concept(
            name, cutoff, recall=recall, precision=precision, new_version=new_version
        ).info()
    labels = counted(saved.positives + saved.negatives, "label")
    say(f"Saved version {saved.version} of {name}, with {labels}.")


@app.command("list")
def list_concepts(
    collection: str,
    name: Annotated[str | None, Argument(help="List the versions of this one.")] = None,
    as_json: AsJson = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """List a collection's concepts, or one concept's versions."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        home = warmer.collection(collection)
        found = home.concept(name).versions() if name else home.concepts()
    if as_json:
        print_json(found)
        return
    print_table(
        {
            "name": [each.name for each in found],
            "version": [each.version for each in found],
            "positives": [each.positives for each in found],
            "negatives": [each.negatives for each in found],
            "saved": [each.created_at for each in found],
            "reopens": ["yes" if each.can_reopen else "no: it kept no labels" for each in found],
        }
    )


def check_table_name(export: Path | None) -> None:
    from warmer.client.sessions import FORMATS

    if export and export.suffix.lower() not in FORMATS:
        raise Invalid(f"--export needs a name that ends in one of {', '.join(FORMATS)}")


def write_table(
    export: Path, columns: dict[str, str], rows: list[dict[str, Any]], as_json: bool
) -> None:
    from warmer.client.sessions import FORMATS
    from warmer.engine.exports import formats

    formats.FORMATS[FORMATS[export.suffix.lower()]].write(export, columns, rows)
    say(f"Wrote {counted(len(rows), 'row')} to {export}.", err=as_json)


def _chances(scored: Sequence[Hit | Score]) -> list[str]:
    return ["" if each.probability is None else f"{each.probability:.2f}" for each in scored]


@app.command()
def matches(
    collection: str,
    name: str,
    within: Within = None,
    version: Version = None,
    since: Since = 0,
    limit: Annotated[int | None, Option(min=1, help="All by default.")] = None,
    export: Annotated[
        Path | None, Option(dir_okay=False, help="Write them to a .csv, .jsonl or .parquet file.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """List the items that a concept matches, best first."""
    from warmer.client import Warmer

    check_table_name(export)
    with Warmer(url, api_key) as warmer:
        concept = warmer.collection(collection).concept(name, version)
        found = concept.matches(since, page_size=1000, collection=within)
        hits = list(islice(found, limit))
        # Going on from the revision would pass over the matches that were not listed.
        revision = None if next(found, None) else found.revision
    if export:
        write_table(export, COLUMNS, [hit.model_dump() for hit in hits], as_json)
    if as_json:
        print_json({"revision": revision, "results": hits})
        return
    if not export:
        print_table({"id": [hit.id for hit in hits], "probability": _chances(hits)})
    if revision is None:
        say("There are more; raise --limit to see them.", err=True)
    else:
        say(f"For the matches among later items, give --since {revision}.", err=True)


@app.command()
def score(
    collection: str,
    name: str,
    files: Annotated[list[Path], Argument(exists=True, dir_okay=False)],
    version: Version = None,
    as_json: AsJson = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Score files without adding them. Exits with 1 if one cannot be read."""
    from warmer.client import Warmer

    scores: list[Score] = []
    with Warmer(url, api_key) as warmer, progress("files", len(files)) as show:
        concept = warmer.collection(collection).concept(name, version)
        for file in files:
            scores.append(concept.score_file(file).model_copy(update={"id": str(file)}))
            show(len(scores))
    if as_json:
        print_json(scores)
    else:
        verdicts = [each.error or ("yes" if each.match else "no") for each in scores]
        print_table({"file": files, "probability": _chances(scores), "match": verdicts})
    for each in scores:
        if each.unlike:
            warn(f"{each.id} is unlike what was taught, so matches there may be missed or wrong")
    if any(each.error for each in scores):
        raise typer.Exit(1)


@app.command()
def onnx(
    collection: str,
    name: str,
    output: Annotated[Path, Argument(dir_okay=False)],
    version: Version = None,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Write a concept's model to an ONNX file."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        warmer.collection(collection).concept(name, version).save_onnx(output)
    say(f"Wrote {output}.")


@app.command()
def delete(collection: str, name: str, url: Url = None, api_key: ApiKey = None) -> None:
    """Delete a concept with all its versions. Sessions that started from it go on."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        warmer.collection(collection).concept(name).delete()
    say(f"Deleted {name}.")
