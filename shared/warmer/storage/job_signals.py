"""Telling a worker that a job has been queued.

It is only a hint. Workers also look at the catalog, so a lost message only delays a job.
"""

import logging
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol
from urllib.parse import urlsplit

import redis
from celery import Celery
from kombu.exceptions import OperationalError

from warmer.schemas.problems import Invalid

log = logging.getLogger(__name__)
TASK = "warmer.job"


class Transport(Protocol):
    def __call__(self, queue: str, job_id: str) -> None:
        """Tell a worker of a job. Neither blocks nor raises."""


def celery_queue(queue: str) -> str:
    return f"warmer.{queue}"


def check_redis(variable: str, url: str) -> None:
    """Refuses Redis Cluster and Sentinel. A Redis that is down stops nothing, so it passes."""
    advice = "give it one Redis server, or an address that always leads to the primary"
    if not url.startswith(("redis://", "rediss://")):
        raise Invalid(f"{variable} must start with redis:// or rediss://; {advice}")
    try:
        with redis.Redis.from_url(url, socket_timeout=1, socket_connect_timeout=1) as client:
            # Neither of those has numbered databases, and selecting one would hide the cause.
            client.connection_pool.connection_kwargs["db"] = 0
            facts: Any = client.info("server")
    except ValueError:
        raise Invalid(f"{variable} must look like redis://:PASSWORD@HOST:6379/0") from None
    except redis.RedisError as error:
        log.warning("the Redis of %s cannot be asked: %s", variable, error)
        return
    mode = facts.get("redis_mode") or facts.get("server_mode")  # the second is Valkey's
    if mode in ("cluster", "sentinel"):
        raise Invalid(f"{variable} names a Redis {mode.title()}, which Warmer cannot use; {advice}")


def celery_app(redis_url: str) -> Any:
    app = Celery("warmer", broker=redis_url, set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_timeout": 2, "socket_connect_timeout": 1},
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_prefetch_multiplier=1,
    )
    if urlsplit(redis_url).scheme == "rediss":
        # Celery's default checks no certificate. Options in the URL take the place of these, and
        # redis-py then checks the certificate and the host name unless they say otherwise.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    return app


class CeleryTransport:
    def __init__(self, redis_url: str) -> None:
        self._app = celery_app(redis_url)
        self._sender = ThreadPoolExecutor(1, "celery-send")
        self._room = threading.Semaphore(16)

    def __call__(self, queue: str, job_id: str) -> None:
        if self._room.acquire(blocking=False):
            self._sender.submit(self._send, queue, job_id)

    def _send(self, queue: str, job_id: str) -> None:
        try:
            self._app.send_task(TASK, (queue, job_id), queue=celery_queue(queue))
        except OperationalError as error:
            log.warning("job %s was not announced and will be found by a sweep: %s", job_id, error)
        finally:
            self._room.release()
