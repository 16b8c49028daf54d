"""The memristor reservoir, beside eager torch on a time grid; and the device fit."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

from benchmarks.harness import Row, best_time, case, trained
from torchres.datasets.device_protocol import simulated_measurement
from torchres.models.devices import fit_device
from torchres.nn.memristor import FlatTrains, MemristorReservoir, VolatileMemristor, drive

_BANK = np.geomspace(0.006, 30, 16)


def _poisson(units: int, seconds: float, rate: float = 20) -> FlatTrains:
    rng = np.random.default_rng(0)
    return FlatTrains.of(
        [np.sort(rng.uniform(0, seconds, n)) for n in rng.poisson(rate * seconds, units)]
    )


def _on_a_grid(spikes: FlatTrains, seconds: float, step: float = 5e-4) -> torch.Tensor:
    """The usual way: the exact update of every channel at each step, with precomputed factors."""
    pulsed = torch.zeros(round(seconds / step) + 4, spikes.units, dtype=torch.bool)
    for later in range(4):
        pulsed[(spikes.times / step).astype(int) + later, spikes.owners()] = True
    state, reads = torch.zeros(spikes.units, dtype=torch.float64), []
    resting, driven = np.exp(-25 * step), np.exp(-125 * step)
    for index, row in enumerate(pulsed, 1):
        state = torch.where(row, state * driven + 0.8 * (1 - driven), state * resting)
        if index % 40 == 0:
            reads.append(state)
    return torch.stack(reads, dim=1)


@case
def one_device() -> Iterator[Row]:
    reservoir = MemristorReservoir()
    for units, seconds in ((1, 0.62), (1024, 4)):
        spikes = _poisson(units, seconds)
        own = best_time(partial(reservoir, spikes, round(seconds / 0.02)))
        grid = best_time(partial(_on_a_grid, spikes, seconds), repeats=1)
        yield Row(
            f"One device, {units:,} × {seconds} s of spikes",
            own,
            "s",
            grid,
            "torch on a 0.5 ms grid",
        )
    for seconds in (20, 200):
        took = best_time(partial(reservoir, _poisson(1024, seconds), seconds * 50))
        what = f"one device, 1,024 channels at 20 Hz for {seconds} s"
        yield Row(what, 1024 * seconds / took, "channel-seconds/s", at_least=1e6)


@case
def bank() -> Iterator[Row]:
    reservoir, spikes = MemristorReservoir(None, _BANK, output="log_state"), _poisson(1024, 20)
    took = best_time(lambda: reservoir.stream(1024).before_spikes(spikes))
    yield Row("16 devices, read before each spike", len(spikes.times) / took, "spikes/s")
    took = best_time(partial(reservoir, spikes, 1000))
    yield Row("16 devices, read every 20 ms", 1024 * 20 / took, "channel-seconds/s")
    reservoir.requires_grad_()
    few = _poisson(64, 2)
    took = best_time(lambda: reservoir(few, 100).sum().backward())
    yield Row("16 devices, with gradients", 64 * 2 / took, "channel-seconds/s")


@case
def device_fit() -> Iterator[Row]:
    device = VolatileMemristor()
    time, voltage, _ = simulated_measurement(device)
    for repeats in (1, 10):
        times = np.concatenate([time + k * 1.001 * time[-1] for k in range(repeats)])
        volts = np.tile(voltage, repeats)
        noise = np.random.default_rng(0).normal(1, 0.02, len(times))
        current = drive(device, times, volts).current.numpy() * noise
        took = best_time(
            partial(fit_device, times, volts, current), repeats=1, warm_up=repeats == 1
        )
        yield Row(f"fit_device on {len(times):,} samples", took)
    usage = trained("device_fit")[1]
    yield Row("train experiment=device_fit", usage.seconds)
    yield Row("train experiment=device_fit, memory", usage.megabytes, "MB")
