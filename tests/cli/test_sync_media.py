"""`warmer sync` from a folder, and from a prefix in S3."""

import json

import pytest
from PIL import Image
from typer.testing import CliRunner

from tests.support.api import Api, ids
from tests.support.cluster import media_buckets
from tests.support.embedded import Embedded
from tests.support.photos import as_file
from warmer.cli import sync as command
from warmer.cli.main import app
from warmer.schemas.problems import Invalid
from warmer.server import stores
from warmer.server.settings import Settings
from warmer.storage.media_buckets import BucketSettings, MediaBuckets


def picture(colour):
    return as_file(Image.new("RGB", (40, 30), colour))


def test_following_a_folder(run, warmer, folder, monkeypatch):
    red, blue = folder / "red.png", folder / "blue.png"
    red.write_bytes(picture("red"))
    collection, seen = warmer.collection("c"), []
    steps = [
        lambda: collection.start(["red.png"]),
        red.unlink,
        lambda: blue.write_bytes(picture("blue")),
        lambda: red.write_bytes(picture("red")),
    ]

    def pause(_):
        seen.append(sorted(each.id[:-4] for each in collection.items()))
        if not steps:
            raise KeyboardInterrupt
        steps.pop(0)()

    monkeypatch.setattr(command, "sleep", pause)
    said = run("sync", "c", folder, "--preset", "classic", "--follow", code=130)
    assert seen == [["red"], ["red"], ["red"], ["blue"], ["blue", "red"]]
    assert said.count(" ingested") == 3 and "holds no pictures" in said
    assert collection.labelled(["red.png"]) == ["red.png"]


@pytest.fixture(params=["embedded", "cluster"])
def server(request, s3, tmp_path):
    if request.param == "cluster":
        yield request.getfixturevalue("cluster")
    else:
        with Embedded(tmp_path, media_buckets=media_buckets(s3)) as server:
            yield server


def test_media_stay_in_their_bucket(server, s3):
    api = Api(server)
    own = s3.settings("") | {"blob_url": f"s3://media/users/{api.tenant}"}
    bucket = stores.shared_blobs(Settings(**own))
    env = {
        "AWS_ENDPOINT_URL": own["s3_endpoint"],
        "AWS_ACCESS_KEY_ID": own["s3_access_key_id"],
        "AWS_SECRET_ACCESS_KEY": own["s3_secret_access_key"],
    }

    def sync(code=0, tenant=api.tenant, **more):
        arguments = ["sync", "c", own["blob_url"], "--preset", "classic", "--url", server.url]
        variables = env | {"WARMER_API_KEY": server.key(tenant)} | more
        done = CliRunner().invoke(app, arguments, env=variables, catch_exceptions=False)
        assert done.exit_code == code and env["AWS_SECRET_ACCESS_KEY"] not in done.output, (
            done.output
        )
        return done.output

    odd = "a b/50% 写真+#.png"
    for name, content in {"red.png": picture("red"), odd: picture("blue"), "a.txt": b"a"}.items():
        bucket.put(name, content)
    assert "2 ingested" in sync()
    assert "0 ingested, 0 removed" in sync()
    assert "WARMER_MEDIA_BUCKETS" in sync(1, "another")
    assert all(each["in_place"] for each in api.get("/collections/c/sources")["sources"])
    original = api.get("/collections/c/items", id=odd)["media_url"]
    copy = api.visitor("ann").get("/collections/c/items", id="red.png")["media_url"]
    assert server.http().get(original).content == picture("blue")
    assert server.http().get(copy).headers["content-type"] == "image/png"
    api.session("/collections/c", positive=[odd])

    bucket.delete(odd)
    assert server.http().get(original).status_code == 404
    assert "refuses Warmer's credentials" in sync(1, AWS_SECRET_ACCESS_KEY="wrong")
    bucket.put("bad.png", b"no picture")
    assert "0 ingested, 1 removed, 1 failed" in sync(1)
    for name in "red.png", "bad.png":
        bucket.delete(name)
    assert "holds no media" in sync(1)
    assert ids(api.get("/collections/c/items")["items"]) == ["red.png"]
    bucket.put(odd, picture("blue"))
    assert "1 ingested, 1 removed" in sync()
    assert api.post("/collections/c/items/labelled", ids=[odd])["ids"] == [odd]


def test_a_key_belongs_to_the_longest_prefix_that_holds_it():
    keys = {"endpoint": "http://127.0.0.1:1", "access_key_id": "a", "secret_access_key": "b"}
    owners = {"s3://b/shop": "ann", "s3://b/shop/bob/": "bob", "s3://b/all/{tenant}": "x"}
    buckets = MediaBuckets({p: BucketSettings(tenant=t, **keys) for p, t in owners.items()}, 1)
    for key, owner in {
        "shop/a.png": "ann",
        "shop/bob/a.png": "bob",
        "all/bob/a.png": "bob",
        "all/bobby/a.png": None,
        "shopping/a.png": None,
        "shop/../a.png": None,
        "shop//bob/a.png": None,
    }.items():
        found = [tenant for tenant in ("ann", "bob", "x") if buckets.file(tenant, f"s3://b/{key}")]
        assert found == ([owner] if owner else []), key
    overlapping = Settings(blob_url="s3://b/warmer", media_buckets=json.dumps({"s3://b": keys}))
    with pytest.raises(Invalid, match="overlaps"):
        stores.shared_blobs(overlapping)
