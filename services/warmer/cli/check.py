"""`warmer check`: verify an installation, and mend what can be mended."""

from contextlib import closing

import typer

from warmer.cli.servers import Data
from warmer.cli.terminal import counted, say


def check(data: Data = None) -> None:
    """Verify the catalog, the index and the stored files. The servers may keep running."""
    from warmer.cli.installations import opened
    from warmer.engine.use_cases import Engine
    from warmer.server import stores

    mended = left = 0
    with opened(data) as installation:
        stores.prepare_scratch(installation.settings)
        parts = installation.settings, installation.catalog, installation.blobs_to_change()
        # Workers find the jobs that this queues in the catalog, so it need not wake them.
        with closing(Engine(*parts, stores.candidate_index(installation.settings))) as engine:
            for finding in engine.checker.run():
                say(f"{'Mended' if finding.mended else 'Not mended'}. {finding.text}")
                mended, left = mended + finding.mended, left + (not finding.mended)
    if left:
        say(f"Mended {counted(mended, 'fault')}, and could not mend {left:,}.")
        raise typer.Exit(1)
    say(f"Mended {counted(mended, 'fault')}." if mended else "Nothing is wrong.")
