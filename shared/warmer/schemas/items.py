"""Items, and the media files that they come from."""

import re
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, Field, model_validator
from typing_extensions import Self

from warmer.schemas import limits
from warmer.schemas.base import (
    Finite,
    Id,
    Metadata,
    Reply,
    Request,
    ShortText,
    Vector,
    check_text,
)
from warmer.schemas.filters import Filter, sets_condition

Url = Annotated[
    str,
    Field(pattern=r"^(https?://|/)", max_length=limits.URL_CHARACTERS),
    AfterValidator(check_text),
]
SHORTEST_STEP = 0.1  # seconds
Step = Annotated[Finite, Field(ge=SHORTEST_STEP, le=limits.STEP_SECONDS)]
Ids = Annotated[list[Id], Field(max_length=limits.ITEMS_PER_WRITE)]
Seconds = Annotated[Finite, Field(ge=0)]
OVERHANG = 1e-3  # rounding may carry a box this far past the picture's edge


def check_region(region: list[float]) -> list[float]:
    x, y, width, height = region
    if min(x, y) < 0 or min(width, height) <= 0 or max(x + width, y + height) > 1 + OVERHANG:
        raise ValueError(
            "a region is [x, y, width, height] in shares of the picture, not in pixels; "
            "it must have an area, and lie between 0 and 1"
        )
    return region


Region = Annotated[
    list[Finite],
    Field(
        min_length=4,
        max_length=4,
        description="[x, y, width, height] in shares of the upright picture, from its top left.",
    ),
    AfterValidator(check_region),
]


class NewItem(Request):
    id: Id
    vectors: dict[str, Vector]
    metadata: Metadata | None = None
    media_url: Url | None = None
    thumbnail_url: Url | None = None
    parent: Id | None = None
    time: Seconds | None = None
    end: Seconds | None = Field(None, description="Where a part that has a `time` ends.")
    region: Region | None = None
    stamp: ShortText | None = Field(None, description="Your own note, which the stamps list.")

    @model_validator(mode="after")
    def _ends_after_its_time(self) -> Self:
        if self.end is not None and (self.time is None or self.end < self.time):
            raise ValueError("an item with an end needs a time, which may not be later")
        return self


class Upsert(Request):
    items: Annotated[list[NewItem], Field(max_length=limits.ITEMS_PER_WRITE)]
    numbered: bool = Field(
        False, description="The ids are only row numbers, and replace no item with other vectors."
    )
    dry_run: bool = Field(False, description="Check the items, and write nothing.")


class MetadataChange(Request):
    id: Id
    metadata: Metadata


class MetadataChanges(Request):
    """Fields are merged in, and null removes one. A file's id stands for all its parts."""

    items: Annotated[list[MetadataChange], Field(max_length=limits.ITEMS_PER_WRITE)]
    replace: bool = Field(False, description="Replace the metadata instead of merging.")


class Rename(Request):
    """`stamp` and `origin` replace a file's notes, if they are given."""

    id: Id
    to: Id
    stamp: ShortText | None = None
    origin: ShortText | None = None


class Renames(Request):
    """All happen at once, so two items may swap ids. A file's id stands for all its parts."""

    items: Annotated[list[Rename], Field(max_length=limits.ITEMS_PER_WRITE)]


class ItemIds(Request):
    ids: Ids


class LabelledIds(Reply):
    ids: list[str]


class Deletion(Request):
    ids: Ids | None = None
    filter: Filter | None = None

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if (self.ids is None) == (self.filter is None):
            raise ValueError("give either ids or a filter")
        if self.filter is not None and not sets_condition(self.filter):
            raise ValueError(
                "this filter, or one of its alternatives, is empty and sets no condition; "
                "to delete every item, delete the collection"
            )
        return self


class Lookup(Request):
    ids: Ids


class FoundIds(Reply):
    """`ids` has the stored id for each one that names an item or a file."""

    ids: dict[str, str]
    files: list[str] = Field(description="The stored ids that have parts, but are no items.")
    unknown: list[str]


class Written(Reply):
    """`count` items were written or deleted, and reads now see `revision` or a later one."""

    count: int
    revision: int
    warnings: list[str] = []


class Item(Reply):
    id: str
    metadata: dict[str, Any] = Field(default_factory=dict)
    thumbnail_url: str | None = None
    media_url: str | None = None
    preview_url: str | None = None
    media_type: str | None = None
    parent: str | None = None
    time: float | None = None
    end: float | None = None
    region: list[float] | None = None


class ItemWithVectors(Item):
    vectors: dict[str, list[float]]


class Items(Reply):
    items: list[Item]
    next_cursor: str | None
    warnings: list[str] = []


class Stamps(Reply):
    stamps: dict[str, str] = Field(description="By id. A page may be empty and not the last.")
    next_cursor: str | None


class Gps(Request):
    lat: Annotated[Finite, Field(ge=-90, le=90)]
    lon: Annotated[Finite, Field(ge=-180, le=180)]


def _check_time(text: str) -> str:
    if re.fullmatch(r"(1[89]|2[01])[0-9]{2}(-(0[1-9]|1[0-2]))?", text):  # a year or a month alone
        return text
    return datetime.fromisoformat(text).isoformat()


Caption = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS), AfterValidator(check_text)]
Keyword = Annotated[str, Field(max_length=limits.KEYWORD_CHARACTERS), AfterValidator(check_text)]


class Sidecar(Request):
    """What another file says of a file. `captured` is ISO 8601."""

    captured: Annotated[str, Field(max_length=64), AfterValidator(_check_time)] | None = None
    gps: Gps | None = None
    caption: Caption | None = None
    keywords: Annotated[list[Keyword], Field(max_length=limits.KEYWORDS)] | None = None
    rating: Annotated[int | Finite, Field(ge=-1, le=5)] | None = None
    place: Caption | None = None


class Cue(Request):
    """A line of subtitles, from one second of its file to another."""

    start: Annotated[Finite, Field(ge=0)]
    end: Annotated[Finite, Field(ge=0)]
    text: Annotated[str, Field(max_length=limits.TEXT_CHARACTERS), AfterValidator(check_text)]

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.end < self.start:
            raise ValueError("a line of subtitles cannot end before it starts")
        return self


class FileDetails(Request):
    """`stamp` and `origin` are the client's own notes, returned by the list of sources."""

    metadata: Metadata = {}
    stamp: ShortText | None = None
    origin: ShortText | None = None
    step: Step | None = Field(None, description="Seconds between a recording's or video's parts.")
    sidecar: Sidecar | None = None
    speech: bool = Field(False, description="Transcribe it, unless it has subtitles.")
    subtitles: Annotated[list[Cue], Field(max_length=limits.CUES)] | None = Field(
        None, description="They fill `speech`. Null keeps those that were sent before."
    )


class LocalFile(FileDetails):
    id: Id
    path: Annotated[str, Field(min_length=1, max_length=4096), AfterValidator(check_text)]


class LocalFiles(Request):
    """Files under one of the tenant's media roots or buckets. They are indexed where they lie."""

    files: Annotated[list[LocalFile], Field(max_length=limits.FILES_PER_UPLOAD)]


class LeftOut(Reply):
    """Something of a file that is not indexed. It has `start` and `end` if it is some seconds."""

    id: str
    reason: str
    start: float | None = None
    end: float | None = None


class Replaced(Reply):
    """Another thing has taken `id`. The file that had it is missing, under the id `kept_as`."""

    id: str
    kept_as: str


class Source(Reply):
    """A file that was ingested. Unless it is `complete`, sending it again adds what it lacks."""

    id: str
    sha256: str
    stamp: str | None
    origin: str | None
    step: float | None = None
    in_place: bool = False
    complete: bool = True
    speech: bool = Field(False, description="Whether it has subtitles or has been transcribed.")
    left_out: list[LeftOut] = []
    missing: bool = False
    former_id: str | None = Field(None, description="Its id before another thing took that.")


class Formats(Reply):
    """The extensions of the files that are worth sending. The server goes by a file's bytes.

    A file with one of `raw_suffixes`, and one with the same stem and one of `developed_suffixes`,
    are one photo.
    """

    suffixes: list[str]
    raw_suffixes: list[str]
    developed_suffixes: list[str]


class Sources(Reply):
    sources: list[Source]
    next_cursor: str | None
