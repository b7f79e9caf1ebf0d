"""A saved concept as a scikit-learn classifier. It holds the ONNX file, and needs no server."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array
from typing_extensions import Self

from warmer.client.packing import Vectors, matrix
from warmer.schemas.outcomes import Concept

ROWS_AT_ONCE = 256  # a histogram's distances take rows x examples x dim numbers


class ConceptClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The classes are False and True, for a match.

    `X` has a row for each item. Several features stand side by side in the order of
    `concept.features`, or are given in a dict by name.
    """

    def __init__(self, concept: Concept, onnx: bytes) -> None:
        self.concept, self.onnx = concept, onnx

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"ConceptClassifier({self.concept.name!r}, version={self.concept.version})"

    @property
    def classes_(self) -> NDArray[np.bool_]:
        return np.array([False, True])

    @property
    def n_features_in_(self) -> int:
        return sum(feature.dim for feature in self.concept.features.values())

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Vectors = None, y: Any = None) -> Self:
        """Changes nothing, as for a `FrozenEstimator`. `Collection.reopen` teaches a concept."""
        return self

    def predict(self, X: Vectors) -> NDArray[np.bool_]:
        return self.decision_function(X) >= 0

    def decision_function(self, X: Vectors) -> NDArray[np.float64]:
        """The score, less the concept's cut-off."""
        return self._scores(X) - self.concept.cutoff

    def predict_proba(self, X: Vectors) -> NDArray[np.float64]:
        """`predict` goes by the cut-off, which need not lie at a probability of one half."""
        if (curve := self.concept.calibration) is None:
            raise ValueError("this concept was saved without probabilities; save its session again")
        x = (self._scores(X) - curve.centre) / curve.spread
        chances = expit(curve.offset + curve.slope * x + curve.bend * np.arcsinh(x))
        return np.column_stack([1 - chances, chances])

    def _by_feature(self, X: Vectors) -> dict[str, NDArray[np.float32]]:
        dims = {name: feature.dim for name, feature in self.concept.features.items()}
        if isinstance(X, Mapping):
            if set(X) != set(dims):
                raise ValueError(f"give the vectors of the features {', '.join(dims)}")
            return {name: _checked(X[name], dim) for name, dim in dims.items()}
        parts = np.split(_checked(X, self.n_features_in_), np.cumsum([*dims.values()])[:-1], axis=1)
        return dict(zip(dims, parts, strict=True))

    def _scores(self, X: Vectors) -> NDArray[np.float64]:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        arrays = self._by_feature(X)
        if len(lengths := set(map(len, arrays.values()))) > 1:
            raise ValueError("the features have different numbers of rows")
        model = onnxruntime.InferenceSession(self.onnx, providers=["CPUExecutionProvider"])
        # A feature that is called as an output has an input such as `score_input`.
        names = [each.name for each in model.get_inputs()]
        inputs = {
            name: arrays[name if name in arrays else name.partition("_")[0]] for name in names
        }
        pieces = [
            model.run(["score"], {k: v[at : at + ROWS_AT_ONCE] for k, v in inputs.items()})[0]
            for at in range(0, lengths.pop(), ROWS_AT_ONCE)
        ]
        scores: NDArray[np.float64] = np.concatenate(pieces, dtype=np.float64)
        if not np.isfinite(scores).all():
            row = np.flatnonzero(~np.isfinite(scores))[0]
            raise ValueError(f"row {row} has no score: it is all zeros, or a histogram below zero")
        return scores


def _checked(vectors: Any, dim: int) -> NDArray[np.float32]:
    array: NDArray[np.float32] = check_array([np.frombuffer(r, "<f4") for r in matrix(vectors)])
    if array.shape[1] != dim:
        raise ValueError(f"the vectors have {array.shape[1]} numbers each, not {dim}")
    return array
