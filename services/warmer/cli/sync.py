"""`warmer sync`: make a collection mirror a table or a folder, once or until it is stopped."""

import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from time import sleep
from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from warmer.cli.ingest import refuse_options
from warmer.cli.terminal import ApiKey, TextEncoder, Url, say, warn
from warmer.schemas.collections import NumberType, PresetName
from warmer.schemas.problems import Invalid, Problem, Unavailable

TABLES, MEDIA = "For a table", "For media"


def _follow(one_pass: Callable[[], object], seconds: float) -> NoReturn:
    """A fault that cannot pass by itself ends the command, unless a pass has worked before."""
    from warmer.media.errors import MediaError

    has_worked, fault = False, None
    while True:
        try:
            one_pass()
        except (Problem, MediaError, OSError) as error:
            if not (has_worked or isinstance(error, Unavailable)):
                raise
            if fault != (fault := str(error)):
                warn(f"{fault.rstrip('.')}. Trying again every {seconds:g} s.")
        else:
            if fault:
                say("In step again.")
            has_worked, fault = True, None
        sleep(seconds)


def sync(
    collection: Annotated[str, Argument(help="It is created if need be.")],
    source: Annotated[
        str, Argument(help="postgresql://..., lancedb:FOLDER, qdrant:URL, s3://... or a folder.")
    ],
    follow: Annotated[bool, Option("--follow", help="Keep it in step until stopped.")] = False,
    every: Annotated[
        float, Option(min=0.01, max=86400, help="With --follow: seconds between two passes.")
    ] = 5,
    url: Url = None,
    api_key: ApiKey = None,
    dtype: Annotated[
        NumberType | None, Option(help="For a new collection. float16 stores half the bytes.")
    ] = None,
    table: Annotated[
        str | None, Option(help="A table, a view or a Qdrant collection.", rich_help_panel=TABLES)
    ] = None,
    query: Annotated[
        str | None, Option(help="For PostgreSQL, in place of a table.", rich_help_panel=TABLES)
    ] = None,
    id_column: Annotated[
        str | None, Option("--id", help="The column of ids; id by default.", rich_help_panel=TABLES)
    ] = None,
    vector: Annotated[
        list[str] | None,
        Option(help="The column of vectors. Repeat it for several.", rich_help_panel=TABLES),
    ] = None,
    distance: Annotated[
        list[str] | None, Option(help="As for `warmer ingest`.", rich_help_panel=TABLES)
    ] = None,
    text_encoder: TextEncoder = None,
    preset: Annotated[
        PresetName | None, Option(help="As for `warmer ingest`.", rich_help_panel=MEDIA)
    ] = None,
    model: Annotated[
        str | None, Option(help="As for `warmer ingest`.", rich_help_panel=MEDIA)
    ] = None,
    speech: Annotated[
        bool, Option("--speech", help="As for `warmer ingest`.", rich_help_panel=MEDIA)
    ] = False,
) -> None:
    """Make a collection mirror a source. It only reads, and sends only what has changed."""
    from warmer.client import Warmer
    from warmer.readers.databases.opening import is_database

    is_bucket = re.fullmatch(r"s3://[\w.-]+(/.*)?", source)
    is_folder = os.path.isdir(source)  # noqa: PTH112 - pathlib's error for a long name quotes it
    with Warmer(url, api_key, busy_seconds=math.inf) as warmer:
        one_pass: Callable[[], int]
        if is_database(source):
            from warmer.cli.table_mirrors import TableMirror
            from warmer.cli.vector_loading import Target
            from warmer.readers.databases.table import Choice

            refuse_options("media", preset=preset, model=model, speech=speech)
            target = Target(collection, distance or (), dtype, text_encoder=text_encoder)
            choice = Choice(table, query, id_column, vector or ())
            one_pass = TableMirror(warmer, target, source, choice).run
        elif is_bucket or is_folder:
            from warmer.cli.media_folders import MediaLoad
            from warmer.cli.media_mirrors import BucketMirror, FolderMirror

            refuse_options("a table", table=table, query=query, id=id_column, vector=vector)
            refuse_options("a table", distance=distance, text_encoder=text_encoder)
            load = MediaLoad(Path(source), preset, model, prune=True, dtype=dtype, speech=speech)
            if is_bucket:
                one_pass = BucketMirror(warmer, collection, load, f"{source.rstrip('/')}/").run
            else:
                one_pass = FolderMirror(warmer, collection, load).run
        else:  # it is not quoted, since it may hold a password
            raise Invalid(
                "the source is no folder, and none of postgresql://..., lancedb:FOLDER, qdrant:URL "
                "and s3://BUCKET/PREFIX. To load a file, use `warmer ingest`"
            )
        if follow:
            _follow(one_pass, every)
        failed = one_pass()
        warmer.collection(collection).wait_until_indexed()
        if failed:
            raise typer.Exit(1)
