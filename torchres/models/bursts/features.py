"""What the burst detector's readout sees at each spike."""

import numpy as np
import torch
from torch import Tensor

from torchres.models.bursts.baseline import max_interval_spans
from torchres.models.bursts.roles import CONTINUES, OUTSIDE, roles_in
from torchres.nn.memristor import FlatTrains, MemristorReservoir

# Intervals on each side of a spike that the readout is given.
NEIGHBOURS = 4
# Spikes on each side over which the reads are averaged: the unit's usual way of firing.
CONTEXT = 48
# Spikes on each side over which the mean interval is taken, to tell a long burst from steady firing.
SPANS = (12, 48, 192)
# Stands for the interval before a unit's first spike and after its last, in seconds.
_LONGEST_INTERVAL = 100.0
_SHORTEST_INTERVAL = 5e-4


def feature_counts(reservoir: MemristorReservoir) -> tuple[int, int]:
    """Return the number of features, and how many at their end describe the firing around."""
    context = reservoir.size + 4 + 2 * len(SPANS)
    return 2 * reservoir.size + 3 * NEIGHBOURS + 2 + context, context


def spike_features(reservoir: MemristorReservoir, spikes: FlatTrains) -> Tensor:
    """Return one float32 row for each spike.

    It holds the bank's reads just before the spike, with time running forwards and backwards; the
    nearest intervals; and MaxInterval's verdict, since marks often follow that rule closely and a
    few hundred bursts do not teach its sharp thresholds. Then come averages over the spikes around.
    """
    reversed_spikes = FlatTrains(-spikes.times[::-1], len(spikes.times) - spikes.offsets[::-1])
    forwards = reservoir.stream(spikes.units).before_spikes(spikes)
    backwards = (
        reservoir.stream(spikes.units, reservoir.seed + 1).before_spikes(reversed_spikes).flip(0)
    )
    intervals = torch.from_numpy(_intervals(spikes).T).to(forwards)
    roles = roles_in(len(spikes.times), *max_interval_spans(spikes))
    verdict = torch.from_numpy(np.column_stack([roles != OUTSIDE, roles == CONTINUES])).to(forwards)
    context = _context((forwards + backwards) / 2, intervals[:, NEIGHBOURS], spikes)
    return torch.cat([forwards, backwards, intervals, verdict, *context], dim=1)


def _context(reads: Tensor, following: Tensor, spikes: FlatTrains) -> tuple[Tensor, ...]:
    """Return the usual reads and log interval, and how far mean intervals exceed that one.

    The excess is the same at any rate of firing: small for steady firing, and large for bursts.
    """
    logs, lasts = following.clone(), spikes.offsets[1:][np.diff(spikes.offsets) > 1] - 1
    logs[lasts] = logs[lasts - 1]
    powers = torch.stack([logs, (-logs / 2).exp(), logs.exp(), (2 * logs).exp()], dim=1)
    usual, typical, moments = _local_mean(torch.cat([reads, powers], 1), spikes).split(
        [reads.shape[1], 1, 3], dim=1
    )
    means = moments.clamp(min=_SHORTEST_INTERVAL**2).log() / moments.new_tensor([-0.5, 1, 2])
    paces = torch.from_numpy(_paces(spikes).T).to(reads)
    return usual, typical, (torch.cat([means, paces], dim=1) - typical).asinh()


def _local_mean(values: Tensor, spikes: FlatTrains) -> Tensor:
    index, owners = np.arange(len(values)), spikes.owners()
    low = torch.from_numpy(np.maximum(index - CONTEXT, spikes.offsets[owners])).to(values.device)
    high = torch.from_numpy(np.minimum(index + CONTEXT + 1, spikes.offsets[owners + 1])).to(low)
    sums = torch.nn.functional.pad(values.double(), (0, 0, 1, 0)).cumsum_(0)
    return (sums.index_select(0, high) - sums.index_select(0, low)).float() / (high - low)[:, None]


def _paces(spikes: FlatTrains) -> np.ndarray:
    """Return the log of the mean interval over each span after a spike, then before it."""
    index, owners, times = np.arange(len(spikes.times)), spikes.owners(), spikes.times
    first, last = spikes.offsets[owners], spikes.offsets[owners + 1] - 1
    paces = np.empty((2 * len(SPANS), len(times)), np.float32)
    for row, span in enumerate([*SPANS, *np.negative(SPANS)]):
        # Near an end of the train the window slides inwards, keeping its length.
        far = (index + span).clip(first, last)
        near = (far - span).clip(first, last)
        paces[row] = np.abs(times[far] - times[near]) / np.abs(far - near).clip(1)
    return np.log(paces.clip(_SHORTEST_INTERVAL, _LONGEST_INTERVAL))


def _intervals(spikes: FlatTrains) -> np.ndarray:
    """Return the log of each interval near a spike; then, for each size of group, that of the
    longest interval in the tightest group that has the spike in it."""
    # Units are set NEIGHBOURS slots apart, so that no window reaches into the next one.
    slots = np.arange(len(spikes.times)) + NEIGHBOURS * spikes.owners()
    padded = np.full(len(spikes.times) + NEIGHBOURS * (spikes.units + 2) + 1, np.nan)
    padded[slots + NEIGHBOURS] = spikes.times
    intervals = np.fmin(np.diff(padded), _LONGEST_INTERVAL).clip(_SHORTEST_INTERVAL)
    logs = np.log(intervals.astype(np.float32))
    around = logs[slots + np.arange(2 * NEIGHBOURS)[:, None]]
    longest, tightest = around, []
    for size in range(1, NEIGHBOURS + 1):
        tightest.append(longest[NEIGHBOURS - size : NEIGHBOURS + 1].min(axis=0))
        longest = np.maximum(longest[:-1], longest[1:])
    return np.concatenate([around, tightest])
