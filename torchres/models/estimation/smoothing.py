"""Smoothing an estimate after the fact. NaN rows stay NaN, and nothing is carried across them."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from torchres.checks import not_negative, positive, whole
from torchres.compiled import kernel
from torchres.errors import InputError
from torchres.io.recordings import Recordings, Rows

# A change of more standard deviations than this is a jump of the level, and not noise.
_JUMP = 4.0


def moving_average(estimate: Any, window: int = 5, causal: bool = False) -> Rows:
    """The mean of `window` rows around each row or, if `causal`, of those that end at it."""
    window = whole("window", window)
    ahead = 0 if causal else (window - 1) // 2

    def smooth(values: np.ndarray, _: int) -> np.ndarray:
        sums = np.r_[0, np.cumsum(values - values[0])]
        ends = np.arange(len(values)) + ahead + 1
        start, stop = (ends - window).clip(0), ends.clip(0, len(values))
        return values[0] + (sums[stop] - sums[start]) / (stop - start)

    return _each_stretch(estimate, smooth)


def kalman_smooth(estimate: Any, noise: Any, ratio: float = 0.01, causal: bool = False) -> Rows:
    """The level under the noise, taken to be a random walk that may jump, so edges stay sharp.

    `noise` is the standard deviation of the estimate's error, shared or for each channel, such as
    the estimator's `validation_rmse`. `ratio` is the variance of the walk's steps over that of the
    noise: less is smoother. `causal` runs Kalman's filter without the Rauch–Tung–Striebel pass.
    """
    noises = [not_negative("noise", size) for size in np.atleast_1d(noise).tolist()]
    ratio = positive("ratio", ratio)
    if len(noises) not in (1, Recordings.of(estimate, "The estimate").first.shape[1]):
        raise InputError(f"noise needs one value, or one for each channel, not {noises}.")

    def smooth(values: np.ndarray, channel: int) -> np.ndarray:
        size = noises[channel % len(noises)]
        return _kalman(values, size, ratio, bool(causal)) if size else values

    return _each_stretch(estimate, smooth)


@kernel
def _kalman(values: np.ndarray, noise: float, ratio: float, causal: bool) -> np.ndarray:
    # Variances are in units of the noise's.
    level, variance, step = values.copy(), np.ones(len(values)), np.full(len(values), ratio)
    for row in range(1, len(values)):
        surprise = values[row] - level[row - 1]
        if abs(surprise) > _JUMP * noise:
            step[row] += (surprise / noise) ** 2
        variance[row] = 1 - 1 / (variance[row - 1] + step[row] + 1)
        level[row] = level[row - 1] + variance[row] * surprise
    for row in range(-1 if causal else len(values) - 2, -1, -1):
        gain = variance[row] / (variance[row] + step[row + 1])
        level[row] += gain * (level[row + 1] - level[row])
    return level


def _each_stretch(estimate: Any, smooth: Callable[[np.ndarray, int], np.ndarray]) -> Rows:
    recordings = Recordings.of(estimate, "The estimate")
    results = []
    for series in recordings.series:
        result = series.values.copy()
        for channel, values in enumerate(result.T):
            edges = np.flatnonzero(np.diff(np.isfinite(values))) + 1
            for start, stop in pairwise(sorted({0, *edges, *series.breaks, len(values)})):
                if np.isfinite(values[start]):
                    values[start:stop] = smooth(values[start:stop].copy(), channel)
        results.append(result[:, 0] if recordings.is_flat else result)
    return recordings.in_same_form(results)
