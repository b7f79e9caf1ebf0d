"""Turning a request's definition of a feature into a stored one, by asking its encoder."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from warmer.engine.access.roots import Roots
from warmer.engine.collections.encoding import ask_service, refusing_media_errors
from warmer.media.encoders.presets import preset_encoders
from warmer.media.encoders.specs import EncoderSpec, encoder_for
from warmer.media.pool import MediaPool
from warmer.media.regions import BOXES
from warmer.schemas import collections as schemas
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Forbidden, Invalid
from warmer.storage.features import Feature, senses_of


def describe_features(features: Sequence[Feature]) -> dict[str, schemas.Feature]:
    return {feature.name: schemas.Feature.model_validate(asdict(feature)) for feature in features}


def check_senses(features: Sequence[Feature], before: Sequence[Feature] = ()) -> None:
    """The senses decide where files are cut into parts, and which vectors are zeros."""
    had, has = ({each.sense for each in side if each.sense} for side in (before, features))
    if had and had != has and len(had | has) > 1:
        raise Invalid(
            "a collection keeps the senses that it was made with; for pictures and sound "
            "together, make one with the media preset"
        )
    for feature in (each for each in features if each.name in senses_of(features)):
        if feature.distance != "cosine" or feature.regions:
            raise Invalid(
                "encoders of pictures and of sound go together only with the cosine distance and "
                f"without regions, which rules out the feature {feature.name!r}"
            )


@dataclass(frozen=True)
class FeatureDefiner:
    media: MediaPool
    model_roots: Roots
    photos_model: str | None

    def define(
        self,
        caller: Caller,
        number: int,
        name: str,
        definition: schemas.FeatureDefinition,
        regions: bool = False,
    ) -> Feature:
        if definition.dim is not None:
            own = Feature(number, name, definition.dim, definition.distance, dtype=definition.dtype)
            service = definition.text_encoder
            return self.with_text_encoder(own, service) if service else own
        self._check_model(caller, definition.model)
        encoder = definition.encoder or encoder_for(definition.model)
        spec = EncoderSpec(encoder, definition.model, definition.revision)
        spec = spec.for_new_feature(regions, definition.precision)
        return self._with_encoder(number, name, spec, definition.dtype)

    def define_all(self, caller: Caller, request: schemas.NewCollection) -> list[Feature]:
        if request.preset is None:
            named = sorted((request.features or {}).items())
            return [
                self.define(caller, number, name, each, request.regions)
                for number, (name, each) in enumerate(named)
            ]
        self._check_model(caller, request.model)
        with refusing_media_errors():
            chosen = preset_encoders(request.preset, request.model)
            if "image" in chosen and not request.model:
                chosen |= preset_encoders("photos", self.photos_model)
        options = request.regions, request.precision
        return [
            self._with_encoder(number, name, spec.for_new_feature(*options), request.dtype)
            for number, (name, spec) in enumerate(chosen.items())
        ]

    def _check_model(self, caller: Caller, model: str | None) -> None:
        """Naming a model makes the server download or read it."""
        if model is None:
            return
        caller.require("admin")
        # A name such as "models/tiny" is read from the disk if there is such a folder.
        folder = os.path.expanduser(model)  # noqa: PTH111 - pathlib's raises for an unknown user
        is_path = model.startswith(("/", ".", "~")) or model.count("/") > 1 or ".." in model
        is_there = os.path.exists(folder)  # noqa: PTH110 - pathlib's raises for a long name
        # Within a root, the reply may not tell which models another tenant has.
        path, top = Path(folder), Path(folder.partition("/")[0])
        is_in_root = os.path.exists(top) and self.model_roots.cover(path)  # noqa: PTH110
        if (is_path or is_there or is_in_root) and not self.model_roots.admit(caller.tenant, path):
            raise Forbidden(
                f"the model {model!r} is not under a folder that WARMER_MODEL_ROOTS gives to the "
                f"tenant {caller.tenant!r}"
            )

    def with_text_encoder(self, feature: Feature, name: str) -> Feature:
        """It is tried, so that a wrong length or key shows now and not at the first search."""
        with refusing_media_errors():
            model = self.media.services.named(name).settings.model
            feature = replace(feature, reads_text=True, text_encoder=name, text_model=model)
            ask_service(self.media, feature, ["a picture"])
        return feature

    def _with_encoder(self, number: int, name: str, spec: EncoderSpec, dtype: str) -> Feature:
        with refusing_media_errors():
            facts = self.media.describe(spec)
        return Feature(
            number,
            name,
            facts.dim,
            facts.distance,
            encoder=facts.spec.name,
            model=facts.spec.model,
            revision=facts.spec.revision,
            sense=facts.sense,
            reads_text=facts.reads_text,
            regions=len(BOXES) if spec.regions else 0,
            dtype=dtype,
            precision=facts.spec.precision,
        )
