"""The `warmer` command in this process, which saves its start-up."""

from typer.testing import CliRunner

from warmer.cli.main import app


def warmer(*arguments, env=None, status=0, with_stderr=False):
    done = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert status in (None, done.exit_code), done.output
    return (done.output if with_stderr or done.exit_code else done.stdout).strip()
