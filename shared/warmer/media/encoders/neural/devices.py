"""The device on which a model runs, the batch size that suits it, and what it can compute."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from warmer.media.encoders.neural.messages import DeviceError
from warmer.media.records import Sense

# Larger batches gain little on a CPU, and a query has to wait for the one in progress.
CPU_BATCH_SIZES: dict[Sense, int] = {"image": 4, "audio": 1}
GPU_BATCH_SIZES: dict[Sense, int] = {"image": 32, "audio": 8}
# The CPU's allocator, Apple's GPUs and cuBLAS raise a plain RuntimeError.
_NO_MEMORY = re.compile("out of memory|allocate memory|not enough memory|bad_alloc|ALLOC_FAILED")


def choose_device(setting: str) -> str:
    if setting != "auto":
        return setting
    return str(torch.accelerator.current_accelerator(check_available=True) or "cpu")


def batch_size(device: str, sense: Sense) -> int:
    return (CPU_BATCH_SIZES if device == "cpu" else GPU_BATCH_SIZES)[sense]


def has_bfloat16(device: str) -> bool:
    """Whether it has instructions for bfloat16. PyTorch emulates it elsewhere, slowly."""
    if device == "cpu":
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    with running_on(device):
        return device.startswith("cuda") and torch.cuda.get_device_capability(device) >= (8, 0)


def has_amx(device: str) -> bool:
    return device == "cpu" and bool(torch.cpu.get_capabilities().get("amx_bf16"))


@contextmanager
def running_on(device: str) -> Iterator[None]:
    """Turns PyTorch's errors into those that the host acts on."""
    try:
        yield
    except Exception as error:  # its type depends on the backend and on how PyTorch was built
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or _NO_MEMORY.search(str(error)):
            raise MemoryError("ran out of memory") from None
        if device != "cpu":
            raise DeviceError(f"{type(error).__name__}: {error}") from None
        raise
