"""Routes about API keys and their users."""

from typing import Annotated

from fastapi import Query, Request

from warmer.engine.access import keys, tokens
from warmer.http.routing import router, routes_of
from warmer.schemas.base import ShortText
from warmer.schemas.keys import CreatedKey, Identity, Keys, NewKey
from warmer.schemas.tokens import ErasedUser

anyone, admin = router("Keys", "search"), router("Keys", "admin")


@anyone.get("/whoami")
async def whoami(request: Request) -> Identity:
    """A token's filter is left out, since it may name fields that the token does not show."""
    caller = request.state.caller
    return Identity(**caller.model_dump(exclude={"filter"} if caller.user else None))


@admin.post("/keys", status_code=201)
def create_key(request: Request, body: NewKey) -> CreatedKey:
    """For the caller's own tenant. With --no-keys, every request needs a key from then on."""
    return keys.create(request.app.state.catalog, request.state.caller.tenant, body)


@admin.get("/keys")
def list_keys(request: Request) -> Keys:
    return keys.list_keys(request.app.state.catalog, request.state.caller.tenant)


@admin.delete("/keys/{key_id}", status_code=204)
def revoke_key(request: Request, key_id: str) -> None:
    keys.revoke(request.app.state.catalog, request.state.caller.tenant, key_id)


@anyone.delete("/users")
def erase_user(request: Request, user: Annotated[ShortText, Query(alias="id")]) -> ErasedUser:
    """End this user's tokens, and delete the sessions, labels and jobs that they have made."""
    return tokens.erase_user(request.app.state.catalog, request.state.caller, user)


ROUTES = routes_of(anyone, admin)
