"""`warmer job`: look at a job that goes on in the server, wait for it, or cancel it."""

from typing import Annotated

from typer import Argument, Option

from warmer.cli.terminal import ApiKey, AsJson, Url, print_json, say


def job(
    job_id: Annotated[str, Argument(metavar="ID")],
    wait: Annotated[
        bool, Option("--wait", help="Until it ends. Exits with 1 unless it succeeds.")
    ] = False,
    cancel: Annotated[bool, Option("--cancel", help="Stop it. What it has done stays.")] = False,
    as_json: AsJson = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Show how far a job is, such as an import."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        found = warmer.job(job_id)
        if cancel:
            found.cancel()
        if wait:
            found.wait()
    state = found.state
    if as_json:
        print_json(state)
    else:
        say(f"{state.kind}: {state.status}, {state.progress:.0%} done. {state.error or ''}".strip())
