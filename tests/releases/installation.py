"""Fills a release's server with one of everything that it stores, and notes what to ask about it.

A question is noted where its subject is made, and is answered later from the stored data.
"""

import json
from base64 import b64encode
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from tests.releases.questions import Question, Server
from tests.releases.records import Contents
from tests.support.watching import eventually

Json = dict[str, Any]

EXACT_ITEMS = 100  # the setting: a collection of this size gets an index segment
# Nothing in a record may expire, whenever it is opened.
SETTINGS = {"exact_items": EXACT_ITEMS, "session_idle_seconds": 1e12, "job_retention_seconds": 1e12}
SCORES = 1e-4
ENCODED = 1e-3
HALF = 5e-3  # encoded, and rounded to float16
AUDITS = 0.1  # an estimate comes from random draws

THINGS, MANY, PHOTOS = "/collections/things", "/collections/many", "/collections/photos"
TEAM, TUNED, RENAMED = "/collections/team", "/collections/tuned", "/collections/renamed"
ALBUM, INBOX, REGIONS = "/collections/album", "/collections/inbox", "/collections/regions"
IMPORTED = "imports/shop/shards"  # in the blob store
DISTANCES = {"angle": "cosine", "place": "euclidean", "bins": "chi2", "shares": "symmetric_kl"}
RGB = {"rgb": {"encoder": "rgb_histogram"}}
KINDS = 3
# For long lists of parts, in which each link would be downloaded.
ONLY_PLACES = ["thumbnail_url", "media_url", "metadata"]
# Rankers may improve, so what they put on a page is not compared.
NO_PAGE: Json = {"ignored": ["results", "next_cursor"]}
# The first two look alike and are different ids, as are the next two.
ODD_IDS = [
    "caf\u00e9",
    "cafe\u0301",
    "\u212b",
    "\u00c5",
    "１",
    "写真/a b?#%",
    "🐈",
    "A",
    "a",
    "007",
]


def _vectors(number: int, dims: dict[str, int]) -> dict[str, list[float]]:
    """Item `number` lies near the centre of its kind. Sixteenths keep the record small."""
    centres, noise = np.random.default_rng(number % KINDS), np.random.default_rng([1, number])
    return {
        name: ((centres.integers(1, 40, dim) + noise.integers(0, 24, dim)) / 16).tolist()
        for name, dim in dims.items()
    }


def _ids(*numbers: int) -> list[str]:
    return [str(number) for number in numbers]


def _plain_items(count: int, dim: int, first: int = 0) -> Json:
    numbers = range(first, first + count)
    items = [
        {"id": str(n), "vectors": _vectors(n, {"v": dim}), "metadata": {"kind": n % KINDS}}
        for n in numbers
    ]
    return {"items": items}


class Installation:
    """`with_workers` fills a new server, and `long_jobs` starts jobs that are to stop halfway.

    `without_workers` then leaves jobs in its queues.
    """

    server: Server

    def __init__(self, keys: dict[str, str], media_root: Path) -> None:
        self.contents, self._media_root = Contents(keys=keys), media_root
        self._writes: list[Question] = []
        self._dims = {"angle": 12, "place": 3, "bins": 5, "shares": 4}
        self._sessions: dict[str, str] = {}
        self._project_paths: list[str] = []

    def with_workers(self, server: Server) -> None:
        self.server = server
        self._keys()
        self._things()
        self._sessions_and_concepts()
        self._audits()
        self._finished_jobs()
        self._media()
        self._many()
        self._receipts()
        self._team()
        self._visitors()
        self._projects()
        self._concept_versions()
        self._tuned()
        self._renamed_items()
        self._renamed_files()
        self._regions()
        self._metadata_of_files()
        self._times()
        server.wait_until_idle()

    def long_jobs(self) -> list[str]:
        """A recording of several stretches, and an import of several shards."""
        night, loaded = "/collections/night", "/collections/loaded"
        self._post("/collections", {"name": "night", "preset": "sounds", "dtype": "float16"})
        form = {"details": json.dumps({"longer.wav": {"step": 0.1, "metadata": {"site": 4}}})}
        upload = self._queue(f"{night}/media", files={"longer.wav": "longer.wav"}, form=form)
        self._ask("half-done jobs", f"{night}/sources")
        self._ask("half-done jobs", f"{night}/fields", query={"field": ["site", "$time"]})
        made_today = ["thumbnail_url", "metadata"]
        self._ask("half-done jobs", f"{night}/items", query={"limit": 1000}, ignored=ONLY_PLACES)
        windows = [f"longer.wav#t={seconds}" for seconds in (0, 6, 12)]
        self._ask_items("half-done jobs", night, windows, ignored=made_today, tolerance=HALF)
        self._create("loaded", dim=2)
        shards = self._queue(f"{loaded}/imports", {"path": IMPORTED}, ["columns", "notes"])
        self._ask("half-done jobs", f"{loaded}/items", query={"limit": 1000})
        self._ask_items("half-done jobs", loaded, ["row 1", "row 21", "row 59"])
        return [f"/jobs/{upload}", f"/jobs/{shards}"]

    def without_workers(self, server: Server) -> None:
        self.server = server
        self._queued_batches_and_exports()
        self._queued_media()
        self._queued_upkeep()
        self._queued_learning()
        for key in ("admin", "other tenant"):
            # How many commits a media job makes depends on how fast it runs.
            self._ask("items", "/collections", key=key, ignored=["revision"])
        for collection in (THINGS, MANY, PHOTOS, TEAM, TUNED, RENAMED, REGIONS):
            self._ask("items", collection)
            self._ask("sessions", f"{collection}/sessions")
            self._ask("concepts", f"{collection}/concepts")
        self.contents.questions += self._writes

    def _post(self, path: str, body: Any = None, **fields: Any) -> Any:
        return self.server.call("POST", path, body, **fields)

    def _ask(self, topic: str, path: str, **fields: Any) -> None:
        self.contents.questions.append(Question(topic=topic, path=path, **fields))

    def _then(self, method: str, path: str, body: Any = None, **fields: Any) -> None:
        """A step of going on with the stored data, which comes after all other questions."""
        fields["ignored"] = ["created_at", "used_at", "labelled_at", *fields.get("ignored", [])]
        self._writes.append(
            Question(topic="going on", method=method, path=path, body=body, **fields)
        )

    def _ask_items(self, topic: str, collection: str, ids: list[str], **fields: Any) -> None:
        for each in ids:
            self._ask(topic, f"{collection}/items", query={"id": each}, **fields)

    def _create(self, name: str, count: int = 0, **feature: Any) -> None:
        """A collection with the one feature `v`."""
        self._post("/collections", {"name": name, "features": {"v": feature}})
        if count:
            self._post(f"/collections/{name}/items", _plain_items(count, feature["dim"]))

    def _ask_session(self, topic: str, session: str, key: str = "admin") -> None:
        self._ask(topic, session, key=key)
        self._ask(topic, f"{session}/labels", key=key)

    def _finish(self, job: Json, status: str = "succeeded") -> None:
        if (ended := self.server.ended(job))["status"] != status:
            raise RuntimeError(f"this job should have {status}: {ended}")
        self._ask("finished jobs", f"/jobs/{job['id']}")

    def _keys(self) -> None:
        wanted: dict[str, Json] = {
            "write": {"scope": "write", "name": "loader"},
            "search": {"scope": "search"},
            # `id` is the name of a metadata field here, not the item's id.
            "filtered": {"scope": "search", "name": "shöp", "filter": {"id": {"$lt": 120}}},
            "revoked": {"scope": "admin"},
        }
        made = {name: self._post("/keys", body) for name, body in wanted.items()}
        self.server.call("DELETE", f"/keys/{made['revoked']['id']}")
        self.contents.keys |= {name: each["key"] for name, each in made.items()}
        for key in self.contents.keys:
            self._ask("keys", "/whoami", key=key)
            self._ask("keys", "/keys", key=key)
            self._ask("keys", f"{THINGS}/items", key=key)
        self._then("DELETE", f"/keys/{made['write']['id']}")
        self._then("GET", "/whoami", key="write")

    def _things(self) -> None:
        """Items with several features, and everything that an item can have."""
        features = {n: {"dim": self._dims[n], "distance": d} for n, d in DISTANCES.items()}
        self._post("/collections", {"name": "things", "features": features})
        ids = [*_ids(*range(40)), *ODD_IDS]
        items: list[Json] = [
            {
                "id": item_id,
                "vectors": _vectors(n, self._dims),
                "metadata": {
                    "kind": n % KINDS,
                    "id": 100 + n,
                    "time": n % 7,
                    "parent": f"p{n % 4}",
                },
            }
            for n, item_id in enumerate(ids)
        ]
        for n, item in enumerate(items[20:30]):
            item |= {"parent": f"film {n // 5}", "time": 2.5 * (n % 5)}
        items[1] |= {"media_url": "https://shop.example/1.jpg", "thumbnail_url": "/small/1.jpg"}
        items[2]["metadata"] |= {
            "gps": {"lat": -33.25, "tags": ["a", 1, None, True]},
            "größe": '=1+1\n"cafe\u0301"',
            "large": 2**62 + 1,
            "empty": None,
        }
        del items[4]["metadata"]
        self._post(f"{THINGS}/items", {"items": items}, key="write")
        replaced = {"id": "5", "vectors": _vectors(500, self._dims), "metadata": {"new": True}}
        self._post(f"{THINGS}/items", {"items": [replaced]})
        change = {"id": "8", "metadata": {"time": None, "note": "changed"}}
        self.server.call("PATCH", f"{THINGS}/items", {"items": [change]})
        self._post(f"{THINGS}/items/delete", {"ids": ["38"]})
        self._post(f"{THINGS}/features", {"name": "later", "dim": 2, "distance": "euclidean"})
        half = [{"id": each, "vector": [n, 0.5]} for n, each in enumerate(ids[:20])]
        self._post(f"{THINGS}/features/later/vectors", {"items": half})

        self._ask_items("items", THINGS, ids)
        self._ask("items", f"{THINGS}/items", query={"parent": "film 1"})
        filters = [{"id": 101}, {"id": "1"}, {"time": {"$gte": 5}}, {"parent": "p1"}]
        for clause in [*filters, {"parent": "film 1"}, {"gps.tags": "a"}]:
            self._ask("items", f"{THINGS}/items", query={"filter": json.dumps(clause)})

        other: Json = {"key": "other tenant"}
        self._post("/collections", {"name": "things", "features": {"v": {"dim": 2}}}, **other)
        self._post(f"{THINGS}/items", _plain_items(3, dim=2), **other)

    def _session(
        self,
        name: str,
        collection: str,
        search: Json,
        first: Json | None = None,
        key: str = "admin",
    ) -> str:
        """A session that starts as `first`, and that the caller then brings to equal `search`."""
        made = self._post(f"{collection}/sessions", search if first is None else first, key=key)
        path = self._sessions[name] = f"/sessions/{made['id']}"
        twin = Question(method="POST", path=f"{collection}/search", body=search, key=key)
        self.contents.searches[path] = twin
        self._ask_session("sessions", path, key)
        return path

    def _save(
        self, name: str, collection: str, session: str, key: str = "admin", **how: Any
    ) -> None:
        """The server's own cut-off may touch an item's score, which varies with the processor."""
        if "cutoff" not in how:
            chosen = self.server.call("GET", f"/sessions/{session}/cutoff", query=how, key=key)
            how = {"cutoff": round(chosen["cutoff"], 3)}
        self._post(f"{collection}/concepts", {"name": name, "session": session, **how}, key=key)

    def _concept(self, name: str, collection: str, key: str = "admin", **how: Any) -> str:
        """From the session of the same name."""
        session = self._sessions[name].split("/")[-1]
        self._save(name, collection, session, key, **how)
        path = f"{collection}/concepts/{name}"
        self._ask("concepts", f"{path}/matches", query={"limit": 1000}, tolerance=SCORES, key=key)
        if key == "admin" and (vectors := self.contents.vectors.get(collection)):
            self.contents.concepts[path] = session
            body = {"vectors": vectors}
            self._ask("concepts", f"{path}/score", method="POST", body=body, tolerance=SCORES)
        return path

    def _sessions_and_concepts(self) -> None:
        self.contents.vectors[THINGS] = [_vectors(n, self._dims) for n in range(900, 906)]
        document = self.server.http.get("/openapi.json").json()
        rankers = document["components"]["schemas"]["NewSession"]["properties"]["ranker"]["enum"]
        for ranker in rankers:
            first = {"ranker": ranker, "positive": _ids(0, 3), "negative": _ids(1)}
            more = {"positive": ["6", ODD_IDS[2]], "negative": ["2", *ODD_IDS[:2]]}
            both = {label: [*first[label], *ids] for label, ids in more.items()}
            self._post(f"{self._session(ranker, THINGS, first | both, first)}/labels", more)
            self._concept(ranker, THINGS)
            # Most rankers have another model until they are given a negative.
            self._session(f"{ranker} one", THINGS, {"ranker": ranker, "positive": ["9"]})
            self._concept(f"{ranker} one", THINGS, cutoff=-1e30)

        example, sentence = _vectors(700, self._dims), _vectors(701, {"angle": 12})
        queries = {
            "vectors": {"vectors": example},
            "words": {"vectors": sentence, "modality": "text"},
        }
        for name, query in queries.items():
            self._session(name, THINGS, {"query": query, "negative": ["0"]})
            self._concept(name, THINGS)
        self._session("empty", THINGS, {"seed": 7})
        settings = {
            "ranker": "svm",
            "parameters": {"c": 3.0, "kernel_width": 2.0},
            "filter": {"time": {"$gte": 1}},
            "candidates": [*_ids(*range(10, 36)), *ODD_IDS],
            "seed": 5,
            "group_by": "parent",
            "collapse": True,
        }
        labels = {"positive": _ids(0, 3), "negative": _ids(1, 2)}
        self._session("settings", THINGS, settings | labels)
        self._session("own", THINGS, labels, key="filtered")
        self._concept("own", THINGS, key="filtered")
        for key in ("search", "filtered", "other tenant"):
            self._ask("keys", self._sessions["own"], key=key)
            self._ask("keys", f"{THINGS}/concepts", key=key)

        self._long_session(labels, settings)
        self._session("gone", THINGS, {"positive": ["0"]}, {"positive": _ids(0, 39)})
        self._concept("gone", THINGS)
        self._post(f"{THINGS}/items/delete", {"ids": ["39"]})

    def _long_session(self, labels: Json, settings: Json) -> None:
        """Every kind of event. Undoing then shows that each earlier round is still there."""
        first = labels | {"query": {"vectors": _vectors(702, self._dims)}, "filter": {"kind": 0}}
        session = f"/sessions/{self._post(f'{THINGS}/sessions', first)['id']}"
        self._post(f"{session}/labels", {"positive": ["6", ODD_IDS[1]], "skip": _ids(7, 8)})
        self.server.call("PATCH", session, settings)
        self._post(f"{session}/labels", {"negative": _ids(10, 3), "clear": _ids(2, 7)})
        self._post(f"{session}/labels", {"positive": ["11"]})
        self._post(f"{session}/undo")
        self.server.call("PATCH", session, {"query": None, "candidates": None, "ranker": "auto"})
        self._post(f"{session}/labels", {"positive": ["12"]})
        self._ask_session("sessions", session)
        self._then("POST", f"{session}/labels", {"positive": ["15"], "skip": ["16"]}, **NO_PAGE)
        self._then("PATCH", session, {"seed": 6})
        for _ in range(5):  # once more than there are rounds
            self._then("POST", f"{session}/undo", **NO_PAGE)
            self._then("GET", session)

    def _audits(self) -> None:
        for answered in (12, 6):
            audit = self._post(f"{self._sessions['auto']}/audits", {"size": 12})
            path, ids = f"/audits/{audit['id']}", [item["id"] for item in audit["items"]]
            given, left = ids[:answered], ids[answered:]
            self._post(
                f"{path}/labels", {"positive": given[::3], "negative": given[1::3] + given[2::3]}
            )
            self._ask("audits", path, ignored=["estimate"])
            self._then("POST", f"{path}/labels", {"positive": left}, tolerance=AUDITS)

    def _finished_jobs(self) -> None:
        session = self._sessions["auto"]
        self._finish(self._post(f"{session}/batches", {"size": 4}))
        for content, form in (("matches", "csv"), ("matches", "parquet"), ("labels", "jsonl")):
            self._finish(self._post(f"{session}/exports", {"content": content, "format": form}))
        self._finish(self._post(f"{THINGS}/features/switch", {"activate": ["later"]}), "failed")

    def _upload(self, collection: str, names: list[str], **form: Any) -> Any:
        texts = {name: json.dumps(value) for name, value in form.items()}
        return self._post(f"{collection}/media", files={n: n for n in names}, form=texts)

    def _media(self) -> None:
        self._post("/collections", {"name": "photos", "preset": "classic"})
        self._post("/collections", {"name": "sounds", "preset": "sounds"})
        pictures = ["0.png", "1.png", "2.png", "3.png", "clip.mkv"]
        details = {"0.png": {"metadata": {"time": "noon"}, "stamp": "12 34", "origin": "card"}}
        sent = [*pictures, "4.png", "broken.png"]
        self._finish(self._upload(PHOTOS, sent, metadata={"roll": 1}, details=details))
        self._post(f"{PHOTOS}/items/delete", {"ids": ["4.png"]})
        local = [{"id": "in place", "path": str(self._media_root / "5.png")}]
        self._finish(self._post(f"{PHOTOS}/media/local", {"files": local}))
        sounds = ["short.wav", "long.wav"]
        self._finish(self._upload("/collections/sounds", sounds))
        self.contents.uploads = {PHOTOS: ["0.png", "clip.mkv"], "/collections/sounds": sounds}
        for collection in self.contents.uploads:
            items = self.server.call("GET", f"{collection}/items")["items"]
            self._ask_items("media", collection, [item["id"] for item in items])
            self._ask("media", f"{collection}/items")
            self._ask("media", f"{collection}/sources")

        file = b64encode((self._media_root / "6.png").read_bytes()).decode()
        self._session("file", PHOTOS, {"query": {"file": file}, "negative": ["1.png"]})
        scoring = f"{self._concept('file', PHOTOS)}/score/upload"
        self._ask("concepts", scoring, method="POST", files={"7": "7.png"}, tolerance=ENCODED)

        # A collection whose first feature has been replaced, and one for a queued upload.
        for name in ("album", "inbox"):
            self._post("/collections", {"name": name, "features": RGB})
            self._finish(self._upload(f"/collections/{name}", ["0.png", "1.png", "2.png"]))
        self._post(f"{ALBUM}/features", {"name": "moments", "encoder": "colour_moments"})
        self._finish(self._post(f"{ALBUM}/features/moments/fill"))
        switch = {"activate": ["moments"], "drop": ["rgb"]}
        self._finish(self._post(f"{ALBUM}/features/switch", switch))

    def _many(self) -> None:
        """Large enough for rankings to use its segment, and changed after that was built."""
        self._create("many", 1400, dim=6)
        self.server.wait_until_idle()
        self._post(f"{MANY}/items", _plain_items(20, dim=6, first=1390))
        self._post(f"{MANY}/items/delete", {"ids": _ids(30, 31, 1405)})
        change = {"id": "33", "metadata": {"kind": "odd"}}
        self.server.call("PATCH", f"{MANY}/items", {"items": [change]})
        self.contents.vectors[MANY] = [_vectors(n, {"v": 6}) for n in range(2000, 2006)]
        self._session("indexed", MANY, {"positive": _ids(0, 3, 6), "negative": _ids(1, 2)})
        concept = self._concept("indexed", MANY)
        brief = ["thumbnail_url", "media_url", "media_type", "parent", "time"]
        for kind in [*range(KINDS), "odd"]:
            query = {"filter": json.dumps({"kind": kind}), "limit": 1000}
            self._ask("items", f"{MANY}/items", query=query, ignored=brief)
        self._ask_items("items", MANY, _ids(0, 30, 33, 777, 1395, 1405, 1409))

        since = {"since": self.server.call("GET", MANY)["revision"]}
        self._then("POST", f"{MANY}/items", _plain_items(12, dim=6, first=1404))
        self._then("POST", f"{MANY}/items/delete", {"ids": _ids(40, 1400)})
        self._then("GET", f"{concept}/matches", query=since, tolerance=SCORES)
        self._then("GET", MANY)
        self._then("POST", "/collections", {"name": "new", "features": {"v": {"dim": 2}}})
        self._then("POST", "/collections/new/items", _plain_items(2, dim=2))
        self._then("GET", "/collections/new/items")

    def _receipts(self) -> None:
        """One for each shape of outcome that a receipt stores."""

        def repeatable(path: str, body: Json, **fields: Any) -> Any:
            headers = {"Idempotency-Key": f"write {len(self.contents.receipts)}"}
            receipt = Question(method="POST", path=path, body=body, headers=headers, **fields)
            self.contents.receipts.append(receipt)
            return self._post(path, body, headers=headers)

        collection = "/collections/retried"
        repeatable("/collections", {"name": "retried", "features": {"v": {"dim": 2}}})
        repeatable(f"{collection}/items", _plain_items(15, dim=2))
        session = repeatable(f"{collection}/sessions", {"positive": ["0"]})["id"]
        repeatable(f"/sessions/{session}/labels", {"negative": ["1"]}, ignored=["results"])
        repeatable(f"/sessions/{session}/batches", {"size": 2})
        repeatable(f"/sessions/{session}/audits", {"size": 10})
        repeatable(f"{collection}/concepts", {"name": "once", "session": session})

    def _team(self) -> None:
        """A shared session in which people disagree, settle, undo and have been erased."""
        self._create("team", 60, dim=4)
        for name in ("ann", "bob"):
            made = self._post("/keys", {"scope": "search", "name": name})
            self.contents.keys[name] = made["key"]
        for user in ("guest", "erased"):
            self._token(user)
        counted = {"positive": _ids(0, 3, 6, 12, 18), "negative": _ids(1, 4, 9)}
        first = {"name": "ours", "shared": True, "second_opinions": 0.5, "positive": ["0"]}
        session = self._session("shared", TEAM, counted, first)
        for key, labels in [
            ("ann", {"positive": _ids(3, 6, 9), "negative": ["1"]}),
            ("bob", {"positive": _ids(3, 4), "negative": _ids(6, 9), "skip": ["0"]}),
            ("guest", {"positive": _ids(6, 12)}),
            ("erased", {"positive": _ids(15, 9)}),
            ("admin", {"negative": ["4"], "settle": True}),
            ("bob", {"negative": _ids(2, 12)}),
            ("ann", {"positive": ["18"]}),
        ]:
            self._post(f"{session}/labels", labels, key=key)
        self._post(f"{session}/undo", key="bob")
        self.server.call("DELETE", "/users", query={"id": "erased"})
        self.server.ended(self._post(f"{session}/batches", {"size": 3, "reserve_seconds": 600}))
        self._ask("teams", f"{session}/disagreements")
        for key in ("ann", "guest", "other tenant"):
            self._ask_session("teams", session, key)
        for key in ("admin", "bob", "ann", "erased"):  # each takes back only their own
            self._then("POST", f"{session}/undo", key=key, **NO_PAGE)
            self._then("GET", session)
        self._then("DELETE", "/users", query={"id": "guest"})
        self._then("GET", f"{session}/labels")

    def _token(self, user: str, maker: str = "admin", **grant: Any) -> None:
        body = {"user": user, "collections": ["team"], "fields": ["kind"], **grant}
        self.contents.tokens[user] = Question(method="POST", path="/tokens", body=body, key=maker)

    def _visitors(self) -> None:
        """Sessions of tokens' users, and one that is steered."""
        self._token("vic", filter={"kind": {"$lt": 2}})
        self._token("of ann", maker="ann")
        clicks = {"positive": _ids(0, 3), "negative": ["1"], "weights": {"3": 0.1}}
        for user, name in (("vic", None), ("vic", "kept"), ("of ann", None)):
            made = self._post(f"{TEAM}/sessions", {"name": name, "positive": ["6"]}, key=user)
            self._post(f"{(session := '/sessions/' + made['id'])}/labels", clicks, key=user)
            for key in ("vic", "of ann", "admin"):
                self._ask_session("tokens", session, key)
        for user in ("vic", "of ann"):
            self._ask("tokens", f"{TEAM}/sessions", key=user)
        self._then("POST", f"{session}/undo", key="of ann", **NO_PAGE)
        self._then("GET", session, key="of ann")
        self._then("DELETE", "/users", query={"id": "vic"})
        self._then("GET", f"{TEAM}/sessions", key="vic")
        steering = {
            "half_life": 10,
            "boost": [{"filter": {"kind": 1}, "factor": 3}],
            "candidates": {str(n): n % 7 for n in range(10, 50)},
            "target_recall": 0.9,
            "reorder": False,
        }
        self._session("steered", TEAM, clicks | steering)

    def _projects(self) -> None:
        """A shared one that has got a class later, and one whose items may have several."""
        classes = {"cat": {"positive": ["0"]}, "dog": {"positive": ["1"]}}
        pets = {"name": "pets", "classes": classes, "shared": True}
        tags = {"name": "tags", "classes": classes, "exclusive": False, "filter": {"kind": 0}}
        pets, tags = (f"/projects/{self._post(f'{TEAM}/projects', b)['id']}" for b in (pets, tags))
        answers = {"3": "cat", "4": "dog", "2": None, "5": "dog"}
        self._post(f"{pets}/labels", {"answers": answers, "skip": ["7"]}, key="ann")
        self._post(f"{pets}/labels", {"answers": {"6": "cat"}}, key="bob")
        self._post(f"{pets}/classes", {"classes": {"fox": {"positive": _ids(5, 8)}}})
        self._post(f"{pets}/labels", {"answers": {"11": "fox", "9": "cat"}, "clear": ["7"]})
        for key, answer in (("ann", "cat"), ("bob", "dog")):
            self._post(f"{pets}/labels", {"answers": {"15": answer}}, key=key)
        self._post(f"{pets}/labels", {"answers": {"12": "dog"}}, key="ann")
        self._post(f"{pets}/undo", key="ann")
        self._post(f"{tags}/labels", {"answers": {"3": ["cat", "dog"], "6": "cat", "9": None}})
        self._post(f"{TEAM}/items/rename", {"items": [{"id": "5", "to": "five"}]})
        self._project_paths = [pets, tags]
        self._ask("projects", f"{TEAM}/projects")
        for project in (pets, tags):
            self._ask("projects", f"{project}/disagreements")
            self._ask("projects", f"{project}/progress", ignored=["classes", "confused"])
            self._finish(self._post(f"{project}/exports", {"format": "jsonl"}))
            self._then("POST", f"{project}/labels", {"answers": {"21": "cat", "3": "cat"}})
            self._then("POST", f"{project}/undo")
            self._then("POST", f"{project}/undo")
            self._then("POST", f"{project}/labels", {"answers": {"24": "dog"}})
            for session in self.server.call("GET", project)["sessions"].values():
                self._ask_session("projects", f"/sessions/{session}")
                self._then("GET", f"/sessions/{session}")

    def _concept_versions(self) -> None:
        """Two versions, whose examples outlive an item and a session."""
        concept, first = f"{TEAM}/concepts/taught", {"positive": _ids(30, 33), "negative": ["31"]}
        session = self._post(f"{TEAM}/sessions", first | {"filter": {"kind": {"$lt": 2}}})["id"]
        self._save("taught", TEAM, session)
        self.server.call("DELETE", f"/sessions/{session}")
        self._post(f"{TEAM}/items/delete", {"ids": ["33"]})
        further = self._post(f"{TEAM}/sessions", {"concept": "taught", "negative": _ids(32, 34)})
        self._save("taught", TEAM, further["id"])
        self._ask_session("concepts", f"/sessions/{further['id']}")
        self._ask("concepts", f"{concept}/versions")
        body = {"vectors": [_vectors(n, {"v": 4}) for n in range(900, 906)]}
        for version in (1, 2):
            asked: Json = {"query": {"version": version}, "tolerance": SCORES}
            self._ask("concepts", f"{concept}/score", method="POST", body=body, **asked)
            self._ask("concepts", f"{concept}/matches", **asked)
            start = {"concept": "taught", "concept_version": version}
            self._then("POST", f"{TEAM}/sessions", start, ignored=["id"])

    def _tuned(self) -> None:
        """Vectors of float16, so many that their space is learned, and then tuned."""
        self._create("tuned", 2100, dim=4, dtype="float16", distance="euclidean")
        rounded = {"id": "rounded", "vectors": {"v": [0.1, 1 / 3, 2.001, -4.0001]}}
        self._post(f"{TUNED}/items", {"items": [rounded]})
        self._ask_items("items", TUNED, ["0", "2099", "rounded"])
        eventually(lambda: not self.server.call("GET", TUNED)["indexing"])
        for kind in range(KINDS):
            finished = {"name": f"kind {kind}", "positive": _ids(*range(kind, 60, KINDS))}
            self._post(f"{TUNED}/sessions", finished)
        self._finish(self._post(f"{TUNED}/tune"))
        self.contents.vectors[TUNED] = [_vectors(n, {"v": 4}) for n in range(3000, 3006)]
        self._session("tuned", TUNED, {"positive": _ids(0, 3), "negative": _ids(1, 2)})
        self._concept("tuned", TUNED, precision=0.99)

    def _renamed_items(self) -> None:
        """Everything that names an item, after a swap and after a deleted item's id is taken."""
        self._create("renamed", 40, dim=4)
        frame = {"id": "frame", "parent": "6", "time": 1, "end": 2, "region": [0, 0.25, 0.5, 0.5]}
        self._post(f"{RENAMED}/items", {"items": [frame | {"vectors": _vectors(0, {"v": 4})}]})
        rest = _ids(*range(10, 40))
        before = {"positive": _ids(0, 3), "negative": _ids(1, 2, 5), "candidates": ["9", *rest]}
        after = {"positive": ["1", "three"], "negative": _ids(0, 2), "candidates": ["5", *rest]}
        session = self._session("renamed", RENAMED, after, before)
        self._post(f"{session}/labels", {"skip": ["6"]})
        self._post(f"{session}/labels", {"clear": ["6"]})
        self._concept("renamed", RENAMED)
        audit = self._post(f"{session}/audits", {"size": 31})
        self._post(f"/audits/{audit['id']}/labels", {"positive": ["9"], "negative": ["10"]})
        self._post(f"{RENAMED}/items/delete", {"ids": ["5"]})
        renames = {"0": "1", "1": "0", "3": "three", "6": "six", "9": "5"}
        items = [{"id": old, "to": new} for old, new in renames.items()]
        self._post(f"{RENAMED}/items/rename", {"items": items})
        self._ask_items("renames", RENAMED, [*renames, "three", "six", "5", "frame"])
        self._ask("renames", f"/audits/{audit['id']}")
        self._ask("renames", f"{session}/audits")
        self._then("POST", f"{session}/undo", **NO_PAGE)  # of a round from before the renames
        self._then("POST", f"{RENAMED}/items/rename", {"items": [{"id": "three", "to": "3"}]})
        self._then("GET", session)
        self._then("POST", f"{RENAMED}/sessions", {"concept": "renamed"}, ignored=["id"])

    def _renamed_files(self) -> None:
        """With labels on a whole file and on a part, and with metadata that someone has edited."""
        moved = "/collections/moved"
        self._post("/collections", {"name": "moved", "features": RGB})
        files = {"a/0.png": "0.png", "a/1.png": "1.png", "a/clip": "clip.mkv", "b/clip": "clip.mkv"}
        self._finish(self._post(f"{moved}/media", files=files))
        part, *_ = self.server.call("GET", f"{moved}/items", query={"parent": "b/clip"})["items"]
        labels = {"positive": ["a/clip", "a/0.png"], "negative": [part["id"]], "group_by": "parent"}
        session = f"/sessions/{self._post(f'{moved}/sessions', labels)['id']}"
        edits = {"a/1.png": {"folder": "mine", "width": None}, "a/clip": {"note": "edited"}}
        edits[part["id"]] = {"note": "of one part"}
        items = [{"id": each, "metadata": metadata} for each, metadata in edits.items()]
        self.server.call("PATCH", f"{moved}/items", {"items": items})
        items = [{"id": each, "to": f"new/{each}", "stamp": "moved"} for each in files]
        self._post(f"{moved}/items/rename", {"items": items})
        self._ask_session("renames", session)
        self._ask("renames", f"{moved}/items")
        self._ask("renames", f"{moved}/sources")
        self._then("POST", f"{moved}/items/rename", {"items": [{"id": "new/b/clip", "to": "c"}]})
        self._then("GET", f"{moved}/items")
        self._then("GET", session)

    def _regions(self) -> None:
        """The model has random weights and is not kept, so nothing here may need it again."""
        model = {"model": str(self._media_root / "model"), "precision": "float32"}
        self._post("/collections", {"name": "regions", "preset": "photos", "regions": True} | model)
        self._finish(self._upload(REGIONS, ["0.png", "1.png", "2.png", "3.png", "clip.mkv"]))
        box = {"item": "2.png", "region": [0.1, 0.1, 0.3, 0.3]}
        before = {"query": box, "positive": ["0.png#r=12"], "negative": ["1.png"]}
        session = self._session("regions", REGIONS, before | {"positive": ["zero#r=12"]}, before)
        self._concept("regions", REGIONS)
        self._post(f"{REGIONS}/items/rename", {"items": [{"id": "0.png", "to": "zero"}]})
        self._ask_items("regions", REGIONS, ["zero", "zero#r=12", "0.png#r=12", "3.png#r=48"])
        self._ask("regions", f"{REGIONS}/items", query={"limit": 1000}, ignored=ONLY_PLACES)
        self._then("POST", f"{session}/labels", {"negative": ["3.png#r=1"]}, **NO_PAGE)
        self._then("GET", session)

    def _metadata_of_files(self) -> None:
        """One picture with a place and a time in its tags, ingested in three ways."""
        sidecar = {"captured": "2019-01-02T03:04:05", "gps": {"lat": -33.25, "lon": 18.5}}
        details = {"whole": {}, "private": {"location": False}, "amended": {"sidecar": sidecar}}
        self._post("/collections", {"name": "places", "features": RGB})
        files, form = dict.fromkeys(details, "located.png"), {"details": json.dumps(details)}
        self._finish(self._post("/collections/places/media", files=files, form=form))
        found = self.server.call("GET", "/collections/places/items")["items"]
        if [item["id"] for item in found if "gps" not in item["metadata"]] != ["private"]:
            raise RuntimeError(f"only one of these should lack its place: {found}")
        self._ask_items("media", "/collections/places", list(details))
        self._ask("media", "/collections/places/fields")

    def _times(self) -> None:
        """Enough items for a segment, which holds their times as the release indexed them."""
        times = [
            "2023-12-31",
            "2024-06-10T12:00:00",
            "2024-06-11T18:00:00Z",
            "2024-06-11T23:00:00+05:30",
            "2024-08-01T09:30:00.250-07:00",
            "2025",
            "soon",
        ]
        items = _plain_items(EXACT_ITEMS + 5, dim=2)["items"]
        for item, when in zip(items, cycle(times)):
            item["metadata"] = {"when": when}
        self._create("dated", dim=2)
        self._post("/collections/dated/items", {"items": items})
        self._ask("items", "/collections/dated/items", query={"limit": 1000})
        # These pass the same items, whether times are compared as text or as instants.
        for clause in ({"$gte": "2024-03-01", "$lt": "2024-07-01"}, {"$prefix": "2024-08"}, "soon"):
            query = {"filter": json.dumps({"when": clause}), "limit": 1000}
            self._ask("items", "/collections/dated/items", query=query)

    def _queue(
        self, path: str, body: Any = None, ignored: Sequence[str] = (), **fields: Any
    ) -> str:
        job_id: str = self._post(path, body, **fields)["id"]
        self.contents.queued[job_id] = Question(method="POST", path=path, body=body, **fields)
        self._ask("queued jobs", f"/jobs/{job_id}", ignored=["attempts", *ignored])
        return job_id

    def _queued_batches_and_exports(self) -> None:
        """What these choose depends on the ranker, so tests compare them with new jobs instead."""
        sessions = self._sessions
        for name in ("auto", "settings", "vectors", "words", "file", "empty", "indexed"):
            top = {"size": 3, "strategy": "top", "exclude": ["12"]}
            self._queue(f"{sessions[name]}/batches", top, ["items"])
        committee = {"size": 5, "strategy": "kqbc", "parameters": {"hypotheses": 20}}
        for batch in ({"size": 4}, committee):
            self._queue(f"{sessions['auto']}/batches", batch, ["items"])
        self._session("nothing left", THINGS, {"positive": ["0"], "candidates": ["0"]})
        self._queue(f"{sessions['nothing left']}/batches")
        matches = {"format": "jsonl", "cutoff": -1e30}
        for name, key in (("settings", "admin"), ("words", "admin"), ("own", "filtered")):
            self._queue(f"{sessions[name]}/exports", matches, ["url"], key=key)
        self._queue(
            f"{sessions['auto']}/exports", {"content": "labels", "format": "jsonl"}, ["url"]
        )
        for project in self._project_paths:
            self._queue(f"{project}/batches", {"size": 4}, ["items"])
            self._queue(f"{project}/exports", {"content": "labels", "format": "jsonl"}, ["url"])
        cancelled = self._post(f"{sessions['auto']}/exports")
        self._finish(self._post(f"/jobs/{cancelled['id']}/cancel"), "cancelled")

    def _queued_media(self) -> None:
        # Two files get new bytes, one is unchanged, two are new and one cannot be read.
        files = {"0.png": "5.png", "1.png": "6.png", "2.png": "2.png", "new": "clip.mkv"}
        files |= {"withdrawn": "7.png", "broken": "broken.png"}
        details = {"new": {"metadata": {"own": 1}, "stamp": "s", "origin": "o"}}
        form = {"metadata": json.dumps({"a": 1, "b": 2}), "details": json.dumps(details)}
        self._queue(f"{INBOX}/media", files=files, form=form)
        for name, replace in (("0.png", False), ("1.png", True)):
            change = {"id": name, "metadata": {"a": None, "late": True}}
            self.server.call("PATCH", f"{INBOX}/items", {"items": [change], "replace": replace})
        self._post(f"{INBOX}/items/delete", {"ids": ["withdrawn"]})
        local = [{"id": "moved away", "path": str(self._media_root / "5.png")}]
        self._queue(f"{INBOX}/media/local", {"files": local})
        # Today's code makes these items, so it may draw other thumbnails and find more metadata.
        fresh: Json = {"tolerance": ENCODED, "ignored": ["thumbnail_url", "metadata"]}
        self._ask_items("queued jobs", INBOX, list(files), **fresh)
        for field in ("a", "b", "late", "own"):
            query = {"filter": json.dumps({field: {"$gt": False if field == "late" else 0}})}
            self._ask("queued jobs", f"{INBOX}/items", query=query, **fresh)
        self._ask("queued jobs", f"{INBOX}/sources")

        self._post(f"{ALBUM}/features", {"name": "hsv", "encoder": "hsv_histogram"})
        self._queue(f"{ALBUM}/features/hsv/fill")
        self._ask_items("queued jobs", ALBUM, ["0.png", "2.png"], tolerance=ENCODED)

    def _queued_upkeep(self) -> None:
        """A switch of features, and the server's own jobs: an index and a purge."""
        for name, count in (("switching", 4), ("unindexed", EXACT_ITEMS), ("deleted", 4)):
            self._create(name, count, dim=2)
        self.server.call("DELETE", "/collections/deleted")
        self._ask("queued jobs", "/collections/deleted")
        self._ask("queued jobs", "/collections/unindexed/items")
        switching = "/collections/switching"
        self._post(f"{switching}/features", {"name": "w", "dim": 3})
        vectors = [{"id": str(n), "vector": [1, n, 2]} for n in range(4)]
        self._post(f"{switching}/features/w/vectors", {"items": vectors})
        self._queue(f"{switching}/features/switch", {"activate": ["w"], "drop": ["v"]})
        self._ask_items("queued jobs", switching, _ids(0, 3))

    def _queued_learning(self) -> None:
        """The server's own job that learns a space, and a tuning."""
        self._create("unlearned", 2060, dim=2)
        self._create("untuned", 30, dim=2)
        finished = {"name": "done", "positive": _ids(*range(0, 30, KINDS))}
        self._post("/collections/untuned/sessions", finished)
        self._queue("/collections/untuned/tune")
