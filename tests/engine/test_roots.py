from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from tests.cluster.pictures import picture
from tests.support.engine import Engine
from warmer.engine.access.roots import Root, Roots
from warmer.engine.collections.definitions import FeatureDefiner
from warmer.engine.loading.inputs import ImportInput
from warmer.schemas.collections import FeatureDefinition, NewCollection, NewFeature
from warmer.schemas.imports import NewImport
from warmer.schemas.items import LocalFiles
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Forbidden, Invalid, NotFound
from warmer.server import settings


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    for name in ("home/models/a", "work/models/a", "work/private/a", "work/bare"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "work")


@pytest.mark.parametrize(
    ("roots", "model", "allowed"),
    [
        ("models", "models/a", True),
        ("models", "./models/a", True),
        ("models", "private/a", False),
        ("models", "bare", False),
        ("", "models/a", False),
        ("models", "maker/on-the-hub", True),
        ("other,~/models", "~/models/a", True),
        (".", "~/models/a", False),
        ("zoo=models", "models/a", False),
        ("zoo=models", "models/absent", False),
        ("models,zoo=models/a", "models/a", False),
        ("zoo=models,default=models", "models/a", True),
        ("models,zoo=private", "private/a/../../models/a", False),
        ("models", "~nobody-at-all/a", False),
    ],
)
def test_a_model_on_the_disk_must_lie_under_a_root(monkeypatch, roots, model, allowed):
    monkeypatch.setenv("WARMER_MODEL_ROOTS", roots)
    media = Mock()
    definer = FeatureDefiner(media, Roots(settings.load().model_roots), None)
    request = Caller(), 0, "f", FeatureDefinition(model=model)
    if allowed:
        definer.define(*request)
    else:
        with pytest.raises(Forbidden, match="WARMER_MODEL_ROOTS"):
            definer.define(*request)
    assert media.describe.called == allowed


def test_path_settings_may_start_at_home(monkeypatch, tmp_path):
    for name in ("DATA", "SCRATCH", "MEDIA_ROOTS"):
        monkeypatch.setenv(f"WARMER_{name}", "~/x")
    loaded = settings.load()
    assert {loaded.data, loaded.scratch, loaded.media_roots[0].path} == {tmp_path / "home/x"}
    Path("~/x").mkdir(parents=True)  # where the first release has put this installation
    assert settings.load().data == Path("~/x")
    with pytest.raises(Invalid, match="WARMER_DATA"):
        settings.load(data="~nobody-at-all/x")


def test_an_entry_names_its_tenant_before_any_slash(monkeypatch):
    monkeypatch.setenv("WARMER_MEDIA_ROOTS", "/a/y=1, ./y=1,zoo=/a/y=1,/b/{tenant}")
    assert settings.load().media_roots == [
        Root("default", Path("/a/y=1")),
        Root("default", Path("y=1")),
        Root("zoo", Path("/a/y=1")),
        Root("{tenant}", Path("/b")),
    ]
    for entry in ("zoo=", "zoo=/b/{tenant}", "/b/{tenant}/photos"):
        with pytest.raises(Invalid, match="TENANT=PATH"):
            settings.load(media_roots=[entry])


SHOP, ZOO = Caller(tenant="shop"), Caller(tenant="zoo")


@pytest.fixture
def root(tmp_path):
    """It is the shop's, and holds the zoo's root and the data folder."""
    for seed, name in enumerate(
        ("own", "zoo", "data/blobs/imports/zoo", "data/blobs/imports/shop")
    ):
        (folder := tmp_path / "root" / name).mkdir(parents=True)
        (folder / "a.png").write_bytes(picture(seed))
        np.save(folder / "v.npy", np.ones((1, 9)))
    return tmp_path / "root"


@pytest.fixture
def engine(root):
    roots = [f"shop={root}", f"zoo={root / 'zoo'}"]
    with Engine(root / "data", media_roots=roots, threads=1) as engine:
        for caller in (SHOP, ZOO):
            features = {"v": {"encoder": "colour_moments"}}
            engine.collections.create(caller, NewCollection(name="c", features=features))
        yield engine


def index(engine, caller, *paths):
    files = [{"id": path.name, "path": str(path)} for path in paths]
    return engine.uploads.accept_in_place(caller, "c", LocalFiles(files=files))


def ended(engine, caller, job):
    engine.vector_imports.readers.run = lambda _, function, *arguments: function(*arguments)
    while attempt := engine.take("imports"):
        engine.runner.run(attempt)
    return engine.jobs.get(caller, job.id)


def served(engine, caller):
    """The bytes behind each item's link, or None."""
    found = {}
    for item in engine.browsing.list_items(caller, "c", 100, None, None, None).items:
        try:
            file = engine.downloads.resolve(item.media_url.rpartition("/")[2])
            found[item.id] = b"".join(file.read(0, file.size))
        except NotFound:
            found[item.id] = None
    return found


def test_no_request_reaches_what_is_another_tenants_or_tells_if_it_exists(engine, root):
    (root / "own/link").symlink_to(root / "zoo")
    (root / "data/blobs/imports/shop/link").symlink_to("../zoo")
    folders = [
        root / each for each in ("zoo", "own/link", "own/../zoo", "data", "data/blobs/imports/zoo")
    ]
    for folder in [*folders, Path("imports/zoo"), Path("imports/shop/link")]:
        for name in ("v.npy", "a.png", "absent.npy", ""):
            request = NewImport(path=str(folder / name))
            with pytest.raises(Forbidden, match="is not under"):
                engine.vector_imports.accept(SHOP, "c", request)
            with pytest.raises(Forbidden, match="is not under"):
                engine.vector_imports.inspect(SHOP, request)
            with pytest.raises(Forbidden, match="is not under"):
                index(engine, SHOP, folder / name)
    with pytest.raises(Forbidden, match="another tenant's root"):
        engine.vector_imports.accept(SHOP, "c", NewImport(path=str(root)))
    with pytest.raises(Forbidden):
        index(engine, ZOO, root / "own/a.png")
    for step in ("own", "absent"):
        request = NewImport(path=f"{root}/{step}/../zoo/v.npy")
        assert ended(engine, ZOO, engine.vector_imports.accept(ZOO, "c", request)).result.rows == 1


def test_a_link_that_is_swapped_in_leads_to_nothing_of_anothers(engine, root):
    targets = {"b.png": "zoo/a.png", "c.png": "data/catalog.sqlite", "d.png": "zoo/a.png"}
    for name in targets:
        (root / name).write_bytes(picture(9))
    assert (
        ended(engine, SHOP, index(engine, SHOP, root / "b.png", root / "c.png")).result.ingested
        == 2
    )
    media = index(engine, SHOP, root / "d.png")
    vectors = engine.vector_imports.accept(SHOP, "c", NewImport(path=str(root / "own")))
    for name, target in (targets | {"own/v.npy": "zoo/v.npy"}).items():
        (root / name).unlink()
        (root / name).symlink_to(root / target)
    assert [each.id for each in ended(engine, SHOP, media).result.failed] == ["d.png"]
    assert "is not under" in ended(engine, SHOP, vectors).error
    assert served(engine, SHOP) == {"b.png": None, "c.png": None}


def test_files_and_jobs_outlast_their_roots_passing_to_another_tenant(engine, root):
    (root / "link.png").symlink_to(root / "own/a.png")
    (root / "late.png").write_bytes(picture(7))
    ended(engine, SHOP, index(engine, SHOP, root / "own/a.png", root / "link.png"))
    late = index(engine, SHOP, root / "late.png")
    engine.settings = engine.settings.model_copy(update={"media_roots": [Root("zoo", root)]})
    engine.restart()
    assert ended(engine, SHOP, late).result.ingested == 1
    engine.features.add(SHOP, "c", NewFeature(name="rgb", encoder="rgb_histogram"))
    assert ended(engine, SHOP, engine.fills.request(SHOP, "c", "rgb")).result.ingested == 3
    assert served(engine, SHOP) == {
        "a.png": picture(0),
        "link.png": picture(0),
        "late.png": picture(7),
    }

    (root / "link.png").unlink()
    (root / "link.png").symlink_to(root / "zoo/a.png")
    (root / "late.png").write_bytes(picture(8, side=16))
    assert served(engine, SHOP) == {"a.png": picture(0), "link.png": None, "late.png": None}


def test_an_import_that_was_accepted_from_the_top_of_imports_goes_on(engine, root):
    np.save(root / "data/blobs/imports/v.npy", np.ones((2, 9)))
    job = engine.jobs.submit(SHOP, 1, ImportInput(request=NewImport(path="imports/v.npy")))
    assert ended(engine, SHOP, job).result.rows == 2
