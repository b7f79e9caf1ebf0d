"""Naming files of vectors that the server reads itself."""

from collections.abc import Sequence
from os import fspath
from typing import Any, TypedDict

from warmer.client.packing import FilePath, texts


class VectorOptions(TypedDict, total=False):
    """See docs/reference/formats.md. `metadata` is a table on the server, named as `path` is."""

    id_column: str | None
    vector_columns: Sequence[str] | None
    metadata: FilePath | None
    metadata_key: str | None
    encoding: str | None
    delimiter: str | None


def files_body(path: FilePath, options: VectorOptions) -> dict[str, Any]:
    metadata, columns = options.get("metadata"), options.get("vector_columns")
    return {
        **options,
        "path": fspath(path),
        "metadata": metadata and fspath(metadata),
        "vector_columns": texts(columns) if columns else None,
    }
