"""`warmer projects`: teach several classes together from a shell."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from warmer.cli.export import SplitShares, Xmp, deliver, shares_of
from warmer.cli.terminal import ApiKey, UndoRound, Url, counted, print_table, say
from warmer.schemas.outcomes import ExportFormat
from warmer.schemas.problems import Invalid, NotFound

if TYPE_CHECKING:
    from warmer.client import Project, Warmer

app = typer.Typer(no_args_is_help=True, help="Teach several classes together.")
Name = Annotated[str, Argument(metavar="PROJECT", help="Its name or its id.")]
Classes = Annotated[
    list[str], Argument(metavar="CLASS[=ID]...", help="Repeat a class to give it more examples.")
]
Texts = Annotated[
    bool, Option("--by-name", help="Also search for each class's name, if the encoder reads text.")
]
Json = Annotated[bool, Option("--json", help="Print every field.")]


def find_project(warmer: "Warmer", collection: str, wanted: str) -> "Project":
    found = [
        each.id
        for each in warmer.collection(collection).projects()
        if wanted in (each.id, each.name)
    ]
    if not found:
        raise NotFound(f"there is no project {wanted!r} in {collection!r}")
    if len(found) > 1:
        raise Invalid(f"several projects are called {wanted!r}: {', '.join(found)}")
    return warmer.project(found[0])


def _starts(classes: list[str], by_name: bool) -> dict[str, Any]:
    starts: dict[str, Any] = {}
    for name, _, item_id in (each.partition("=") for each in classes):
        start = starts.setdefault(
            name, {"positive": [], "query": {"text": name} if by_name else None}
        )
        start["positive"] += [item_id] if item_id else []
    return starts


@app.command()
def create(
    collection: str,
    name: str,
    classes: Classes,
    by_name: Texts = False,
    exclusive: Annotated[
        bool, Option("--exclusive/--overlapping", help="Whether an item has at most one class.")
    ] = True,
    shared: Annotated[bool, Option("--shared", help="Let everyone's key answer.")] = False,
    second_opinions: Annotated[float, Option(help="The share of items that two people judge.")] = 0,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Start a project. Give each class an example, as in cat=pets/tom.jpg, or use --by-name."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        home, starts = warmer.collection(collection), _starts(classes, by_name)
        if any(each.name == name for each in home.projects()):
            raise Invalid(f"there is a project {name!r} already")
        project = home.start_project(
            name, starts, exclusive=exclusive, shared=shared, second_opinions=second_opinions
        )
    say(f"Started the project {name}, whose id is {project.id}.")


@app.command()
def add(
    collection: str,
    project: Name,
    classes: Classes,
    by_name: Texts = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Add classes to a project."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        changed = find_project(warmer, collection, project).add_classes(_starts(classes, by_name))
    say(f"The classes are now: {', '.join(changed.sessions)}.")


@app.command("list")
def list_projects(collection: str, url: Url = None, api_key: ApiKey = None) -> None:
    """List a collection's projects, newest first."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        found = warmer.collection(collection).projects()
    print_table(
        {
            "id": [each.id for each in found],
            "name": [each.name for each in found],
            "shared": ["yes" if each.shared else "" for each in found],
            "classes": [", ".join(each.sessions) for each in found],
        }
    )


@app.command()
def batch(
    collection: str,
    project: Name,
    size: Annotated[int, Option(min=1)] = 10,
    reserve: Annotated[
        int, Option(min=0, metavar="SECONDS", help="Keep it from others for this long.")
    ] = 0,
    release: Annotated[
        bool, Option("--release", help="First give back the items that you have reserved.")
    ] = False,
    as_json: Json = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """List the items to answer next, each with its likely classes."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        current = find_project(warmer, collection, project)
        if release:
            current.release()
        items = current.batch(size, reserve_seconds=reserve)
    if as_json:
        typer.echo(json.dumps([each.model_dump() for each in items]))
    elif items:
        likely = [
            ", ".join(f"{c.name} {c.probability:.2f}" for c in each.classes) for each in items
        ]
        print_table({"id": [each.id for each in items], "likely": likely})
    else:
        say("Every item is answered or reserved.")


@app.command()
def answer(
    collection: str,
    project: Name,
    answers: Annotated[
        list[str] | None,
        Argument(metavar="CLASS=ID...", help="=ID, with no class, means none of them."),
    ] = None,
    skip: Annotated[
        list[str] | None, Option(metavar="ID", help="An item that you cannot tell.")
    ] = None,
    settle: Annotated[
        bool, Option("--settle", help="Replace everyone's answers to these items.")
    ] = False,
    undo: Annotated[bool, Option("--undo", help="First take back your last answers.")] = False,
    undo_round: UndoRound = None,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Say which class each item has."""
    from warmer.client import Warmer

    given: dict[str, list[str]] = {}
    for each in answers or ():
        name, _, item_id = each.partition("=")
        if not item_id:
            raise Invalid(f"write an answer as CLASS=ID, or as =ID for none; not as {each!r}")
        given.setdefault(item_id, []).extend([name] if name else [])
    with Warmer(url, api_key) as warmer:
        current = find_project(warmer, collection, project)
        if undo := undo or undo_round is not None:
            say(f"Took back {counted(current.undo(undo_round), 'answer')}.")
        if given or skip or not undo:
            changed = current.answer(given, skip=skip or (), settle=settle)
            say(f"Stored {counted(changed, 'new answer')}.")
            if current.rounds:
                say(f"Take them back with: --undo-round {current.rounds[-1]}", err=True)


@app.command()
def progress(
    collection: str, project: Name, as_json: Json = False, url: Url = None, api_key: ApiKey = None
) -> None:
    """Show how each class stands, which are confused, and where people disagree."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        current = find_project(warmer, collection, project)
        found, disputed = current.progress(), current.disagreements()
    if as_json:
        typer.echo(json.dumps(found.model_dump() | {"disagreements": disputed.model_dump()}))
        return
    classes = found.classes.values()

    def with_ranges(name: str, form: str) -> list[str]:
        cell = "{0:{form}} ({1[0]:{form}} to {1[1]:{form}})"
        return [
            cell.format(getattr(x, name), getattr(x.range, name), form=form) if x else ""
            for x in (each.expected for each in classes)
        ]

    print_table(
        {
            "class": list(found.classes),
            "positives": [each.positives for each in classes],
            "matches": with_ranges("matches", ".0f"),
            "precision": with_ranges("precision", ".2f"),
            "recall": with_ranges("recall", ".2f"),
            "advice": [each.advice for each in classes],
        }
    )
    say(f"Answered: {counted(found.answered, 'item')}. Matches, precision and recall are expected.")
    for pair in found.confused:
        say(f"Confused: {pair.actual} with {pair.taken_for}, in {pair.count} of {pair.out_of}.")
    for item in disputed.results:
        said = (f"{each.author}: {' and '.join(each.classes) or 'none'}" for each in item.opinions)
        say(f"Disputed: {item.id} ({', '.join(said)})")
    if more := disputed.total - len(disputed.results):
        say(f"People differ on {counted(more, 'more item')}.")


@app.command()
def export(
    collection: str,
    project: Name,
    output: Annotated[
        Path | None, Argument(dir_okay=False, help="A .csv, .jsonl or .parquet file.")
    ] = None,
    labels: Annotated[bool, Option("--labels", help="Only the answered items.")] = False,
    min_probability: Annotated[
        float, Option(min=0, max=1, help="Leave out less certain rows.")
    ] = 0,
    file_format: Annotated[
        ExportFormat | None, Option("--format", help="By default, as the name ends.")
    ] = None,
    include: Annotated[
        list[str] | None, Option(help="More columns, as for `warmer export`.")
    ] = None,
    merge: Annotated[bool, Option("--merge", help="Join adjacent parts of one class.")] = False,
    copy_to: Annotated[
        Path | None, Option(file_okay=False, help="Copy the files into a folder for each class.")
    ] = None,
    originals: Annotated[
        Path | None,
        Option(exists=True, file_okay=False, help="The folder that the ids are paths in."),
    ] = None,
    clips: Annotated[
        bool, Option("--clips", help="Copy each event as a clip, not its file.")
    ] = False,
    split: SplitShares = None,
    xmp: Xmp = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Write each item's class and probability to a table, or sort the files into folders."""
    from warmer.cli.collecting import Destination, tell_of
    from warmer.client import Warmer

    if not (output or copy_to or xmp):
        raise Invalid("name a file to write, such as classes.csv, or give --copy-to or --xmp")
    if xmp and not originals:
        raise Invalid("--xmp needs --originals, the folder that was ingested")
    if output and not output.parent.is_dir():
        raise Invalid(f"there is no folder {str(output.parent)!r}")
    content: Literal["items", "labels"] = "labels" if labels else "items"
    extras: Any = sorted({name.strip() for each in include or () for name in each.split(",")})
    options: Any = {"min_probability": min_probability, "split": shares_of(split)}
    with Warmer(url, api_key) as warmer, TemporaryDirectory() as scratch:
        current = find_project(warmer, collection, project)
        if output:
            folder = str(originals.resolve()) if originals else None
            more: Any = {"include": extras, "merge": merge, "files_folder": folder}
            result = current.export(output, content, format=file_format, **more, **options)
            say(f"Wrote {counted(result.rows, 'row')} to {output}.")
            tell_of(result)
        if copy_to or xmp:
            table = Path(scratch, "classes.jsonl")
            result = current.export(table, content, merge=clips, **options)
            if not output:
                tell_of(result)
            with table.open("rb") as lines:
                rows = [row for row in map(json.loads, lines) if row["class"] is not None]
            how = originals, False, clips, True, current.id
            destination = Destination(copy_to, *how) if copy_to else None
            deliver(warmer, collection, rows, destination, originals if xmp else None, current.id)


@app.command()
def delete(collection: str, project: Name, url: Url = None, api_key: ApiKey = None) -> None:
    """Delete a project, with its classes' sessions and all their labels."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        find_project(warmer, collection, project).delete()
    say(f"Deleted {project}.")
