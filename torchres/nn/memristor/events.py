"""Spike and read times of many units, laid end to end for the simulation."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from torchres.errors import InputError
from torchres.signals import SpikeTrains


class FlatTrains(NamedTuple):
    """Sorted times in seconds: unit ``u`` has ``times[offsets[u]:offsets[u + 1]]``."""

    times: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, trains: "Trains") -> Self:
        """Lay out any accepted form of trains, and check what the kernel relies on."""
        if isinstance(trains, Mapping):
            trains = trains if isinstance(trains, SpikeTrains) else SpikeTrains(trains)
            return cls(trains.times, trains.offsets)
        if isinstance(trains, FlatTrains):
            times = np.ascontiguousarray(trains.times, np.float64)
            offsets = np.ascontiguousarray(trains.offsets, np.int64)
            if offsets[0] != 0 or offsets[-1] != len(times) or (offsets[1:] < offsets[:-1]).any():
                raise InputError("Offsets must rise from 0 to the number of spike times.")
        else:
            arrays = [np.asarray(train, np.float64) for train in trains]
            if any(train.ndim != 1 for train in arrays):
                raise InputError("Give a list of spike times for each unit: [[0.1, 0.2], ...].")
            times = np.concatenate([np.empty(0), *arrays])
            offsets = np.cumsum([0, *map(len, arrays)])
        _check_order(times, offsets, "spike")
        return cls(times, offsets)

    @property
    def units(self) -> int:
        return len(self.offsets) - 1

    def owners(self) -> np.ndarray:
        """Return the unit of each time."""
        return np.repeat(np.arange(self.units), np.diff(self.offsets))


Trains = Mapping[str, Any] | FlatTrains | Sequence[ArrayLike]


class ReadTimes(NamedTuple):
    """Unit ``u`` fills rows ``offsets[u]:offsets[u + 1]``, at times from ``times[starts[u]]`` on.

    Units that are read together share their times, so that a long grid is held only once.
    """

    times: np.ndarray
    starts: np.ndarray
    offsets: np.ndarray

    @classmethod
    def on_grid(cls, times: ArrayLike, units: int) -> Self:
        """From one row of times for all units, or one row for each."""
        grid = np.ascontiguousarray(times, np.float64)
        if grid.ndim > 2 or (grid.ndim == 2 and len(grid) != units):
            raise InputError(
                f"Read times have shape {grid.shape}; give (reads,) or ({units}, reads)."
            )
        offsets = np.arange(units + 1) * grid.shape[-1]
        _check_order(grid.ravel(), offsets if grid.ndim == 2 else offsets[:1], "read")
        return cls(grid.ravel(), offsets[:-1] * (grid.ndim == 2), offsets)

    def spelled_out(self) -> FlatTrains:
        """Return the time of every row."""
        shifts = np.repeat(self.starts - self.offsets[:-1], np.diff(self.offsets))
        return FlatTrains(self.times[np.arange(self.offsets[-1]) + shifts], self.offsets)


def _check_order(times: np.ndarray, offsets: np.ndarray, what: str) -> None:
    if not np.isfinite(times).all():
        raise InputError(f"A {what} time is {times[~np.isfinite(times)][0]}.")
    falls = np.flatnonzero(times[1:] < times[:-1]) + 1
    within = falls[offsets[np.searchsorted(offsets, falls, side="right") - 1] != falls]
    if len(within):
        before, after = times[within[0] - 1 : within[0] + 1]
        raise InputError(f"Sort the {what} times: {after} s comes after {before} s.")
