"""SigLIP's transformer layers with their matrix products in 8-bit integers, in ONNX Runtime.

The graph is built from the loaded weights in about a second, so nothing is kept on disk. Features
record `int8`, so the rounding below must not change.
"""

import os
from typing import Any

import numpy as np
import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper
from transformers.modeling_outputs import BaseModelOutput

LARGEST_WEIGHT = 63
"""Without VNNI, x86 adds two products in 16 bits. 2 x 255 x 63 fits; 2 x 255 x 127 saturates.

So every processor gets the same, exact sums.
"""

_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
_RUNTIME_OPERATORS = {"FastGelu", "MatMulIntegerToFloat", "MultiHeadAttention"}


def picture_tower(model: Any) -> Any | None:
    """The part of the model that `quantise` takes, if it has one."""
    tower = getattr(model, "vision_model", model)
    is_siglip = type(tower).__name__ == "SiglipVisionModel"
    return tower if is_siglip and tower.config.hidden_act == "gelu_pytorch_tanh" else None


def quantise(tower: Any) -> None:
    """The patch embedding and the pooling head stay in float32, in PyTorch."""
    tower.encoder = _Layers(tower.encoder.layers)


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node, and names its result. An input is such a name, or an array."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"result{len(self.nodes)}"
        domain = _RUNTIME if operator in _RUNTIME_OPERATORS else None
        self.nodes.append(helper.make_node(operator, names, [result], domain=domain, **attributes))
        return result

    def _constant(self, values: Any) -> str:
        array = values.detach().numpy() if torch.is_tensor(values) else np.asarray(values)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def _linears(op: _Graph, rows: str, *linears: Any) -> list[str]:
    """Applies each `torch.nn.Linear` to `rows`, which has a row for each token of each picture.

    Each row is rounded to 256 levels of its own. A few of SigLIP 2's tokens are far larger than
    the rest, and levels that all shared would round the rest away. It also keeps a picture's
    vector independent of its batch.
    """
    zero, one = np.float32(0), np.float32(1)
    low = op("Min", op("ReduceMin", rows, [1], keepdims=0), zero)
    high = op("Max", op("ReduceMax", rows, [1], keepdims=0), np.float32(1e-12))
    steps = op("Div", op("Sub", high, low), np.float32(255))
    zero_levels = op("QuantizeLinear", op("Div", op("Neg", low), steps), one)
    levels = op("QuantizeLinear", rows, steps, zero_levels, axis=0)
    # A row is steps * levels + offset. The offset and the bias make one product of rank two.
    offsets = op("Neg", op("Mul", steps, op("Cast", zero_levels, to=TensorProto.FLOAT)))
    offsets_and_ones = op("Pad", op("Unsqueeze", offsets, [1]), [0, 0, 0, 1], one)
    results = []
    for linear in linears:
        weights = linear.weight.detach()
        scales = weights.abs().amax(1).clamp_min(1e-12) / LARGEST_WEIGHT
        rounded = (weights / scales[:, None]).round_()
        product = op("MatMulIntegerToFloat", levels, rounded.to(torch.int8).T, one, scales)
        scaled = op("Mul", product, op("Unsqueeze", steps, [1]))
        sums_and_bias = torch.stack([rounded.sum(1) * scales, linear.bias])
        results.append(op("Gemm", offsets_and_ones, sums_and_bias, scaled))
    return results


def _layer(op: _Graph, rows: str, shape: str, layer: Any) -> str:
    """As transformers' `SiglipEncoderLayer`. `shape` is (pictures, tokens, width)."""

    def normalised(rows: str, norm: Any) -> str:
        return op("LayerNormalization", rows, norm.weight, norm.bias, epsilon=norm.eps)

    attention, mlp = layer.self_attn, layer.mlp
    projections = attention.q_proj, attention.k_proj, attention.v_proj
    projected = _linears(op, normalised(rows, layer.layer_norm1), *projections)
    by_picture = [op("Reshape", each, shape) for each in projected]
    attended = op("MultiHeadAttention", *by_picture, num_heads=attention.num_heads)
    rows = op("Add", rows, *_linears(op, op("Flatten", attended, axis=2), attention.out_proj))
    hidden = op("FastGelu", *_linears(op, normalised(rows, layer.layer_norm2), mlp.fc1))
    return op("Add", rows, *_linears(op, hidden, mlp.fc2))


def _onnx_model(layers: Any) -> bytes:
    op = _Graph()
    shape, rows = op("Shape", "tokens"), op("Flatten", "tokens", axis=2)
    for layer in layers:
        rows = _layer(op, rows, shape, layer)
    axes = ["pictures", "tokens", layers[0].embed_dim]
    taken, given = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, axes)]
        for name in ("tokens", op("Reshape", rows, shape))
    )
    graph = helper.make_graph(op.nodes, "layers", taken, given, op.constants)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid(_RUNTIME, 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())


class _Layers(torch.nn.Module):  # type: ignore[misc]
    """Stands in for transformers' `SiglipEncoder`."""

    def __init__(self, layers: Any) -> None:
        super().__init__()
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # Threads that spin while they wait would take cores from the decoders and the server.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            _onnx_model(layers), options, providers=["CPUExecutionProvider"]
        )

    def forward(self, inputs_embeds: Any, **_: Any) -> Any:
        (tokens,) = self._session.run(None, {"tokens": inputs_embeds.contiguous().numpy()})
        return BaseModelOutput(last_hidden_state=torch.from_numpy(tokens))
