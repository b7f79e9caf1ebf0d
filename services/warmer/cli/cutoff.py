"""`warmer cutoff`: where a session's matches end, and the items on both sides."""

from typing import Annotated

import typer
from typer import Option

from warmer.cli.sessions import find_session
from warmer.cli.terminal import (
    ApiKey,
    Cutoff,
    Precision,
    Recall,
    SessionName,
    Url,
    print_table,
    say,
)
from warmer.schemas import limits
from warmer.schemas.outcomes import AUDIT_SIZE


def cutoff(
    collection: str,
    session: SessionName,
    score: Cutoff = None,
    recall: Recall = None,
    precision: Precision = None,
    around: Annotated[
        int, Option(min=0, max=limits.PAGE, help="How many items to list from each side.")
    ] = 5,
    audit_size: Annotated[
        int, Option(min=10, max=limits.AUDIT, help="Say what an audit of this size could prove.")
    ] = AUDIT_SIZE,
    as_json: Annotated[bool, Option("--json", help="Print the server's reply.")] = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Count a session's matches, and list the items on both sides of the cut-off."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        current = find_session(warmer, collection, session)
        reply = current.cutoff(
            score, recall=recall, precision=precision, around=around, audit_size=audit_size
        )
    if as_json:
        typer.echo(reply.model_dump_json())
        return
    say(
        f"Matches: {reply.confirmed + reply.predicted:,}, of which {reply.confirmed:,} confirmed "
        f"and {reply.predicted:,} at or above the cut-off {reply.cutoff:.4g}."
    )
    say(reply.expected.in_words(by_default=(score, recall, precision) == (None,) * 3))
    say(f"An audit of {audit_size:,} items could prove at most {reply.provable_recall:.0%} recall.")
    if hits := reply.above + reply.below:
        print_table(
            {
                "side": ["in"] * len(reply.above) + ["out"] * len(reply.below),
                "score": [f"{hit.score: .4g}" for hit in hits],
                "id": [hit.id for hit in hits],
                "probability": [f"{hit.probability:.2f}" for hit in hits],
            }
        )
