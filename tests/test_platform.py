"""What Warmer assumes of the machine: wheels for its Python, open files and cores."""

import os
import platform
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from deploy.check_platform import obstacle
from deploy.local.processes import HOST, Process, answers, free_port
from tests.support.embedded import WARMER, environment

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("machine", "extra", "named"),
    [
        ("3.11.0 Linux x86_64 2.28", "models", None),
        ("3.14.2 Linux aarch64 2.41", "test", None),
        ("3.13.0 Darwin arm64 26.1", "models", None),
        ("3.13.0 Darwin x86_64 15.0", "", None),
        ("3.13.0 Darwin x86_64 10.16", "", None),
        ("3.9.6 Darwin arm64 15.0", "", "Python 3.11 to 3.14"),
        ("3.15.0rc1 Linux x86_64 2.36", "", "Python 3.11 to 3.14"),
        ("3.12.0 Linux x86_64 2.17", "", "glibc 2.28"),
        ("3.12.0 Linux armv7l 2.36", "", "64-bit Arm"),
        ("3.12.0 Darwin arm64 14.7.1", "", "macOS 15"),
        ("3.12.0 Darwin x86_64 15.0", "models", "PRESET=classic"),
        ("3.12.0 Darwin x86_64 15.0", "test", "Intel Macs"),
    ],
)
def test_a_machine_without_wheels_is_told_what_it_lacks(monkeypatch, machine, extra, named):
    python, system, processor, version = machine.split()
    facts = {"python_version": python, "system": system, "machine": processor}
    for name, value in (facts | {"libc_ver": ("glibc", version), "mac_ver": (version,)}).items():
        monkeypatch.setattr(platform, name, lambda value=value: value)
    assert named in obstacle(extra) if named else obstacle(extra) is None


def test_make_says_so_before_it_installs(tmp_path):
    (tmp_path / "deploy").mkdir()
    for name in ("Makefile", "pyproject.toml", "requirements.lock", "deploy/check_platform.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    newer = "import platform; platform.python_version = lambda: '3.15.0'"
    (tmp_path / "sitecustomize.py").write_text(newer)
    variables = {"PATH": os.environ["PATH"], "PYTHONPATH": str(tmp_path)}
    command = ["make", "run", f"PYTHON='{sys.executable}'"]
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode and "needs Python 3.11 to 3.14" in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_a_server_that_is_started_with_256_open_files_takes_more_callers(tmp_path):
    url = f"http://{HOST}:{(port := free_port())}"
    serve = [WARMER, "serve", "--data", str(tmp_path / "data"), "--port", str(port), "--no-keys"]
    command = ["sh", "-c", 'ulimit -S -n 256 && exec "$@"', "sh", *serve]
    server = Process(command, {}, tmp_path / "server.log")
    with ExitStack() as stack:
        stack.callback(server.stop)
        server.start()
        server.wait_for(lambda: answers(f"{url}/readyz"))
        for _ in range(300):
            stack.enter_context(socket.create_connection((HOST, port)))
        assert httpx.get(f"{url}/v1/collections", timeout=30, trust_env=False).status_code == 200


def test_threads_follow_the_cores_that_the_process_may_use():
    """The same call reads a container's CPU limit, which a test cannot set."""
    one_core = "import os; os.cpu_count = lambda: 64; os.sched_getaffinity = lambda _: {0}"
    code = f"{one_core}; from warmer.server.settings import Settings; print(Settings().threads)"
    assert subprocess.check_output([sys.executable, "-c", code], env=environment()) == b"1\n"
