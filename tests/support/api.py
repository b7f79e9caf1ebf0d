"""A thin layer over HTTP for tests. It hides nothing of the API, unlike the client."""

import time
import uuid
from copy import copy

import numpy as np


class Api:
    """One key's view of a deployment."""

    def __init__(self, deployment, tenant=None, scope="admin", filter=None, keyed=True):
        self.deployment, self.tenant = deployment, tenant or uuid.uuid4().hex
        self.http = deployment.http(deployment.key(self.tenant, scope, filter) if keyed else None)

    def colleague(self, scope, filter=None):
        """Another key of the same tenant."""
        return Api(self.deployment, self.tenant, scope, filter)

    def visitor(self, user, **limits):
        """The same, with a new token in place of the key."""
        visitor, limits = copy(self), {"collections": "*", "fields": "*"} | limits
        visitor.http = self.deployment.http(self.post("/tokens", user=user, **limits)["token"])
        return visitor

    def request(self, method, path, body=None, **options):
        return self.http.request(method, f"/v1{path}", json=body, **options)

    def call(self, method, path, body=None, **options):
        reply = self.request(method, path, body, **options)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def get(self, path, **params):
        return self.call("GET", path, params={k: v for k, v in params.items() if v is not None})

    def post(self, path, /, **body):
        return self.call("POST", path, body)

    def refused(self, status, method, path, body=None, **options):
        """The `detail` of a refusal, which must be a problem document of this status."""
        reply = self.request(method, path, body, **options)
        assert reply.status_code == status, reply.text
        assert reply.headers["content-type"] == "application/problem+json"
        assert reply.json()["status"] == status
        return reply.json()["detail"]

    def ended(self, job):
        while job["status"] in ("queued", "running"):
            job = self.get(f"/jobs/{job['id']}", wait=30)
        return job

    def result(self, job):
        job = self.ended(job)
        assert job["status"] == "succeeded", job
        return job["result"]

    def collection(self, vectors=(), metadata=lambda i: {}, name="c", dim=None, **feature):
        """The path of a new collection with one feature, `v`. Item i has the id str(i)."""
        self.post(
            "/collections",
            name=name,
            features={"v": {"dim": dim or len(vectors[0]), **feature}},
        )
        path = f"/collections/{name}"
        items = [item(i, vector, metadata=metadata(i)) for i, vector in enumerate(vectors)]
        for start in range(0, len(items), 2500):
            self.post(f"{path}/items", items=items[start : start + 2500])
        return path

    def indexed(self, collection):
        while self.get(collection)["indexing"]:
            time.sleep(0.1)
        return collection

    def session(self, collection, **body):
        return f"/sessions/{self.post(f'{collection}/sessions', **body)['id']}"

    def pages(self, path, key="results", cursor=None, **params):
        """Everything from `cursor` to the end."""
        found = []
        while True:
            page = self.get(path, cursor=cursor, **params)
            found += page[key]
            if (cursor := page["next_cursor"]) is None:
                return found


def item(item_id, vector, **fields):
    return {"id": str(item_id), "vectors": {"v": np.asarray(vector, float).tolist()}, **fields}


def ids(results):
    return [each["id"] for each in (results["results"] if isinstance(results, dict) else results)]


def names(numbers):
    return [str(number) for number in numbers]


def clusters(size, kinds=5, dim=16, spread=0.35, seed=0):
    """Item i belongs to cluster i % kinds."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(kinds, dim))
    vectors = centres[np.arange(size) % kinds] + spread * rng.normal(size=(size, dim))
    return vectors.astype(np.float32)


def assert_advice_expects_as_the_cutoff(api, session):
    advised, counted = (api.get(f"{session}/{x}")["expected"] for x in ("progress", "cutoff"))
    assert advised.pop("range") == counted.pop("range")
    np.testing.assert_allclose([*advised.values()], [*counted.values()], 1e-6)  # float32
