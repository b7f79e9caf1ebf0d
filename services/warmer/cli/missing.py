"""`warmer missing`: the files that are not there now."""

from typing import Annotated

from typer import Option

from warmer.cli.terminal import ApiKey, Url, counted, say


def missing(
    collection: str,
    prefix: Annotated[str, Option(help="Only the files whose ids start so.")] = "",
    delete: Annotated[
        bool, Option("--delete", help="Delete them for good, with their labels and edits.")
    ] = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """List a collection's missing files, which keep their labels and edits until they return."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        files = warmer.collection(collection)
        ids = [each.id for each in files.sources(missing=True) if each.id.startswith(prefix)]
        labelled = set(files.labelled(ids))
        for file_id in ids:
            say(f"  {file_id}{' (labelled)' if file_id in labelled else ''}")
        if delete:
            say(f"Deleted {counted(files.delete_missing(ids).count, 'missing file')}.")
        else:
            say(f"{counted(len(ids), 'missing file')}.")
