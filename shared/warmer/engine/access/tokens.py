"""Making and reading users' tokens, and erasing a user.

A token is not stored. It is encrypted, so its holder cannot read the filter that limits it.
"""

import time

from pydantic import BaseModel

from warmer.engine.access.signing import Signer
from warmer.engine.stamps import timestamp
from warmer.schemas import limits
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Invalid, Unauthorized
from warmer.schemas.tokens import ErasedUser, NewToken, Token
from warmer.storage.catalog import (
    erasure_table,
    event_table,
    job_table,
    key_table,
    reservation_table,
    session_table,
)
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.event_table import Event

PREFIX = "wt_"
_PURPOSE = "token"


class _Claims(BaseModel):
    """`key_id` is empty if a server without keys made the token.

    `erased_at` names the user's last erasure before it, so no two machines' clocks are compared.
    """

    key_id: str
    expires_at: float
    grant: NewToken
    erased_at: float | None = None


def _as_caller(maker: Caller, grant: NewToken) -> Caller:
    clauses = [clause for clause in (maker.filter, grant.filter) if clause]
    return Caller(
        tenant=maker.tenant,
        scope="search",
        key_id=maker.key_id,
        filter={"$and": clauses} if clauses else None,
        user=grant.user,
        user_of=maker.owner or "",
        collections=None if grant.collections == "*" else grant.collections,
        fields=None if grant.fields == "*" else grant.fields,
        originals=grant.originals,
    )


def create(catalog: Catalog, signer: Signer, caller: Caller, grant: NewToken) -> Token:
    expires_at = time.time() + grant.expires_in
    with catalog.read() as connection:
        erased_at = erasure_table.latest(connection, _as_caller(caller, grant).account)
    claims = _Claims(key_id=caller.key_id, expires_at=expires_at, grant=grant, erased_at=erased_at)
    token = PREFIX + signer.encrypt(_PURPOSE, claims.model_dump_json().encode())
    if len(token) > limits.TOKEN_CHARACTERS:
        raise Invalid(
            f"this token would have {len(token)} characters, and may have at most "
            f"{limits.TOKEN_CHARACTERS}; shorten its filter, fields or collections"
        )
    return Token(token=token, expires_at=timestamp(expires_at))


def identify(catalog: Catalog, signer: Signer, token: str) -> Caller:
    if (payload := signer.decrypt(_PURPOSE, token.removeprefix(PREFIX))) is None:
        raise Unauthorized("this token was not made here, or is from before an upgrade")
    claims = _Claims.model_validate_json(payload)
    if claims.expires_at < time.time():
        raise Unauthorized("this token has expired; ask for a new one")
    with catalog.read() as connection:
        key = key_table.by_id(connection, claims.key_id)
        ended = key.revoked_at is not None if key else key_table.has_any(connection)
        caller = _as_caller(key.as_caller() if key else Caller(), claims.grant)
        erased_at = erasure_table.latest(connection, caller.account)
    if ended:
        raise Unauthorized("the key that made this token has been revoked, or there was none")
    if erased_at not in (None, claims.erased_at):
        raise Unauthorized("this token's user has been erased since it was made; ask for a new one")
    return caller


def as_users(connection: Connection, caller: Caller, user: str) -> list[Caller]:
    """Each user of this id whom the caller may see. A search key sees only its own."""
    makers = [caller.key_id]
    if caller.owner is None:
        makers = ["", *(key.id for key in key_table.of_tenant(connection, caller.tenant))]
    return [Caller(tenant=caller.tenant, user=user, user_of=maker) for maker in makers]


def erase_user(catalog: Catalog, caller: Caller, user: str) -> ErasedUser:
    """End the tokens of a user whom the caller may see, and delete all that they have stored."""
    with catalog.write() as tx:
        users = as_users(tx, caller, user)
        owners, accounts = [x.principal for x in users], [x.account or "" for x in users]
        erasure_table.put(tx, accounts)
        labelled = event_table.sessions_of_guests(tx, owners)
        reserved = reservation_table.scopes_of(tx, accounts)
        locked = session_table.lock_of_users(tx, caller.tenant, owners, [*labelled, *reserved])
        job_table.delete_of_owners(tx, caller.tenant, owners)
        own = [each.id for each in locked if each.owner in owners]
        session_table.delete(tx, own)
        shared = [each for each in locked if each.id in labelled and each.owner not in owners]
        for session in shared:
            event = Event(withdrawn=event_table.delete_of_guests(tx, session.id, owners))
            event_table.append(tx, session, session.version + 1, event)
            session_table.advance(tx, session.id, session.version + 1)
        reservation_table.release_accounts(tx, accounts)
    return ErasedUser(sessions=len(own), shared_sessions=len(shared))
