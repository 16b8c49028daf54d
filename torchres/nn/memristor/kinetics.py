"""A device's equations as the tables that both simulation paths step through."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from torchres.errors import InputError
from torchres.nn.memristor.device import Memristor, check_memristor

# Pieces of the state's range for equations that are not affine. The nodes are squares of evenly
# spaced numbers, because a relaxing device spends most of its time near 0.
PIECES = 128

# Drive times relaxation time for the default device at 100 mV. Pulses for other devices match it.
_REFERENCE_STRENGTH = 4.0
_SEARCHED_VOLTAGES = np.geomspace(1e-6, 1e4, 401)


class Kinetics(NamedTuple):
    """The state's rate at each node: ``rest + drive[level]``, and linear between nodes.

    Two nodes mean that the equations are affine in the state, so that the tables are exact.
    """

    rest: Tensor  # (nodes,)
    drive: Tensor  # (levels, nodes)


def state_nodes(memristor: Memristor, pieces: int) -> Tensor:
    """Return the states at which a table of so many pieces holds the rate."""
    return memristor.tensor(np.linspace(0, 1, pieces + 1) ** 2)


def tabulate(memristor: Memristor, voltages: Tensor, pieces: int) -> Kinetics:
    """Return the device's kinetics at each of the voltages."""
    nodes = state_nodes(memristor, pieces)
    rest = memristor.rate(nodes, memristor.tensor(0.0)).expand_as(nodes)
    drive = memristor.rate(nodes, voltages[:, None]) - rest
    return Kinetics(rest, drive.expand(len(voltages), len(nodes)))


@torch.no_grad()
def pieces_needed(memristor: Memristor, voltages: Tensor) -> int:
    """Return 1 if the rate is affine in the state and keeps it within 0 to 1, else ``PIECES``."""
    levels = voltages.unique()
    probes = levels[:: max(1, len(levels) // 64)]
    rest, drive = tabulate(memristor, torch.cat([probes, voltages.max()[None]]), 8)
    rates = torch.cat([rest[None], rest + drive])
    line = torch.lerp(rates[:, :1], rates[:, -1:], state_nodes(memristor, 8))
    rounding = 1e-12 * rates.abs().amax(dim=1, keepdim=True)
    affine = ((rates - line).abs() <= rounding).all()
    bounded = (drive[:, 0] >= 0).all() and (drive[:, -1] <= rounding[1:, 0]).all()
    # The exact step divides by the rate of relaxation, which a device that holds its state lacks.
    relaxes = rest[0] >= 0 >= rest[-1] and rest[0] > rest[-1]
    return 1 if affine and bounded and relaxes else PIECES


@torch.no_grad()
def check_volatile(memristor: Memristor) -> None:
    """Refuse a device that does not fall back to state 0 at 0 V: it has no fading memory."""
    check_memristor(memristor)
    rest = tabulate(memristor, memristor.tensor([0.0]), PIECES).rest
    if not (rest[0] == 0 and (rest[1:-1] < 0).all() and rest[-1] <= 0):
        raise InputError(
            f"{type(memristor).__name__} does not relax to state 0 at 0 V. A reservoir needs a "
            "volatile device: scale the state so that it is 0 at rest and 1 when set, with "
            "rate(0, 0) = 0 and rate(state, 0) < 0 between."
        )


@torch.no_grad()
def working_voltage(memristor: Memristor, shape: Tensor) -> float:
    """Return the pulse height that drives this device as hard as 100 mV drives the default one.

    A device whose drive levels off below that gets the height that gives 90% of its most.
    """

    def strengths(heights: np.ndarray) -> np.ndarray:
        drive = memristor.rate(memristor.tensor(0.0), memristor.tensor(heights)[:, None] * shape)
        mean = drive.expand(len(heights), len(shape)).clamp(min=0).mean(dim=1)
        return np.nan_to_num((mean * memristor.time_constant()).cpu().numpy())

    for heights in (_SEARCHED_VOLTAGES, -_SEARCHED_VOLTAGES):
        wanted = min(_REFERENCE_STRENGTH, 0.9 * strengths(heights).max())
        first = int(np.argmax(strengths(heights) >= wanted))
        if wanted > 0 and first > 0:
            finer = np.linspace(heights[first - 1], heights[first], 1000)
            rounded = np.array([float(f"{height:.4g}") for height in finer])
            return float(rounded[np.argmax(strengths(rounded) >= 0.999 * wanted)])
    raise InputError(
        f"No voltage from 1 µV to 10 kV moves {type(memristor).__name__} out of its resting "
        "state. Check that rate(0, voltage) is positive at the voltage that sets the device."
    )
