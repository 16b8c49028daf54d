"""From a recording's time stamps to its sampling step and its gaps.

Stamps stray from an even grid in two ways. A coarse clock rounds them, though the samples were
taken evenly. Or the samples really came early and late, which is jitter, and calls for resampling.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from torchres.errors import InputError
from torchres.signals.arrays import is_missing

# An interval this many steps long has lost a sample. Jitter and rounding can reach the second.
GAP_IN_STEPS, _LONGEST_STRAY = 1.75, 2.5
# Intervals that scatter by less than this share of the step are even enough as they are.
_EVEN = 0.05
_MOST_REPEATS = 0.05


class StampError(InputError):
    """The stamp of `row` is missing, or out of order."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


@dataclass(frozen=True, eq=False)
class Clock:
    """`stamps` are as recorded, and `times` where the evenly spaced values stand, in seconds."""

    stamps: np.ndarray
    times: np.ndarray
    step: float | None
    breaks: tuple[int, ...] = ()
    """The rows that follow a gap."""
    jitters: bool = False
    calendar: str = ""
    """"months", or a 1 for each day from Monday on which there are rows, as in "1111100"."""
    labels: Any = None
    """The stamps as the user wrote them, in a pandas Index."""

    def rows(self, rows: slice) -> "Clock":
        kept = range(len(self.times))[rows]
        if kept.step < 0 and len(kept) > 1:
            raise InputError("A series with times cannot be reversed: time must increase.")
        stretch = np.searchsorted(self.breaks, kept, side="right") if self.breaks else ()
        return replace(
            self,
            stamps=self.stamps[rows],
            times=self.times[rows],
            step=self.step and self.step * abs(kept.step),
            breaks=_after(np.diff(stretch) > 0),
            labels=None if self.labels is None else self.labels[rows],
        )

    def could_have(self, step: float) -> bool:
        """Whether these stamps fit `step`, which a few jittered or rounded ones show only roughly."""
        intervals = np.diff(self.stamps)
        near = intervals[intervals <= _LONGEST_STRAY * step]
        if len(near) < max(len(intervals) / 2, 1):
            return not len(intervals)
        slack = 0.01 * len(near) * step + np.ptp(near) * (np.sqrt(len(near)) if self.jitters else 1)
        return bool(abs(near.sum() - len(near) * step) <= slack)

    def resampled(self, values: np.ndarray, back: bool = False) -> np.ndarray:
        """Rows at `stamps` as rows at `times`, or `back`."""
        if not self.jitters:
            return values
        known, wanted = (self.times, self.stamps) if back else (self.stamps, self.times)
        result = values.copy()
        for start, stop in pairwise([0, *self.breaks, len(values)]):
            for column in result[start:stop].T if stop - start > 1 else ():
                column[:] = _interpolated(known[start:stop], column, wanted[start:stop])
        return result


def clock_of(stamps: np.ndarray, step: float | None = None) -> Clock:
    """The step, unless it is given, is the mean interval outside gaps."""
    intervals = np.diff(stamps)
    for row in np.flatnonzero(~np.isfinite(stamps))[:1]:
        raise StampError(f"Row {row} has no time.", row)
    _refuse_disorder(stamps, (intervals < 0) | (intervals == 0).all())
    if not len(intervals):
        return Clock(stamps, stamps, step)
    usual = step or _median(intervals[intervals > 0])
    if np.ptp(intervals) < _EVEN * usual and intervals[0] < GAP_IN_STEPS * usual:
        return Clock(stamps, stamps, step or float(intervals.mean()))
    grain = _float32_grain(stamps)
    joined = intervals <= max(_LONGEST_STRAY * usual, usual + 1.5 * grain * (grain < 8 * usual))
    is_rounded = _is_rounded(stamps, joined, grain, step)
    if not is_rounded:
        _refuse_disorder(stamps, (intervals == 0) & ((intervals == 0).mean() > _MOST_REPEATS))
        scatter = 6 * _median(np.abs(intervals / usual - 1))
        joined = (intervals > 0) & (
            intervals <= usual * np.clip(1 + scatter, GAP_IN_STEPS, _LONGEST_STRAY)
        )
    if not joined.any():
        return Clock(stamps, stamps, step, _after(~joined))
    step, breaks = step or float(intervals[joined].mean()), _after(~joined)
    if not is_rounded and intervals[joined].std() < _EVEN * step:
        return Clock(stamps, stamps, step, breaks)
    # Each stretch keeps its last stamp, from which a forecast goes on.
    last = np.append(breaks, len(stamps)).astype(int) - 1
    last = last.repeat(np.diff(last, prepend=-1))
    return Clock(
        stamps, stamps[last] - step * (last - np.arange(len(stamps))), step, breaks, not is_rounded
    )


def _median(values: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, method="lower"))


def _after(is_gap: np.ndarray) -> tuple[int, ...]:
    return tuple((np.flatnonzero(is_gap) + 1).tolist())


def _refuse_disorder(stamps: np.ndarray, is_wrong: np.ndarray) -> None:
    for row in _after(is_wrong)[:1]:
        raise StampError(
            f"Time must increase from row to row, but row {row} is at {stamps[row]:.12g} s after "
            f"{stamps[row - 1]:.12g} s. Sort the rows, or keep each recording in its own file.",
            row,
        )


def _float32_grain(stamps: np.ndarray) -> float:
    """The spacing of float32 at the largest stamp, if they were stored or printed as float32."""
    sample = stamps[:: 1 + len(stamps) // 200]
    single = sample.astype(np.float32)
    is_single = (single == sample).all() or (single.astype(str).astype(float) == sample).all()
    return float(np.spacing(np.abs(single).max())) * is_single


def _is_rounded(stamps: np.ndarray, joined: np.ndarray, grain: float, step: float | None) -> bool:
    """Rounding leaves every stamp within a tick of a straight line. Lost samples do not."""
    intervals = np.diff(stamps)[joined]
    if len(intervals) < 2 or (tick := np.ptp(intervals)) < _EVEN * intervals.mean():
        return False
    is_long = intervals > intervals.min() + tick / 2
    rarer = min(is_long.sum(), (~is_long).sum())
    if tick <= 2.5 * grain < 20 * intervals.mean() and (
        is_long.mean() > 0.01 or tick < 0.5 * intervals.mean()
    ):
        bound = 2.5 * grain
    elif np.abs(intervals - intervals.min() - tick * is_long).max() > 0.15 * tick:
        return False
    elif not intervals.min() and not np.diff(np.flatnonzero(is_long), 2).any():
        # As many rows under every stamp are more likely several recordings in one table.
        return False
    elif step and intervals.min() < 0.98 * step:
        bound = 3 * tick
    elif step or (tick > 0.75 * intervals.min() > 0 and is_long.mean() < 0.01):
        # A sample that is lost now and then, as between sweeps, also leaves a straight line.
        return False
    else:
        bound = min(1.2 + 0.1 * np.sqrt(rarer), 3) * tick * (rarer >= 4)
    longest = max(np.split(stamps, _after(~joined)), key=len)
    rows = np.arange(len(longest)) - (len(longest) - 1) / 2
    return bool(np.ptp(longest - rows * (rows @ (longest - longest[0])) / (rows @ rows)) <= bound)


def _interpolated(known: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A cubic spline; but a signal that is mostly held, such as a stepped drive, stays held."""
    from scipy.interpolate import make_interp_spline

    result = values[np.interp(wanted, known, np.arange(len(known))).round().astype(int)]
    is_known, step = ~is_missing(values[:, None])[:, 0] & np.isfinite(values), np.diff(known).mean()
    if is_known.sum() > 3 and (np.diff(values) == 0).mean() < 0.5:
        curve = make_interp_spline(known[is_known], values[is_known])(wanted)
        result = np.where(np.isin(result, values[is_known]), curve, result)
    return np.where((wanted < known[0] - step) | (wanted > known[-1] + step), np.nan, result)
