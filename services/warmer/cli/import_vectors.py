"""`warmer import`: have the server read files of vectors where they lie."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

from warmer.cli.terminal import ApiKey, Delimiter, Encoding, Url, counted, progress, say, warn
from warmer.schemas.collections import NumberType
from warmer.schemas.jobs import ImportResult
from warmer.schemas.problems import Invalid, Problem
from warmer.storage.blob_keys import IMPORTS

if TYPE_CHECKING:
    from warmer.client import Job

POLL_SECONDS = 1.0


def _on_server(typed: str) -> str:
    """A relative path starts here, which suits a server on the same machine."""
    return typed if typed.partition("/")[0] == IMPORTS else str(Path(typed).absolute())


def _so_far(job: "Job[ImportResult]") -> ImportResult | None:
    return cast(ImportResult | None, job.state.result)


def _watch(job: "Job[ImportResult]") -> None:
    """Until the job has ended."""
    while not (job.ended or _so_far(job)):
        job.refresh(POLL_SECONDS)
    if not (first := _so_far(job)):
        return
    for line in first.columns:
        say(line)
    told = None
    with progress("rows", first.total_rows, first.rows) as show:
        while not job.ended:
            if (state := job.refresh(POLL_SECONDS)).error not in (None, told) and not job.ended:
                warn(f"The import waits: {(told := state.error)}")
            show((_so_far(job) or first).rows)


def _follow(job: "Job[ImportResult]") -> ImportResult:
    try:
        _watch(job)
    except KeyboardInterrupt:
        job.cancel()
        raise
    except Problem as error:  # unlike a failure of the job, this must not remove the collection
        raise SystemExit(f"Error: {error}. The import goes on as job {job.id}.") from None
    finally:
        result = _so_far(job)
        for note in result.notes if result else ():
            warn(note)
        if result and result.rows and job.state.status in ("failed", "cancelled"):
            say(f"Stopped; the first {counted(result.rows, 'row')} are in.", err=True)
    return job.wait()


def import_vectors(
    collection: Annotated[str, Argument(help="It is created if need be.")],
    path: Annotated[
        str,
        Argument(help="A file or folder under a media root, or the key imports/TENANT/NAME."),
    ],
    url: Url = None,
    api_key: ApiKey = None,
    distance: Annotated[
        list[str] | None,
        Option(help="cosine (default), euclidean, chi2 or symmetric_kl; or FEATURE=DISTANCE."),
    ] = None,
    dtype: Annotated[
        NumberType | None, Option(help="For a new collection. float16 stores half the bytes.")
    ] = None,
    id_column: Annotated[
        str | None, Option(help="Without one, or with '#', ids are row numbers.")
    ] = None,
    vector_column: Annotated[
        list[str] | None, Option(help="Repeat it for several features.")
    ] = None,
    id_prefix: Annotated[str, Option(help="Put before every id, to keep two sources apart.")] = "",
    metadata: Annotated[
        str | None, Option(help="A table on the server, whose rows are joined by id.")
    ] = None,
    metadata_key: Annotated[str | None, Option(help="Its column of ids.")] = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    detach: Annotated[
        bool, Option("--detach", help="Print the job's id, and do not wait for it.")
    ] = False,
) -> None:
    """Have the server's workers read files of vectors where they lie."""
    from warmer.cli.vector_loading import Target, receiving, report_loaded, wait_for_index
    from warmer.client import Warmer
    from warmer.client.vector_imports import VectorOptions

    if metadata_key and not metadata:
        raise Invalid("--metadata-key is only for --metadata")
    path, target = _on_server(path), Target(collection, distance or (), dtype, id_prefix)
    options = VectorOptions(
        id_column=id_column,
        vector_columns=vector_column,
        metadata=metadata and _on_server(metadata),
        metadata_key=metadata_key,
        encoding=encoding,
        delimiter=delimiter,
    )
    with Warmer(url, api_key) as warmer:
        found = warmer.inspect_vectors(path, **options).features
        into = warmer.collection(collection)
        with receiving(warmer, target, Path(path).name, found):
            job = into.import_vectors(path, id_prefix=id_prefix, **options)
            if detach:
                say(job.id)
                return
            result = _follow(job)
        report_loaded(target, result.rows, wait_for_index(into), result.replaced)
