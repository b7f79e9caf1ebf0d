"""The short-time spectrum of a sound, and its mel bands.

The stored vectors of `sound_texture` depend on these functions, so their results must not change.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from warmer.media.signals import SAMPLE_RATE, Samples, Sound

FRAME = 512  # samples
HOP = 160  # samples: 100 frames a second
FRAME_SECONDS, HOP_SECONDS = FRAME / SAMPLE_RATE, HOP / SAMPLE_RATE


def power_spectrum(samples: Samples) -> NDArray[np.float32]:
    """Shape (frames, frequencies), of samples at `SAMPLE_RATE`."""
    padded = np.pad(samples - samples.mean(), (0, max(0, 4 * FRAME - len(samples))))
    frames = sliding_window_view(padded, FRAME)[::HOP] * np.hanning(FRAME).astype(np.float32)
    return np.asarray(np.abs(np.fft.rfft(frames)) ** 2, np.float32)


def power_as_recorded(
    sound: Sound, frame_seconds: float = FRAME_SECONDS, hop_seconds: float = HOP_SECONDS
) -> NDArray[np.float32]:
    """As `power_spectrum`, but the frequencies go on to half of the sound's own rate.

    The channels add up in power, so that none cancels another. Longer frames keep their middles.
    """
    rate = sound.rate
    length = max(2, round(frame_seconds * rate))
    count = max(10, 1 + int((sound.length / rate - FRAME_SECONDS) / hop_seconds + 1e-6))
    starts = np.round(np.arange(count) * hop_seconds * rate).astype(int)
    before = round((frame_seconds - FRAME_SECONDS) / 2 * rate)
    after = max(0, starts[-1] + length - before - sound.length)
    taper = (np.hanning(length) * FRAME).astype(np.float32)
    power = np.zeros((count, length // 2 + 1), np.float32)
    for samples in sound.channels:
        centred = samples - samples.mean()
        padded = (
            np.pad(centred, (before, after), "reflect") if before else np.pad(centred, (0, after))
        )
        frames = sliding_window_view(padded, length)[starts]
        frames *= taper
        # Without a `norm`, NumPy would work in float64 and take several times as long.
        power += np.abs(np.fft.rfft(frames, norm="forward")) ** 2
    return power


@cache
def mel_filters(bands: int, top_hz: int) -> NDArray[np.float32]:
    """Shape (frequencies, bands): triangles, evenly spaced in mel from 50 Hz."""
    mels = np.log1p(np.fft.rfftfreq(FRAME, 1 / SAMPLE_RATE) / 700)
    edges, step = np.linspace(np.log1p(50 / 700), np.log1p(top_hz / 700), bands + 2, retstep=True)
    return np.maximum(0, 1 - np.abs(mels[:, None] - edges[1:-1]) / step).astype(np.float32)
