"""Bringing channels to a common range, in which their products stay well conditioned."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

SCALINGS = ("symmetric", "unit", "standard", "none")
"""To [-1, 1], to [0, 1], to unit variance, or not at all."""


class Scaling(NamedTuple):
    """Scaled rows are `(row - offset) / scale`. `extremes` are the lowest and the highest row."""

    offset: np.ndarray
    scale: np.ndarray
    extremes: np.ndarray


def scaling_of(stretches: Sequence[Sequence[np.ndarray]], scaling: str) -> Scaling:
    """Each stretch holds arrays of (time, channels), whose channels are counted side by side."""
    low, high = extremes = extremes_of(stretches)
    if scaling == "standard":
        everything = np.concatenate([np.hstack(stretch) for stretch in stretches])
        offset, scale = everything.mean(0), everything.std(0)
    elif scaling == "none":
        offset, scale = np.zeros_like(low), np.ones_like(low)
    elif scaling == "unit":
        offset, scale = low, high - low
    else:
        offset, scale = low / 2 + high / 2, high / 2 - low / 2
    # Rounding error in a constant channel must not be blown up into a signal.
    constant = high - low <= 1e-14 * np.abs(high)
    return Scaling(offset, np.where(constant, 1.0, scale), extremes)


def extremes_of(stretches: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    """Each channel's lowest and highest value: (2, channels)."""
    if len(stretches) == len(stretches[0]) == 1:
        return _extremes(stretches[0][0])
    each = np.array([np.hstack([_extremes(part) for part in stretch]) for stretch in stretches])
    return np.array([each[:, 0].min(0), each[:, 1].max(0)])


def _extremes(values: np.ndarray) -> np.ndarray:
    # NumPy reduces a narrow array slowly along its rows, so many rows are laid side by side.
    whole = len(values) // 64 * 64
    if not whole or not values.flags.c_contiguous:
        return np.array([values.min(0), values.max(0)])
    wide = values[:whole].reshape(-1, 64 * values.shape[1])
    few = np.concatenate([wide.min(0), wide.max(0), values[whole:].ravel()])
    few = few.reshape(-1, values.shape[1])
    return np.array([few.min(0), few.max(0)])
