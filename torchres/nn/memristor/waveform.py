"""One device under any voltage waveform."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from torchres.checks import finite
from torchres.compiled import runs_in_torch
from torchres.errors import InputError
from torchres.nn.memristor.device import Memristor, check_memristor
from torchres.nn.memristor.kernels import follow_waveform
from torchres.nn.memristor.kinetics import PIECES, Kinetics, pieces_needed, tabulate
from torchres.nn.memristor.scan import scan_waveform

# Bounds the tables of a long waveform to a few megabytes.
_BLOCK_ENTRIES = 2**18


class Response(NamedTuple):
    """A device's state and its current in amperes, at each sample."""

    state: Tensor
    current: Tensor


def drive(
    memristor: Memristor,
    time: ArrayLike | Tensor,
    voltage: ArrayLike | Tensor,
    initial_state: float | Tensor = 0.0,
    hold: float = 1.0,
) -> Response:
    """Apply a sampled voltage, in seconds and volts.

    Each sample's voltage holds for the share `hold` of the time to the next sample, whose voltage
    then takes over. The result is differentiable in whatever requires a gradient.
    """
    check_memristor(memristor)
    seconds, volts = memristor.tensor(time), memristor.tensor(voltage)
    check_waveform(seconds, volts)
    if not isinstance(initial_state, Tensor):
        initial_state = finite("initial_state", initial_state)
    initial = memristor.tensor(initial_state)
    if not (0 <= initial <= 1 and 0 <= hold <= 1):
        raise InputError(f"initial_state and hold run from 0 to 1, not {initial_state} and {hold}.")
    state = waveform_states(memristor, seconds, volts, initial, hold)
    return Response(state, memristor.current(state, volts))


def check_waveform(seconds: Tensor, volts: Tensor) -> None:
    if seconds.ndim != 1 or seconds.shape != volts.shape or len(seconds) < 2:
        raise InputError(
            "A waveform is two or more times with a voltage for each, but their shapes are "
            f"{tuple(seconds.shape)} and {tuple(volts.shape)}."
        )
    faults = ~(seconds.isfinite() & volts.isfinite())
    faults[1:] |= seconds.diff() < 0
    if faults.any():
        row = int(faults.nonzero()[0])
        raise InputError(
            f"Sample {row} of the waveform is {float(volts[row])} V at {float(seconds[row])} s. "
            "Values must be finite, and time must not go back."
        )


def waveform_states(
    memristor: Memristor,
    seconds: Tensor,
    volts: Tensor,
    initial: Tensor,
    hold: float = 1.0,
    speed: Tensor | float = 1.0,
    gain: Tensor | float = 1.0,
    pieces: int | None = None,
) -> Tensor:
    """Return the state at each sample, with relaxation scaled by `speed` and drive by `gain`."""
    pieces = pieces or pieces_needed(memristor, volts)
    durations, levels, parts = seconds.diff(), volts[:-1], 1
    if hold < 1:
        durations = torch.stack([hold * durations, (1 - hold) * durations], dim=1).ravel()
        levels, parts = volts.repeat_interleave(2)[1:-1], 2
    block = _BLOCK_ENTRIES // (PIECES if pieces > 1 else 2)
    states = [initial[None]]
    for spans, heights in zip(durations.split(block), levels.split(block), strict=True):
        rest, driven = tabulate(memristor, heights, pieces)
        kinetics, start = Kinetics(speed * rest, gain * driven), states[-1][-1]
        if runs_in_torch(start.device, kinetics.drive, start, fills_gpu=False):
            states.append(scan_waveform(kinetics, spans, start)[1:])
        else:
            out = np.empty(len(spans))
            resting, driving, held = map(host_array, (*kinetics, spans))
            follow_waveform(resting, driving, held, float(start), out)
            states.append(memristor.tensor(out))
    return torch.cat(states)[::parts]


def host_array(values: Tensor) -> np.ndarray:
    """Return a tensor as the contiguous float64 array that the kernels are compiled for."""
    return np.ascontiguousarray(values.detach().cpu().numpy(), np.float64)
