"""`warmer webhooks` and `warmer jobs`, and the client's methods under them."""

import json
import uuid

from standardwebhooks import Webhook

from tests.client.samples import blobs
from tests.support.watching import eventually


def test_a_webhook_is_made_fails_and_is_deleted(warmer, run, receiver):
    url = receiver.url(path := f"/{uuid.uuid4().hex}")
    receiver.answers[path] = lambda: (503, {})
    secret = run("webhooks", "create", url, "--event", "job.ended").split()[-1]
    (webhook,) = warmer.webhooks()
    assert run("webhooks", "list").split()[-3:] == [webhook.id, "job.ended", url]
    collection = warmer.create_collection("c", dim=8)
    collection.upsert(range(90), blobs())
    collection.start(positive=["0"]).batch()
    job = Webhook(secret).verify(*receiver.calls[path].get(timeout=90))["data"]
    assert json.loads(run("jobs", "c", "--json")) == [job] and job["id"] in run("jobs")
    eventually(lambda: "status 503" in run("webhooks", "failures", webhook.id))
    run("webhooks", "delete", webhook.id)
    assert warmer.webhooks() == []
