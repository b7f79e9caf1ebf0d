"""Facets: what items hold in each field of their metadata."""

from typing import Literal

from pydantic import Field

from warmer.schemas.base import Reply

TypeName = Literal["array", "boolean", "null", "number", "object", "string"]


class ValueCount(Reply):
    value: bool | int | float | str | None
    count: int


class FieldSummary(Reply):
    types: list[TypeName]
    count: int = Field(description="How many of the items have the field.")
    values: list[ValueCount] = Field(description="The commonest first. A list gives its elements.")
    min: int | float | str | None = Field(
        description="Of its numbers, or else of its texts. Times go by the order of time."
    )
    max: int | float | str | None


class Fields(Reply):
    items: int = Field(description="How many items were counted.")
    fields: dict[str, FieldSummary]
    warnings: list[str] = []
