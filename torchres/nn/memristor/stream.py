"""A reservoir's devices, carried from one chunk of spikes to the next."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from torchres.compiled import in_parallel
from torchres.errors import InputError
from torchres.nn.memristor.events import FlatTrains, ReadTimes, Trains
from torchres.nn.memristor.kernels import follow_pulses
from torchres.nn.memristor.kinetics import Kinetics
from torchres.nn.memristor.noise import Source
from torchres.nn.memristor.waveform import host_array

# A last spike so long ago that every device is at rest, yet finite, so that times subtract.
_LONG_AGO = 1e300
# Times that are meant to be equal may differ by this much, in seconds.
_ROUNDING = 1e-6
# Below this many device updates, handing work to another thread costs more than it saves.
_UPDATES_PER_THREAD = 200_000


class ReservoirStream:
    """The compiled simulation of a fixed number of units. Chunks give what one pass gives.

    Each push must hold nothing earlier than a spike or a read of the same unit in a past push.
    """

    def __init__(
        self,
        kinetics: Kinetics,
        scales: tuple[Tensor, Tensor],
        timing: tuple[float, float],
        variability: Callable[[Source, np.ndarray, np.ndarray], np.ndarray | None],
        measure: Callable[[Tensor, np.ndarray | None], Tensor],
    ) -> None:
        """Each is the reservoir's of that name. `timing` is its level duration and read interval."""
        self._settings = [*map(host_array, (*kinetics, *scales)), *timing]
        self._variability, self._measure, self._place = variability, measure, scales[0].device
        self._units, self._size = units, size = scales[0].shape
        self._states, self._pulse_gains = np.zeros((2, units, size))
        self._clocks = np.tile([-_LONG_AGO, _LONG_AGO], (units, 1))
        self._spikes_seen = np.zeros(units, np.int64)
        self._reads_done = np.zeros(units, np.int64)

    def push(self, trains: Trains, read_times: ArrayLike) -> Tensor:
        """Take the next spikes, and return the reads as float32 ``(units, reads, devices)``."""
        reads = ReadTimes.on_grid(read_times, self._units)
        rows = self.advance(FlatTrains.of(trains), reads, torch.float32)
        return rows.view(self._units, np.shape(np.atleast_1d(read_times))[-1], rows.shape[1])

    def before_spikes(self, trains: Trains) -> Tensor:
        """Take the next spikes, and read just before each: float32 ``(spikes, devices)``."""
        spikes = FlatTrains.of(trains)
        reads = ReadTimes(spikes.times, spikes.offsets[:-1], spikes.offsets)
        return self.advance(spikes, reads, torch.float32)

    def advance(self, spikes: FlatTrains, reads: ReadTimes, dtype: torch.dtype) -> Tensor:
        """Return the reservoir's output with one row for each read."""
        if spikes.units != self._units:
            raise InputError(f"This stream has {self._units} units, but got {spikes.units}.")
        self._require_later(spikes.times, spikes.offsets[:-1], spikes.offsets)
        if reads.times is not spikes.times:
            self._require_later(*reads)
        cycles = self._variability(Source.CYCLE, spikes.offsets, self._spikes_seen)
        # NumPy asks the system for huge pages, which fill several times faster than torch's.
        precision = np.float64 if dtype == torch.float64 else np.float32
        out = np.empty((reads.offsets[-1], self._size), precision)
        arguments: tuple[Any, ...] = (
            *spikes,
            np.empty((0, 0), np.float32) if cycles is None else cycles,
            *reads,
            *self._settings,
            self._states,
            self._pulse_gains,
            self._clocks,
            out,
            (1,) if self._size == 1 else (),
        )
        updates = out.size + 4 * len(spikes.times) * self._size
        grain = _UPDATES_PER_THREAD * self._units // max(updates, 1)
        in_parallel(lambda first, last: follow_pulses(first, last, *arguments), self._units, grain)

        noise = self._variability(Source.READ, reads.offsets, self._reads_done)
        if cycles is not None or noise is not None:
            self._spikes_seen += np.diff(spikes.offsets)
            self._reads_done += np.diff(reads.offsets)
        with torch.no_grad():
            states = torch.from_numpy(out).to(self._place)
            return self._measure(states, noise).to(dtype)

    def _require_later(self, times: np.ndarray, starts: np.ndarray, offsets: np.ndarray) -> None:
        units = np.flatnonzero(offsets[1:] > offsets[:-1])
        firsts, (onsets, elapsed) = times[starts[units]], self._clocks[units].T
        for row in np.flatnonzero(firsts - onsets < elapsed - _ROUNDING)[:1]:
            raise InputError(
                f"Unit {units[row]} is already at {onsets[row] + elapsed[row]:.10g} s, so it cannot "
                f"take a spike or a read at {firsts[row]:.10g} s."
            )
