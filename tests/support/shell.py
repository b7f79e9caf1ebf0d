"""Bash scripts in which `warmer` runs in this process, which saves its start-up on every line."""

import os
import subprocess
import tempfile
from pathlib import Path

from typer.testing import CliRunner

from warmer.cli.main import app

# It writes down its arguments and variables, asks through one pipe and hears its status on another.
PRELUDE = r"""
set -euo pipefail
curl() { command curl --fail-with-body --noproxy "*" "$@"; }
warmer() {
    local status
    printf '%s\0' "$@" > "$CALL/arguments"
    for name in $(compgen -e WARMER_); do printf '%s\0' "$name=${!name}"; done > "$CALL/variables"
    echo >&"$QUESTIONS"
    read -ru "$ANSWERS" status
    cat "$CALL/stdout"
    return "$status"
}
"""


def _answer(call):
    arguments, variables = (
        (call / name).read_text().split("\0")[:-1] for name in ("arguments", "variables")
    )
    env = dict(each.split("=", 1) for each in variables)
    done = CliRunner().invoke(app, arguments, env=env, catch_exceptions=False)
    print("$ warmer", *arguments, f"\n{done.output}")
    (call / "stdout").write_bytes(done.stdout_bytes)
    return done.exit_code


def run_script(script):
    """Its commands see this process's folder, so the script must stay in it."""
    (questions, asking), (hearing, answers) = os.pipe(), os.pipe()
    with tempfile.TemporaryDirectory() as call:
        variables = os.environ | {"CALL": call, "QUESTIONS": str(asking), "ANSWERS": str(hearing)}
        command = ["bash", "-c", PRELUDE + script]
        with subprocess.Popen(command, env=variables, pass_fds=[asking, hearing]) as shell:
            os.close(asking)
            os.close(hearing)
            with os.fdopen(questions) as asked, os.fdopen(answers, "w") as answered:
                for _ in asked:
                    print(_answer(Path(call)), file=answered, flush=True)
    assert shell.returncode == 0
