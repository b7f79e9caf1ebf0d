import io
import uuid

import pytest

from deploy.local.cluster import SERVICES
from tests.cluster.commands import warmer
from tests.cluster.pictures import picture
from tests.support.api import Api, clusters, ids, item
from tests.support.cluster import ClusterDeployment
from tests.support.embedded import Embedded
from tests.support.engine import ADMIN, Engine
from warmer.engine.files.uploads import Upload
from warmer.schemas.collections import NewCollection
from warmer.schemas.items import FileDetails
from warmer.schemas.outcomes import NewExport
from warmer.storage.blob_keys import KEPT_BLOBS
from warmer.storage.catalog import copying

SETTINGS = {"exact_items": 2000}


def without_links(value):
    """Signed links differ by when they expire."""
    if isinstance(value, dict):
        return {k: without_links(v) for k, v in value.items() if not k.endswith(("url", "cursor"))}
    return list(map(without_links, value)) if isinstance(value, list) else value


class Customer:
    """Has one of everything, and keeps the same keys wherever the installation moves."""

    def __init__(self, server):
        self.api = api = Api(server)
        self.shopper = api.colleague("search", {"kind": 1})
        self.dismissed = api.colleague("write")
        api.call("DELETE", f"/keys/{self.dismissed.get('/whoami')['key_id']}")
        self.collection = api.collection(clusters(2600), lambda i: {"kind": i % 5, "é": [i, None]})
        api.post("/collections", name="photos", preset="classic")
        self.session = api.session(self.collection, positive=["0", "5"], negative=["1"])
        api.post(f"{self.collection}/concepts", name="mine", session=self.session.split("/")[-1])
        self.export = api.post(f"{self.session}/exports")
        self.changes = 0

    def move_to(self, server):
        for api in (self.api, self.shopper, self.dismissed):
            api.http.base_url = server.url

    def change(self):
        """New rows of each kind, whose ids must not collide with the restored ones."""
        api, n = self.api, self.changes
        api.post(f"{self.collection}/items", items=[item(f"new/{n}", clusters(9)[n] + 0.1)])
        api.post(f"{self.collection}/items/delete", ids=[str(100 + n)])
        api.post(f"{self.session}/labels", positive=[f"new/{n}"])
        api.collection(clusters(3), name=f"more-{n}")
        files = [("files", (f"{n}.png", picture(n)))]
        assert api.result(api.call("POST", "/collections/photos/media", files=files))["ingested"]
        self.changes += 1

    def belongings(self):
        api = self.api
        api.indexed(self.collection)
        photos = api.pages("/collections/photos/items", "items")
        links = [each[kind] for each in photos for kind in ("media_url", "thumbnail_url")]
        links.append(api.result(self.export)["url"])
        found = {
            "collections": api.get("/collections"),
            "items": api.pages(f"{self.collection}/items", "items", limit=1000),
            "vectors": api.get(f"{self.collection}/items/7"),
            "photos": photos,
            "files": [api.http.get(link).raise_for_status().content for link in links],
            "session": api.get(self.session),
            "ranking": ids(api.get(f"{self.session}/ranking", exact=True)),
            "matches": ids(api.get(f"{self.collection}/concepts/mine/matches")),
            "keys": api.get("/keys"),
            "filtered": ids(
                self.shopper.post(f"{self.collection}/search", positive=["1"], exact=True)
            ),
        }
        self.dismissed.refused(401, "GET", "/whoami")
        assert len(api.result(api.post(f"{self.session}/batches"))["items"]) == 10
        return without_links(found)


def test_an_installation_moves_into_a_cluster_and_back(
    tmp_path, services, postgres, redis_server, blob_servers
):
    with Embedded(tmp_path / "first", **SETTINGS) as first:
        customer = Customer(first)
        customer.change()
        before = customer.belongings()
        warmer("backup", tmp_path / "one", "--data", first.data)

    stores = {"database_url": postgres.new_database(), "redis_url": redis_server.url(2)}
    for s3 in blob_servers:
        stores |= s3.settings(uuid.uuid4().hex)
    stores.setdefault("blob_url", tmp_path / "blobs")
    backing, one_each = [postgres, redis_server, *blob_servers], dict.fromkeys(SERVICES, 1)
    cluster = ClusterDeployment(services, backing, tmp_path, one_each, **stores, **SETTINGS)
    variables = cluster.replicas["ingest"][0].environment
    warmer("restore", tmp_path / "one", env=variables)
    with cluster:
        customer.move_to(cluster)
        assert customer.belongings() == before
        customer.change()
        before = customer.belongings()
        assert "new installation" in warmer("restore", tmp_path / "one", env=variables, status=1)
        warmer("backup", tmp_path / "two", env=variables)

    warmer("restore", tmp_path / "two", "--data", tmp_path / "last" / "data")
    with Embedded(tmp_path / "last", **SETTINGS) as last:
        customer.move_to(last)
        assert customer.belongings() == before
        customer.change()


@pytest.mark.parametrize(
    ("command", "cause"), [("backup", "is not empty"), ("restore", "not a complete backup")]
)
def test_a_folder_of_other_files_is_left_alone(tmp_path, command, cause):
    (tmp_path / "notes.txt").touch()
    assert cause in warmer(command, tmp_path, "--data", tmp_path / "data", status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def upload(engine, number):
    file = Upload(f"{number}.png", io.BytesIO(picture(number)), FileDetails())
    engine.uploads.accept(ADMIN, "c", [file])


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path / "data") as engine:
        engine.collections.create(ADMIN, NewCollection(name="c", preset="classic"))
        yield engine


def test_a_backup_that_lacks_files_names_them_and_can_be_restored(engine, tmp_path):
    data, backup = engine.settings.data, tmp_path / "backup"
    upload(engine, 0)
    engine.work("imports")
    export = engine.exports.request(ADMIN, engine.session(positive=["0.png"]), NewExport())
    engine.work("exports")
    upload(engine, 1)  # which still waits for its job
    keys = {key for prefix in KEPT_BLOBS for key, _ in engine.purging.blobs.list(prefix)}
    (data / "blobs").rename(tmp_path / "elsewhere")

    said = warmer("backup", backup, "--data", data, status=1)
    assert all(each in said for each in ("4 stored files", "'0.png'", "'1.png'", export.id))
    listed = (backup / "backup-incomplete").read_text().splitlines()
    assert {line.split("\t")[0] for line in listed} == keys
    assert not (backup / "backup-complete").exists()

    said = warmer("restore", backup, "--data", tmp_path / "restored", with_stderr=True)
    assert "Warning: the backup lacks 4 stored files" in said
    with Engine(tmp_path / "restored") as restored:
        assert restored.collections.get(ADMIN, "c") == engine.collections.get(ADMIN, "c")


def test_a_file_that_comes_and_goes_during_a_backup_is_no_fault(engine, tmp_path, monkeypatch):
    copy_catalog = copying.copy_catalog

    def copy_between_changes(*catalogs):
        upload(engine, 0)
        copy_catalog(*catalogs)
        engine.collections.delete(ADMIN, "c")
        engine.work("upkeep")

    monkeypatch.setattr(copying, "copy_catalog", copy_between_changes)
    said = warmer("backup", tmp_path / "backup", "--data", engine.settings.data, with_stderr=True)
    assert "before they could be copied: 1 stored file, of '0.png'" in said
    assert (tmp_path / "backup" / "backup-complete").exists()
