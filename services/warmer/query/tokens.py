"""The route that makes users' tokens. It is here because it reads the collections' metadata."""

from warmer.http.calls import Call
from warmer.http.routing import router, routes_of
from warmer.schemas.tokens import NewToken, Token

api = router("Keys", "search")


@api.post("/tokens", status_code=201)
async def create_token(call: Call, body: NewToken) -> Token:
    """Stores nothing. The token is sent as a key is, and ends when its key is revoked."""
    return await call("quick", call.engine.grants.create_token, body)


ROUTES = routes_of(api)
