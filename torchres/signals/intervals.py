"""Stretches of time, such as those in which a unit was observed."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from torchres.errors import InputError
from torchres.signals.arrays import as_seconds

# Left of each gap in spliced time, so that spikes on its two edges stay two spikes.
_SEAM = 1e-6


class Intervals:
    """Closed, in order, and apart: those that touch or overlap become one."""

    def __init__(self, starts: Any, ends: Any) -> None:
        order = np.argsort(starts)
        starts, ends = np.asarray(starts, float)[order], np.asarray(ends, float)[order]
        reach, is_new = np.maximum.accumulate(ends), np.ones(len(starts) + 1, bool)
        is_new[1:-1] = starts[1:] > reach[:-1] + _SEAM
        self.starts, self.ends = starts[is_new[:-1]], reach[is_new[1:]]

    @classmethod
    def of(cls, given: Any, what: str = "The observed intervals") -> Self:
        """From one (start, end) in seconds, or any number of them."""
        if isinstance(given, cls):
            return given
        pairs = as_seconds(given, what)
        if pairs.size and (pairs.ndim not in (1, 2) or pairs.shape[-1] != 2):
            raise InputError(f"{what} must be pairs of start and end, not of shape {pairs.shape}.")
        starts, ends = pairs.reshape(-1, 2).T
        for k in np.flatnonzero(~(np.isfinite(ends - starts) & (starts <= ends)))[:1]:
            raise InputError(f"{what} need a start and a later end, not {starts[k]} and {ends[k]}.")
        return cls(starts, ends)

    def __len__(self) -> int:
        return len(self.starts)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.column_stack([self.starts, self.ends])

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Intervals) and self._key == other._key

    def __and__(self, other: "Intervals") -> "Intervals":
        """The time that is in both, less single instants at which they only touch."""
        if self == other:
            return self
        own, others = other.overlaps(self.starts, self.ends)
        starts = np.maximum(self.starts[own], other.starts[others])
        ends = np.minimum(self.ends[own], other.ends[others])
        return Intervals(starts[starts < ends], ends[starts < ends])

    def __sub__(self, other: "Intervals") -> "Intervals":
        return self & Intervals([-np.inf, *other.ends], [*other.starts, np.inf])

    @cached_property
    def _key(self) -> bytes:
        return self.starts.tobytes() + self.ends.tobytes()

    @cached_property
    def duration(self) -> float:
        return float((self.ends - self.starts).sum())

    def index(self, times: Any) -> np.ndarray:
        """The last interval that starts by each of `times`, or else the first."""
        return np.asarray(np.maximum(self.starts.searchsorted(times, "right") - 1, 0))

    def contains(self, times: np.ndarray) -> np.ndarray:
        return np.asarray(self.starts.searchsorted(times, "right") > self.ends.searchsorted(times))

    def overlaps(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each meeting of one of those stretches with one of these: its position, and ours."""
        firsts = self.ends.searchsorted(starts)
        counts = self.starts.searchsorted(ends, "right") - firsts
        stretch = np.arange(len(starts)).repeat(counts)
        return stretch, np.arange(len(stretch)) + (firsts + counts - counts.cumsum())[stretch]

    def splice(self, times: Any) -> np.ndarray:
        """`times` on a clock that stands still between the intervals."""
        shifts = np.append(0, (self.starts[1:] - self.ends[:-1] - _SEAM).cumsum())
        own = self.index(times)
        return np.asarray(np.clip(times, self.starts[own], self.ends[own]) - shifts[own])

    def bridge(self, times: np.ndarray) -> np.ndarray:
        """Spike `times` with the gaps cut out, for a model of the intervals between spikes.

        An interval across a cut was not seen. It repeats the one before, unless what was seen of
        it is already a pause.
        """
        if len(times) < 2:
            return times
        steps, is_seen = np.diff(self.splice(times)), np.diff(self.index(times)) == 0
        cuts, seen = np.flatnonzero(~is_seen), np.flatnonzero(is_seen)
        if len(seen):
            before = steps[seen[np.maximum(seen.searchsorted(cuts) - 1, 0)]]
            steps[cuts] = np.where(steps[cuts] > 2 * before, steps[cuts], before)
        return np.append(times[0], steps).cumsum()
