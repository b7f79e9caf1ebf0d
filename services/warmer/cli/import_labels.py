"""`warmer import-labels`: labels that were made elsewhere, into a session or a project."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from warmer.cli.projects import find_project
from warmer.cli.sessions import find_session
from warmer.cli.terminal import ApiKey, Delimiter, Encoding, Url, counted, say, warn
from warmer.schemas.problems import Invalid

if TYPE_CHECKING:
    from warmer.client import Warmer


def import_labels(
    collection: str,
    path: Annotated[
        Path,
        Argument(
            exists=True, help="A table, a Raven, COCO or Label Studio file, or class folders."
        ),
    ],
    session: Annotated[
        str | None, Option(help="The id or name of the session. By default a new one is made.")
    ] = None,
    name: Annotated[
        str | None, Option(help="For the new session; by default the class's or the file's.")
    ] = None,
    class_name: Annotated[
        str | None, Option("--class", help="The class that matches. The others become negatives.")
    ] = None,
    positive: Annotated[
        list[str] | None, Option(metavar="LABEL", help="Another label that means a match.")
    ] = None,
    negative: Annotated[
        list[str] | None, Option(metavar="LABEL", help="A doubtful label that means no match.")
    ] = None,
    reviewed: Annotated[
        bool, Option("--reviewed", help="Someone has checked it all, so predictions count too.")
    ] = False,
    project: Annotated[
        str | None, Option(help="Import every class into this project, which is made if need be.")
    ] = None,
    id_column: Annotated[str | None, Option(help="The table's column of ids.")] = None,
    label_column: Annotated[str | None, Option(help="Its column of labels.")] = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Bring in labels from a file or from a folder for each class, and list the unknown ids."""
    from warmer.client import Warmer

    if session and name:
        raise Invalid("--name is for a new session, so leave out --session")
    if project and (session or name or class_name or positive or negative):
        raise Invalid(
            "--project takes all classes, "
            "so leave out --session, --name, --class, --positive and --negative"
        )
    options: Any = {"id_column": id_column, "label_column": label_column}
    options |= {"encoding": encoding, "delimiter": delimiter, "reviewed": reviewed}
    with Warmer(url, api_key) as warmer:
        if project:
            unknown = _into_project(warmer, collection, project, path, options)
        else:
            options |= {"positive": positive or (), "negative": negative or ()}
            unknown = _into_session(warmer, collection, (session, name, class_name), path, options)
    if unknown:
        say(f"{counted(len(unknown), 'unknown id')}:")
        for item_id in unknown:
            say(f"  {item_id}")
        raise typer.Exit(1)


def _into_session(
    warmer: "Warmer", collection: str, names: Sequence[str | None], path: Path, options: Any
) -> list[str]:
    from warmer.readers.labels.answers import tally

    session, name, class_name = names
    if session:
        current = find_session(warmer, collection, session)
    else:
        current = warmer.collection(collection).start(name=name)
    try:
        result = current.import_labels(path, class_name, **options)
    except (Invalid, OSError):  # nothing was stored
        if not session:
            current.delete()
        raise
    if not (session or name):  # only now, since a session's name may choose the class
        current.change(name=(name := class_name or path.resolve().stem))
    for note in result.notes:
        warn(note)
    counts = [counted(len(result.positive), "positive"), counted(len(result.negative), "negative")]
    counts += [counted(len(result.skip), "skip")] if result.skip else []
    say(
        f"Imported {', '.join(counts)} into the session {current.id}{f' ({name})' if name else ''}."
    )
    if result.taken_as_negative:
        say(f"Taken as negatives: {tally(result.taken_as_negative)}.")
    return result.unknown


def _into_project(
    warmer: "Warmer", collection: str, project: str, path: Path, options: Any
) -> list[str]:
    home = warmer.collection(collection)
    if any(project in (each.id, each.name) for each in home.projects()):
        result = find_project(warmer, collection, project).import_answers(path, **options)
    else:
        result = home.import_project(project, path, **options)
        say(f"Started the project {project}, whose id is {result.project}.")
    for note in result.notes:
        warn(note)
    counts = Counter(name for names in result.answers.values() for name in names or ["none"])
    listed = ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
    say(f"Imported {counted(len(result.answers), 'answer')}: {listed}.")
    return result.unknown
