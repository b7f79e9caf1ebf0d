"""A model as bytes: a NumPy archive of its arrays, beside a JSON tree that says what they are."""

import io
import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from warmer.learning.expansion import Dissimilarities, Expansion, Projections
from warmer.learning.kernel import Kernel
from warmer.learning.model import Model, Probe
from warmer.learning.reordering import Smoothing, Variety
from warmer.learning.space import Chart

FORMAT = 1

_PARTS: dict[str, type] = {
    part.__name__: part
    for part in (Expansion, Dissimilarities, Projections, Chart, Kernel, Probe, Smoothing, Variety)
}


def dump(model: Model) -> bytes:
    """Everything that the model needs to score, with no reference to its collection."""
    arrays: dict[str, Any] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            known = (name for name, array in arrays.items() if array is value)
            name = next(known, f"array{len(arrays)}")
            arrays[name] = value
            return {"array": name}
        if is_dataclass(value):
            parts = {field.name: encode(getattr(value, field.name)) for field in fields(value)}
            return {"part": type(value).__name__, "fields": parts}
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
            case {"part": part, "fields": parts}:
                return _PARTS[part](**{name: decode(each) for name, each in parts.items()})
            case {"mapping": mapping}:
                return {key: decode(each) for key, each in mapping.items()}
            case list():
                return tuple(decode(each) for each in node)
        return node

    model: Model = decode(json.loads(arrays["tree"].tobytes()))
    return model
