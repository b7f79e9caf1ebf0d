"""Base classes and the small types that requests share."""

import math
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic_core import to_json

from warmer.schemas import limits


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Reply(BaseModel):
    """Unknown fields are ignored, so that an old client can read a new server."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


def check_text(text: str) -> str:
    if "\0" in text:
        raise ValueError("text may not hold the NUL character")
    return text


def check_id(text: str) -> str:
    if len(text.encode()) > limits.ID_BYTES:
        raise ValueError(f"an id may take at most {limits.ID_BYTES} bytes of UTF-8")
    return check_text(text)


def check_json(value: Any, depth: int = limits.NESTING) -> None:
    """Refuse what JSON parsers accept but databases and other parsers do not."""
    if isinstance(value, str):
        check_text(value)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("numbers must be finite, not NaN or infinite")
    elif isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise ValueError("whole numbers must fit in 64 bits; send larger ones as text")
    elif isinstance(value, dict | list):
        if depth == 0:
            raise ValueError(f"values may be nested at most {limits.NESTING} deep")
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            check_json(inner, depth - 1)


def check_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    check_json(metadata)
    if len(to_json(metadata)) > limits.METADATA_BYTES:
        raise ValueError(f"metadata may take at most {limits.METADATA_BYTES} bytes as JSON")
    return metadata


Id = Annotated[str, Field(min_length=1), AfterValidator(check_id)]
Name = Annotated[str, Field(pattern=r"^\w[\w .+-]*$", max_length=limits.NAME_CHARACTERS)]
ShortText = Annotated[str, Field(min_length=1, max_length=1024), AfterValidator(check_text)]
Metadata = Annotated[dict[str, Any], AfterValidator(check_metadata)]
Finite = Annotated[float, Field(allow_inf_nan=False)]
Limit = Annotated[int, Field(ge=1, le=limits.PAGE)]
Vector = Annotated[
    Annotated[list[float], Field(fail_fast=True)] | str,
    Field(
        union_mode="left_to_right",
        description="A list of numbers, or base64 of the little-endian float32 values.",
    ),
]
