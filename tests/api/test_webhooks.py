"""Webhooks and the list of jobs. Every call goes to a receiver that the tests have started."""

import threading
import uuid

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.api import Api, clusters, item
from tests.support.receiver import receiving
from tests.support.watching import eventually

VECTORS = clusters(130)


class Hook:
    def __init__(self, api, receiver, *events, answer=None):
        self.receiver, self.path = receiver, f"/{uuid.uuid4().hex}"
        if answer:
            receiver.answers[self.path] = answer
        self.made = api.post("/webhooks", url=receiver.url(self.path), events=events)
        self.route, self.calls = f"/webhooks/{self.made['id']}", receiver.calls[self.path]

    def next(self):
        self.body, self.headers = self.calls.get(timeout=90)
        return Webhook(self.made["secret"]).verify(self.body, self.headers)


def ended_job(api, collection):
    session = api.session(collection, positive=["0"])
    return api.ended(api.post(f"{session}/exports", format="csv"))["id"]


def save_concept(api, collection, name="zero"):
    session = api.session(collection, positive=["0", "5", "10"], negative=["1", "2", "3", "4"])
    api.post(f"{collection}/concepts", name=name, session=session.rpartition("/")[2])


def test_an_ended_job_is_signed_and_sent_to_its_own_tenant(api, small, receiver):
    stranger = Api(api.deployment)
    theirs, hook = Hook(stranger, receiver, "job.ended"), Hook(api, receiver, "job.ended")
    job, event = ended_job(api, small), hook.next()
    assert event["type"] == "job.ended" and [event["data"]] == api.get("/jobs")["jobs"]
    assert event["data"].items() >= {"id": job, "collection": "c", "status": "succeeded"}.items()
    with pytest.raises(WebhookVerificationError):
        Webhook(theirs.made["secret"]).verify(hook.body, hook.headers)
    own_job = ended_job(stranger, stranger.collection(VECTORS))
    assert theirs.next()["data"]["id"] == own_job

    hook.made.pop("secret")
    assert api.get("/webhooks")["webhooks"] == [hook.made]
    stranger.refused(404, "GET", f"{hook.route}/failures")
    stranger.refused(404, "DELETE", hook.route)
    api.call("DELETE", hook.route)
    assert api.get("/webhooks")["webhooks"] == []


def test_only_new_and_changed_matches_are_announced(api, small, receiver):
    save_concept(api, small)
    api.post(f"{small}/items", items=[item("before", VECTORS[0])])
    hook = Hook(api, receiver, "concept.matched")
    save_concept(api.colleague("search"), small, "private")
    changes = [item("new", VECTORS[0]), item("other", VECTORS[1]), item("7", VECTORS[5])]
    api.post(f"{small}/items", items=changes)
    data = hook.next()["data"]
    assert (data["collection"], data["concept"]) == ("c", "zero")
    listed = {hit["id"]: hit for hit in api.pages(f"{small}/concepts/zero/matches", limit=1000)}
    assert {hit["id"] for hit in data["items"]} == {"new", "7"}
    assert all(hit.items() <= listed[hit["id"]].items() for hit in data["items"])

    api.call("DELETE", f"{small}/concepts/zero")
    api.post(f"{small}/items", items=[item("between", VECTORS[0])])
    save_concept(api, small)
    api.post(f"{small}/items", items=[item(f"n{i}", VECTORS[0]) for i in range(1200)])
    pages = [hook.next()["data"]["items"] for _ in range(2)]
    assert sorted(hit["id"] for page in pages for hit in page) == sorted(
        f"n{i}" for i in range(1200)
    )


def test_a_failure_is_listed_and_tried_again_and_no_redirect_is_followed(api, small, receiver):
    target = receiver.url(path := f"/{uuid.uuid4().hex}")
    hook = Hook(api, receiver, "job.ended", answer=lambda: (307, {"Location": target}))
    ended_job(api, small)
    event, first = hook.next(), hook.headers["webhook-id"]
    (failure,) = eventually(lambda: api.get(f"{hook.route}/failures")["failures"])
    assert (failure["id"], failure["event"]) == (first, event) and failure["next_attempt_at"]
    assert "status 307; redirects are not followed" in failure["error"]
    del receiver.answers[hook.path]
    assert hook.next() == event and hook.headers["webhook-id"] == first
    eventually(lambda: not api.get(f"{hook.route}/failures")["failures"])
    assert receiver.calls[path].empty()


def test_a_silent_receiver_delays_no_other(api, small, receiver):
    answering = threading.Event()
    silent = Hook(api, receiver, "job.ended", answer=lambda: (answering.wait(), (204, {}))[1])
    lively = Hook(api, receiver, "job.ended")
    try:
        for _ in range(2):
            assert ended_job(api, small) == lively.next()["data"]["id"]
        assert silent.next() and api.get(f"{silent.route}/failures")["failures"] == []
    finally:
        answering.set()


def test_what_the_operator_has_not_allowed_cannot_be_registered(api, receiver):
    with receiving() as unlisted:
        for url, cause in [
            (unlisted.url("/"), "not in WARMER_WEBHOOK_HOSTS"),
            (f"http://{receiver.host}@{unlisted.host}/", "without a password"),
            (f"http://{unlisted.host}/#@{receiver.host}/", "not in WARMER_WEBHOOK_HOSTS"),
            (f"ftp://{receiver.host}/", "must look like"),
            (f"http://{receiver.host}/\n", "must look like"),
            (receiver.host, "must look like"),
        ]:
            body = {"url": url, "events": ["job.ended"]}
            assert cause in api.refused(422, "POST", "/webhooks", body)
    for events in ([], ["job.started"]):
        api.refused(422, "POST", "/webhooks", {"url": receiver.url("/"), "events": events})
    assert api.get("/webhooks")["webhooks"] == []


def test_jobs_are_listed_for_those_who_may_read_them(api, small):
    searcher, other = api.colleague("search"), api.collection(VECTORS, name="other")
    made = [ended_job(api, small), ended_job(searcher, small), ended_job(api, other)]

    def listed(caller, **query):
        return [job["id"] for job in caller.pages("/jobs", "jobs", limit=2, **query)]

    assert listed(api) == listed(api, status="succeeded") == made[::-1]
    assert listed(searcher) == [made[1]] and listed(api, collection="other") == [made[2]]
    assert listed(api, status="failed") == listed(Api(api.deployment)) == []
    api.refused(404, "GET", "/jobs?collection=none")
    api.refused(422, "GET", "/jobs?status=lost")
