"""Running correlations between two units' devices, at every time scale of a bank."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from torchres.compiled import in_parallel, kernel, runs_in_torch

# A device's baseline follows it this many times more slowly than the device relaxes.
_BASELINE_LAG = 3.0
_LONGEST_MEMORY = 900.0
# Added to every signal and product. In a long silence it takes correlations to zero, and it
# keeps decaying sums out of the subnormal range, where arithmetic is a hundred times slower.
_FLOOR = 1e-15
_LEAST_POWER = 1e-10


class Moments(NamedTuple):
    """All that `RunningCoherence` remembers of the past."""

    baseline: Tensor  # (units, devices)
    power: Tensor  # (units, memories, devices)
    products: Tensor  # (pairs, 2, memories, devices): in step, and a quarter cycle apart


class RunningCoherence(nn.Module):
    """Features of pairs of units that do not change when a pair's two units are swapped.

    Each device's state is compressed by a square root, so that large bursts do not drown small
    ones, and loses its running baseline: a band-pass around the device's relaxation time. For
    each band, and each of `memories` (in relaxation times), a pair has the running correlation
    of its two signals and the size of their correlation at a lag. It also has the smaller and
    the larger of its units' signal strengths, which say which bands carry the firing.
    """

    baseline_gain: Tensor
    memory_gain: Tensor

    def __init__(
        self,
        relaxation_times: Sequence[float],
        read_interval: float,
        reads_per_step: int,
        memories: Sequence[float],
    ) -> None:
        super().__init__()
        self.reads_per_step = reads_per_step
        reads = torch.tensor(relaxation_times, dtype=torch.float64) / read_interval
        spans = torch.tensor(memories, dtype=torch.float64)[:, None] * reads
        steps = spans.clamp(max=_LONGEST_MEMORY / read_interval) / reads_per_step
        baseline_gain = -torch.expm1(-1 / (_BASELINE_LAG * reads))
        self.register_buffer("baseline_gain", baseline_gain.float(), persistent=False)
        self.register_buffer("memory_gain", -torch.expm1(-1 / steps).float(), persistent=False)

    @property
    def features(self) -> int:
        memories, devices = self.memory_gain.shape
        return (2 * memories + 4) * devices

    def at_rest(self, units: int, pairs: int) -> Moments:
        """The moments of units that have never fired."""
        zeros, shape = self.memory_gain.new_zeros, self.memory_gain.shape
        return Moments(zeros(units, shape[1]), zeros(units, *shape), zeros(pairs, 2, *shape))

    def forward(
        self, states: Tensor, pairs: Tensor, wanted: Tensor, moments: Moments | None = None
    ) -> tuple[Tensor, Moments]:
        """A row of features for each true cell of `wanted` (pairs, steps), and the new moments.

        `states` is (units, steps * reads_per_step, devices), and `pairs` (pairs, 2) indexes units.
        """
        moments = moments or self.at_rest(len(states), len(pairs))
        signal = (states.to(self.memory_gain.dtype) + _FLOOR).sqrt_()
        signal = signal.unflatten(1, (-1, self.reads_per_step))
        compiled = signal.dtype == torch.float32 and not runs_in_torch(signal.device, signal)
        follow = self._compiled if compiled else self._eager
        correlations, powers, moments = follow(signal, pairs, wanted, moments)
        return torch.cat([correlations, powers.log() * 0.25 + 2], 1), moments

    def _eager(
        self, signal: Tensor, pairs: Tensor, wanted: Tensor, moments: Moments
    ) -> tuple[Tensor, Tensor, Moments]:
        baselines, baseline = _follow(signal.flatten(1, 2), self.baseline_gain, moments.baseline)
        bands = signal - baselines.view_as(signal)
        squares = bands.square().mean(2)[:, :, None] + _FLOOR
        powers, power = _follow(squares, self.memory_gain, moments.power)
        one, other = bands[pairs.T]
        lagged = one * _slower(other) - _slower(one) * other
        instant = torch.stack([(one * other).mean(2), lagged.mean(2)], 2)[:, :, :, None] + _FLOOR
        sums, products = _follow(instant, self.memory_gain, moments.products)
        sums, both = sums[wanted], powers[pairs.T][:, wanted] + _LEAST_POWER
        joint = (both[0] * both[1]).rsqrt()
        correlations = torch.cat([sums[:, 0] * joint, sums[:, 1].abs() * joint], 1).flatten(1)
        ends = both[:, :, [0, -1]].flatten(2)
        return (
            correlations,
            torch.cat([ends.amin(0), ends.amax(0)], 1),
            Moments(baseline, power, products),
        )

    def _compiled(
        self, signal: Tensor, pairs: Tensor, wanted: Tensor, moments: Moments
    ) -> tuple[Tensor, Tensor, Moments]:
        moments = Moments(*(moment.clone() for moment in moments))
        baseline, power, products = (moment.numpy() for moment in moments)
        bands, gain = signal.contiguous().numpy(), self.memory_gain.numpy()
        units, steps, _, devices = bands.shape
        powers = np.empty((units, steps, *gain.shape), np.float32)
        _band_pass(bands, self.baseline_gain.numpy(), gain, baseline, power, powers)
        members, asked = pairs.contiguous().numpy(), wanted.contiguous().numpy()
        rows = np.append(0, asked.sum(1).cumsum())
        out = np.empty((rows[-1], 2 * len(gain) + 4, devices), np.float32)

        def work(start: int, stop: int) -> None:
            share = members[start:stop], asked[start:stop], products[start:stop]
            _correlate(bands, powers, gain, *share, out[rows[start] : rows[stop]])

        in_parallel(work, len(pairs), grain=1 + 4096 // max(steps, 1))
        features = torch.from_numpy(out)
        return features[:, :-4].flatten(1), features[:, -4:].flatten(1), moments


def _slower(bands: Tensor) -> Tensor:
    """Each band's slower neighbour, which lags it. The slowest band stands for its own."""
    return torch.cat([bands[..., 1:], bands[..., -1:]], -1)


def _follow(values: Tensor, gain: Tensor, level: Tensor) -> tuple[Tensor, Tensor]:
    """The exponential moving average along axis 1, and its last value."""
    levels = [level]
    for value in values.unbind(1):
        levels.append(levels[-1] + gain * (value - levels[-1]))
    return torch.stack(levels, 1)[:, 1:], levels[-1]


@kernel
def _band_pass(
    signal: np.ndarray,
    baseline_gain: np.ndarray,
    gain: np.ndarray,
    baseline: np.ndarray,
    power: np.ndarray,
    powers: np.ndarray,
) -> None:
    """Take each signal's baseline off it, in place, and follow its power."""
    units, steps, reads, devices = signal.shape
    share, squares = np.float32(1 / reads), np.empty(devices, np.float32)
    for unit in range(units):
        for step in range(steps):
            squares[:] = _FLOOR
            for read in range(reads):
                for device in range(devices):
                    value, level = signal[unit, step, read, device], baseline[unit, device]
                    level += baseline_gain[device] * (value - level)
                    baseline[unit, device], signal[unit, step, read, device] = level, value - level
                    squares[device] += share * (value - level) * (value - level)
            for memory in range(len(gain)):
                for device in range(devices):
                    held = power[unit, memory, device]
                    held += gain[memory, device] * (squares[device] - held)
                    power[unit, memory, device] = powers[unit, step, memory, device] = held


@kernel
def _correlate(
    bands: np.ndarray,
    powers: np.ndarray,
    gain: np.ndarray,
    pairs: np.ndarray,
    wanted: np.ndarray,
    products: np.ndarray,
    out: np.ndarray,
) -> None:
    _, steps, reads, devices = bands.shape
    share, floor, least = np.float32(1 / reads), np.float32(_FLOOR), np.float32(_LEAST_POWER)
    memories, row = len(gain), 0
    for pair in range(len(pairs)):
        # Unsigned indices spare a test for wrapping around at every load.
        one, other = np.uint64(pairs[pair, 0]), np.uint64(pairs[pair, 1])
        for step in range(steps):
            for device in range(devices):
                slower = np.uint64(min(device + 1, devices - 1))
                together = ahead = behind = np.float32(0)
                for read in range(reads):
                    mine, yours = bands[one, step, read, device], bands[other, step, read, device]
                    together += mine * yours
                    ahead += mine * bands[other, step, read, slower]
                    behind += yours * bands[one, step, read, slower]
                together, lagged = together * share + floor, (ahead - behind) * share + floor
                for memory in range(memories):
                    rate = gain[memory, device]
                    for kind, value in enumerate((together, lagged)):
                        held = products[pair, kind, memory, device]
                        products[pair, kind, memory, device] = held + rate * (value - held)
            if not wanted[pair, step]:
                continue
            for memory in range(memories):
                for device in range(devices):
                    mine = powers[one, step, memory, device] + least
                    yours = powers[other, step, memory, device] + least
                    joint = np.float32(1) / np.sqrt(mine * yours)
                    lagged = abs(products[pair, 1, memory, device])
                    out[row, memory, device] = products[pair, 0, memory, device] * joint
                    out[row, memories + memory, device] = lagged * joint
            for end, memory in enumerate((0, memories - 1)):
                for device in range(devices):
                    mine = powers[one, step, memory, device] + least
                    yours = powers[other, step, memory, device] + least
                    out[row, 2 * memories + end, device] = min(mine, yours)
                    out[row, 2 * memories + 2 + end, device] = max(mine, yours)
            row += 1
