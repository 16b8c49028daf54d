"""What the analyses need to know about a recorded series."""

from typing import Any

import numpy as np

from torchres.checks import positive
from torchres.dynamics.system import System
from torchres.errors import InputError, listed
from torchres.io.recordings import Recordings, unbroken
from torchres.signals import Series


def is_system(source: object) -> bool:
    """Whether `source` has equations, or else is data."""
    return isinstance(source, System) or hasattr(source, "as_system")


def stretches_of(
    data: Any, dt: float | None, variable: str | None = None, one_channel: bool = False
) -> tuple[list[np.ndarray], float, Series]:
    """The data's stretches without a gap, the sampling step, and the first recording."""
    if is_system(data):
        raise InputError(
            "This analysis takes a recorded series. For a system or a model, use lyapunov_spectrum "
            "or peak_map."
        )
    recordings = Recordings.of(data)
    if variable is not None:
        recordings = Recordings.of([series.select(variable) for series in recordings.series])
    first = recordings.first
    if one_channel and len(first.names) != 1:
        raise InputError(
            f"The series has {len(first.names)} channels. Choose one with variable=: "
            f"{listed(first.names)}."
        )
    recordings.require_finite()
    step = first.step or 1.0 if dt is None else positive("dt", dt)
    return [values for (values,) in unbroken(recordings)], step, first


def standardised(stretches: list[np.ndarray]) -> list[np.ndarray]:
    """Every channel that varies, in standard deviations."""
    joined = np.concatenate(stretches)
    varies = (joined != joined[:1]).any(0)
    if not varies.any():
        raise InputError("The series is constant or too short, so it has no exponent to measure.")
    mean, deviation = joined[:, varies].mean(0), joined[:, varies].std(0)
    return [(values[:, varies] - mean) / deviation for values in stretches]


def noise_level(values: np.ndarray) -> float:
    """The standard deviation of white noise on a smooth signal, from its sixth differences."""
    if len(values) < 16:
        return 0.0
    # White noise gains a factor of √924, and a Gaussian's median size is 0.6745 deviations.
    return float(np.median(np.abs(np.diff(values, 6))) / (0.6745 * np.sqrt(924)))
