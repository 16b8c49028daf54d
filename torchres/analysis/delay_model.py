"""The growth of a displacement along a recording, by the derivative of a model fitted to it."""

from typing import NamedTuple

import numpy as np

from torchres.analysis.leave_one_out import leave_one_out_path
from torchres.compiled import kernel

_CENTRES, _MOST_FITTED_ROWS, _MOST_ROWS = 400, 5000, 40_000
# Without any noise, the slopes away from the attractor are arbitrary, and can outgrow the true ones.
_JITTER = 2e-3
_RIDGES = 10.0 ** np.arange(-12, 0)
# Strides in which the displacement finds its direction.
_ALIGNMENT = 20
_PARTS = 10


class Growth(NamedTuple):
    """The logarithmic `rate` per sample, its standard `error`, and the model's RMS `residual`."""

    rate: float
    error: float
    residual: float


def model_growth(stretches: list[np.ndarray], stride: int, delays: int, width: float) -> Growth:
    """Fit the next sample on `delays` earlier ones, `stride` apart, by Gaussians of this `width`.

    The stretches are standardised, and the width is in standard deviations of each delay.
    """
    generator, channels = np.random.default_rng(0), stretches[0].shape[1]
    runs = [
        _windows(values + _JITTER * generator.standard_normal(values.shape), delays + 1)
        for values in _thinned(stretches, stride, delays + 2 * _ALIGNMENT)
    ]
    if not runs:
        return Growth(np.nan, np.nan, np.nan)
    sample = generator.permutation(np.concatenate(runs))[:_MOST_FITTED_ROWS]
    model = _GaussianModel(sample[:, :-channels], sample[:, -channels:], width)
    logs = [_carry(model.slopes(run[:, :-channels]))[_ALIGNMENT:] for run in runs]
    rates = [part.mean() / stride for part in np.array_split(np.concatenate(logs), _PARTS)]
    # Runs through one stretch at other phases repeat it, and add no certainty.
    repeats = max(stride * sum(map(len, runs)) / sum(map(len, stretches)), 1)
    error = np.std(rates, ddof=1) * np.sqrt(repeats / _PARTS)
    return Growth(float(np.mean(rates)), float(error), model.residual)


def _thinned(stretches: list[np.ndarray], stride: int, shortest: int) -> list[np.ndarray]:
    """Means of `stride` samples, which keep the exponent and shed noise; at more phases if few."""
    runs, room = [], _MOST_ROWS
    for phase in range(stride):
        for values in stretches:
            rows = min((len(values) - phase) // stride, room)
            if rows >= shortest:
                runs.append(values[phase:][: rows * stride].reshape(rows, stride, -1).mean(1))
                room -= rows
        if _MOST_ROWS - room >= _MOST_FITTED_ROWS:
            break
    return runs


def _windows(values: np.ndarray, length: int) -> np.ndarray:
    rows = np.arange(len(values) - length + 1)
    return values[rows[:, None] + np.arange(length)].reshape(len(rows), -1)


class _GaussianModel:
    """Kernel ridge regression on the first rows as centres, with the ridge chosen by leave-one-out."""

    def __init__(self, inputs: np.ndarray, targets: np.ndarray, width: float) -> None:
        self.centres, self.precision = inputs[:_CENTRES], 1 / (width**2 * inputs.shape[1])
        sizes, axes = np.linalg.eigh(self._bumps(self.centres))
        is_kept = sizes > 1e-11 * sizes[-1]
        basis = axes[:, is_kept] / np.sqrt(sizes[is_kept])
        path = leave_one_out_path(self._bumps(inputs) @ basis, targets, _RIDGES)
        weights, errors = min(path, key=lambda fit: np.mean(fit[1] ** 2))
        self.weights, self.residual = basis @ weights, float(np.sqrt(np.mean(errors**2)))

    def slopes(self, inputs: np.ndarray) -> np.ndarray:
        """The derivative at each row: (rows, targets, inputs)."""
        bumps = self._bumps(inputs)
        pulls = [bumps @ (w * self.centres) - bumps @ w * inputs for w in self.weights.T[..., None]]
        return self.precision * np.stack(pulls, 1)

    def _bumps(self, inputs: np.ndarray) -> np.ndarray:
        logs = inputs @ self.centres.T
        logs -= np.square(inputs).sum(1)[:, None] / 2
        logs -= np.square(self.centres).sum(1) / 2
        return np.exp(self.precision * logs)


@kernel
def _carry(slopes: np.ndarray) -> np.ndarray:
    """The logarithm of the growth of a displacement of the delay line, at each row."""
    rows, channels, size = slopes.shape
    line, logs = np.ones(size + channels), np.empty(rows)
    for row in range(rows):
        for channel in range(channels):
            total = 0.0
            for place in range(size):
                total += slopes[row, channel, place] * line[place]
            line[size + channel] = total
        square = 1e-300
        for place in range(size):
            square += line[channels + place] ** 2
        for place in range(size):
            line[place] = line[channels + place] / np.sqrt(square)
        logs[row] = np.log(square) / 2
    return logs
