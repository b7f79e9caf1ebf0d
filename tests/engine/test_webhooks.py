"""Events across crashes, days of failures and changes of the operator's list."""

import json

import numpy as np
import pytest

from tests.support.engine import ADMIN, Engine, later
from tests.support.receiver import receiving
from warmer.engine.webhooks import sending
from warmer.schemas.collections import FeatureSwitch, FeatureVectors, NewFeature
from warmer.schemas.items import MetadataChanges
from warmer.schemas.outcomes import NewConcept
from warmer.schemas.problems import Conflict, Invalid
from warmer.schemas.webhooks import NewWebhook
from warmer.server import settings
from warmer.storage.catalog import webhook_table

DAY = 86400


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


@pytest.fixture
def engine(tmp_path, receiver):
    """It has a webhook, and an item that matches a concept and has not been announced."""
    with Engine(tmp_path, webhook_hosts=receiver.host) as engine:
        engine.create(8)
        engine.put(np.eye(8))
        session = engine.session(positive=["0"], negative=["1", "2"])
        engine.concepts.save(ADMIN, "c", NewConcept(name="zero", session=session))
        engine.webhooks.create(ADMIN, NewWebhook(url=receiver.url("/"), events=["concept.matched"]))
        engine.put({"new": np.eye(8)[0]})
        yield engine


def send(engine):
    """Gives the failures."""
    engine.match_watcher.run()
    (webhook,) = map(webhook_table.WebhookRecord._make, engine.rows(webhook_table.TABLE))
    engine.sender.send_due(webhook)
    return engine.webhooks.failures(ADMIN, webhook.id, 10, None).failures


def test_a_crash_at_any_step_loses_no_event(engine, receiver, monkeypatch):
    for step in ("add_delivery", "delete_delivery"):
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(webhook_table, step, lambda *_: exit())
            send(engine)
        engine.restart()
    later(monkeypatch, sending.LEASE_SECONDS)
    assert send(engine) == [] and engine.rows(webhook_table.DELIVERIES) == []
    (body, first), (again, second) = receiver.calls["/"].queue
    assert body == again and first["webhook-id"] == second["webhook-id"]
    assert [hit["id"] for hit in json.loads(body)["data"]["items"]] == ["new"]


def test_an_edit_that_brings_an_item_under_a_concepts_filter_is_announced(engine, receiver):
    engine.put({"draft": np.eye(8)[0]}, metadata={"public": False})
    session = engine.session(positive=["0"], negative=["1", "2"], filter={"public": True})
    engine.concepts.save(ADMIN, "c", NewConcept(name="public", session=session, cutoff=0.3))
    send(engine)
    receiver.calls["/"].queue.clear()

    edits = [{"id": each, "metadata": {"public": True}} for each in ("draft", "1")]
    engine.items.change_metadata(ADMIN, "c", MetadataChanges(items=edits))
    for _ in range(2):
        send(engine)
    (data,) = (json.loads(body)["data"] for body, _ in receiver.calls["/"].queue)
    assert (data["concept"], [hit["id"] for hit in data["items"]]) == ("public", ["draft"])


def test_replicas_that_find_the_same_matches_announce_them_once(engine):
    with engine.catalog.read() as connection:
        ((watch, _, name),) = webhook_table.behind(connection)
    for _ in range(2):
        engine.match_watcher._announce(watch, ADMIN, name)
    assert len(engine.rows(webhook_table.DELIVERIES)) == 1


def test_an_event_is_tried_for_three_days_and_listed_for_thirty(engine, receiver, monkeypatch):
    receiver.answers["/"] = lambda: (500, {})
    states = []
    for seconds in (0, 0, 2 * DAY, 1.1 * DAY, 26 * DAY, DAY):
        later(monkeypatch, seconds)
        engine.upkeep.run()
        states.append([(each.attempts, bool(each.next_attempt_at)) for each in send(engine)])
    assert states == [[(1, True)], [(1, True)], [(2, True)], [(3, False)], [(3, False)], []]


def test_a_host_that_has_left_the_list_gets_no_call(engine, receiver):
    engine.settings.webhook_hosts = []
    engine.restart()
    (failure,) = send(engine)
    assert "not in WARMER_WEBHOOK_HOSTS" in failure.error and receiver.calls["/"].empty()


def test_a_concept_that_has_lost_its_feature_is_listed_once(engine, receiver):
    engine.features.add(ADMIN, "c", NewFeature(name="w", dim=2))
    items = [{"id": each, "vector": [1, 0]} for each in [*"01234567", "new"]]
    engine.features.put_vectors(ADMIN, "c", "w", FeatureVectors(items=items))
    engine.features.request_switch(ADMIN, "c", FeatureSwitch(activate=["w"], drop=["v"]))
    engine.work()
    for _ in range(2):
        (failure,) = send(engine)
    assert "has been dropped" in failure.error and receiver.calls["/"].empty()


def test_a_tenant_has_a_limited_number(engine, receiver):
    with pytest.raises(Conflict, match="at most 20"):
        for _ in range(20):
            engine.webhooks.create(ADMIN, NewWebhook(url=receiver.url("/"), events=["job.ended"]))


@pytest.mark.parametrize("entry", ["https://shop.example", "*.example", "shop.example/hooks"])
def test_an_entry_that_would_allow_nothing_is_refused(entry):
    with pytest.raises(Invalid, match=r"WARMER_WEBHOOK_HOSTS.*HOST:PORT"):
        settings.load(webhook_hosts=entry)
