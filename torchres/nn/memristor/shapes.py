"""The voltage waveform that stands for one spike."""

from collections.abc import Sequence

import numpy as np

from torchres.errors import InputError, unknown_name

MOST_LEVELS = 1000


def action_potential(samples: int = 20) -> np.ndarray:
    """Return a fast rise to 1, a slower fall and an undershoot, as evenly spaced samples."""
    phase = (np.arange(samples) + 0.5) / samples
    spike = np.exp(-(((phase - 0.25) / np.where(phase < 0.25, 0.12, 0.2)) ** 2))
    undershoot = 0.2 * np.exp(-(((phase - 0.72) / 0.15) ** 2))
    return (spike - undershoot) / (spike - undershoot).max()


def pulse_levels(shape: str | Sequence[float] | np.ndarray) -> np.ndarray:
    """Return a named or sampled shape as shares of the pulse's height."""
    if isinstance(shape, str):
        named = {"square": np.ones(1), "action_potential": action_potential()}
        if shape not in named:
            raise unknown_name("pulse shape", shape, named)
        return named[shape]
    levels = np.array(shape, np.float64)
    if levels.ndim != 1 or not 0 < len(levels) <= MOST_LEVELS or not np.isfinite(levels).all():
        raise InputError(
            f"A pulse_shape is a name, or a list of 1 to {MOST_LEVELS} finite numbers."
        )
    return levels
