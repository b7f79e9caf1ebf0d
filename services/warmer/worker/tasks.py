"""The Celery task that tells a worker of new jobs."""

import threading
from collections.abc import Sequence

from prometheus_client import Counter

from warmer.engine.jobs.runner import Runner
from warmer.engine.periodic import repeat
from warmer.storage.job_signals import TASK, celery_app, celery_queue

RESTART_SECONDS = 5
_DELIVERIES = Counter("warmer_deliveries", "Job ids that Celery brought to this worker", ["queue"])


def consume(
    redis_url: str, runner: Runner, queues: Sequence[str], stopping: threading.Event
) -> None:
    """Keep a Celery worker running in a thread.

    Its task only wakes the runner. A message that is lost with a worker or with Redis therefore
    loses no job, and Celery's acknowledgements and visibility timeout play no part.
    """
    app = celery_app(redis_url)

    def deliver(queue: str, job_id: str) -> None:
        _DELIVERIES.labels(queue).inc()
        runner.wake(queue, job_id)

    app.task(name=TASK)(deliver)

    def work() -> None:
        """Celery reconnects by itself, but returns for good once Redis has refused a command."""
        app.WorkController(
            pool_cls="solo",
            concurrency=1,
            queues=[celery_queue(queue) for queue in queues],
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()

    repeat(RESTART_SECONDS, work, stopping)
