"""The grammar of filters, which follows MongoDB's. `storage.segments.filters` evaluates them."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field
from pydantic_core import to_json

from warmer.schemas import limits
from warmer.schemas.base import check_json, check_text
from warmer.schemas.words import words

COMPARISONS = ("$gt", "$gte", "$lt", "$lte")
LIST_OPERATORS = ("$in", "$nin", "$all")
TEXT_OPERATORS = ("$prefix", "$words")
OPERATORS = ("$eq", "$ne", "$exists", *COMPARISONS, *LIST_OPERATORS, *TEXT_OPERATORS)
OWN_FIELDS = ("$id", "$parent", "$time")

Condition = tuple[str, str, Any]
"""A field, an operator and its operand."""


def operators(condition: Any) -> dict[str, Any]:
    """A field's condition as operators; a plain value means `$eq`."""
    if isinstance(condition, dict) and any(key.startswith("$") for key in condition):
        return condition
    return {"$eq": condition}


def _check_operator(field: str, operator: str, operand: Any) -> None:
    where = f"{operator} on {field!r}"
    if operator not in OPERATORS:
        raise ValueError(f"unknown operator {where}; use one of {', '.join(OPERATORS)}")
    if operator in LIST_OPERATORS and not isinstance(operand, list):
        raise ValueError(f"{where} takes a list")
    if operator == "$exists" and not isinstance(operand, bool):
        raise ValueError(f"{where} takes true or false")
    if operator in COMPARISONS and not isinstance(operand, str | int | float):
        raise ValueError(f"{where} takes a number, text or a boolean")
    if operator in TEXT_OPERATORS and not isinstance(operand, str):
        raise ValueError(f"{where} takes text")
    if operator == "$words":
        if field in OWN_FIELDS:
            raise ValueError(f"{where} is not possible, since only metadata has words; use $prefix")
        if len(operand) > limits.TEXT_CHARACTERS or not words(operand):
            raise ValueError(f"{where} takes words, in at most {limits.TEXT_CHARACTERS} characters")
    check_json(operand)


def _count_conditions(clause: Any, depth: int) -> int:
    if not isinstance(clause, dict):
        raise ValueError("$and and $or take a list of filters")
    if depth == 0:
        raise ValueError(f"filters may be nested at most {limits.NESTING} deep")
    total = 0
    for field, condition in clause.items():
        if field in ("$and", "$or"):
            if not isinstance(condition, list) or not condition:
                raise ValueError(f"{field} takes a list of at least one filter")
            total += sum(_count_conditions(inner, depth - 1) or 1 for inner in condition)
        elif field.startswith("$") and field not in OWN_FIELDS:
            known = ", ".join(("$and", "$or", *OWN_FIELDS))
            raise ValueError(f"unknown operator {field}; use {known} or a field's name")
        else:
            for operator, operand in operators(condition).items():
                _check_operator(check_text(field), operator, operand)
                parts = words(operand) if operator == "$words" else operand
                total += len(parts) if operator in ("$all", "$words") else 1
    return total


def check_filter(clause: dict[str, Any]) -> dict[str, Any]:
    if _count_conditions(clause, limits.NESTING) > limits.FILTER_CONDITIONS:
        raise ValueError(f"a filter may hold at most {limits.FILTER_CONDITIONS} conditions")
    if len(to_json(clause)) > limits.FILTER_BYTES:
        raise ValueError(f"a filter may take at most {limits.FILTER_BYTES} bytes as JSON")
    return clause


def conditions(clause: Mapping[str, Any]) -> Iterator[Condition]:
    """Of an accepted filter, at any depth."""
    for field, condition in clause.items():
        if field in ("$and", "$or"):
            for inner in condition:
                yield from conditions(inner)
        else:
            yield from ((field, *each) for each in operators(condition).items())


def named_fields(clause: Mapping[str, Any]) -> Iterator[str]:
    return (field for field, _, _ in conditions(clause))


def sets_condition(clause: dict[str, Any]) -> bool:
    """False if an accepted filter asks nothing of an item, as when its parts have come out empty.

    A field with a bare `{}` counts as such a part, though it would test for an empty object.
    """

    def restricts(field: str, condition: Any) -> bool:
        if field in ("$and", "$or"):
            return (any if field == "$and" else all)(map(sets_condition, condition))
        return condition not in ({}, {"$nin": []}, {"$prefix": ""})

    return any(restricts(*pair) for pair in clause.items())


Filter = Annotated[
    dict[str, Any],
    AfterValidator(check_filter),
    Field(examples=[{"camera": "x", "year": {"$gte": 2020}}]),
]
