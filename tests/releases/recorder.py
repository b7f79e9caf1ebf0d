"""Records the last of `RELEASES`, by running that commit's own code: `make release`."""

import io
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from deploy.local import compose
from deploy.local.backing import Postgres, program
from deploy.local.processes import HOST, Process, answers, free_port, temporary_folder
from tests.media import tiny_models
from tests.releases import records, samples
from tests.releases.examples import ROOT, examples_in
from tests.releases.installation import IMPORTED, SETTINGS, Installation
from tests.releases.questions import Server
from tests.releases.records import Contents
from tests.support.watching import eventually

# The data is written with the clock set back. Whatever age does to it, such as making delayed jobs
# due, has then happened on the day of recording, and the tests stay the same in later years.
AGE_SECONDS = 5 * 365 * 86400
# The `warmer` command, whose arguments follow the number of seconds by which its clock is behind.
_WARMER = """
import sys, time
clock, age = time.time, float(sys.argv.pop(1))
time.time = lambda: clock() - age
from warmer.cli.main import app
app()
"""
# A job that has made one commit can make no other: it finds its row gone, and starts again.
_HOLD_JOBS = """
CREATE TRIGGER hold BEFORE UPDATE ON jobs
WHEN OLD.kind IN ('media', 'import') AND OLD.progress > 0 AND NEW.progress > OLD.progress
BEGIN SELECT RAISE(IGNORE); END
"""


def _output(*command: str | Path, **options: Any) -> bytes:
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout


def _sql(data: Path, statement: str, *values: object) -> list[Any]:
    with closing(sqlite3.connect(data / "catalog.sqlite", timeout=30)) as catalog, catalog:
        return catalog.execute(statement, values).fetchall()


class Checkout:
    """A commit's source. It runs in this environment, so it must have locked the same packages."""

    def __init__(self, commit: str, folder: Path) -> None:
        self.source = folder
        with tarfile.open(fileobj=io.BytesIO(_output("git", "archive", commit, cwd=ROOT))) as files:
            files.extractall(folder)
        if (folder / "requirements.lock").read_text() != (ROOT / "requirements.lock").read_text():
            sys.exit(f"Record {commit} from a clone that has the same requirements.lock.")

    def _process(self, age_seconds: float, *arguments: str | Path, **settings: object) -> Process:
        variables = {f"WARMER_{name.upper()}": str(value) for name, value in settings.items()}
        variables["PYTHONPATH"] = f"{self.source / 'shared'}:{self.source / 'services'}"
        command = [sys.executable, "-c", _WARMER, str(age_seconds), *map(str, arguments)]
        return Process(command, variables, self.source / "server.log", cwd=self.source)

    def warmer(self, *arguments: str | Path, **settings: object) -> str:
        process = self._process(0, *arguments, **settings)
        return _output(*process.command, env=process.variables, cwd=self.source).decode().strip()

    @contextmanager
    def serving(
        self, contents: Contents, files: Path, age_seconds: float, data: Path, **settings: object
    ) -> Iterator[Server]:
        """`warmer serve`, as it would have run `age_seconds` ago."""

        def is_idle() -> bool:
            busy = "SELECT 1 FROM jobs WHERE status = 'running' OR status = 'queued' AND due_at < ?"
            return not _sql(data, busy, time.time() - age_seconds)

        url = f"http://{HOST}:{(port := free_port())}"
        process = self._process(age_seconds, "serve", data=data, port=port, **SETTINGS, **settings)
        process.start()
        try:
            process.wait_for(lambda: answers(f"{url}/readyz"))
            with closing(Server(url, contents.keys, contents.tokens, files, is_idle)) as server:
                yield server
        finally:
            process.stop()


def _write_data(release: Checkout, folder: Path, work: Path) -> Contents:
    data, files = folder / "data", folder / "samples"
    samples.write_all(files)
    root = shutil.copytree(files, work / "media")
    tiny_models.write_cropping_dinov2(root / "model")
    create = "keys", "create", "--data", data, "--scope", "admin", "--tenant"
    keys = {
        "admin": release.warmer(*create, "shop"),
        "other tenant": release.warmer(*create, "zoo"),
    }
    installation = Installation(keys, root)
    contents, roots = installation.contents, {"media_roots": root, "model_roots": root}
    with release.serving(contents, files, AGE_SECONDS, data, **roots) as server:
        installation.with_workers(server)
        _sql(data, _HOLD_JOBS)
        samples.write_shards(data / "blobs" / IMPORTED)
        for job in installation.long_jobs():
            eventually(lambda job=job: server.call("GET", job)["progress"])
    _sql(data, "DROP TRIGGER hold")
    no_queues = ","  # an empty variable would mean the default
    with release.serving(contents, files, AGE_SECONDS, data, queues=no_queues, **roots) as server:
        installation.without_workers(server)
        for receipt in contents.receipts:
            receipt.answer = server.answer(receipt)
    for path in set(data.rglob("*")) - set((data / "blobs" / IMPORTED).iterdir()):
        os.utime(path, (path.stat().st_mtime - AGE_SECONDS,) * 2)
    return contents


def _write_answers(release: Checkout, folder: Path, work: Path, contents: Contents) -> None:
    """From a copy of the data, which is opened today as the tests will open it."""
    copy = shutil.copytree(folder / "data", work / "data")
    with release.serving(contents, folder / "samples", 0, copy) as server:
        server.wait_until_idle()
        for question in contents.questions:
            question.answer = server.answer(question)
    (folder / "contents.json").write_text(contents.model_dump_json(indent=1, exclude_defaults=True))


def _write_cluster(release: Checkout, folder: Path, work: Path) -> None:
    """The same installation as the release keeps it in PostgreSQL and a shared folder."""
    postgres = Postgres(compose.services(compose.secrets_in(work)), work)
    try:
        postgres.start()
        url, backup = postgres.new_database(), shutil.copytree(folder / "backup", work / "backup")
        release.warmer("restore", backup, database_url=url, blob_url=folder / "cluster/blobs")
        dump = _output(program("pg_dump"), "--no-owner", "--rows-per-insert=500", url).decode()
    finally:
        postgres.stop()
    # Without psql's own commands, so that any driver can run it.
    (folder / "cluster/catalog.sql").write_text(re.sub(r"(?m)^\\(un)?restrict .*$", "", dump))


def record(commit: str) -> None:
    if (archive := records.archive_of(commit)).exists():
        sys.exit(f"{commit} is recorded. Add the new release's commit to RELEASES, in records.py.")
    with temporary_folder() as work:
        release, folder = Checkout(commit, work / "release"), work / "record"
        folder.mkdir()
        _write_answers(release, folder, work, _write_data(release, folder, work))
        release.warmer("backup", folder / "backup", "--data", folder / "data")
        _write_cluster(release, folder, work)
        (folder / "examples.json").write_text(json.dumps(examples_in(release.source), indent=1))
        records.pack(folder, commit)
    print(f"Wrote {archive} ({archive.stat().st_size // 1024} KiB).")


if __name__ == "__main__":
    record(records.RELEASES[-1])
