"""A user's encoder: what Warmer needs to know of it, and finding one that a package offers.

docs/reference/encoders.md describes it for users.
"""

from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from warmer.media.encoders.specs import PYTHON_PREFIX
from warmer.media.errors import MediaError
from warmer.media.records import Sense
from warmer.media.signals import PICTURE_SIDE, WINDOW_SECONDS

Distance = Literal["cosine", "euclidean"]
Side = Annotated[int, Field(ge=8, le=2048)]
SampleRate = Annotated[int, Field(ge=100, le=512_000)]
Seconds = Annotated[float, Field(ge=0.2, le=60)]

GROUP = "warmer.encoders"


class Plugin(BaseModel):
    """`encode` takes one RGB picture, or `seconds` of mono samples, and gives one vector."""

    model_config = ConfigDict(from_attributes=True, coerce_numbers_to_str=True)

    sense: Sense
    revision: Annotated[str, Field(min_length=1, max_length=100)]
    encode: Callable[[Any], Any]
    encode_text: Callable[[str], Any] | None = None
    distance: Distance = "cosine"
    side: Side = PICTURE_SIDE
    sample_rate: SampleRate | None = None
    seconds: Seconds = WINDOW_SECONDS

    @model_validator(mode="after")
    def _sound_has_a_rate(self) -> Self:
        if self.sense == "audio" and self.sample_rate is None:
            raise ValueError("an encoder of sound needs a sample_rate")
        return self


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    field = ".".join(map(str, fault["loc"]))
    return f"{field}: {fault['msg']}" if field else fault["msg"].removeprefix("Value error, ")


def load_entry_point(model: str) -> Plugin:
    """Only an entry point can be named, so a request cannot make the server import other code."""
    name, offered = model.removeprefix(PYTHON_PREFIX), entry_points(group=GROUP)
    if name not in offered.names:
        raise MediaError(
            f"No package on the server has the entry point {name!r} in the group {GROUP}. "
            f"Installed: {', '.join(sorted(offered.names)) or 'none'}."
        )
    encoder = offered[name].load()()
    try:
        return Plugin.model_validate(encoder)
    except ValidationError as error:
        raise MediaError(f"The encoder {model!r} cannot be used: {first_fault(error)}.") from None
