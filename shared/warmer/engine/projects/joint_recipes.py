"""All that a project's joint model depends on, so that a worker fits the one that a replica did."""

from functools import partial
from hashlib import blake2b

import numpy as np
from pydantic import BaseModel

from warmer.engine.collections.vectors import unpack
from warmer.engine.labels.state import EMPTY
from warmer.engine.projects.opening import OpenProject
from warmer.engine.ranking.recipes import BYTES_PER_NUMBER, Fitter, Reader
from warmer.engine.ranking.views import View
from warmer.learning.arrays import Floats, stack
from warmer.learning.estimates.classes import JointModel, balanced
from warmer.storage.features import Feature


def to_digits(matches: Floats) -> list[str]:
    """For each class, a digit for each item: 1, 0, or 2 for no label."""
    digits = np.nan_to_num(matches.T, nan=2).astype(np.uint8) + ord("0")
    return [each.tobytes().decode() for each in digits]


def from_digits(columns: list[str]) -> Floats:
    digits = np.array([np.frombuffer(each.encode(), np.uint8) for each in columns]).T - ord("0")
    return np.where(digits == 2, np.nan, digits)


class JointRecipe(BaseModel):
    """`matches` has the labels of `rows`, as `to_digits` writes them.

    `queries` and `texts` have each class's base64 vectors by feature name.
    """

    collection_id: int
    features: list[Feature]
    profile_revision: int
    space: int
    rows: list[int]
    matches: list[str]
    queries: list[dict[str, str]]
    texts: list[dict[str, str]]

    @classmethod
    def of(cls, project: OpenProject) -> "JointRecipe":
        sheet, snapshot = project.sheet, project.snapshot
        collection, queries = snapshot.collection, project.source.queries
        judged = np.flatnonzero(~np.isnan(sheet.matches).all(axis=1))
        lots = snapshot.column("vector_hash", sheet.positions[judged])
        used = judged[balanced(sheet.matches[judged], lots)]
        starts = [queries.resolve(collection, x.settings.query) for x in project.own.values()]
        return cls(
            collection_id=collection.id,
            features=collection.features,
            profile_revision=collection.profile_revision,
            space=collection.space,
            rows=snapshot.column("row", sheet.positions[used]).tolist(),
            matches=to_digits(sheet.matches[used]),
            queries=[each[0] for each in starts],
            texts=[each[1] for each in starts],
        )

    def fit(self, fitter: Fitter, reader: Reader | None = None) -> JointModel:
        read = reader or partial(fitter.stored_vectors, self.features)

        def learn() -> JointModel:
            profile = fitter.profile(
                self.collection_id, self.features, self.profile_revision, self.space, read
            )
            # A query counts as a match of its class, if it has every feature.
            whole = [c for c, each in enumerate(self.queries) if len(each) == len(self.features)]
            known = np.where(np.eye(len(self.matches))[whole], 1, np.nan)
            matches = np.vstack([from_digits(self.matches), known])
            queries = [{n: unpack(v)[None] for n, v in self.queries[c].items()} for c in whole]
            texts = [{name: unpack(vector) for name, vector in t.items()} for t in self.texts]
            return JointModel.fit(profile, stack([read(self.rows), *queries]), matches, texts)

        key = blake2b(self.model_dump_json().encode(), digest_size=16).digest()
        numbers = len(self.rows) * (len(self.matches) + sum(each.dim for each in self.features))
        return fitter.results.get(key, BYTES_PER_NUMBER * numbers, learn)


def fit_here(project: OpenProject) -> tuple[JointRecipe, JointModel]:
    """On a query replica. Only for a collection that has items."""
    recipe = JointRecipe.of(project)
    blank = View(project.source, project.caller, project.snapshot, EMPTY)
    return recipe, recipe.fit(project.source.fitter, blank.examples.read)
