"""A sound's texture, and the calls that stand out from its background at any pitch.

This is revision 2 of `sound_texture`. It hears every channel, at the rate of the recording.
Arrays of bands have the shape (frames, bands), with 100 frames a second.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from warmer.media.encoders import sound_texture
from warmer.media.encoders.encoder import Encoder
from warmer.media.signals import Sound
from warmer.media.spectra import FRAME, FRAME_SECONDS, HOP_SECONDS, power_as_recorded

Floats = NDArray[np.floating[Any]]

_PER_OCTAVE = 6
_CENTRES_HZ = 1000 * 2 ** (np.arange(-36, 46) / _PER_OCTAVE)  # 16 Hz to 181 kHz
_BASS_BANDS = int((_CENTRES_HZ < 280).sum())  # too narrow for the usual frames
_BASS_FRAME_SECONDS, _BASS_RATE = 0.256, 1000
_SMOOTHED_FRAMES = 5
_FLOOR = 1e-7  # of the loudest band; anything quieter is rounding
_BACKGROUND_PERCENTILE = 35
_CHANCE = 3  # deviations by which noise alone may exceed its usual level
_STEADY = 0.7  # how far, as a natural logarithm, a lasting tone exceeds the bands around it
_FAINT_CONTRAST = 0.15  # a call with this contrast counts half
_FAINT_SHARE = 1e-3  # and one with this share of the energy may be the codec's own
_RHYTHM_FROM_HZ = (0.3, 1.5, 3, 6, 12, 25)
_WEIGHT = 2  # of the calls, beside the texture

CALLS_DIM = len(_CENTRES_HZ) // 2 + len(_RHYTHM_FROM_HZ) + 3


def sound_calls(sound: Sound) -> NDArray[np.float32]:
    """In order: revision 1's texture, and the pitch and the rhythm of the calls.

    The last two fade to zero where nothing stands out.
    """
    power = power_as_recorded(sound)
    to_8_khz = np.zeros((len(power), FRAME // 2 + 1), np.float32)
    to_8_khz[:, : power.shape[1]] = power[:, : FRAME // 2 + 1]
    heard = _WEIGHT * _described(sound, power)
    return np.concatenate([sound_texture.statistics(to_8_khz), heard], dtype=np.float32)


def calls_alone(sound: Sound) -> NDArray[np.float32]:
    """Without the texture."""
    return _described(sound, power_as_recorded(sound)).astype(np.float32)


def _described(sound: Sound, power: Floats) -> Floats:
    calls, presence = _calls(*_bands(sound, power))
    return presence * np.concatenate([_pitch(calls), _rhythm(calls)])


def _bands(sound: Sound, power: Floats) -> tuple[Floats, Floats]:
    """The power in each band, and of about how many independent values it is the mean."""
    from scipy.signal import resample_poly  # slow to import, and only decoders' processes need it

    divisor = math.gcd(_BASS_RATE, sound.rate)
    slow = resample_poly(sound.channels, _BASS_RATE // divisor, sound.rate // divisor, axis=1)
    bass = power_as_recorded(Sound(slow, _BASS_RATE), _BASS_FRAME_SECONDS)
    bass = np.pad(bass, [(0, 1), (0, 0)], "edge")[: len(power)]  # the rates round differently
    low = _filters(bass.shape[1], _BASS_FRAME_SECONDS)[:, :_BASS_BANDS]
    high = _filters(power.shape[1], FRAME_SECONDS)[:, _BASS_BANDS:]
    # Smoothing averages about half as many short frames as it spans, since they overlap.
    values = np.concatenate([low.sum(axis=0), _SMOOTHED_FRAMES / 2 * high.sum(axis=0)])
    return np.hstack([bass @ low, power @ high]), np.maximum(1, values)


@cache
def _filters(frequencies: int, frame_seconds: float) -> NDArray[np.float32]:
    """Shape (frequencies, bands): triangles that reach to the next band, or the next frequency."""
    reach = np.maximum(_CENTRES_HZ * (2 ** (1 / _PER_OCTAVE) - 1), 1 / frame_seconds)
    apart = np.abs(np.arange(frequencies)[:, None] / frame_seconds - _CENTRES_HZ)
    return np.asarray(np.maximum(0, 1 - apart / reach), np.float32)


def _calls(bands: Floats, values: Floats) -> tuple[Floats, float]:
    """What stands out, by frame and band, and from 0 to 1 how clearly anything does.

    Each band is compared with its own usual level, so a loud stream in another band hides nothing.
    """
    edge = _SMOOTHED_FRAMES // 2
    padded = np.pad(bands / max(float(bands.max()), 1e-9), [(edge, edge), (0, 0)], "symmetric")
    bands = sliding_window_view(padded, _SMOOTHED_FRAMES, axis=0).mean(axis=2) + _FLOOR
    level, chance = np.log(bands), _CHANCE / np.sqrt(values)
    background = np.percentile(level, _BACKGROUND_PERCENTILE, axis=0)
    rise = level - background
    # A gust or a knock raises the neighbouring bands too, and belongs to the texture.
    passing = np.maximum(0, rise - np.maximum(0, _around(rise)) - chance)
    steady = np.maximum(0, background - _around(background) - _STEADY - chance / 3)
    contrast = np.tanh(passing + steady * (rise > -1))
    share = (contrast * bands).sum(axis=0) / bands.sum()
    strength = (contrast**2).mean(axis=0) * share / (share + _FAINT_SHARE)
    clarity = strength / (strength + _FAINT_CONTRAST**2)
    return contrast * clarity * bands**0.25, float(clarity.max())


def _around(levels: Floats) -> Floats:
    """The median over an octave to either side of each band."""
    from scipy.ndimage import median_filter  # as slow to import as `resample_poly`

    padded = np.pad(levels, [(0, 0)] * (levels.ndim - 1) + [(_PER_OCTAVE, _PER_OCTAVE)], "edge")
    # SciPy's fast filter is for one dimension. The padding keeps the frames apart.
    medians: Floats = median_filter(padded.ravel(), 2 * _PER_OCTAVE + 1).reshape(padded.shape)
    return medians[..., _PER_OCTAVE:-_PER_OCTAVE]


def _pitch(calls: Floats) -> Floats:
    """A unit vector over thirds of an octave, blurred so that near pitches are alike."""
    blur = np.exp(-0.25 * np.arange(-5, 6) ** 2)
    pitch = np.convolve(np.sqrt((calls**2).mean(axis=0)), blur, "same").reshape(-1, 2).sum(axis=1)
    return np.asarray(pitch / (np.linalg.norm(pitch) + 1e-12))


def _rhythm(calls: Floats) -> Floats:
    """How deeply the calls pulse at six speeds, how long they last, and how they rise or fall."""
    calls = calls / (calls.max() + 1e-12)
    envelope = calls.sum(axis=1)
    total, length = (envelope**2).sum() + 1e-12, max(len(calls), 512)
    spectrum = 2 * np.abs(np.fft.rfft(envelope - envelope.mean(), length)) ** 2 / (length * total)
    starts = np.searchsorted(np.fft.rfftfreq(length, HOP_SECONDS), _RHYTHM_FROM_HZ)
    lasting = envelope.sum() ** 2 / (len(envelope) * total)
    before, after = calls[:-_SMOOTHED_FRAMES], calls[_SMOOTHED_FRAMES:]
    rising = (before[:, :-1] * after[:, 1:]).sum() - (before[:, 1:] * after[:, :-1]).sum()
    glide = np.tanh(4 * rising / ((calls**2).sum() + 1e-12))
    pulses = np.sqrt(np.add.reduceat(spectrum, starts))
    return np.concatenate([pulses, [lasting, max(0, glide), max(0, -glide)]])


ENCODER = Encoder(
    name="sound_texture",
    revision=2,
    sense="audio",
    dim=sound_texture.ENCODER.dim + CALLS_DIM,
    distance="euclidean",
    encode=sound_calls,
    as_recorded=True,
)
