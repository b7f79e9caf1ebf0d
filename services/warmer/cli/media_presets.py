"""The preset that suits a folder, and what the user is told of it."""

from pathlib import Path

import av

from warmer.cli.media_folders import MediaLoad
from warmer.cli.terminal import say
from warmer.media.decoders.containers import has_sound
from warmer.media.decoders.table import SOUND_SUFFIXES, VIDEO_SUFFIXES
from warmer.media.encoders.presets import AUDIO_MODEL, PHOTOS_MODEL, SPEECH_MODEL
from warmer.media.encoders.specs import NEURAL, encoder_for
from warmer.readers.folders import Listing
from warmer.schemas.collections import PresetName

PURPOSES: dict[PresetName, str] = {
    "classic": "pictures",
    "photos": "pictures",
    "sounds": "sound",
    "audio": "sound",
    "media": "pictures and sound together",
}
_DOWNLOADS: dict[PresetName, str] = {
    "photos": f"its model ({PHOTOS_MODEL} by default, about 1.5 GB)",
    "audio": f"its model ({AUDIO_MODEL}, about 0.6 GB)",
    "media": f"its models ({PHOTOS_MODEL} by default and {AUDIO_MODEL}, about 2.1 GB)",
}
SPEECH_DOWNLOAD = f"a model ({SPEECH_MODEL} by default, about 1 GB)"
_WITHOUT_DOWNLOAD: dict[PresetName, PresetName] = {"photos": "classic", "audio": "sounds"}


def option(preset: str) -> str:
    return f"--preset {preset} (PRESET={preset} with make)"


def _may_have_sound(video: Path) -> bool:
    try:
        with video.open("rb") as file:
            return has_sound(file)
    except av.FFmpegError:  # it will fail with any preset
        return False
    except OSError:  # it lies in a tar or a bucket
        return True


def preset_for(load: MediaLoad, listing: Listing) -> PresetName:
    if load.preset:
        return load.preset
    paths = [path for _, path in listing.files]
    sounds = sum(path.suffix.lower() in SOUND_SUFFIXES for path in paths)
    if sounds == len(paths):
        return "audio"
    if load.model or load.regions or load.precision == "int8":  # each is for one model of pictures
        return "photos"
    videos = (path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES)
    return "media" if sounds or any(map(_may_have_sound, videos)) else "photos"


def say_downloads(preset: PresetName, model: str | None) -> None:
    if encoder_for(model) != NEURAL:
        say(f"Its encoder is your own, {model}.")
    elif wanted := model or _DOWNLOADS.get(preset):
        say(f"The server downloads {wanted} from Hugging Face, unless it has it already.")
        if plain := _WITHOUT_DOWNLOAD.get(preset):
            say(f"{option(plain)} needs no download, but reads no text.")
