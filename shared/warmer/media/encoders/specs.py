"""How a collection names an encoder, and what it learns about it."""

from dataclasses import dataclass, replace

from warmer.media.records import Sense

NEURAL = "neural"  # the encoder name of every Hugging Face model
ONNX, PYTHON = "onnx", "python"  # those of users' own encoders
SERVICE = "service"  # that of the services which the operator has named
WITH_MODEL = (NEURAL, ONNX, PYTHON, SERVICE)  # each of these runs in a process of its own
PYTHON_PREFIX, SERVICE_PREFIX = "python:", "service:"
FASTEST = "fastest"  # stands for a precision until the model is loaded


@dataclass(frozen=True)
class EncoderSpec:
    """An encoder by name and revision. One that is not built in also has a model.

    With `regions`, it gives a matrix for a picture: the picture's vector, then each region's.
    Only a neural model has a `precision`, and not in the features of earlier releases.
    """

    name: str
    model: str | None = None
    revision: str | None = None
    regions: bool = False
    precision: str | None = None

    def for_new_feature(self, regions: bool = False, precision: str | None = None) -> "EncoderSpec":
        default = FASTEST if self.name == NEURAL else None
        return replace(self, regions=regions, precision=precision or default)


NO_REGIONS = "Regions need a SigLIP or DINOv2 model, as in the photos preset"


def encoder_for(model: str | None) -> str:
    """The encoder that runs a model: an entry point, a service, an ONNX file, or a hub's model."""
    if model and model.startswith(SERVICE_PREFIX):
        return SERVICE
    if model and model.startswith(PYTHON_PREFIX):
        return PYTHON
    return ONNX if model and model.lower().endswith(".onnx") else NEURAL


@dataclass(frozen=True)
class EncoderInfo:
    """What an encoder produces. `spec` has its revision pinned."""

    spec: EncoderSpec
    dim: int
    distance: str
    sense: Sense
    reads_text: bool
