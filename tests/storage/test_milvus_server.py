from tests.support.api import Api, clusters, ids
from tests.support.embedded import Embedded


def test_milvus_serves_as_the_index(tmp_path, milvus_url):
    with Embedded(tmp_path, index="milvus", milvus_url=milvus_url, exact_items=2000) as server:
        api = Api(server)
        collection = api.indexed(api.collection(clusters(5000, kinds=20), lambda i: {"n": i}))
        api.post(f"{collection}/items/delete", ids=["20"])
        body = {"positive": ["0", "40"], "filter": {"n": {"$lt": 4000}}, "limit": 100}
        indexed, exact = (
            ids(api.post(f"{collection}/search", exact=e, **body)) for e in (False, True)
        )
    assert len(set(indexed) & set(exact)) >= 95
    files = {path.name for path in (server.data / "blobs" / "segments").rglob("*")}
    assert ("documents" in files, "index.faiss" in files) == (True, False)
