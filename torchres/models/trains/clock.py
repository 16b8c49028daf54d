"""The door of a live stream: which chunks are admitted, and which reads fall due."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from torchres.checks import finite, whole
from torchres.errors import InputError, unknown_name
from torchres.signals import SpikeTrains

MOST_UNITS = 50_000
MOST_READS = 50_000_000
"""Reads times rows, in one push."""

# A clock that has run for longer than this at the first push did not start with the recording.
_LATEST_START_FROM_ZERO = 3600.0


class Chunk(NamedTuple):
    """Admitted spikes, flat and in the stream's order of units, and the reads that they precede."""

    times: np.ndarray
    offsets: np.ndarray
    read_times: np.ndarray
    horizons: np.ndarray
    """Each read sees the spikes before its horizon: its own time, less a margin for rounding."""


class ReadClock:
    """Reads fall on the multiples of `interval` that follow `start`, however chunks are cut.

    Unless it is given, `start` is zero, or the first time pushed if that is negative or more than
    an hour in. Spikes of the first chunk that precede `start` are history, and get no read.
    """

    def __init__(self, units: Iterable[Any] | int, interval: float, start: float | None = None):
        self.units = _unit_names(units)
        self.interval = interval
        self.rows = len(self.units)
        """Rows of output for each read: a stream that labels groups of units sets its own."""
        self.now = -math.inf
        self._start = None if start is None else _seconds("start", start)
        self._positions = {unit: row for row, unit in enumerate(self.units)}
        if len(self._positions) < len(self.units):
            twice = next(
                unit for row, unit in enumerate(self.units) if self._positions[unit] != row
            )
            raise InputError(f"Two units are named {twice!r}. Give each its own name.")
        self._latest = np.full(len(self.units), -np.inf)

    def admit(self, spikes: Mapping[Any, Any], until: float | None = None) -> Chunk:
        """Move the clock to `until`, by default the chunk's end. An error changes nothing."""
        if not isinstance(spikes, SpikeTrains):
            spikes = SpikeTrains(spikes)
        if until is None and not len(spikes.times) and not spikes.duration:
            raise InputError("A chunk with no spike needs until=, the time that it reaches.")
        until = spikes.end if until is None else _seconds("until", until)
        rows = self._row_of_each_spike(spikes)
        self._check_order(spikes.times, rows, until)
        start = self._first_time(spikes, until) if self._start is None else self._start
        read_times = self._due(max(start, self.now), until)

        # A spike on the edge of two chunks may come in both.
        fresh = np.flatnonzero(spikes.times > self._latest[rows])
        if spikes.units != self.units:
            fresh = fresh[np.argsort(rows[fresh], kind="stable")]
        times, rows = spikes.times[fresh], rows[fresh]
        self._start, self.now = start, max(self.now, until)
        np.maximum.at(self._latest, rows, times)
        offsets = np.searchsorted(rows, np.arange(len(self.units) + 1))
        return Chunk(times, offsets, read_times, read_times - 2 * _margin(read_times))

    def _row_of_each_spike(self, spikes: SpikeTrains) -> np.ndarray:
        if spikes.units == self.units:
            return np.repeat(np.arange(len(self.units)), spikes.counts)
        try:
            rows = np.fromiter(
                map(self._positions.__getitem__, spikes.units), np.int64, len(spikes)
            )
        except KeyError as error:
            raise unknown_name("streamed unit", error.args[0], self.units) from None
        return np.repeat(rows, spikes.counts)

    def _check_order(self, times: np.ndarray, rows: np.ndarray, until: float) -> None:
        margin = _margin(until)
        back = f"goes back in time: the stream has reached {self.now} s. Push chunks in order."
        if until < self.now - margin:
            raise InputError(f"until={until} {back}")
        if len(times) and times.min() < self.now - margin:
            unit = self.units[rows[times.argmin()]]
            raise InputError(f"The spike of unit {unit!r} at {times.min()} s {back}")
        if len(times) and times.max() > until + margin:
            raise InputError(
                f"Unit {self.units[rows[times.argmax()]]!r} has a spike at {times.max()} s, after "
                f"until={until}. Keep it for the next chunk, or raise until."
            )

    @staticmethod
    def _first_time(spikes: SpikeTrains, until: float) -> float:
        first = float(spikes.times.min(initial=until))
        return 0.0 if 0 <= first <= _LATEST_START_FROM_ZERO else first

    def _due(self, after: float, until: float) -> np.ndarray:
        first, last = (math.floor((t + _margin(t)) / self.interval) for t in (after, until))
        if (last - first) * self.rows > MOST_READS:
            raise InputError(
                f"From {after} to {until} s, {self.rows:,} rows have "
                f"{(last - first) * self.rows:,} reads; the limit at one time is "
                f"{MOST_READS:,}. Take fewer units or a shorter time, give times in seconds, and "
                "set start= if the recording does not begin at zero."
            )
        return np.arange(first + 1, last + 1) / (1 / self.interval)


def check_unit_count(count: int) -> None:
    if count > MOST_UNITS:
        raise InputError(
            f"{count:,} units are over the limit of {MOST_UNITS:,}. Take them in parts."
        )


def _unit_names(units: Iterable[Any] | int) -> tuple[str, ...]:
    if not isinstance(units, Iterable):
        count = whole("A count of units", units, least=0)
        check_unit_count(count)
        units = range(count)
    names = (units,) if isinstance(units, str) else tuple(map(str, units))
    check_unit_count(len(names))
    if not names:
        raise InputError("A stream needs at least one unit.")
    return names


def _seconds(name: str, value: Any) -> float:
    if abs(finite(name, value)) >= 1e12:
        raise InputError(f"{name} must be a time in seconds, and {value:g} is too far off for one.")
    return float(value)


def _margin(time: Any) -> Any:
    """Times this close are one time: a sum of many steps of 0.02 s is no exact multiple of it."""
    return 1e-7 + 1e-15 * abs(time)
