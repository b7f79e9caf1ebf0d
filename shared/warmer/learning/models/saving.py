"""A model as bytes: a NumPy archive of its arrays, beside a JSON tree that says what they are.

Saved concepts must keep loading. So a class, field or link that is renamed keeps its stored name
through the tables below, a new field needs a default, and a change to what a field means needs a
new `FORMAT`.
"""

import io
import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from warmer.learning.basis_functions import DistanceTerm, ProjectionTerm
from warmer.learning.gp.kernel import Kernel
from warmer.learning.gp.smoothing import Smoothing
from warmer.learning.models.basis_model import BasisModel
from warmer.learning.models.farthest_first import FarthestFirst
from warmer.learning.models.model import Model, Probe
from warmer.learning.space import FeatureTransform

FORMAT = 1

_STORED_CLASSES: dict[type, str] = {
    BasisModel: "Expansion",
    DistanceTerm: "Dissimilarities",
    ProjectionTerm: "Projections",
    FeatureTransform: "Chart",
    Kernel: "Kernel",
    Probe: "Probe",
    Smoothing: "Smoothing",
    FarthestFirst: "Variety",
}
# A field or a link that is not listed is stored under its name in the code.
_STORED_FIELDS = {
    "index_probes": "aims",
    "support_terms": "credit",
    "support_baseline": "resting",
    "support_columns": "columns",
    "normalisation": "bend",
    "damped_axes": "damped",
    "centring": "grounding",
}
_STORED_LINKS = {"exp_log": "knee"}

_CLASSES = {stored: kind for kind, stored in _STORED_CLASSES.items()}
_FIELDS = {stored: name for name, stored in _STORED_FIELDS.items()}
_LINKS = {stored: name for name, stored in _STORED_LINKS.items()}


def dump(model: Model) -> bytes:
    """Everything that the model needs to score, with no reference to its collection."""
    arrays: dict[str, Any] = {}
    assert isinstance(model, BasisModel)
    model = replace(model, index_probes=tuple(model.probes()))

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            known = (name for name, array in arrays.items() if array is value)
            name = next(known, f"array{len(arrays)}")
            arrays[name] = value
            return {"array": name}
        if is_dataclass(value):
            stored = {
                _STORED_FIELDS.get(field.name, field.name): encode(getattr(value, field.name))
                for field in fields(value)
            }
            if "link" in stored:
                stored["link"] = _STORED_LINKS.get(stored["link"], stored["link"])
            return {"part": _STORED_CLASSES[type(value)], "fields": stored}
        if isinstance(value, Mapping):
            return {"mapping": {key: encode(each) for key, each in value.items()}}
        if isinstance(value, tuple):
            return [encode(each) for each in value]
        return value.item() if isinstance(value, np.generic) else value

    tree = np.frombuffer(json.dumps(encode(model)).encode(), np.uint8)
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, format=FORMAT, tree=tree, **arrays)
    return archive.getvalue()


def load(frozen: bytes) -> Model:
    """The model that `dump` was given. Raises ValueError for a format that is not known."""
    with np.load(io.BytesIO(frozen), allow_pickle=False) as archive:
        arrays = dict(archive)
    if arrays["format"] != FORMAT:
        raise ValueError(f"the model is in format {arrays['format']}; this version reads {FORMAT}")

    def decode(node: Any) -> Any:
        match node:
            case {"array": name}:
                return arrays[name]
            case {"part": kind, "fields": stored}:
                values = {_FIELDS.get(name, name): decode(each) for name, each in stored.items()}
                if "link" in values:
                    values["link"] = _LINKS.get(values["link"], values["link"])
                return _CLASSES[kind](**values)
            case {"mapping": mapping}:
                return {key: decode(each) for key, each in mapping.items()}
            case list():
                return tuple(decode(each) for each in node)
        return node

    model: Model = decode(json.loads(arrays["tree"].tobytes()))
    return model
