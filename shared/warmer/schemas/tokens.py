"""Tokens: short-lived credentials that a product's own server gives to each of its users."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from warmer.schemas import limits
from warmer.schemas.base import Reply, Request, ShortText, Title
from warmer.schemas.filters import Filter, sets_condition


class NewToken(Request):
    """A token sees no more than the key that makes it."""

    user: ShortText = Field(description="Your own id for the user, who owns the sessions.")
    collections: list[Title] | Literal["*"] = Field(
        description='Those that it may use, or "*" for all of the tenant\'s.'
    )
    filter: Filter | None = Field(None, description="The items that it may see; by default, all.")
    fields: list[ShortText] | Literal["*"] = Field(
        description='The metadata that it may see, filter on or group by, or "*" for all.'
    )
    originals: bool = Field(
        False, description="Link to the files themselves, with their location and other tags."
    )
    expires_in: Annotated[int, Field(ge=1, le=limits.TOKEN_SECONDS, description="Seconds.")] = 900

    @field_validator("filter")
    @classmethod
    def _sets_condition(cls, clause: Filter | None) -> Filter | None:
        if clause is not None and not sets_condition(clause):
            raise ValueError(
                "this filter, or one of its alternatives, is empty and sets no condition; "
                "for a token that sees every item, leave the filter out"
            )
        return clause


class Token(Reply):
    token: str
    expires_at: str


class ErasedUser(Reply):
    """How many of the user's own sessions went, and from how many others their labels did."""

    sessions: int
    shared_sessions: int = 0
