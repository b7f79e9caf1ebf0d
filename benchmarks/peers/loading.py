"""The same unit vectors for Warmer and its peers."""

from sklearn.preprocessing import normalize

from benchmarks.servers import Server
from warmer.cli.labelled_data import LabelledData
from warmer.client import Warmer
from warmer.learning.arrays import Floats

FILE_HELP = "one feature's vectors with classes, as docs/results/quality.md describes"


def unit_vectors(data: LabelledData) -> Floats:
    if len(data.vectors) > 1:
        raise SystemExit(f"The peers take one feature, but the file has {', '.join(data.vectors)}.")
    (vectors,) = data.vectors.values()
    return normalize(vectors)


def load_warmer(server: Server, collection: str, feature: str, vectors: Floats) -> None:
    """Returns once a new collection holds the vectors, with their rows as ids, and is indexed."""
    features = {feature: {"dim": vectors.shape[1], "distance": "cosine"}}
    with Warmer(server.url, server.key) as warmer:
        made = warmer.create_collection(collection, features=features)
        made.upsert(range(len(vectors)), {feature: vectors})
        made.wait_until_indexed()
