"""API keys, and the caller that a key stands for."""

from hashlib import sha256
from typing import Any, Literal

from pydantic import BaseModel, model_validator
from pydantic_core import to_json
from typing_extensions import Self

from warmer.schemas import limits
from warmer.schemas.base import Reply, Request, ShortText
from warmer.schemas.filters import Filter, sets_condition
from warmer.schemas.problems import Forbidden

Scope = Literal["search", "write", "admin"]
SCOPES: tuple[Scope, ...] = ("search", "write", "admin")
DEFAULT_TENANT = "default"


class NewKey(Request):
    scope: Scope = "search"
    name: ShortText | None = None
    filter: Filter | None = None

    @model_validator(mode="after")
    def _filter_is_allowed(self) -> Self:
        if self.filter is not None and self.scope != "search":
            raise ValueError("only a key of scope search can carry a filter")
        if self.filter is not None and not sets_condition(self.filter):
            raise ValueError(
                "this filter, or one of its alternatives, is empty and sets no condition; "
                "for a key that sees every item, leave the filter out"
            )
        if len(to_json(self.filter)) > limits.KEY_FILTER_BYTES:
            raise ValueError(f"a key's filter may take at most {limits.KEY_FILTER_BYTES} bytes")
        return self


class Key(Reply):
    id: str
    tenant: str
    scope: Scope
    name: str | None
    filter: dict[str, Any] | None
    created_at: str
    revoked: bool


class CreatedKey(Key):
    """`key` is shown this once; only its hash is stored."""

    key: str


class Keys(Reply):
    keys: list[Key]


class Identity(Reply):
    """Who is calling. `key_id` is empty on a server that needs no key.

    Only a token has a `user`, and may be limited to `collections` and `fields`. Without
    `originals`, its links give copies of the files that hold no tags.
    """

    tenant: str = DEFAULT_TENANT
    scope: Scope = "admin"
    key_id: str = ""
    filter: dict[str, Any] | None = None
    user: str | None = None
    collections: list[str] | None = None
    fields: list[str] | None = None
    originals: bool = True


def user_as_owner(user_of: str, user: str) -> str:
    """No key's id holds a slash."""
    return f"{user_of}/{user}"


def is_user(principal: str) -> bool:
    return "/" in principal


def user_in(principal: str) -> str | None:
    return principal.partition("/")[2] or None


class Retry(BaseModel):
    """An Idempotency-Key, with a digest of the request that carried it."""

    key: str
    fingerprint: str


class Caller(Identity):
    retry: Retry | None = None
    # A search key's users are its own, since it may be public. Other keys share the tenant's users.
    user_of: str = ""
    key_name: str | None = None

    @property
    def author(self) -> str | None:
        """What labels show of who gave them. None on a server that needs no key."""
        return self.user or self.key_name or self.key_id or None

    @property
    def principal(self) -> str:
        """The key or user to whom this caller's sessions, jobs and share of the server belong."""
        return self.key_id if self.user is None else user_as_owner(self.user_of, self.user)

    @property
    def owner(self) -> str | None:
        """Whose sessions and jobs alone this caller sees; None for the whole tenant's."""
        return self.principal if self.scope == "search" else None

    @property
    def account(self) -> str | None:
        """What a token's user stores is counted under this name, which tells nothing of them."""
        if self.user is None:
            return None
        return sha256(to_json([self.tenant, self.principal])).hexdigest()[:32]

    def may_use(self, collection: str | None) -> bool:
        return self.collections is None or collection in self.collections

    def require(self, scope: Scope) -> None:
        if SCOPES.index(self.scope) < SCOPES.index(scope):
            raise Forbidden(f"this needs a key of scope {scope}; yours has scope {self.scope}")
