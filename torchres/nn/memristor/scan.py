"""The simulation in torch: differentiable in the device's parameters, on any torch device."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from torchres.nn.memristor.events import FlatTrains
from torchres.nn.memristor.kinetics import Kinetics

# Maps the states before the chosen steps to the states after them.
Step = Callable[[Tensor, np.ndarray], Tensor]


def scan_pulses(
    kinetics: Kinetics,
    speeds: Tensor,
    gains: Tensor,
    hold: float,
    spikes: FlatTrains,
    reads: FlatTrains,
) -> Tensor:
    """Return the states at the reads, shape ``(reads, devices)``.

    ``speeds`` scales the relaxation and ``gains`` the drive; each has a row for every spike.
    """
    rest, drive = kinetics

    def since_spike(state: Tensor, spike: np.ndarray, elapsed: np.ndarray) -> Tensor:
        time = torch.as_tensor(elapsed, device=state.device)[:, None]
        resting = speeds[spike, :, None] * rest
        for level, row in enumerate(drive):
            held = (time - level * hold).clamp(0, hold)
            state = advance(state, resting + gains[spike, :, None] * row, held)
        return advance(state, resting, (time - len(drive) * hold).clamp(min=0))

    ranks = np.arange(len(spikes.times)) - spikes.offsets[spikes.owners()]
    gaps = np.diff(spikes.times, prepend=0.0)
    at_spikes = accumulate(
        lambda state, spike: since_spike(state, spike - 1, gaps[spike]),
        torch.zeros_like(speeds),
        ranks,
        affine=len(rest) == 2,
    )
    # Complex numbers sort by real part and then by imaginary part: here by unit, then by time.
    keys = spikes.owners() + 1j * spikes.times
    latest = np.searchsorted(keys, reads.owners() + 1j * reads.times) - 1
    rows = np.flatnonzero(latest >= spikes.offsets[reads.owners()])
    latest = latest[rows]
    states = speeds.new_zeros(len(reads.times), speeds.shape[1])
    states[rows] = since_spike(at_spikes[latest], latest, reads.times[rows] - spikes.times[latest])
    return states


def scan_waveform(kinetics: Kinetics, durations: Tensor, initial: Tensor) -> Tensor:
    """Return the initial state, then the state at the end of each level of a waveform."""
    rates = kinetics.rest + kinetics.drive
    return accumulate(
        lambda state, index: advance(state, rates[index - 1], durations[index - 1]),
        initial.expand(len(durations) + 1),
        np.arange(len(durations) + 1),
        affine=len(kinetics.rest) == 2,
    )


def accumulate(step: Step, initial: Tensor, ranks: np.ndarray, affine: bool) -> Tensor:
    """Return ``x[i] = step(x[i - 1], i)``, starting afresh from ``initial[i]`` at each rank 0."""
    states, longest = initial.clone(), int(ranks.max(initial=0))
    if not affine:
        for rank in range(1, longest + 1):
            index = np.flatnonzero(ranks == rank)
            states[index] = step(states[index - 1], index)
        return states
    # Affine steps compose, so doubling the span finishes in a logarithmic number of passes.
    index = np.flatnonzero(ranks)
    from_zero = step(torch.zeros_like(states[index]), index)
    slopes = torch.zeros_like(states)
    slopes[index] = step(torch.ones_like(from_zero), index) - from_zero
    states[index] = from_zero
    for doubling in range(longest.bit_length()):
        span = 2**doubling
        states = torch.cat([states[:span], states[span:] + slopes[span:] * states[:-span]])
        slopes = torch.cat([slopes[:span], slopes[span:] * slopes[:-span]])
    return states


def advance(state: Tensor, rates: Tensor, duration: Tensor) -> Tensor:
    """Solve exactly for a rate that is linear between the nodes along the last axis of `rates`."""
    pieces = rates.shape[-1] - 1
    if pieces == 1:
        decay = rates[..., 0] - rates[..., 1]
        return state - torch.expm1(-decay * duration) * (rates[..., 0] / decay - state)
    piece = (state.detach().sqrt() * pieces).long().clamp(max=pieces - 1)
    for _ in range(pieces + 1):
        low, high = (piece.double() / pieces) ** 2, ((piece.double() + 1) / pieces) ** 2
        at_low, at_high = (rates.gather(-1, (piece + end)[..., None])[..., 0] for end in (0, 1))
        slope = (at_high - at_low) / (high - low)
        slope = torch.where(slope.abs() < 1e-100, 1e-100, slope)
        rate = at_low + slope * (state - low)
        rising = rate > 0
        reaches = rate * torch.where(rising, at_high, at_low) > 0
        distance = torch.where(reaches, torch.where(rising, high, low) - state, 0)
        crossing = torch.log1p(slope * distance / torch.where(reaches, rate, 1)) / slope
        crosses = reaches & (crossing < duration)
        spent = torch.where(crosses, crossing, duration)
        state = state + rate * torch.expm1((slope * spent).clamp(max=700)) / slope
        following = piece + torch.where(rising, 1, -1) * crosses
        piece = following.clamp(0, pieces - 1)
        duration = torch.where(following == piece, duration - spent, 0)
        if not crosses.any():
            break
    return state.clamp(0, 1)
