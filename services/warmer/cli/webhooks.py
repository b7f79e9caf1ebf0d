"""`warmer webhooks`: have the server call you when something has happened."""

from itertools import islice
from typing import Annotated

import typer
from typer import Argument, Option

from warmer.cli.terminal import ApiKey, Url, print_table, say

app = typer.Typer(help="Calls from the server to yours, with an admin key.", no_args_is_help=True)
Webhook = Annotated[str, Argument(metavar="ID")]


@app.command()
def create(
    receiver: Annotated[str, Argument(help="The URL to call.")],
    event: Annotated[list[str], Option(help="job.ended or concept.matched. It may be repeated.")],
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Register a webhook, and print the secret that verifies its calls."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as server:
        made = server.create_webhook(receiver, event)
    say(f"The webhook's id is {made.id}.", err=True)
    say(made.secret)


@app.command("list")
def list_webhooks(url: Url = None, api_key: ApiKey = None) -> None:
    """List the webhooks, without their secrets."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as server:
        found = server.webhooks()
    print_table(
        {
            "id": [each.id for each in found],
            "events": [",".join(each.events) for each in found],
            "url": [each.url for each in found],
        }
    )


@app.command()
def failures(
    webhook: Webhook,
    limit: Annotated[int, Option(min=1, help="How many to list.")] = 100,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """List the events that have not been delivered, newest first."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as server:
        every = server.webhook_failures(webhook)
        found, more = list(islice(every, limit)), next(every, None)
    print_table(
        {
            "time": [each.event.timestamp for each in found],
            "event": [each.event.type for each in found],
            "attempts": [each.attempts for each in found],
            "next": [each.next_attempt_at or "never" for each in found],
            "error": [each.error for each in found],
        }
    )
    if more:
        say("There are more; raise --limit to see them.", err=True)


@app.command()
def delete(webhook: Webhook, url: Url = None, api_key: ApiKey = None) -> None:
    """Delete a webhook, with the events that still wait for it."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as server:
        server.delete_webhook(webhook)
