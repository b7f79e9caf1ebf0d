"""One contract for FAISS and Milvus, with exact search as the reference."""

import uuid

import numpy as np
import pytest

from tests.support.api import clusters
from warmer.learning.distances import DISTANCES
from warmer.learning.models.model import Probe
from warmer.storage.features import Feature
from warmer.storage.indexes.faiss import FaissIndex
from warmer.storage.indexes.milvus import MilvusIndex
from warmer.storage.indexes.points import PointMap
from warmer.storage.subsets import Subset

SIZE = 6000


@pytest.fixture(scope="module", params=[("faiss", 16), ("faiss", 96), ("milvus", 16)], ids=str)
def built(request, tmp_path_factory):
    kind, dim = request.param
    index = FaissIndex() if kind == "faiss" else MilvusIndex(request.getfixturevalue("milvus_url"))
    points = clusters(SIZE, kinds=30, dim=dim, spread=0.5)
    folder, name = tmp_path_factory.mktemp(kind), uuid.uuid4().hex
    index.build(name, folder, SIZE, points[:3000], np.array_split(points, 3))
    yield index, index.open(name, folder.joinpath), points
    index.drop(name)


@pytest.mark.parametrize("share", [1, 0.5, 0.05, 0.002, 0])
def test_the_best_allowed_points_are_found_and_never_too_few(built, share):
    _, searcher, points = built
    allowed = np.random.default_rng(0).random(SIZE) < share
    recalls = []
    for query in points[:5]:
        exact = points @ query
        wanted = np.flatnonzero(allowed)[np.argsort(-exact[allowed])[:50]]
        positions, values = searcher.search(query, 100, Subset.of(allowed), effort=1000)
        assert len(set(positions)) == len(positions) == min(100, allowed.sum())
        assert allowed[positions].all()
        np.testing.assert_allclose(values, exact[positions], atol=0.02 * query @ query)
        recalls += np.isin(wanted, positions).tolist()
    assert sum(recalls) >= 0.97 * len(recalls)


def test_an_index_that_is_gone_says_so(built, tmp_path):
    def fetch(name):
        return (tmp_path / name).resolve(strict=True)

    with pytest.raises(FileNotFoundError):
        built[0].open(uuid.uuid4().hex, fetch)


def test_lifted_inner_products_order_items_as_the_probe_does():
    rng = np.random.default_rng(0)
    features = [Feature(i, name, 5, name) for i, name in enumerate(DISTANCES)]
    vectors = {name: rng.uniform(0.1, 9, (200, 5)).astype(np.float32) for name in DISTANCES}
    probe = Probe({n: rng.normal(size=5) for n in DISTANCES}, {n: rng.random() for n in DISTANCES})
    embedded = {name: DISTANCES[name].embed(x) for name, x in vectors.items()}
    expected = sum(
        e @ probe.direction[n] - probe.curvature[n] * (e**2).sum(1) for n, e in embedded.items()
    )
    values = []
    for sample in (slice(10), slice(100, 200)):  # as two segments would be
        point_map = PointMap.fit(features, {name: x[sample] for name, x in vectors.items()})
        query, offset = point_map.query(probe)
        values.append(point_map.points(vectors) @ query + offset)
    np.testing.assert_allclose(values[0], values[1], atol=1e-3)
    assert np.ptp(values[0] - expected) < 1e-3
