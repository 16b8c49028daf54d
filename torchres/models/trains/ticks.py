"""Driving a bank that is read on a fixed clock, and collecting a model's answers."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from torchres.compiled.thread_limits import torch_threads
from torchres.models.trains.clock import Chunk
from torchres.models.trains.groups import Group
from torchres.models.trains.stream import Answers
from torchres.nn.memristor import FlatTrains, MemristorReservoir

Scorer = Callable[[Tensor, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From the next states (units, nodes, devices) and spike counts (units, reads), to whether each
group is answered at each read (groups, reads), and the probabilities (answers, classes) there."""

# Reads times groups in one block, which keeps the work in the processor's cache.
_BLOCK = 1 << 15
_FEWEST_READS = 16


class Ticks:
    """A model's memory of `groups` among `units`. Only units in a group are simulated."""

    def __init__(
        self,
        reservoir: MemristorReservoir,
        nodes_per_read: int,
        classes: int,
        scorer: Callable[[int, list[list[int]]], Scorer],
        units: Sequence[str],
        groups: Sequence[Group],
    ) -> None:
        needed = sorted({unit for group in groups for unit in group})
        banks = {unit: bank for bank, unit in enumerate(needed)}
        self._bank_of = np.array([banks.get(unit, -1) for unit in units])
        self._units, self._groups, self._classes = len(banks), len(groups), classes
        self._banks = reservoir.stream(len(banks))
        self._lags = reservoir.read_interval * np.arange(nodes_per_read)[::-1]
        # Members go in order of name, so the order in which they were given cannot matter.
        self._score = scorer(len(banks), [sorted(map(banks.__getitem__, g)) for g in groups])
        self._waiting = np.empty(0), np.empty(0, np.int64)

    @torch.no_grad()
    def __call__(self, chunk: Chunk) -> Answers:
        """Each group's answers, timed just before the reads of `chunk` that they belong to."""
        cells, shares = [np.empty((0, 2), np.int64)], [np.empty((0, self._classes), np.float32)]
        for start, pulses, counts in self._blocks(chunk):
            nodes = chunk.horizons[start : start + counts.shape[1], None] - self._lags
            # Waking a second thread costs a live push more than it saves.
            with torch_threads(1 if counts.shape[1] < _FEWEST_READS else torch.get_num_threads()):
                answered, probabilities = self._score(
                    self._banks.push(pulses, nodes.ravel()), counts
                )
            cells.append(np.argwhere(answered) + np.array([0, start]))
            shares.append(probabilities)
        groups, reads = np.concatenate(cells).T
        order = np.argsort(groups, kind="stable")
        offsets = np.searchsorted(groups[order], np.arange(self._groups + 1))
        times = np.nextafter(chunk.horizons, -np.inf)[reads[order]]
        return times, offsets, np.concatenate(shares)[order]

    def _blocks(self, chunk: Chunk) -> Iterator[tuple[int, FlatTrains, np.ndarray]]:
        """For each run of reads: its first, its spikes, and their counts (units, reads).

        Spikes after the last read wait for the next chunk.
        """
        banks = self._bank_of.repeat(np.diff(chunk.offsets))
        times = np.concatenate([self._waiting[0], chunk.times[banks >= 0]])
        banks = np.concatenate([self._waiting[1], banks[banks >= 0]])
        reads = np.searchsorted(chunk.horizons, times, side="right")
        total, units = len(chunk.horizons), self._units
        self._waiting = times[reads == total], banks[reads == total]
        size = max(_BLOCK // max(self._groups, units), _FEWEST_READS)
        starts = range(0, total, size)
        keys = np.where(reads < total, reads // size, len(starts)) * units + banks
        order = np.argsort(keys, kind="stable")
        edges = np.searchsorted(keys[order], np.arange(len(starts) * units + 1))
        for block, start in enumerate(starts):
            offsets = edges[block * units : (block + 1) * units + 1]
            own, length = order[offsets[0] : offsets[-1]], min(size, total - start)
            counts = np.bincount(banks[own] * length + reads[own] - start, minlength=units * length)
            yield start, FlatTrains(times[own], offsets - offsets[0]), counts.reshape(units, length)
