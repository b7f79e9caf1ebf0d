"""Which installation a command works on, whose blob store it may change, and who can read it."""

import errno
import os
import pickle
import stat
import uuid
from contextlib import closing
from pathlib import Path

import pytest

from tests.cluster.commands import warmer
from tests.support.engine import Engine
from tests.support.mock_s3 import mock_s3
from warmer.schemas.problems import Invalid
from warmer.server import stores
from warmer.server.settings import Settings
from warmer.storage import blob_owner
from warmer.storage.blob_owner import ForeignStore
from warmer.storage.catalog import installation_table
from warmer.storage.catalog.database import Catalog

PHOTO = "media/1/job/photo"


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Gives the blobs of a service of the installation with this name."""
    monkeypatch.setattr(blob_owner, "VERIFIED_SECONDS", 0)

    def start(name, settings, has_collections=False):
        with stores.folder(tmp_path / name) as (catalog, _):
            if has_collections:
                with catalog.write() as tx:
                    installation_table.next_collection_id(tx)
            return stores.blobs_of_service(Settings(**settings), catalog)

    return start


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    if request.param == "folder":
        return {"blob_url": str(tmp_path / "store")}
    return request.getfixturevalue("s3").settings(uuid.uuid4().hex)


def variables(**settings):
    return {f"WARMER_{name.upper()}": str(value) for name, value in settings.items()}


@pytest.mark.xdist_group("servers")
def test_only_the_first_installation_starts_on_a_store(start, store):
    start("first", store)
    for has_collections in (False, True):
        with pytest.raises(ForeignStore):
            start("second", store, has_collections)
    pickle.loads(pickle.dumps(start("first", store))).put(PHOTO, b"1")


def test_a_store_from_before_owners_goes_to_no_new_installation(start, tmp_path):
    store = {"blob_url": str(tmp_path / "store")}
    stores.shared_blobs(Settings(**store)).put(PHOTO, b"1")
    with pytest.raises(ForeignStore):
        start("new", store)
    assert start("released", store, has_collections=True).size(PHOTO) == 1
    with pytest.raises(ForeignStore):
        start("new", store, has_collections=True)


def test_a_store_that_was_down_at_the_start_is_verified_before_it_is_changed(start):
    with mock_s3() as server:
        start("first", server.settings()).put(PHOTO, b"1")
        before, server.fault = dict(server.objects), lambda _: (403, b"")
        first, second = (start(name, server.settings()) for name in ("first", "second"))
        server.fault = lambda _: None
        with pytest.raises(ForeignStore):
            second.delete(PHOTO)
        with pytest.raises(ForeignStore):
            second.put(PHOTO, b"2")
        assert server.objects == before
        first.delete(PHOTO)
        assert PHOTO not in server.objects


def test_a_start_does_not_make_a_folder_that_is_not_mounted(start, tmp_path):
    start("first", {"blob_url": str(tmp_path / "volume")}, has_collections=True)
    assert not (tmp_path / "volume").exists()


@pytest.mark.xdist_group("servers")
def test_a_restore_into_a_used_store_needs_a_take_over(start, postgres, tmp_path):
    store = {"blob_url": str(tmp_path / "store")}
    first = start("first", store)
    first.put(PHOTO, b"1")
    warmer("backup", tmp_path / "backup", "--data", tmp_path / "first")
    second = variables(**store, database_url=postgres.new_database(), scratch=tmp_path / "scratch")
    for command in (["restore", tmp_path / "backup"], ["check"]):
        assert "`warmer take-over-blobs`" in warmer(*command, env=second, status=1)

    warmer("take-over-blobs", env=second)
    warmer("restore", tmp_path / "backup", env=second)
    assert warmer("check", env=second) == "Nothing is wrong."
    with pytest.raises(ForeignStore):
        first.delete(PHOTO)
    assert first.size(PHOTO) == 1


def test_commands_name_the_folder_and_say_when_it_is_new(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words in ("Made a new", "Using the"):
        said = warmer("keys", "create", "--data", "typo", with_stderr=True)
        assert said.startswith(f"{words} installation in {tmp_path / 'typo'}.\n")
    assert len(warmer("keys", "create", "--data", "other").split()) == 1


@pytest.mark.xdist_group("servers")
def test_commands_name_the_database_without_its_password(postgres):
    with closing(Catalog(postgres.new_database())) as catalog:
        url = catalog.engine.url
    env = variables(database_url=f"{catalog.url}?password={url.password}")
    place = f"the database {url.database!r} on {url.host}:{url.port}"
    for words in ("Made a new", "Using the"):
        said = warmer("keys", "list", env=env, with_stderr=True)
        assert said.startswith(f"{words} installation in {place}, ")
        assert url.password not in said


def open_to_others(folder):
    return {path.name for path in folder.iterdir() if path.stat().st_mode & 0o077}


def test_data_and_backups_are_private_in_folders_that_are_not(tmp_path):
    home, backup = tmp_path / "home", tmp_path / "backup"
    (home / "scratch").mkdir(parents=True)
    backup.mkdir()
    with Engine(home):
        assert open_to_others(home) == {"scratch", "lock", "reserve"}
        for path in (home / "blobs", *home.glob("catalog.*")):  # as releases have left them
            path.chmod(0o755)
        warmer("backup", backup, "--data", home)
        assert open_to_others(home) == {"scratch", "lock", "reserve"}
    assert open_to_others(backup) <= {"lock", "backup-complete"}
    assert stat.S_IMODE(home.stat().st_mode) == 0o755


@pytest.mark.parametrize(("mode", "warnings"), [(0o660, 0), (0o664, 1)])
def test_files_whose_mode_cannot_be_changed_are_still_used(
    tmp_path, monkeypatch, caplog, mode, warnings
):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    key = warmer("keys", "create", "--data", tmp_path)
    (tmp_path / "catalog.sqlite").chmod(mode)
    monkeypatch.setattr(Path, "chmod", refuse)
    assert warmer("keys", "create", "--data", tmp_path) != key
    assert caplog.text.count("catalog.sqlite is open to every user") == warnings


def test_downloads_to_the_scratch_folder_are_private(tmp_path):
    (tmp_path / "segments").mkdir()
    stores.prepare_scratch(Settings(scratch=tmp_path))
    assert open_to_others(tmp_path) == set()
    with mock_s3() as server:
        server.objects["a/x"] = b"1"
        path = stores.shared_blobs(Settings(**server.settings())).fetch("a/x", tmp_path)
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"1", 0o600)


def test_the_default_scratch_folder_must_be_the_user_s_own(tmp_path, monkeypatch):
    settings = Settings.model_construct(set(), scratch=tmp_path / "default")
    stores.prepare_scratch(settings)
    assert open_to_others(tmp_path) == set()
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(Invalid, match="belongs to another user"):
        stores.prepare_scratch(settings)
