"""The encoders that a collection gets from a preset's name."""

from warmer.media.encoders.specs import NEURAL, EncoderSpec, encoder_for
from warmer.media.errors import MediaError

PHOTOS_MODEL = "google/siglip2-base-patch16-224"
AUDIO_MODEL = "laion/clap-htsat-fused"
SPEECH_MODEL = "openai/whisper-small"

LEAST_FITS = {PHOTOS_MODEL: (0.165, 0.25), AUDIO_MODEL: (0.4, 0.4)}
"""By model: the cosine with a typed sentence that the best item seldom reaches unless the thing
is there, and the same for the best region. docs/results/quality.md has the measurement."""

PRESETS: dict[str, dict[str, EncoderSpec]] = {
    "classic": {
        "rgb": EncoderSpec("rgb_histogram"),
        "hsv": EncoderSpec("hsv_histogram"),
        "moments": EncoderSpec("colour_moments"),
        "texture": EncoderSpec("gabor_texture"),
    },
    "photos": {"image": EncoderSpec(NEURAL, PHOTOS_MODEL)},
    "sounds": {"audio": EncoderSpec("sound_texture")},
    "audio": {"audio": EncoderSpec(NEURAL, AUDIO_MODEL)},
    "media": {
        "image": EncoderSpec(NEURAL, PHOTOS_MODEL),
        "audio": EncoderSpec(NEURAL, AUDIO_MODEL),
    },
}


def preset_encoders(preset: str, model: str | None = None) -> dict[str, EncoderSpec]:
    """A preset's encoders by feature name. `model` takes the place of its own encoder."""
    if preset not in PRESETS:
        raise MediaError(f"There is no preset {preset!r}. Choose one of: {', '.join(PRESETS)}.")
    if model is None:
        return dict(PRESETS[preset])
    # A model gives one vector, so it can stand in only for a preset of one feature.
    taking_a_model = [name for name, features in PRESETS.items() if len(features) == 1]
    if preset not in taking_a_model:
        choices = ", ".join(taking_a_model)
        raise MediaError(f"The {preset} preset takes no model. Choose one of: {choices}.")
    return dict.fromkeys(PRESETS[preset], EncoderSpec(encoder_for(model), model))
