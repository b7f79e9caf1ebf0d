"""The compose file's backing servers in testcontainers, on machines where Docker answers."""

import os
import time
from functools import cache
from pathlib import Path

import docker
from testcontainers.core.container import DockerContainer

from deploy.local.processes import HOST, START_SECONDS


@cache
def docker_answers():
    configured = "DOCKER_HOST" in os.environ or Path("/var/run/docker.sock").exists()
    if os.environ.get("BACKING_SERVERS") == "binaries" or not configured:
        return False
    try:
        return docker.from_env().ping()
    except (docker.errors.DockerException, OSError):
        return False


class Container:
    def __init__(self, server):
        self._started = False
        self._container = DockerContainer(server.service["image"])
        self._container.with_command(server.service["command"]).with_envs(**server.environment)
        # A fixed port, which it keeps when it is started again.
        self._container.with_bind_ports(server.inner_port, (HOST, server.port))

    def start(self):
        (self._container.get_wrapped_container() if self._started else self._container).start()
        self._started = True

    def wait_for(self, ready):
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            assert time.monotonic() < deadline, self._container.get_logs()
            time.sleep(0.2)

    def kill(self):
        self._container.get_wrapped_container().kill()
        self._container.get_wrapped_container().wait()

    def stop(self):
        self._container.stop()
