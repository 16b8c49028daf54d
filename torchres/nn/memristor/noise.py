"""Log-normal variability that depends on a seed and a count, not on how the input was cut up."""

from enum import IntEnum
from functools import cache

import numpy as np
import torch

from torchres.compiled import kernel

_QUANTILE_BITS = 14


class Source(IntEnum):
    """What varies. Each source draws its own numbers."""

    READ = 0
    CYCLE = 1
    DEVICE = 2


def lognormal_factors(
    sigma: float, seed: int, source: Source, offsets: np.ndarray, drawn: np.ndarray, devices: int
) -> np.ndarray:
    """Return factors of median 1 whose logarithms have the standard deviation ``sigma``.

    Unit ``u`` gets rows ``offsets[u]`` to ``offsets[u + 1]``, which follow on from the
    ``drawn[u]`` rows that it has had before. There is a column for each device.
    """
    out = np.empty((offsets[-1], devices), np.float32)
    key = np.uint64((int(seed) * len(Source) + source) % 2**64)
    _draw(_quantiles(sigma), key, offsets, drawn, out)
    return out


@cache
def _quantiles(sigma: float) -> np.ndarray:
    count = 2**_QUANTILE_BITS
    shares = (torch.arange(count, dtype=torch.float64) + 0.5) / count
    return torch.exp(sigma * torch.special.ndtri(shares)).float().numpy()


@kernel
def _scramble(x: np.uint64) -> np.uint64:
    """Return SplitMix64's output for the counter ``x``."""
    x = (x + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def _draw(
    quantiles: np.ndarray, key: np.uint64, offsets: np.ndarray, drawn: np.ndarray, out: np.ndarray
) -> None:
    devices, flat = out.shape[1], out.reshape(-1)
    for unit in range(len(drawn)):
        counter = _scramble(_scramble(key) + np.uint64(unit)) + np.uint64(drawn[unit] * devices)
        for index in range(offsets[unit] * devices, offsets[unit + 1] * devices):
            flat[index] = quantiles[_scramble(counter) >> np.uint64(64 - _QUANTILE_BITS)]
            counter += np.uint64(1)
