"""`warmer ingest`: a folder of media, or a file of vectors."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from warmer.cli.terminal import ApiKey, Delimiter, Encoding, TextEncoder, Url
from warmer.schemas.collections import NumberType, Precision, PresetName
from warmer.schemas.items import SHORTEST_STEP
from warmer.schemas.limits import STEP_SECONDS
from warmer.schemas.problems import Invalid

MEDIA, VECTORS = "For media", "For a file of vectors"


def refuse_options(kind: str, **options: Any) -> None:
    for name, value in options.items():
        if value:
            raise Invalid(f"--{name.replace('_', '-')} is only for {kind}")


def ingest(
    collection: Annotated[str, Argument(help="It is created if need be.")],
    path: Annotated[
        Path,
        Argument(help="A folder or file of media, or of vectors such as .npy or .csv."),
    ],
    url: Url = None,
    api_key: ApiKey = None,
    metadata: Annotated[
        Path | None, Option(help="A table whose rows are joined by file name or id.")
    ] = None,
    metadata_key: Annotated[str | None, Option(help="Its column of file names or ids.")] = None,
    id_prefix: Annotated[str, Option(help="Put before every id, to keep two sources apart.")] = "",
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say what would be loaded, and send nothing.")
    ] = False,
    dtype: Annotated[
        NumberType | None, Option(help="For a new collection. float16 stores half the bytes.")
    ] = None,
    preset: Annotated[
        PresetName | None,
        Option(help="By default photos, audio or media, to suit the files.", rich_help_panel=MEDIA),
    ] = None,
    model: Annotated[
        str | None,
        Option(
            help="A hub's name, an ONNX file, python:NAME or service:NAME.", rich_help_panel=MEDIA
        ),
    ] = None,
    regions: Annotated[
        bool,
        Option("--regions", help="Also index pictures by their parts.", rich_help_panel=MEDIA),
    ] = False,
    speech: Annotated[
        bool,
        Option("--speech", help="Write down what is said, with Whisper.", rich_help_panel=MEDIA),
    ] = False,
    precision: Annotated[
        Precision | None,
        Option(help="In which a new collection's model computes.", rich_help_panel=MEDIA),
    ] = None,
    prune: Annotated[
        bool,
        Option("--prune", help="Mark what has gone as missing.", rich_help_panel=MEDIA),
    ] = False,
    upload: Annotated[
        bool,
        Option("--upload", help="Store copies, never index in place.", rich_help_panel=MEDIA),
    ] = False,
    strict: Annotated[
        bool,
        Option("--strict", help="Also fail for media that is left out.", rich_help_panel=MEDIA),
    ] = False,
    no_location: Annotated[
        bool,
        Option(
            "--no-location",
            help="Keep GPS out of the collection.",
            rich_help_panel=MEDIA,
        ),
    ] = False,
    list_passed_over: Annotated[
        bool,
        Option(
            "--list-passed-over", help="Name the files that are not taken.", rich_help_panel=MEDIA
        ),
    ] = False,
    step: Annotated[
        float | None,
        Option(
            help="Seconds between the parts of a video (2) or recording (2.5).",
            rich_help_panel=MEDIA,
        ),
    ] = None,
    distance: Annotated[
        list[str] | None,
        Option(
            help="cosine (default), euclidean, chi2 or symmetric_kl; or FEATURE=DISTANCE.",
            rich_help_panel=VECTORS,
        ),
    ] = None,
    id_column: Annotated[
        str | None,
        Option(help="Without one, or with '#', ids are row numbers.", rich_help_panel=VECTORS),
    ] = None,
    vector_column: Annotated[
        list[str] | None, Option(help="Repeat it for several features.", rich_help_panel=VECTORS)
    ] = None,
    text_encoder: TextEncoder = None,
) -> None:
    """Add a folder of media or a file of vectors, and wait until all of it can be searched."""
    from warmer.client import Warmer
    from warmer.readers.vector_files import holds_vectors, open_vectors

    if not path.exists():
        raise Invalid(f"there is no file or folder {str(path)!r}")
    if not metadata:
        refuse_options("--metadata", metadata_key=metadata_key)
    least, most = SHORTEST_STEP, STEP_SECONDS
    if step is not None and not least <= step <= most:
        raise Invalid(f"--step must be from {least:g} to {most:g} seconds")
    with Warmer(url, api_key, busy_seconds=math.inf) as warmer:
        if holds_vectors(path):
            from warmer.cli.vector_loading import Target, check_vectors, load_vectors

            refuse_options(
                "media", preset=preset, model=model, prune=prune, upload=upload, step=step
            )
            refuse_options("media", regions=regions, precision=precision, speech=speech)
            refuse_options("media", no_location=no_location, list_passed_over=list_passed_over)
            target = Target(collection, distance or (), dtype, id_prefix, text_encoder)
            file = open_vectors(
                path,
                id_column,
                vector_column,
                metadata=metadata,
                metadata_key=metadata_key,
                encoding=encoding,
                delimiter=delimiter,
            )
            if dry_run:
                check_vectors(target, file)
            else:
                load_vectors(warmer, target, file)
        else:
            from warmer.cli.media_folders import MediaLoad
            from warmer.cli.media_loading import describe_media, list_media, load_media
            from warmer.readers.folders import Why

            refuse_options(
                "vectors", distance=distance, id_column=id_column, vector_column=vector_column
            )
            refuse_options("vectors", text_encoder=text_encoder)
            files = MediaLoad(
                path,
                preset,
                model,
                id_prefix,
                metadata,
                metadata_key,
                prune,
                upload,
                list_passed_over=list_passed_over,
                location=not no_location,
                encoding=encoding,
                delimiter=delimiter,
                step=step,
                regions=regions,
                dtype=dtype,
                precision=precision,
                speech=speech,
            )
            if dry_run:
                describe_media(files, list_media(files))
                return
            warmer.whoami()  # a wrong address or key should show before a long walk
            outcome = load_media(warmer, collection, files, listing := list_media(files))
            lacking = outcome.partial or listing.named(Why.UNSUPPORTED)
            if outcome.failed or (strict and lacking):
                raise typer.Exit(1)
