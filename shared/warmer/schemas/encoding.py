"""What the query service asks of the ingest service, which holds the encoders."""

from typing import Any

from pydantic import BaseModel

PATH = "/internal/encode"


class StoredPicture(BaseModel):
    """An ingested picture, or a video's frame."""

    collection_id: int
    file_id: str
    time: float | None = None
    end: float | None = None


class Encoding(BaseModel):
    """`features` are definitions as the catalog holds them, and `file` is base64.

    `stored` stands in for a file, and `region` is cut out of either.
    `account` says whose share of the encoders it takes.
    """

    features: list[dict[str, Any]]
    texts: list[str] = []
    file: str | None = None
    stored: StoredPicture | None = None
    region: tuple[float, float, float, float] | None = None
    account: tuple[str, str] = ("", "")


class EncodedPiece(BaseModel):
    time: float | None
    vectors: dict[str, str]
    region: list[float] | None = None


class Encoded(BaseModel):
    """Base64 vectors by feature name."""

    texts: list[dict[str, str]] = []
    pieces: list[EncodedPiece] = []
