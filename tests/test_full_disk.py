"""The embedded form on a disk that really fills."""

from tests.cluster.pictures import picture
from tests.support.api import Api, clusters, ids, item, names
from tests.support.embedded import Embedded
from tests.support.small_disk import small_disk, write_until_the_disk_is_full
from tests.support.watching import eventually


def serving_from(disk, upkeep_seconds=0.5):
    launcher = [*disk.launcher, "env", f"TMPDIR={disk.folder}"]
    return Embedded(
        disk.folder.parent, "--no-keys", launcher=launcher, upkeep_seconds=upkeep_seconds
    )


def test_the_log_of_a_disk_that_fills_between_two_upkeeps_still_fits_into_the_catalog(tmp_path):
    with small_disk(tmp_path / "data", 16 * 2**20) as disk, serving_from(disk, 3600) as server:
        api = Api(server, keyed=False)
        write_until_the_disk_is_full(api, api.collection(name="large", dim=256))
        assert (disk.from_outside / "catalog.sqlite-wal").stat().st_size < disk.free_bytes


def test_a_full_disk_is_named_and_deleting_frees_it(tmp_path):
    with small_disk(tmp_path / "data", 16 * 2**20) as disk, serving_from(disk) as server:
        api = Api(server, keyed=False)
        small = api.collection(clusters(50), name="small")
        session = api.session(small, positive=["0"])
        api.post("/collections", name="photos", preset="classic")

        def takes_writes():
            body = {"items": [item("a", [1] * 16)]}
            return api.request("POST", f"{small}/items", body).is_success

        with disk.full():  # by another program, to the last byte
            assert not takes_writes()
            large_file = [("files", ("a.png", bytes(2**22)))]
            cause = api.refused(503, "POST", "/collections/photos/media", files=large_file)
            assert "No space left" in cause
            api.post(f"{session}/labels", negative=["1"])
        assert takes_writes()

        large = api.collection(name="large", dim=256)
        stored = write_until_the_disk_is_full(api, large)
        assert api.get(large)["items"] == stored > 2000
        upload = [("files", ("a.png", picture(1)))]
        assert "disk is full" in api.refused(503, "POST", "/collections/photos/media", files=upload)
        api.post(f"{session}/labels", negative=["2"])
        assert len(ids(api.post(f"{large}/search", positive=["0"]))) == 20

        api.post(f"{large}/items/delete", ids=names(range(stored // 2)))
        eventually(takes_writes)
        api.call("DELETE", large)
        again = api.collection(name="again", dim=256)
        eventually(lambda: disk.free_bytes > 12 * 2**20)
        assert write_until_the_disk_is_full(api, again) > 0.8 * stored
        assert sorted(api.get(session)["negative"]) == ["1", "2"]


def test_sessions_that_fill_the_disk_leave_room_to_delete(tmp_path):
    def fill(caller, ids):
        for number in range(2000):
            body = {"name": "kept", "candidates": [f"{i:0200}" for i in range(ids)]}
            if not (reply := caller(number).request("POST", f"{small}/sessions", body)).is_success:
                assert "disk is full" in reply.json()["detail"]
                return number
        raise AssertionError("the disk never filled")

    with small_disk(tmp_path / "data", 8 * 2**20) as disk, serving_from(disk) as server:
        api = Api(server, keyed=False)
        small = api.collection(clusters(50), name="small")
        visitors = fill(lambda number: api.visitor(str(number)), 1000)
        session = api.session(small, positive=["0"])  # they have not touched the reserve
        fill(lambda _: api, 100)
        fill(lambda _: api, 1)

        assert api.post(f"{small}/items/delete", ids=["1"])["count"] == 1
        api.call("DELETE", session)
        for number in range(visitors):
            assert api.call("DELETE", f"/users?id={number}")["sessions"] == 1
        eventually(
            lambda: (
                api.request("POST", f"{small}/items", {"items": [item("a", [1] * 16)]}).is_success
            )
        )


def test_deletes_go_on_while_the_log_is_larger_than_the_free_space(tmp_path):
    with small_disk(tmp_path / "data", 16 * 2**20) as disk, serving_from(disk, 3600) as server:
        api = Api(server, keyed=False)
        small = api.collection(clusters(50), name="small")
        sessions = [api.session(small, positive=["0"]) for _ in range(60)]
        with disk.full():
            for session in sessions:
                api.call("DELETE", session)
        assert api.get(f"{small}/sessions")["sessions"] == []
