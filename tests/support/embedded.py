"""`warmer serve` as a real process, and what tests need to know of any deployment."""

import os
import signal
import ssl
import subprocess
import sys
import uuid
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import httpx

from warmer.engine.access import keys
from warmer.schemas.keys import NewKey
from warmer.storage.catalog.database import Catalog

WARMER = str(Path(sys.executable).with_name("warmer"))
# Otherwise each client reads all the root certificates, which takes longer than most requests.
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def environment(**settings):
    """This process's variables without Warmer's own, plus the given settings."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("WARMER_")}
    return inherited | {f"WARMER_{name.upper()}": str(value) for name, value in settings.items()}


@dataclass
class Deployment:
    url: str
    catalog_url: str

    def key(self, tenant=None, scope="admin", filter=None):
        """A new key, by default of a new tenant."""
        with closing(Catalog(self.catalog_url)) as catalog:
            request = NewKey(scope=scope, filter=filter)
            return keys.create(catalog, tenant or uuid.uuid4().hex, request).key

    def http(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=90, trust_env=False, verify=_TLS
        )


class Embedded(Deployment):
    """Keeps its data in `folder`, so a second one on the same folder is a restart."""

    def __init__(self, folder, *arguments, launcher=(), **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.data, self.log = folder / "data", folder / "server.log"
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*launcher, WARMER, "serve", "--data", self.data, "--port", "0", *arguments],
                env=environment(**settings),
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        with self.process.stdout as output:
            self.greeting = output.buffer.read1().decode()
        greeting = self.greeting.partition("\n")[0]
        assert greeting.startswith("Warmer is at "), self.log.read_text()
        super().__init__(greeting.split()[-1], Catalog.in_folder(self.data).url)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
