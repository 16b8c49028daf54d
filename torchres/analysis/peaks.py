"""Local maxima, placed between the samples by a quartic through the five nearest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from torchres.analysis.recorded import noise_level, stretches_of
from torchres.checks import positive
from torchres.compiled import kernel
from torchres.signals import Series

# A scan remembers its four latest samples, an extreme, a peak's time and height, and a row.
_EXTREME, _ROW = 4, 7


@dataclass(frozen=True)
class Peaks:
    """The `times` and `values` of the maxima. Time is counted from the first sample."""

    times: np.ndarray
    values: np.ndarray


def find_peaks(series: Any, dt: float | None = None, *, prominence: float | None = None) -> Peaks:
    """The maxima of one channel from which it falls by `prominence` on both sides.

    The default prominence is eight times the estimated noise, and at most a fifth of the range.
    Heights are accurate to the fifth order in `dt`. No peak is sought across a gap.
    """
    stretches, dt, first = stretches_of(series, dt, one_channel=True)
    found = peaks_of_stretches(stretches, dt, first, prominence)
    times, values = zip(*((peaks.times, peaks.values) for peaks in found), strict=True)
    return Peaks(np.concatenate(times), np.concatenate(values))


def peaks_of_stretches(
    stretches: list[np.ndarray], dt: float, first: Series, prominence: float | None
) -> list[Peaks]:
    """The peaks of each (time, 1) stretch. Separate recordings follow on one clock."""
    joined = np.concatenate(stretches)[:, 0]
    if prominence is None:
        span = np.ptp(joined) if len(joined) else 0.0
        prominence = min(8 * noise_level(joined), span / 5) + 1e-9 * span
    else:
        prominence = positive("prominence", prominence)
    starts = np.cumsum([0, *map(len, stretches[:-1])]) * dt
    if len(spans := first.spans) == len(stretches) and spans[-1][0]:
        rows = np.array(spans)[:, 0]
        starts = first.times[rows] - first.times[0] if first.clock else rows * dt
    found = []
    for values, start in zip(stretches, starts, strict=True):
        scan = Scan(1, len(values) // 2)
        scan.read(values.T.copy(), np.arange(1), np.full(1, prominence))
        times, heights = scan.found[0, :, : scan.counts[0]]
        found.append(Peaks(start + times * dt, heights.copy()))
    return found


def interpolation_error(values: np.ndarray) -> float:
    """How far a quartic can miss between the samples, in the sharpest hundredth of the signal."""
    # Within half a step of the middle sample, the remainder is at most 0.012 fifth differences.
    return 0.012 * float(np.quantile(np.abs(np.diff(values, 5)), 0.99)) if len(values) > 5 else 0.0


class Scan:
    """Finds up to `capacity` peaks in each of several signals that arrive in pieces.

    Attributes:
        found: (signals, 2, capacity): each peak's time in samples, and its height.
        counts: How many each signal has given.
    """

    def __init__(self, signals: int, capacity: int) -> None:
        self.found = np.full((signals, 2, capacity), np.nan)
        self.counts = np.zeros(signals, np.int64)
        self._memory = np.full((signals, 8), np.nan)
        self._memory[:, _EXTREME], self._memory[:, _ROW] = np.inf, 0

    def read(self, pieces: np.ndarray, signals: np.ndarray, prominences: np.ndarray) -> None:
        """Take the next samples, one row for each of `signals`."""
        _scan(pieces, signals, prominences, self._memory, self.found, self.counts)


@kernel
def _scan(
    pieces: np.ndarray,
    signals: np.ndarray,
    prominences: np.ndarray,
    memory: np.ndarray,
    found: np.ndarray,
    counts: np.ndarray,
) -> None:
    """`extreme` is the latest valley; or, while `time` is set, a peak that awaits its fall."""
    for index in range(len(signals)):
        signal = signals[index]
        a, b, c, d, extreme, time, height, row = memory[signal]
        prominence, samples = prominences[index], pieces[index]
        for column in range(len(samples)):
            e = samples[column]
            if (c > b) != (d > c) or column == len(samples) - 1 or np.isnan(b):
                is_waiting = not np.isnan(time)
                if c > b and c >= d and c > extreme + (0.0 if is_waiting else prominence):
                    offset, height = _summit(a, b, c, d, e)
                    extreme, time, is_waiting = c, row + column - 2 + offset, True
                if is_waiting and min(c, d) < extreme - prominence:
                    count = counts[signal]
                    if count < found.shape[2]:
                        found[signal, 0, count], found[signal, 1, count] = time, height
                        counts[signal] += 1
                    time, is_waiting = np.nan, False
                if not is_waiting and min(d, c) < extreme:
                    extreme = min(d, c)
            a, b, c, d = b, c, d, e
        for column, value in enumerate((a, b, c, d, extreme, time, height, row + len(samples))):
            memory[signal, column] = value


@kernel
def _summit(a: float, b: float, c: float, d: float, e: float) -> tuple[float, float]:
    """The place and height of the maximum near `c`, by Newton's method on the quartic."""
    slope, bend = (a - e + 8 * (d - b)) / 12, (16 * (b + d) - a - e - 30 * c) / 24
    cubic, quartic = (e - a + 2 * (b - d)) / 12, (a + e - 4 * (b + d) + 6 * c) / 24
    x = (d - b) / (2 * (2 * c - b - d))
    for _ in range(3):
        curvature = 2 * bend + x * (6 * cubic + 12 * quartic * x)
        x -= (slope + x * (2 * bend + x * (3 * cubic + 4 * quartic * x))) / curvature
    height = c + x * (slope + x * (bend + x * (cubic + x * quartic)))
    # A corner or a flat top is no quartic.
    return (x, height) if abs(x) <= 1 and height >= c else (0.0, c)
