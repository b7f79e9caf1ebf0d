"""`warmer export`: a session's matches or labels, as a table and as files. Also all labels."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import typer
from typer import Argument, Option

from warmer.cli.terminal import ApiKey, Cutoff, Precision, Recall, Url, counted, say
from warmer.schemas.outcomes import DEFAULT_CLASS, ExportExtra, ExportFormat
from warmer.schemas.problems import Invalid

if TYPE_CHECKING:
    from warmer.cli.collecting import Destination
    from warmer.client import Warmer


def shares_of(typed: str | None) -> dict[str, float] | None:
    if typed is None:
        return None
    try:
        shares = [float(each.strip().removesuffix("%")) for each in re.split("[,/:]", typed)]
    except ValueError:
        shares = []
    if len(shares) not in (2, 3):
        raise Invalid("--split takes two or three shares, as in 80,10,10")
    return dict(zip(("train", "validation", "test"), shares, strict=False))


SplitShares = Annotated[
    str | None,
    Option(metavar="80,10,10", help="Divide into train, validation and test, without leaks."),
]
Xmp = Annotated[
    bool, Option("--xmp", help="Write the class as a keyword into sidecars beside --originals.")
]


def export(
    session: Annotated[str, Argument(help="Its id, from `warmer search` or the page's address.")],
    output: Annotated[
        Path | None,
        Argument(dir_okay=False, help="A .csv, .jsonl or .parquet file, or see --format."),
    ] = None,
    labels: Annotated[bool, Option("--labels", help="The labels, not the matches.")] = False,
    file_format: Annotated[
        ExportFormat | None, Option("--format", help="By default, as the name ends.")
    ] = None,
    cutoff: Cutoff = None,
    recall: Recall = None,
    precision: Precision = None,
    include: Annotated[
        list[str] | None,
        Option(help=f"More columns: {', '.join(get_args(ExportExtra))}. Repeat it, or use commas."),
    ] = None,
    merge: Annotated[
        bool, Option("--merge", help="Join adjacent parts into events, and overlapping regions.")
    ] = False,
    merge_gap: Annotated[
        float, Option(min=0, help="Also join parts this many seconds apart. Implies --merge.")
    ] = 0,
    class_name: Annotated[
        str | None, Option("--class", help="What to call a match; by default the session's name.")
    ] = None,
    files_url: Annotated[
        str | None, Option(help="Link to the files at this address, followed by their ids.")
    ] = None,
    link_days: Annotated[int, Option(min=1, help="How long links to the server work.")] = 1,
    copy_to: Annotated[
        Path | None, Option(file_okay=False, help="Copy the matching files into this folder.")
    ] = None,
    link_to: Annotated[
        Path | None, Option(file_okay=False, help="Link to them from this one; needs --originals.")
    ] = None,
    originals: Annotated[
        Path | None,
        Option(exists=True, file_okay=False, help="The folder that the ids are paths in."),
    ] = None,
    clips: Annotated[
        bool, Option("--clips", help="Copy each event as a clip, not its file. Implies --merge.")
    ] = False,
    by_class: Annotated[
        bool, Option("--by-class", help="Put the files in a folder for each class.")
    ] = False,
    split: SplitShares = None,
    xmp: Xmp = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Write a session's matches or labels to a file, or gather or tag the matching files."""
    from warmer.cli.collecting import Destination, exported_rows, tell_of
    from warmer.client import Warmer

    folder = copy_to or link_to
    if not (output or folder or xmp):
        raise Invalid(
            "name a file to write, such as matches.csv, or give --copy-to, --link-to or --xmp"
        )
    if copy_to and link_to:
        raise Invalid("give either --copy-to or --link-to")
    if (link_to or xmp) and not originals:
        raise Invalid(
            f"{'--xmp' if xmp else '--link-to'} needs --originals, the folder that was ingested"
        )
    if clips and not copy_to:
        raise Invalid("--clips needs --copy-to")
    if by_class and not folder:
        raise Invalid("--by-class needs --copy-to or --link-to")
    if labels and (recall, precision) != (None, None):
        raise Invalid("--recall and --precision choose among the matches, so leave out --labels")
    if output and not output.parent.is_dir():
        raise Invalid(f"there is no folder {str(output.parent)!r}")
    content: Literal["matches", "labels"] = "labels" if labels else "matches"
    merging: Any = {"merge": True, "merge_gap": merge_gap} if merge or merge_gap or clips else {}
    splitting: Any = {"split": shares_of(split)}
    options: Any = merging | splitting | {"class_name": class_name, "files_url": files_url}
    options["files_folder"] = originals and str(originals.resolve())
    options["include"] = sorted(
        {name.strip() for each in include or () for name in each.split(",")}
    )
    with Warmer(url, api_key) as warmer:
        current = warmer.session(session)
        info = current.info()
        if xmp and not (class_name or info.name):
            raise Invalid("the session has no name, so give the keyword with --class")
        if not labels:
            chosen = current.cutoff(cutoff, recall=recall, precision=precision)
            expected = chosen.expected.in_words((cutoff, recall, precision) == (None,) * 3)
            cutoff = chosen.cutoff
            say(f"The cut-off is {cutoff:.4g}. {expected}", err=True)
        if output:
            result = current.export(
                output, content, format=file_format, cutoff=cutoff, link_days=link_days, **options
            )
            say(f"Wrote {counted(result.rows, 'row')} to {output}.")
            tell_of(result)
            if result.links_expire_at:
                say(f"Its links work until {result.links_expire_at}; --link-days changes that.")
        if not (folder or xmp):
            return
        name = class_name or info.name or DEFAULT_CLASS
        asked = splitting | (merging if clips else {})
        rows, result = exported_rows(current, content, cutoff, name, by_class, asked)
        if not output:
            tell_of(result)
        owner = info.id if by_class or split else None
        how = originals, bool(link_to), clips, by_class, owner
        destination = Destination(folder, *how) if folder else None
        deliver(warmer, info.collection, rows, destination, originals if xmp else None, info.id)


def export_labels(
    collection: str,
    output: Annotated[Path, Argument(dir_okay=False, help="A .csv, .jsonl or .parquet file.")],
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Write every label of a collection, with who gave it, when and at what rank."""
    from warmer.cli.collecting import tell_of
    from warmer.client import Warmer

    if not output.parent.is_dir():
        raise Invalid(f"there is no folder {str(output.parent)!r}")
    with Warmer(url, api_key) as warmer:
        result = warmer.collection(collection).export_labels(output)
    say(f"Wrote {counted(result.rows, 'row')} to {output}.")
    tell_of(result)


def deliver(
    warmer: "Warmer",
    collection: str,
    rows: Sequence[dict[str, Any]],
    destination: "Destination | None",
    sidecars_in: Path | None,
    owner: str,
) -> None:
    """Gathers the rows' files, or gives them keywords, or both."""
    from warmer.cli.collecting import collect, firm
    from warmer.cli.keywords import write_keywords

    rows = firm(rows)
    done = [collect(warmer, collection, rows, destination)] if destination else []
    if sidecars_in:
        done.append(write_keywords(warmer.collection(collection), rows, sidecars_in, owner))
    if not all(done):
        raise typer.Exit(1)
