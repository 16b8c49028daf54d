"""How close a prediction is to the truth, and for how long it stays close.

Both are (time,), (time, channels) or (batch, time, channels), as arrays, tensors or Series. Times
are in rows, or in the unit of `step`. A `scale` is each channel's standard deviation; unless one
is given, it is that of the truth. A prediction that has turned to NaN is no longer valid.
"""

from typing import Any

import numpy as np

from torchres.errors import InputError
from torchres.signals.arrays import as_float_array

VALID_ERROR = 0.4
"""The error, in standard deviations, past which a forecast has ended its valid time."""


def rmse(prediction: Any, truth: Any) -> float:
    """The root mean square error over all rows and channels, in the data's units."""
    predicted, true = _paired(prediction, truth)
    return float(np.sqrt(np.mean(np.square(predicted - true))))


def nrmse(prediction: Any, truth: Any, scale: Any = None) -> float:
    """The root mean square error, in standard deviations."""
    return float(np.sqrt(np.mean(np.square(error_growth(prediction, truth, scale)))))


def r_squared(prediction: Any, truth: Any) -> float:
    """The share of the truth's variance that is explained, as a mean over the channels."""
    predicted, true = (own.reshape(-1, own.shape[-1]) for own in _paired(prediction, truth))
    return 1 - nrmse(predicted, true) ** 2


def error_growth(prediction: Any, truth: Any, scale: Any = None) -> np.ndarray:
    """The error at each row, in standard deviations, as an RMS over channels: ([batch,] time)."""
    predicted, true = _paired(prediction, truth)
    spread = true.reshape(-1, true.shape[-1]).std(0) if scale is None else np.asarray(scale, float)
    # A constant channel has no spread, so its error stays in its own units.
    constant = (
        np.ptp(true.reshape(-1, true.shape[-1]), axis=0) == 0 if scale is None else spread == 0
    )
    with np.errstate(over="ignore", invalid="ignore"):
        return np.sqrt(np.mean(np.square((predicted - true) / np.where(constant, 1, spread)), -1))


def valid_prediction_time(
    prediction: Any,
    truth: Any,
    step: float = 1.0,
    threshold: float = VALID_ERROR,
    scale: Any = None,
) -> Any:
    """How long the error stays within `threshold`: a number, or one for each member of a batch.

    Pass `step` times the largest Lyapunov exponent to get Lyapunov times.
    """
    return step * _leading_run(error_growth(prediction, truth, scale) <= threshold)


def pearson(prediction: Any, truth: Any) -> float:
    """Pearson's correlation over time, averaged over the channels and members that vary."""
    predicted, true = _paired(prediction, truth)
    return float(np.mean(_running_correlation(predicted, true, true.shape[-2])))


def correlation_time(
    prediction: Any, truth: Any, step: float = 1.0, threshold: float = 0.9, window: int = 50
) -> Any:
    """The time until the correlation over the last `window` rows first falls below `threshold`.

    A number, or one for each member of a batch. It is zero if the first window already fails.
    """
    predicted, true = _paired(prediction, truth)
    if window < 2:
        raise InputError(f"A correlation needs a window of at least 2 rows, not {window}.")
    window = min(window, true.shape[-2])
    held = _leading_run(_running_correlation(predicted, true, window) >= threshold)
    return step * (held + (window - 1) * (held > 0))


def autocovariance(series: np.ndarray) -> np.ndarray:
    """The sum of products at each lag, over all channels. The mean is not taken off."""
    spectrum = np.fft.rfft(series.reshape(len(series), -1), 2 * len(series), axis=0)
    return np.fft.irfft(np.square(np.abs(spectrum)).sum(1))[: len(series)]


def memory_time(series: np.ndarray) -> int:
    """The rows in which the autocorrelation of (time, channels) falls by half; 0 if it is flat."""
    covariance = autocovariance(series - series.mean(0))
    return int(np.argmax(covariance < covariance[0] / 2))


def _running_correlation(predicted: np.ndarray, true: np.ndarray, window: int) -> np.ndarray:
    """One value for each full window. A flat prediction of a varying truth scores zero."""

    def mean(values: np.ndarray) -> np.ndarray:
        sums = np.cumsum(np.insert(values, 0, 0, axis=-2), -2)
        return (sums[..., window:, :] - sums[..., :-window, :]) / window

    with np.errstate(all="ignore"):
        x, y = predicted - predicted[..., :1, :], true - true[..., :1, :]
        mean_x, mean_y = mean(x), mean(y)
        spread_x, spread_y = mean(x * x) - mean_x**2, mean(y * y) - mean_y**2
        each = (mean(x * y) - mean_x * mean_y) / np.sqrt(spread_x * spread_y)
        varies = spread_y > 0
        each = np.where(varies & ~(spread_x <= 0), each.clip(-1, 1), 0)
        return each.sum(-1) / varies.sum(-1)


def _leading_run(holds: np.ndarray) -> Any:
    return np.logical_and.accumulate(holds, -1).sum(-1)


def _paired(prediction: Any, truth: Any) -> tuple[np.ndarray, np.ndarray]:
    arrays = as_float_array(prediction, "The prediction"), as_float_array(truth, "The truth")
    predicted, true = (array[:, None] if array.ndim == 1 else array for array in arrays)
    if predicted.shape != true.shape or true.ndim < 2 or not true.size:
        raise InputError(
            f"The prediction and the truth need the same rows and channels, "
            f"but have shapes {predicted.shape} and {true.shape}."
        )
    return predicted, true
