"""Turns a sound as it was recorded into the signal that an encoder takes."""

import gc

import av
import numpy as np

from warmer.media.signals import AS_RECORDED, Samples, Sound

OPPOSITE = -0.5  # the correlation below which a channel counts as wired the other way round


def at_rate(sound: Sound, rate: int) -> Samples | Sound:
    """Mono samples at that rate, or the sound itself for `AS_RECORDED`."""
    if rate == AS_RECORDED:
        return Sound(_within_one(sound.channels), sound.rate)
    return _within_one(_resampled(_mono(sound.channels), sound.rate, rate))


def _mono(channels: Samples) -> Samples:
    """The mean of the channels. One in opposite phase to the loudest is flipped first."""
    if len(channels) == 1:
        return np.ascontiguousarray(channels[0])
    covariance = np.cov(channels) if channels.shape[1] > 1 else np.eye(len(channels))
    powers = covariance.diagonal()
    loudest = powers.argmax()
    is_opposite = covariance[loudest] < OPPOSITE * np.sqrt(powers * powers[loudest])
    signs = np.where(is_opposite, -1, 1).astype(np.float32)
    return np.asarray((signs / len(channels)) @ channels, np.float32)


def _resampled(samples: Samples, rate: int, wanted: int) -> Samples:
    if rate == wanted:
        return samples
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate = rate
    resampler = av.AudioResampler("flt", rate=wanted, threads=1)
    blocks = [b.to_ndarray()[0] for b in resampler.resample(frame) + resampler.resample(None)]
    # Its filter graph is a cycle that holds megabytes, which the collector cannot see.
    del resampler
    gc.collect(1)
    joined = np.concatenate([np.zeros(0, np.float32), *blocks])
    length = max(1, round(len(samples) * wanted / rate))
    return np.pad(joined[:length], (0, max(0, length - len(joined))))


def _within_one(samples: Samples) -> Samples:
    """Some programs write floats on an integer scale."""
    peak = float(np.abs(samples).max())
    return samples / np.float32(peak) if peak > 1 else samples
