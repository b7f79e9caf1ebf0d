"""A sound's timbre and rhythm, as statistics of its mel spectrogram."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from warmer.media.encoders.encoder import Encoder
from warmer.media.signals import SAMPLE_RATE, Samples
from warmer.media.spectra import FRAME, HOP, mel_filters, power_spectrum

_BANDS = 40
_TOP_HZ = 7200
_TREBLE_HZ = 3600  # what a recording at 8 kHz lacks
_RANGE_DB = 50  # anything quieter, against the loudest band, is noise of the room or the codec
_CEPSTRA = 12
_MODULATION_FROM_HZ = (0.5, 1.5, 3, 6, 12, 25)

_DIM = 3 * _CEPSTRA + 3 + 2 * len(_MODULATION_FROM_HZ)


def sound_texture(samples: Samples) -> NDArray[np.float32]:
    return statistics(power_spectrum(samples))


def statistics(power: NDArray[np.float32]) -> NDArray[np.float32]:
    """Statistics of timbre and rhythm that do not change with volume, rate or channels.

    In order: means, deviations and rates of change of the mel cepstrum; how unevenly loudness
    and pitch are spread; and how deeply low and high bands pulse at six speeds.
    """
    power = power.copy()
    # Treble is lost at low sample rates, so it counts only where it is most of the sound, as in
    # birdsong.
    treble = power[:, FRAME * _TREBLE_HZ // SAMPLE_RATE :]
    treble *= max(0, 2 * treble.sum() / (power.sum() + 1e-9) - 1) ** 4
    power /= max(power.max(), 1e-9)
    bands = power @ mel_filters(_BANDS, _TOP_HZ)
    floor = 10 ** (-_RANGE_DB / 10)
    bels = np.log10(bands + floor)
    # Louder frames count for more, so that the silence around a bark does not describe the bark.
    loudness = (bands.sum(axis=1) + floor) ** 0.3
    weights = loudness / loudness.sum()

    cepstra = bels @ _cosine_basis()
    mean = weights @ cepstra
    deviation = np.sqrt(weights @ (cepstra - mean) ** 2)
    change = np.sqrt(weights[2:] @ (cepstra[2:] - cepstra[:-2]) ** 2)

    fine = np.log10(power[:, 2 : FRAME * _TOP_HZ // SAMPLE_RATE] + floor / 10)
    # Ripple across neighbouring frequencies is a pitch if it lasts, and noise if it does not.
    ripple = fine[:, 2:-2] - sum(np.moveaxis(sliding_window_view(fine, 5, axis=1), 2, 0)) / 5
    lasting = (ripple[3:] * ripple[:-3]).mean(axis=1) / ((ripple**2).mean(axis=1)[3:] + 0.01)
    tonality = np.average(lasting, weights=weights[3:])
    level = np.log10(bands.sum(axis=1) + floor)
    quietness = level.max() - np.percentile(level, [10, 50, 90])

    return np.concatenate(
        [
            mean[1:],
            _log_ratio(deviation),
            _log_ratio(change),
            [4 * tonality],
            quietness / 3,
            _modulation(bands + floor),
        ],
        dtype=np.float32,
    )


def _log_ratio(spread: NDArray[np.floating]) -> NDArray[np.floating]:
    return 0.5 * np.log(spread + 0.01)


def _modulation(bands: NDArray[np.floating]) -> NDArray[np.floating]:
    envelopes = bands**0.3
    envelopes = envelopes / envelopes.mean(axis=0) - 1
    length = max(len(bands), 512)
    spectrum = np.abs(np.fft.rfft(envelopes, length, axis=0)) ** 2 / (length * len(bands))
    halves = spectrum.reshape(len(spectrum), 2, -1).mean(axis=2)
    starts = np.searchsorted(np.fft.rfftfreq(length, HOP / SAMPLE_RATE), _MODULATION_FROM_HZ)
    return _log_ratio(np.sqrt(np.add.reduceat(halves, starts))).ravel()


@cache
def _cosine_basis() -> NDArray[np.float64]:
    angles = np.pi * np.outer(np.arange(_BANDS) + 0.5, np.arange(_CEPSTRA)) / _BANDS
    return np.asarray(np.cos(angles) * 2 / _BANDS)


ENCODER = Encoder(
    name="sound_texture",
    revision=1,
    sense="audio",
    dim=_DIM,
    distance="euclidean",
    encode=sound_texture,
)
