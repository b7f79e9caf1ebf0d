"""`warmer sessions`: finding a session again."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from warmer.cli.terminal import ApiKey, AsJson, Url, print_json, print_table, say
from warmer.schemas.problems import Invalid, NotFound

if TYPE_CHECKING:
    from warmer.client import Session, Warmer


def find_session(warmer: "Warmer", collection: str, wanted: str) -> "Session":
    """By its id, or else by its whole name."""
    try:
        session = warmer.session(wanted)
        actual = session.info().collection
    except NotFound:
        found = [
            each.id
            for each in warmer.collection(collection).sessions(wanted)
            if each.name == wanted
        ]
        if not found:
            raise NotFound(f"there is no session {wanted!r} in {collection!r}") from None
        if len(found) > 1:
            raise Invalid(f"several sessions are called {wanted!r}: {', '.join(found)}") from None
        return warmer.session(found[0])
    if actual != collection:
        raise Invalid(f"this session searches {actual!r}, not {collection!r}")
    return session


def sessions(
    collection: str,
    search: Annotated[str | None, Argument(help="Words that the name must hold.")] = None,
    named: Annotated[bool, Option("--named", help="Leave out those without a name.")] = False,
    user: Annotated[str | None, Option(help="Only those that this user's tokens made.")] = None,
    limit: Annotated[int, Option(min=1, help="How many to list.")] = 100,
    as_json: AsJson = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """List a collection's sessions, newest first."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        every = warmer.collection(collection).sessions(search or ("" if named else None), user)
        found, more = list(islice(every, limit)), next(every, None)
    if as_json:
        print_json(found)
    elif found:
        print_table(
            {
                "id": [each.id for each in found],
                "name": [each.name or "" for each in found],
                "positives": [each.positives for each in found],
                "negatives": [each.negatives for each in found],
                "shared": ["yes" if each.shared else "" for each in found],
                "used": [each.used_at[:10] for each in found],
                "example": [each.cover.id if each.cover else each.text or "" for each in found],
            }
        )
    else:
        say("There is no such session.")
    if more:
        say("There are more; raise --limit to see them.", err=True)
