"""How fast the near neighbours in a recorded series part: Rosenstein's method."""

from dataclasses import dataclass

import numpy as np

from torchres.analysis.measures import autocovariance
from torchres.checks import whole
from torchres.errors import ConvergenceError, InputError

_MOST_PAIRS = 4000
_MOST_POINTS = 200_000
# In lags, of which one oscillation has about eight: how long pairs are followed at most, how far
# apart in time they must be, and how long they take to turn into the most unstable direction.
_HORIZON, _SEPARATION, _ALIGNMENT = 120, 8, 3
_FEWEST_LAGS = 300
# Growth slows once pairs are within this many factors of e of the attractor's size.
_HEADROOM = 1.8
# It slows sooner where orbits keep in phase, so no more factors of e than this are fitted.
_MOST_GROWTH = 3.0
_GROUPS = 10


@dataclass(frozen=True)
class Separation:
    """The mean log distance between neighbours at each of `times`, and its `slope` where `fitted`.

    Attributes:
        error: The slope's scatter between parts of the series and between halves of the fit.
        lag: The delay between the coordinates of the embedding, in samples.
        dimension: The count of delays of each channel.
    """

    slope: float
    error: float
    times: np.ndarray
    log_distances: np.ndarray
    fitted: slice
    lag: int
    dimension: int

    @property
    def is_growing(self) -> bool:
        """Whether the distance clearly grows, and by more than a factor of e."""
        return bool(self.slope > 3 * self.error and np.ptp(self.log_distances[self.fitted]) > 1)


def measure_separation(
    stretches: list[np.ndarray], dt: float, lag: int | None = None, dimension: int | None = None
) -> Separation:
    """Pair each point of standardised stretches with its nearest on another pass, and follow them."""
    lag = _decorrelation_lag(max(stretches, key=len)) if lag is None else whole("lag", lag)
    if dimension is None:
        dimension = -(-(3 if lag == 1 else 5) // stretches[0].shape[1])
    window = (whole("dimension", dimension) - 1) * lag
    rows = sum(map(len, stretches))
    horizon = min(_HORIZON * lag, max(map(len, stretches)) // 4)
    if rows < _FEWEST_LAGS * lag or horizon < 2 * (window + _ALIGNMENT * lag):
        raise InputError(
            f"The series is too short for an exponent: it has {rows:,} rows, and at its time scale "
            f"needs about {_FEWEST_LAGS * lag:,}, in long stretches without a gap."
        )
    embedding = _Embedding(
        stretches, np.arange(0, window + 1, lag), horizon, max(lag // 8, 1) if lag > 1 else 0
    )
    offsets = np.arange(0, horizon, max(lag // 4, 1))
    first, second = embedding.neighbours(_SEPARATION * lag, max(lag // 8, 1))
    logs = np.array([embedding.log_distances(first + k, second + k) for k in offsets])
    ceiling = embedding.typical_log_distance(first)
    separation, times = logs.mean(1), offsets * dt
    fitted = _steady_growth(separation, offsets / lag, window / lag, ceiling)
    slope, error = _slope(times[fitted], logs[fitted])
    return Separation(slope, error, times, separation, fitted, lag, dimension)


class _Embedding:
    def __init__(
        self, stretches: list[np.ndarray], delays: np.ndarray, horizon: int, reach: int
    ) -> None:
        self.reach = reach
        self.values, self.delays = np.concatenate(stretches), delays
        ends = np.cumsum([len(values) for values in stretches])
        # Rows from which the delays and the horizon stay within one stretch.
        self.usable = np.concatenate(
            [
                np.arange(end - len(values) + reach, end - horizon - delays[-1] - reach)
                for end, values in zip(ends, stretches, strict=True)
            ]
        )
        # Two quantised samples that are equal are not at distance zero.
        gaps = np.diff(np.unique(self.values[:_MOST_POINTS, 0]))
        self.floor = max(gaps.min(initial=1) / 2, 1e-9)

    def points(self, rows: np.ndarray) -> np.ndarray:
        return self.values[rows[:, None] + self.delays].reshape(len(rows), -1)

    def neighbours(self, separation: int, stride: int) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of rows that are close in the embedding but not in time."""
        from scipy.spatial import KDTree

        candidates = self.usable[::stride][:_MOST_POINTS]
        rows = candidates[:: -(-len(candidates) // _MOST_PAIRS)]
        count = min(2 * separation // stride + 2, 24, len(candidates))
        nearest = candidates[KDTree(self.points(candidates)).query(self.points(rows), count)[1]]
        is_apart = np.abs(nearest - rows[:, None]) > separation
        is_paired = is_apart.any(1)
        if is_paired.sum() < 10 * _GROUPS:
            raise InputError("The series is too short for an exponent: it hardly ever returns.")
        return rows[is_paired], nearest[np.arange(len(rows)), is_apart.argmax(1)][is_paired]

    def typical_log_distance(self, rows: np.ndarray) -> float:
        points = self.points(rows)
        return self._log_sizes(points - np.random.default_rng(0).permutation(points)).mean()

    def log_distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        gaps = self.points(first) - self.points(second)
        if self.reach:
            # A gap along the orbit is a mere shift in time. It never grows, and hides what does.
            ahead, behind = (
                self.points(first + shift) + self.points(second + shift)
                for shift in (self.reach, -self.reach)
            )
            along = ahead - behind
            share = (gaps * along).sum(1) / (np.square(along).sum(1) + self.floor**2)
            gaps -= share[:, None] * along
        return self._log_sizes(gaps)

    def _log_sizes(self, gaps: np.ndarray) -> np.ndarray:
        return 0.5 * np.log(np.square(gaps).sum(1) + self.floor**2)


def _decorrelation_lag(values: np.ndarray) -> int:
    """The lag at which the autocorrelation has lost 1/e of its value."""
    correlation = autocovariance(values[:_MOST_POINTS])
    return max(int(np.argmax(correlation < (1 - 1 / np.e) * correlation[0])), 1)


def _steady_growth(
    separation: np.ndarray, lags: np.ndarray, window: float, ceiling: float
) -> slice:
    """The rows after the pairs have aligned and before they feel the attractor's size."""
    start = int(np.searchsorted(lags, max(window, _ALIGNMENT)))
    limit = min(ceiling - _HEADROOM, separation[start] + _MOST_GROWTH)
    stop = int(np.append(separation > limit, True).argmax())
    if stop - start < 3 or lags[stop - 1] - lags[start] < 2:
        raise ConvergenceError(
            "Neighbouring points of the series part at once, with no steady growth to fit. "
            "It is too noisy or too short for an exponent, or it is not deterministic."
        )
    # The first part still carries the pairs' turning.
    return slice(start + (stop - start) // 5, stop)


def _slope(times: np.ndarray, logs: np.ndarray) -> tuple[float, float]:
    groups = np.transpose([part.mean(1) for part in np.array_split(logs, _GROUPS, axis=1)])
    slopes, mean, half = np.polyfit(times, groups, 1)[0], logs.mean(1), len(times) // 2
    early, late = (
        np.polyfit(times[s], mean[s], 1)[0] for s in (slice(half + 1), slice(half, None))
    )
    return float(slopes.mean()), float(
        np.hypot(slopes.std(ddof=1) / _GROUPS**0.5, (early - late) / 2)
    )
