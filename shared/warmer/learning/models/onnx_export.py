"""A concept as an ONNX graph, step for step as `BasisModel` and `Calibration` compute it."""

import json
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from warmer.learning.arrays import Floats, held
from warmer.learning.basis_functions import TAIL, DistanceTerm, ProjectionTerm
from warmer.learning.distances import DISTANCES, KL_SMOOTHING, SHORTEST
from warmer.learning.models.basis_model import BasisModel
from warmer.learning.models.model import Model
from warmer.learning.space import FeatureTransform, Space, clip_limit

OPSET = 18
IR_VERSION = 9
OUTPUTS = {"score": TensorProto.FLOAT, "probability": TensorProto.FLOAT, "match": TensorProto.BOOL}

Operand = str | float | Floats


class _Graph:
    """Collects nodes. `graph("Add", x, 1.0)` adds one, and returns the name of its output."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        taken = set(reserved)
        self._names = (name for number in count() if (name := f"t{number}") not in taken)

    def __call__(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        inputs = [x if isinstance(x, str) else self.constant(x, np.float64) for x in operands]
        output = next(self._names)
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, value: Any, dtype: type) -> str:
        name = next(self._names)
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def total(self, x: str, keep: bool = True) -> str:
        return self("ReduceSum", x, self.constant([-1], np.int64), keepdims=keep)

    def squared_norms(self, x: str) -> str:
        return self.total(self("Mul", x, x))

    def held(self, x: str) -> str:
        """1 for an item that has the feature, and 0 for one that lacks it: (n, 1)."""
        return self("Sign", self.squared_norms(x))

    def scale_and_clip(self, x: str, unit: float) -> str:
        return self("Div", self("Max", self("Min", x, clip_limit(unit)), -clip_limit(unit)), unit)


def to_onnx(model: Model, cutoff: float, calibration: Mapping[str, float] | None) -> bytes:
    """A graph from one float32 input (n, dim) per feature, named after it, to the `OUTPUTS` (n,).

    It computes in double precision. `calibration` has the numbers of a `Calibration`, and without
    it there is no `probability`. It and the cut-off are in the metadata too. The input of a feature
    that is named as an output gets the suffix `_input`, since ONNX names are unique.
    """
    if not isinstance(model, BasisModel):
        raise TypeError(f"cannot export a {type(model).__name__}")
    names = {feature: feature for feature in model.dims}
    for feature in names.keys() & OUTPUTS:
        while names[feature] in model.dims:
            names[feature] += "_input"
    g = _Graph(names.values())
    inputs = {feature: g("Cast", name, to=TensorProto.DOUBLE) for feature, name in names.items()}
    score: Operand = model.bias
    for term in model.terms:
        if isinstance(term, DistanceTerm):
            h = g.scale_and_clip(_distances(g, term, inputs[term.feature]), term.scale)
        else:
            h = _projections(g, term, inputs)
        weighted = g("Mul", _LINKS[term.link](g, h), term.weights)
        score = g("Add", score, g.total(weighted, keep=False))
    # The other outputs follow from the rounded score, as they do on the server.
    score = g("Cast", g("Cast", score, to=TensorProto.FLOAT), to=TensorProto.DOUBLE)
    outputs, metadata = {"score": score}, {"cutoff": json.dumps(cutoff)}
    if calibration:
        outputs["probability"] = _probability(g, score, calibration)
        metadata["calibration"] = json.dumps(dict(calibration))
    outputs["match"] = g("GreaterOrEqual", score, cutoff)
    g.nodes += [
        helper.make_node("Cast", [x], [name], to=OUTPUTS[name]) for name, x in outputs.items()
    ]
    graph = helper.make_graph(
        g.nodes,
        "concept",
        [
            helper.make_tensor_value_info(names[feature], TensorProto.FLOAT, ["n", dim])
            for feature, dim in model.dims.items()
        ],
        [helper.make_tensor_value_info(name, OUTPUTS[name], ["n"]) for name in outputs],
        g.constants,
    )
    exported = helper.make_model(
        graph,
        producer_name="warmer",
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    helper.set_model_props(exported, metadata)
    return bytes(exported.SerializeToString())


def _probability(g: _Graph, score: str, curve: Mapping[str, float]) -> str:
    x = g("Div", g("Sub", score, curve["centre"]), curve["spread"])
    # ONNX Runtime has no Asinh in double precision.
    size = g("Log", g("Add", g("Abs", x), g("Sqrt", g("Add", g("Mul", x, x), 1.0))))
    bent = g("Mul", g("Mul", g("Sign", x), size), curve["bend"])
    log_odds = g("Add", g("Add", g("Mul", x, curve["slope"]), bent), curve["offset"])
    return g("Div", 1.0, g("Add", g("Exp", g("Neg", log_odds)), 1.0))


def _exp_tail(g: _Graph, h: str) -> str:
    h = g("Min", h, 0.0)
    return g("Sub", g("Exp", h), g("Mul", g("Log", g("Sub", 1.0, h)), TAIL))


_LINKS: dict[str, Callable[[_Graph, str], str]] = {
    "linear": lambda g, h: h,
    "square": lambda g, h: g("Mul", h, h),
    "exp": lambda g, h: g("Exp", h),
    "gaussian": lambda g, h: g("Exp", g("Neg", g("Mul", h, h))),
    "sine": lambda g, h: g("Sin", h),
    "exp_log": lambda g, h: g(
        "Add", g("Exp", g("Min", h, 0.0)), g("Log", g("Add", g("Max", h, 0.0), 1.0))
    ),
    "exp_tail": _exp_tail,
    "gaussian_tail": lambda g, h: _exp_tail(g, g("Neg", g("Mul", h, h))),
}


def _embed(g: _Graph, distance: str, x: str, may_lack: bool) -> str:
    """Zeros that stand for no lacking sense give NaN, and so no score."""
    if distance == "euclidean":
        return x
    if distance == "cosine":
        length = g("Sqrt", g.squared_norms(x))
        return g("Div", x, g("Max", length, SHORTEST) if may_lack else length)
    return g("Sqrt", g("Div", x, g.total(x)))


def _coordinates(g: _Graph, transform: FeatureTransform, x: str) -> str:
    embedded = _embed(g, transform.distance, x, transform.may_lack)
    u = g.scale_and_clip(g("Sub", embedded, transform.centre), transform.radius)
    if transform.may_lack:
        u = g("Mul", u, g.held(x))
    if transform.damped_axes is not None:
        u = g("Sub", u, g("MatMul", g("MatMul", u, transform.damped_axes.T), transform.damped_axes))
    squared_length = g(
        "Add", g("Mul", g.squared_norms(u), transform.normalisation), 1 - transform.normalisation
    )
    return g("Div", g("Mul", u, transform.gain), g("Sqrt", squared_length))


def _stretch(g: _Graph, space: Space, inputs: dict[str, str]) -> str:
    total = sum(transform.gain**2 for transform in space.values())
    own: Operand = 0.0
    for name, transform in space.items():
        is_held = g.held(inputs[name]) if transform.may_lack else 1.0
        own = g("Add", own, g("Mul", is_held, transform.gain**2))
    return g("Sqrt", g("Div", total, g("Max", own, SHORTEST)))


def _projections(g: _Graph, term: ProjectionTerm, inputs: dict[str, str]) -> str:
    z = g(
        "Concat",
        *(_coordinates(g, transform, inputs[name]) for name, transform in term.space.items()),
        axis=1,
    )
    if any(transform.stretches for transform in term.space.values()):
        z = g("Mul", z, _stretch(g, term.space, inputs))
    h = g("Add", g("MatMul", z, term.directions.T), term.offsets)
    return g("Sub", h, g("Mul", g.squared_norms(z), term.curvature))


def _distances(g: _Graph, term: DistanceTerm, x: str) -> str:
    distances = _pairwise(g, term, x)
    if term.ordinary is None:
        return distances
    are_held = g("Mul", g.held(x), held(term.anchors).astype(np.float64))
    return g("Add", g("Mul", g("Sub", distances, term.lacking), are_held), term.lacking)


def _pairwise(g: _Graph, term: DistanceTerm, x: str) -> str:
    anchors = term.anchors.astype(np.float64)
    if term.distance == "cosine":
        directions = DISTANCES["cosine"].embed(anchors)
        embedded = _embed(g, "cosine", x, may_lack=term.ordinary is not None)
        return g("Sub", 1.0, g("MatMul", embedded, directions.T))
    if term.distance == "euclidean":
        origin = anchors.mean(axis=0)
        x, anchors = g("Sub", x, origin), anchors - origin
        own = g("Add", g.squared_norms(x), (anchors**2).sum(axis=1))
        return g("Sqrt", g("Max", g("Sub", own, g("MatMul", x, 2 * anchors.T)), 0.0))
    p, q = g("Div", x, g.total(x)), anchors / anchors.sum(axis=1, keepdims=True)
    if term.distance == "chi2":
        p = g("Unsqueeze", p, g.constant([1], np.int64))
        gaps, sums = g("Sub", p, q), g("Max", g("Add", p, q), 1e-300)
        return g("Mul", g.total(g("Div", g("Mul", gaps, gaps), sums), keep=False), 0.5)
    floor = KL_SMOOTHING / q.shape[1]
    p, q = g("Add", g("Mul", p, 1 - KL_SMOOTHING), floor), (1 - KL_SMOOTHING) * q + floor
    log_p = g("Log", p)
    own = g("Add", g.total(g("Mul", p, log_p)), (q * np.log(q)).sum(axis=1))
    return g("Sub", own, g("Add", g("MatMul", p, np.log(q).T), g("MatMul", log_p, q.T)))
