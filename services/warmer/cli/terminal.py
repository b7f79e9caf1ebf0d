"""What the client's commands share: their options, and output in which users' text stays text."""

import json
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer import Option

from warmer.schemas.problems import Invalid

Url = Annotated[
    str | None, Option(help="The server; WARMER_URL or http://127.0.0.1:8000 by default.")
]
ApiKey = Annotated[
    str | None,
    Option(help="By default WARMER_API_KEY, which is safer, or the key of a server that you run."),
]
SessionName = Annotated[str, Option(help="The session, by id or by name.")]
TextEncoder = Annotated[
    str | None, Option(help="For your own vectors: the server's service that encodes sentences.")
]
UndoRound = Annotated[
    int | None, Option(min=1, help="First take back this round, whatever others have given since.")
]
Cutoff = Annotated[float | None, Option("--cutoff", help="The lowest score of a match.")]
Recall = Annotated[
    float | None, Option(help="Cut off where this share of all matches is expected, as in 0.9.")
]
Precision = Annotated[
    float | None, Option(help="Cut off where this share of the result is expected to be right.")
]
AsJson = Annotated[bool, Option("--json", help="Print every field, as JSON.")]

LOG_SECONDS = 10
# Control characters, those that reorder text, and the bytes of a name that is not UTF-8.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(text: object, *, err: bool = False) -> None:
    typer.echo(plain(text), err=err)


def warn(text: object) -> None:
    say(f"Warning: {text}", err=True)


def delimiter_of(typed: str | None) -> str | None:
    """A tab is hard to type, so it has names."""
    if (delimiter := "\t" if typed in ("tab", "\\t") else typed) is not None and (
        len(delimiter) != 1 or delimiter in '"\r\n'
    ):
        raise typer.BadParameter("give one character, such as ';', or the word tab")
    return delimiter


Encoding = Annotated[str | None, Option(help="Of a text table, such as cp1252. UTF-8 needs none.")]
Delimiter = Annotated[
    str | None,
    Option(callback=delimiter_of, help="Between the cells of a CSV file, such as ';' or tab."),
]


def print_table(*tables: Mapping[str, Sequence[object]]) -> None:
    """Columns by heading. Nothing is cut short or wrapped, since ids are there to be copied."""
    from rich.cells import cell_len

    texts = [[*map(plain, (name, *cells))] for each in tables for name, cells in each.items()]
    widths = [max(map(cell_len, column)) for column in texts]
    for row in zip(*texts, strict=True):
        padded = (cell + " " * (n - cell_len(cell)) for cell, n in zip(row, widths, strict=True))
        typer.echo("  ".join(padded).rstrip())


def print_json(value: Any) -> None:
    """It may hold replies of the API."""
    typer.echo(json.dumps(value, default=lambda reply: reply.model_dump()))


def parse_json(text: str | None, option: str, example: Any) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{option} must be JSON, such as '{json.dumps(example)}': {error}") from None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress(noun: str, total: int | None, done: int = 0) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the count so far. A log gets a line now and then, not a bar."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TaskProgressColumn(),
        bars.TextColumn(f"{noun}, ETA"),
        bars.TimeRemainingColumn(),
    )
    bar = bars.Progress(
        *columns,
        console=console,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=120,
        disable=not console.is_terminal,
    )
    task, logged_at = bar.add_task("", total=total, completed=done), time.monotonic()

    def show(count: float) -> None:
        nonlocal logged_at
        bar.update(task, completed=count)
        if bar.disable and time.monotonic() - logged_at > LOG_SECONDS:
            logged_at, left = time.monotonic(), bar.tasks[0].time_remaining
            whole, eta = f" of {total:,}" if total else "", f", ETA {left:.0f} s" if left else ""
            say(f"{count:,.12g}{whole} {noun}{eta}", err=True)

    with bar:
        yield show
