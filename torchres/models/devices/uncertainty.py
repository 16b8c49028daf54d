"""How noisy a measurement is, and how closely it fixes each fitted quantity."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from torchres.analysis.measures import autocovariance

Function = Callable[[np.ndarray], np.ndarray]

# No model is trusted beyond this relative error, so that noise-free data has finite weights.
_LEAST_NOISE = 1e-5
# Two fits whose χ² differ by less than this are equally good, at the 95% level.
_EQUALLY_GOOD = 4.0


class Noise(NamedTuple):
    """Noise that is the share `relative` of the current, and levels off below `knee` amperes."""

    relative: float
    knee: float

    @classmethod
    def of(cls, modelled: np.ndarray, measured: np.ndarray) -> Self:
        """Return the likeliest Gaussian noise for these residuals."""
        # Where both are exactly zero, as at 0 V in a simulation, nothing was measured.
        used = (modelled != 0) | (measured != 0)
        squares, errors = modelled[used] ** 2, (measured - modelled)[used] ** 2
        knees = np.abs(measured).max() * np.geomspace(1e-8, 10, 28)
        variances = np.array([np.mean(errors / (squares + knee**2)) for knee in knees])
        variances = variances.clip(_LEAST_NOISE**2)
        spreads = np.array([np.mean(np.log(squares + knee**2)) for knee in knees])
        best = np.argmin(np.log(variances) + spreads)
        return cls(float(np.sqrt(variances[best])), float(knees[best]))

    @staticmethod
    def floor_of(current: np.ndarray) -> float:
        """Return a current below which samples are mostly noise, judged without a model."""
        sizes = np.abs(current[1:-1])
        roughness = np.abs(np.diff(current, 2))[sizes <= np.quantile(sizes[sizes > 0], 0.3)]
        return max(3 * float(np.median(roughness)), 1e-5 * float(sizes.max()))

    def scatter(self, current: np.ndarray) -> np.ndarray:
        """Return each sample's standard deviation."""
        return self.relative * np.hypot(current, self.knee)


def standard_errors(
    residuals: Function, quantities: Function, best: np.ndarray, rivals: Sequence[np.ndarray]
) -> np.ndarray:
    """Return the standard error of each of `quantities(best)`.

    It comes from the curvature of χ². A rival point that fits equally well widens it to reach
    there. `residuals` must include a prior on each coordinate, which keeps every error finite.
    """
    _, strengths, directions = np.linalg.svd(_jacobian(residuals, best), full_matrices=False)
    errors = np.linalg.norm(_jacobian(quantities, best) @ directions.T / strengths, axis=1)
    for rival in rivals:
        excess = np.square(residuals(rival)).sum() - np.square(residuals(best)).sum()
        if excess < _EQUALLY_GOOD:
            errors = np.maximum(errors, np.abs(quantities(rival) - quantities(best)) / 2)
    return errors


def redundancy(residuals: np.ndarray) -> float:
    """Return how many samples are worth one independent sample: the autocorrelation time.

    An imperfect model leaves neighbouring residuals alike, and they must not count as new evidence.
    """
    covariance = autocovariance(residuals)
    positive = covariance[: max(int(np.argmax(covariance <= 0)), 1)]
    return float(2 * positive.sum() / covariance[0] - 1) if covariance[0] > 0 else 1.0


def _jacobian(function: Function, point: np.ndarray, step: float = 1e-6) -> np.ndarray:
    # Towards 0.5, so that a share at an end of its range stays inside.
    steps = np.where(point > 0.5, -step, step)
    centre = function(point)
    return np.column_stack([function(point + move) - centre for move in np.diag(steps)]) / steps
