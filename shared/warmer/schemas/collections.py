"""Collections and their features."""

from typing import Annotated, Literal

from pydantic import Field, model_validator
from typing_extensions import Self

from warmer.schemas import limits
from warmer.schemas.base import Id, Name, Reply, Request, ShortText, Title, Vector

DistanceName = Literal["cosine", "euclidean", "chi2", "symmetric_kl"]
SENTENCE_DISTANCES = ("cosine", "euclidean")
NumberType = Literal["float32", "float16"]
Precision = Literal["float32", "bfloat16", "int8"]
PresetName = Literal["classic", "photos", "sounds", "audio", "media"]
LOCATION_FIELDS = ("gps", "place")
Location = Annotated[bool, Field(description="Whether files' tags give a `gps` and a `place`.")]


class FeatureDefinition(Request):
    """Either `dim` and `distance` for your own vectors, or an `encoder` or neural `model`."""

    dim: Annotated[int, Field(ge=1, le=limits.DIMENSIONS)] | None = None
    distance: DistanceName = "cosine"
    encoder: Name | None = None
    model: ShortText | None = None
    revision: ShortText | None = None
    dtype: NumberType = Field("float32", description="float16 stores half the bytes.")
    precision: Precision | None = Field(
        None, description="In which the model computes. By default, the fastest on the server."
    )
    text_encoder: Name | None = Field(
        None, description="With `dim`: the operator's service that encodes sentences for them."
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.dim is None) == (self.encoder is None and self.model is None):
            raise ValueError("give a feature either dim, or an encoder or model")
        if self.dim is None and "distance" in self.model_fields_set:
            raise ValueError("an encoder sets its own distance")
        if self.dim is not None and self.precision:
            raise ValueError("precision is for a model; dtype says how vectors are stored")
        if self.text_encoder and (self.dim is None or self.distance not in SENTENCE_DISTANCES):
            raise ValueError("text_encoder goes with dim, and a cosine or euclidean distance")
        return self


class NewCollection(Request):
    name: Title
    features: (
        Annotated[dict[Name, FeatureDefinition], Field(min_length=1, max_length=limits.FEATURES)]
        | None
    ) = None
    preset: PresetName | None = None
    model: ShortText | None = Field(None, description="Replaces the preset's neural model.")
    regions: bool = Field(False, description="Also index each picture and frame by its regions.")
    dtype: NumberType = Field("float32", description="For each feature of the preset.")
    precision: Precision | None = Field(None, description="For the preset's neural model.")
    location: Location = True

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.features is None) == (self.preset is None):
            raise ValueError("give either features or a preset")
        if self.model and not self.preset:
            raise ValueError("model goes with a preset, or inside a feature")
        if self.dtype != "float32" and not self.preset:
            raise ValueError("dtype goes with a preset, or inside a feature")
        if self.precision and not self.preset:
            raise ValueError("precision goes with a preset, or inside a feature")
        if self.regions and self.features and all(f.dim for f in self.features.values()):
            raise ValueError(
                "regions are made by a model; your own items may have a region without this"
            )
        return self


class CollectionChange(Request):
    location: Location


class Feature(Reply):
    dim: int
    distance: str
    encoder: str | None = None
    model: str | None = None
    revision: str | None = None
    sense: Literal["image", "audio"] | None = None
    reads_text: bool = False
    dtype: str = "float32"
    precision: str | None = None
    text_encoder: str | None = None


class ListedCollection(Reply):
    name: str
    preset: str | None
    features: dict[str, Feature]
    pending_features: dict[str, Feature]
    items: int | None = Field(description="Null in a long list for a caller with a filter.")
    missing_files: int = Field(0, description="0 for a caller with a filter.")
    revision: int
    indexing: bool
    regions: bool = False
    location: Location = True
    tuned_on: int = Field(0, description="How many finished searches it has been tuned on.")


class Collection(ListedCollection):
    items: int


class Collections(Reply):
    collections: list[ListedCollection]


class Tune(Request):
    """Tuning has no options."""


class NewFeature(FeatureDefinition):
    name: Name


class FeatureChange(Request):
    text_encoder: Name = Field(description="The operator's service that encodes sentences.")


class FeatureVector(Request):
    id: Id
    vector: Vector


class FeatureVectors(Request):
    items: Annotated[list[FeatureVector], Field(max_length=limits.ITEMS_PER_WRITE)]


class FeatureSwitch(Request):
    """Pending features to switch on, and features to drop, in one step."""

    activate: Annotated[list[Name], Field(max_length=limits.FEATURES)] = []
    drop: Annotated[list[Name], Field(max_length=limits.FEATURES)] = []
