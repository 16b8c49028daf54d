"""Spike times of many units, in seconds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from torchres.errors import InputError, unknown_name
from torchres.signals.arrays import as_seconds

if TYPE_CHECKING:
    import pandas as pd


class SpikeTrains(Mapping[str, np.ndarray]):
    """A mapping from unit name to sorted, distinct, finite spike times in seconds.

    A unit may have no spike. `start` and `end` bound the recording, and default to its first and
    last spike. Kernels read the flat form: unit `u` is `times[offsets[u]:offsets[u + 1]]`.
    """

    units: tuple[str, ...]
    times: np.ndarray
    offsets: np.ndarray
    start: float
    end: float

    def __init__(
        self, trains: Mapping[Any, Any], start: float | None = None, end: float | None = None
    ) -> None:
        if not isinstance(trains, Mapping):
            raise InputError(
                "SpikeTrains takes a mapping from unit name to spike times, such as "
                f"{{'a': [0.1, 0.2]}}, not a {type(trains).__name__}. See torchres.read_spikes."
            )
        arrays = [_one_train(unit, times) for unit, times in trains.items()]
        offsets = np.cumsum([0, *map(len, arrays)])
        self._adopt(trains, np.concatenate([np.empty(0), *arrays]), offsets, start, end)

    @classmethod
    def from_flat(
        cls,
        units: Iterable[Any],
        times: np.ndarray,
        offsets: np.ndarray,
        start: float | None = None,
        end: float | None = None,
    ) -> Self:
        """From the flat form, with no loop over units."""
        spikes = cls.__new__(cls)
        spikes._adopt(units, np.array(times, dtype=np.float64), offsets, start, end)
        return spikes

    @classmethod
    def from_events(
        cls,
        units: Sequence[Any],
        unit_index: np.ndarray,
        times: np.ndarray,
        start: float | None = None,
        end: float | None = None,
    ) -> Self:
        """From one row per spike: `units[unit_index[k]]` fired at `times[k]`."""
        counts = np.bincount(unit_index, minlength=len(units))
        # NumPy's stable sort is a linear radix sort on keys of up to 16 bits.
        order = np.argsort(unit_index.astype(np.min_scalar_type(len(units))), kind="stable")
        spikes = cls.__new__(cls)
        spikes._adopt(
            units, np.asarray(times, np.float64)[order], np.cumsum([0, *counts]), start, end
        )
        return spikes

    def _adopt(
        self,
        units: Iterable[Any],
        times: np.ndarray,
        offsets: np.ndarray,
        start: float | None,
        end: float | None,
    ) -> None:
        self.units = tuple(map(str, units))
        if len(set(self.units)) < len(self.units):
            twice = next(unit for unit in self.units if self.units.count(unit) > 1)
            raise InputError(f"Two units are named {twice!r}. Give each its own name.")
        if not np.isfinite(times).all():
            spike = np.flatnonzero(~np.isfinite(times))[0]
            unit = self.units[np.searchsorted(offsets, spike, side="right") - 1]
            raise InputError(f"Unit {unit!r} has a spike time of {times[spike]}.")
        self.times, self.offsets = _sorted_and_distinct(times, np.asarray(offsets, dtype=np.int64))
        first, last = (times.min(), times.max()) if len(times) else (start or 0.0, start or 0.0)
        self.start = float(first if start is None else start)
        self.end = float(last if end is None else end)
        if self.start > first or self.end < last:
            raise InputError(
                f"Spikes from {first} to {last} s lie outside the recording, which is said to run "
                f"from {self.start} to {self.end} s."
            )

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {unit: position for position, unit in enumerate(self.units)}

    def __getitem__(self, unit: Any) -> np.ndarray:
        position = self._positions.get(str(unit))
        if position is None:
            raise unknown_name("unit", unit, self.units)
        train = self.times[self.offsets[position] : self.offsets[position + 1]]
        train.flags.writeable = False
        return train

    def __contains__(self, unit: object) -> bool:
        return str(unit) in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self.units)

    def __len__(self) -> int:
        return len(self.units)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, SpikeTrains)
            and set(self.units) == set(other.units)
            and all(np.array_equal(times, other[unit]) for unit, times in self.items())
        )

    def __repr__(self) -> str:
        return (
            f"SpikeTrains({len(self):,} units, {len(self.times):,} spikes, "
            f"{self.start:.10g} to {self.end:.10g} s)"
        )

    @property
    def counts(self) -> np.ndarray:
        """The number of spikes of each unit."""
        return np.diff(self.offsets)

    @property
    def duration(self) -> float:
        return self.end - self.start

    def select(self, units: Iterable[Any]) -> "SpikeTrains":
        """The named units, in the order given, over the same recording."""
        names = [units] if isinstance(units, str) else units
        return SpikeTrains({unit: self[unit] for unit in names}, self.start, self.end)

    def between(self, start: float, end: float) -> "SpikeTrains":
        """Every unit's spikes with `start <= time < end`."""
        if not start <= end:
            raise InputError(f"The time range ends at {end} s, before its start at {start} s.")
        kept = np.flatnonzero((self.times >= start) & (self.times < end))
        offsets = np.searchsorted(kept, self.offsets)
        start = min(self.start, end) if np.isinf(start) else start
        end = max(self.end, start) if np.isinf(end) else end
        return SpikeTrains.from_flat(self.units, self.times[kept], offsets, start, end)

    def to_frame(self) -> "pd.DataFrame":
        """One row per spike, under `unit` and `time_s`."""
        import pandas as pd

        units = np.array(self.units, dtype=object).repeat(self.counts)
        return pd.DataFrame({"unit": units, "time_s": self.times})


def _one_train(unit: Any, times: Any) -> np.ndarray:
    if type(times) is np.ndarray and times.ndim == 1 and times.dtype == np.float64:
        return times
    train = as_seconds(times, f"The spike times of unit {unit!r}")
    if train.ndim > 1 and train.size not in (0, max(train.shape)):
        raise InputError(f"Unit {unit!r} has shape {train.shape}; give it one list of times.")
    return train.ravel()


def _sorted_and_distinct(times: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort each unit and count a repeated time once. Trains already in order cost one pass."""
    suspects = np.flatnonzero(times[1:] <= times[:-1]) + 1
    owners = np.searchsorted(offsets, suspects, side="right") - 1
    disordered = np.unique(owners[offsets[owners] != suspects])
    if not len(disordered):
        return times, offsets
    trains = np.split(times, offsets[1:-1])
    for unit in disordered:
        trains[unit] = np.unique(trains[unit])
    return np.concatenate(trains), np.cumsum([0, *map(len, trains)])
