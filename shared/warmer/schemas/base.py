"""Base classes and the small types that requests share."""

import math
import re
from itertools import islice
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    model_validator,
)
from pydantic_core import CoreSchema, to_json
from pydantic_core.core_schema import DictSchema

from warmer.schemas import limits

UNKNOWN_FIELDS_NAMED = 3


def _stop_at_first_errors(schema: Any) -> None:
    """In every list and dictionary of a pydantic core schema."""
    if isinstance(schema, list | tuple):
        for each in schema:
            _stop_at_first_errors(each)
    elif isinstance(schema, dict):
        if schema.get("type") in ("list", "dict"):
            schema["fail_fast"] = True
        if schema.get("type") == "model-fields":
            _stop_at_first_errors(list(schema["fields"].values()))
        if schema.get("type") == "tagged-union":
            _stop_at_first_errors(list(schema["choices"].values()))
        for part in ("schema", "items_schema", "values_schema", "choices"):
            _stop_at_first_errors(schema.get(part))


class Request(BaseModel):
    """An error takes a hundred times the memory of the value at fault, so few are collected."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: type[BaseModel], handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        schema = handler(source)
        # The client checks no requests, and may have a pydantic that is too old for this.
        if "fail_fast" in DictSchema.__annotations__:
            _stop_at_first_errors(handler.resolve_ref_schema(schema))
        return schema

    @model_validator(mode="before")
    @classmethod
    def _keep_few_unknown_fields(cls, given: Any) -> Any:
        """Those that are kept get the request refused."""
        known = cls.model_fields
        if not isinstance(given, dict) or len(given) <= len(known) + UNKNOWN_FIELDS_NAMED:
            return given
        unknown = islice((name for name in given if name not in known), UNKNOWN_FIELDS_NAMED)
        return {name: given[name] for name in (*known, *unknown) if name in given}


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


def check_title(name: str) -> str:
    """It stands as one step in a URL, and as an argument of a command."""
    if found := re.search(r"[/\\\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]", name):
        raise ValueError(f"a name may not hold {found[0]!r}")
    if not name[:1].strip(".-").strip():
        raise ValueError("a name may not be empty, or start with a space, '.' or '-'")
    return name


def check_json(value: Any, depth: int = limits.NESTING) -> None:
    """Refuse what JSON parsers accept but databases and other parsers do not."""
    if isinstance(value, str):
        check_text(value)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("numbers must be finite, not NaN or infinite")
    elif isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise ValueError("whole numbers must fit in 64 bits; send larger ones as text")
    elif isinstance(value, (dict, list)):
        if depth == 0:
            raise ValueError(f"values may be nested at most {limits.NESTING} deep")
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            check_json(inner, depth - 1)


def check_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    if len(to_json(metadata)) > limits.METADATA_BYTES:
        raise ValueError(f"metadata may take at most {limits.METADATA_BYTES} bytes as JSON")
    check_json(metadata)
    return metadata


Id = Annotated[str, Field(min_length=1), AfterValidator(check_id)]
Name = Annotated[str, Field(pattern=r"^\w[\w .+-]*$", max_length=limits.NAME_CHARACTERS)]
Title = Annotated[str, Field(max_length=limits.NAME_CHARACTERS), AfterValidator(check_title)]
"""The name of a collection or a concept, which may hold punctuation."""
ShortText = Annotated[str, Field(min_length=1, max_length=1024), AfterValidator(check_text)]
Metadata = Annotated[dict[str, Any], AfterValidator(check_metadata)]
Finite = Annotated[float, Field(allow_inf_nan=False)]
Limit = Annotated[int, Field(ge=1, le=limits.PAGE)]
Vector = Annotated[
    list[float] | str,
    Field(
        union_mode="left_to_right",
        description="A list of numbers, or base64 of the little-endian float32 values.",
    ),
]
