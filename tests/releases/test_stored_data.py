"""What a release stored still opens, whole, and can be used further.

Each installation is opened once. The tests that change it come last in this file.
"""

import io
import json
import re
import shutil
import sqlite3
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import psycopg
import pytest

from deploy.local.cluster import SERVICES
from tests.cluster.commands import warmer
from tests.releases.installation import IMPORTED, SETTINGS, TUNED
from tests.releases.questions import Question, Server, differences
from tests.releases.records import RELEASES, Contents, unpack
from tests.support.cluster import ClusterDeployment
from tests.support.embedded import Embedded
from warmer.engine.jobs.queue import census
from warmer.storage.catalog.database import Catalog

JOB_KINDS = {
    "batch",
    "media",
    "fill",
    "export",
    "switch",
    "index",
    "purge",
    "drop_feature",
    "sweep",
}
LATER_JOB_KINDS = {"import", "shard", "project_batch", "project_export", "space", "tune"}
# Receipts last a day, and no setting changes that.
RENEW_RECEIPTS = f"UPDATE receipts SET created_at = {time.time()}"
FIND_RECEIPTS = """
    SELECT set_config('search_path', schemaname, true) FROM pg_tables WHERE tablename = 'receipts'
"""
FIRST = RELEASES[0]


@dataclass
class Opened:
    server: Server
    contents: Contents
    catalog: Catalog

    def sql(self, statement):
        with self.catalog.read() as connection:
            return connection.exec_driver_sql(statement).all()

    def result(self, path, body=None, **fields):
        job = self.server.ended(self.server.call("POST", path, body, **fields))
        assert job["status"] == "succeeded", job
        return job["result"]

    def rows(self, export):
        lines = self.server.http.get(export["url"]).raise_for_status().content.splitlines()
        return {row["id"]: row for row in map(json.loads, lines)}


def kept_to_its_search(question, opened):
    """Of the matches that the release listed for a concept, those that its labels leave."""
    collection, name = question.path.removesuffix("/matches").split("/concepts/")
    start = {"concept": name, "concept_version": question.query.get("version")}
    search = opened.server.call("POST", f"{collection}/sessions", start, key=question.key)
    opened.server.call("DELETE", f"/sessions/{search['id']}", key=question.key)
    hits = [
        hit | {"probability": 1.0} if hit["id"] in search["positive"] else hit
        for hit in question.answer["reply"]["results"]
        if not {hit["id"], hit["parent"]} & set(search["negative"])
    ]
    if search["group_by"] == "parent":
        hits.sort(key=lambda hit: hit["probability"])
        hits = {hit["parent"] or hit["id"]: hit for hit in hits}.values()
    return sorted(hits, key=lambda hit: hit["id"])


def as_announced(question, opened):
    """With the answer that the changelog now promises, where that differs from the release's."""
    reply, contents = question.answer["reply"], opened.contents
    if question.path.endswith("/matches") and "note" in reply:
        # "A concept's matches keep to its filter and its labels"
        reply = reply | {"results": kept_to_its_search(question, opened)}
    if (asked := contents.queued.get(question.path.removeprefix("/jobs/"))) is not None:
        # "A session's matches hold only the confirmed items that pass its filter and candidates"
        search = contents.searches.get(asked.path.removesuffix("/exports"))
        if search and "candidates" in search.body and asked.body.get("content") != "labels":
            rows = reply["result"]["rows"] - len(
                {*search.body["positive"]} - {*search.body["candidates"]}
            )
            reply = reply | {"result": reply["result"] | {"rows": rows}}
    if question.key in contents.tokens and question.path.endswith("/sessions"):
        # "No list shows a token the sessions and projects that others have shared"
        reply = reply | {"sessions": [each for each in reply["sessions"] if not each["shared"]]}
    if question.topic == "going on" and isinstance(reply, dict) and "can_undo" in reply:
        # "A rename no longer raises the version of a session"
        reply = {name: value for name, value in reply.items() if name != "version"}
    if isinstance(reply, dict) and "candidate_scores" in reply:
        # "A session shows `candidates` as they were given"
        reply = dict(reply)
        if scores := reply.pop("candidate_scores"):
            reply["candidates"] = dict(zip(reply["candidates"], scores, strict=True))
    return question.answer | {"reply": reply}


def departures(opened, questions):
    assert questions
    return [
        f"{each.method} {each.path} {each.query or ''} with the {each.key} key: {difference}"
        for each in questions
        for difference in differences(
            as_announced(each, opened), opened.server.answer(each), each.tolerance
        )
    ]


def in_doubt(opened, path, key):
    """Of a session or a project: the clicks and disputes, which the release took for confirmed."""
    weights = opened.server.call("GET", path, key=key).get("weights", {})
    disputed = opened.server.call("GET", f"{path}/disagreements", key=key)["results"]
    return {each for each, weight in weights.items() if weight < 1} | {x["id"] for x in disputed}


def assert_same(then, now, tolerance=1e-4):
    assert list(differences(then, now, tolerance)) == []


def copy_of(recorded, folder):
    shutil.copytree(recorded, folder)
    with closing(sqlite3.connect(folder / "catalog.sqlite")) as catalog, catalog:
        catalog.execute(RENEW_RECEIPTS)
    return folder


def supply_imported_files(release, blobs):
    """They are the user's own, so no backup holds them."""
    if (shards := release / "data/blobs" / IMPORTED).exists():
        shutil.copytree(shards, blobs / IMPORTED, dirs_exist_ok=True)


def embedded_form(release, restored, folder):
    if restored:
        backup = copy_of(release / "backup", folder / "backup")
        warmer("restore", backup, "--data", folder / "data")
    else:
        copy_of(release / "data", folder / "data")
    supply_imported_files(release, folder / "data/blobs")
    return Embedded(folder, **SETTINGS)


def cluster_form(release, restored, folder, services, postgres, redis_server):
    stores = {
        "database_url": postgres.new_database(),
        "redis_url": redis_server.url(3),
        "blob_url": folder / "blobs",
    }
    backing, one_each = [postgres, redis_server], dict.fromkeys(SERVICES, 1)
    cluster = ClusterDeployment(services, backing, folder, one_each, **stores, **SETTINGS)
    if restored:
        backup = copy_of(release / "backup", folder / "backup")
        warmer("restore", backup, env=cluster.replicas["ingest"][0].environment)
    else:
        shutil.copytree(release / "cluster/blobs", folder / "blobs")
        with psycopg.connect(stores["database_url"]) as catalog:
            catalog.execute((release / "cluster/catalog.sql").read_bytes())
            catalog.execute(FIND_RECEIPTS)
            catalog.execute(RENEW_RECEIPTS)
    supply_imported_files(release, folder / "blobs")
    return cluster


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    """The folder of one release's record. Tests copy what they would change."""
    return unpack(request.param, tmp_path_factory.mktemp("record"))


def pytest_generate_tests(metafunc):
    cases = [(form, origin) for form in ("embedded", "cluster") for origin in ("left", "restored")]
    metafunc.parametrize(("deployment", "origin"), cases, scope="module")


@pytest.fixture(scope="module")
def opened(release, deployment, origin, request, tmp_path_factory):
    """Today's servers on the data as the release left it, or restored from its backup."""
    contents = Contents.model_validate_json((release / "contents.json").read_bytes())
    arguments = release, origin == "restored", tmp_path_factory.mktemp(deployment)
    if deployment == "embedded":
        form = embedded_form(*arguments)
    else:
        backing = map(request.getfixturevalue, ("services", "postgres", "redis_server"))
        form = cluster_form(*arguments, *backing)
    with form, closing(Catalog(form.catalog_url)) as catalog:

        def is_idle():
            # After a restore, upkeep has yet to queue the jobs that build the indexes again.
            collections = server.call("GET", "/collections")["collections"]
            return not any([*census(catalog).values(), *(c["indexing"] for c in collections)])

        callers = contents.keys, contents.tokens
        with closing(Server(form.url, *callers, release / "samples", is_idle)) as server:
            server.wait_until_idle()
            yield Opened(server, contents, catalog)


def test_every_read_gets_the_answer_that_the_release_gave(opened):
    reads = [each for each in opened.contents.questions if each.topic != "going on"]
    assert departures(opened, reads) == []


def test_a_repeated_write_gets_its_first_reply(opened):
    assert departures(opened, opened.contents.receipts) == []


def test_queued_and_half_done_jobs_of_every_kind_have_succeeded(opened, release):
    """The server's own jobs, such as a purge, show nowhere but in the catalog."""
    as_left = f"{(release / 'backup/catalog.sqlite').as_uri()}?immutable=1"
    with closing(sqlite3.connect(as_left, uri=True)) as catalog:
        queued = dict(catalog.execute("SELECT id, kind FROM jobs WHERE ended_at IS NULL"))
        begun = catalog.execute("SELECT kind FROM jobs WHERE progress > 0 AND ended_at IS NULL")
        half_done = {kind for (kind,) in begun}
    assert set(queued.values()) >= JOB_KINDS
    if release.name != FIRST:
        assert set(queued.values()) >= LATER_JOB_KINDS and half_done == {"media", "import"}
    jobs = opened.sql("SELECT id, kind, status, error FROM jobs")
    assert [job for job in jobs if job.id in queued and job.status != "succeeded"] == []
    assert queued.keys() <= {job.id for job in jobs}


def test_a_queued_batch_or_export_gives_what_a_new_one_gives(opened):
    compared = set()
    for job_id, asked in opened.contents.queued.items():
        job = opened.server.call("GET", f"/jobs/{job_id}")
        if (kind := job["kind"].removeprefix("project_")) not in ("batch", "export"):
            continue
        old, new = job["result"], opened.result(asked.path, asked.body, key=asked.key)
        if kind == "export":
            then, now = opened.rows(old), opened.rows(new)
            for each in in_doubt(opened, asked.path.removesuffix("/exports"), asked.key):
                then.pop(each, None), now.pop(each, None)
            assert then.keys() == now.keys() != set()
            assert_same(now, then)
        elif (asked.body or {}).get("strategy") == "top":
            # The release put the pool in its own ranker's order, so items may come later today.
            assert len(old["items"]) == len(new["items"])
            session = asked.path.removesuffix("/batches")
            page = {"limit": 1000}
            now = opened.server.call("GET", f"{session}/ranking", query=page, key=asked.key)
            assert_same(
                *({x["id"]: x["score"] for x in hits} for hits in (old["items"], now["results"]))
            )
        else:  # other strategies depend on the pool, which the release drew
            assert len(old["items"]) == len(new["items"])
        compared.add(kind)
    assert compared == {"batch", "export"}


def test_a_session_ranks_as_a_new_search_with_its_query_settings_and_labels(opened):
    """Rankers may improve, so the release's own rankings are not the reference."""
    call, found = opened.server.call, 0
    for session, search in opened.contents.searches.items():
        page = {"limit": 30}
        stored = call("GET", f"{session}/ranking", query=page, key=search.key)["results"]
        fresh = call("POST", search.path, search.body | page, key=search.key)["results"]
        assert [hit["id"] for hit in stored] == [hit["id"] for hit in fresh], search.body
        assert_same([hit["score"] for hit in fresh], [hit["score"] for hit in stored])
        found += len(stored)
    assert found > 10 * len(opened.contents.searches)


def test_the_export_of_all_labels_has_what_each_session_holds(opened):
    for name in [each["name"] for each in opened.server.call("GET", "/collections")["collections"]]:
        export = opened.result(f"/collections/{name}/exports", {"format": "jsonl"})
        standing = defaultdict(set)
        for row in map(json.loads, opened.server.http.get(export["url"]).content.splitlines()):
            if row["session"] and row["stands"]:
                standing[row["session"]].add(row["id"])
        for session, ids in standing.items():
            held = opened.server.call("GET", f"/sessions/{session}")
            labelled = [*held["positive"], *held["negative"], *held["skip"]]
            assert ids == {each.removesuffix(" (deleted)") for each in labelled}
        assert (
            export["rows"]
            or not opened.server.call("GET", f"/collections/{name}/sessions")["sessions"]
        )


def test_a_concept_scores_in_onnx_as_the_release_scored(opened, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    asked = {each.path: each for each in opened.contents.questions}
    assert opened.contents.concepts
    for concept in opened.contents.concepts:
        scoring = asked[f"{concept}/score"]
        model = opened.server.send(Question(path=f"{concept}/onnx"))
        runtime = onnxruntime.InferenceSession(model.raise_for_status().content)
        rows = scoring.body["vectors"]
        inputs = {name: np.float32([row[name] for row in rows]) for name in rows[0]}
        expected = [each["score"] for each in scoring.answer["reply"]["scores"]]
        (scores,) = runtime.run(["score"], inputs)
        np.testing.assert_allclose(scores, expected, rtol=2e-3, atol=2e-3, err_msg=concept)


def test_a_concept_counts_events_and_says_why_it_has_no_ranges(opened):
    for concept in opened.contents.concepts:
        counts = opened.server.call("GET", f"{concept}/events", query={"by": "file"})
        matches = opened.server.call("GET", f"{concept}/matches", query={"limit": 1000})["results"]
        files = {each["value"] for each in counts["groups"] if each["events"]}
        assert files == {each["parent"] or each["id"] for each in matches}, concept
        assert counts["total"]["range"] is None
        assert any("save that again" in each for each in counts["warnings"])


def test_a_concept_reopens_with_its_labels_or_says_why_it_cannot(opened, release):
    call = opened.server.call
    for concept, session in opened.contents.concepts.items():
        collection, name = concept.split("/concepts/")
        start = Question(path=f"{collection}/search", method="POST", body={"concept": name})
        reply, described = opened.server.send(start), call("GET", concept)
        if release.name == FIRST:
            assert not described["can_reopen"] and "cannot be reopened" in described["note"]
            assert (reply.status_code, reply.json()["detail"]) == (409, described["note"])
            continue
        reopened = call("POST", f"{collection}/sessions", start.body)
        saved = call("GET", f"/sessions/{session}")
        call("DELETE", f"/sessions/{reopened['id']}")
        for field in ("positive", "negative", "ranker", "parameters", "filter", "group_by"):
            assert reopened[field] == saved[field], (concept, field)


def test_a_tuning_still_counts_in_rankings(opened, release):
    search = Question(method="POST", path=f"{TUNED}/search", body={"positive": ["0"]})
    tuned = opened.server.answer(search)
    assert tuned["status"] == (404 if release.name == FIRST else 200)
    if release.name != FIRST:
        opened.server.call("DELETE", f"{TUNED}/tune")
        assert list(differences(tuned, opened.server.answer(search), 1e-4))


def test_a_new_concept_names_its_classes_as_the_release_did(opened):
    def class_names(wanted):
        rows = opened.sql("SELECT name, model FROM concepts")
        trees = (np.load(io.BytesIO(model))["tree"].tobytes() for n, model in rows if wanted(n))
        return {name for tree in trees for name in re.findall(rb'"part": ?"(\w+)"', tree)}

    for concept, session in opened.contents.concepts.items():
        path, name = concept.rsplit("/", 1)
        opened.server.call("POST", path, {"name": f"again {name}", "session": session})
    released = class_names(lambda name: not name.startswith("again"))
    assert b"Expansion" in released
    assert class_names(lambda name: name.startswith("again")) >= released


def test_labels_undo_audits_and_writes_go_on_as_they_did_in_the_release(opened):
    writes = [each for each in opened.contents.questions if each.topic == "going on"]
    assert departures(opened, writes) == []


def test_every_session_takes_a_label_and_reaches_its_matches(opened):
    for session, search in opened.contents.searches.items():
        key, call = {"key": search.key}, opened.server.call
        before = call("GET", session, **key)
        batch = opened.result(f"{session}/batches", {"size": 1}, **key)["items"]
        chosen = [hit["id"] for hit in batch]
        call("POST", f"{session}/labels", {"positive": chosen}, **key)
        assert call("GET", session, **key)["positive"] == [*before["positive"], *chosen]
        counted = call("GET", f"{session}/cutoff", **key)
        doubtful = len(in_doubt(opened, session, search.key) & {*before["positive"]})
        positives = call("GET", f"{session}/progress", **key)["positives"]
        audits = call("GET", f"{session}/audits", **key)["audits"]
        if not (audits or before["filter"] or before["candidates"]):
            assert positives - doubtful == counted["confirmed"]
        rows = opened.rows(opened.result(f"{session}/exports", {"format": "jsonl"}, **key))
        assert sum(row["confirmed"] for row in rows.values()) == counted["confirmed"] > 0
        assert len(rows) == counted["confirmed"] + counted["predicted"]


def test_an_old_collection_gives_a_new_file_the_same_vectors(opened):
    """A collection keeps the revision of its encoders, even after they have changed."""

    def vectors(collection, file):
        call = opened.server.call
        parts = call("GET", f"{collection}/items", query={"parent": file})["items"]
        ids = [part["id"] for part in parts] or [file]
        items = [call("GET", f"{collection}/items", query={"id": each}) for each in ids]
        return {str(item["time"]): item["vectors"] for item in items}

    assert opened.contents.uploads
    for collection, names in opened.contents.uploads.items():
        files = {f"again {name}": name for name in names}
        assert opened.result(f"{collection}/media", files=files)["ingested"] == len(names)
        for new, old in files.items():
            then, now = vectors(collection, old), vectors(collection, new)
            # A recording now has more windows, since they overlap.
            assert_same(then, {time: now[time] for time in then}, tolerance=1e-3)
