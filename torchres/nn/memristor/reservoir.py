"""The reservoir: each spike is a voltage pulse on a bank of volatile memristors."""

import inspect
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from torchres.checks import finite, not_negative, one_of, positive, whole
from torchres.compiled import runs_in_torch
from torchres.errors import InputError
from torchres.nn.memristor.device import Memristor, VolatileMemristor
from torchres.nn.memristor.events import FlatTrains, ReadTimes, Trains
from torchres.nn.memristor.kinetics import (
    Kinetics,
    check_volatile,
    pieces_needed,
    tabulate,
    working_voltage,
)
from torchres.nn.memristor.noise import Source, lognormal_factors
from torchres.nn.memristor.scan import scan_pulses
from torchres.nn.memristor.shapes import pulse_levels
from torchres.nn.memristor.stream import ReservoirStream
from torchres.nn.memristor.waveform import check_waveform, waveform_states

OUTPUTS = ("state", "log_state", "current")

# Devices slower than this get a weaker drive in proportion, or ordinary firing would saturate them.
_FULL_DRIVE_TIME = 0.04
# The log state levels off at this share of one spike's step.
_LOG_FLOOR = 0.02
_READ_SHARE = 0.3


class MemristorReservoir(nn.Module):
    """Turns spike trains into the states of a bank of memristors, one bank for each unit.

    The simulation goes from event to event, with no time grid. It runs compiled on the CPU, or
    in torch when gradients are wanted: call ``requires_grad_()`` to ask for them. Successive reads
    of one device are its virtual nodes. Reads are ideal: they do not disturb the state.

    Args:
        memristor: The device's equations; `VolatileMemristor()` by default.
        time_constants: One relaxation time in seconds for each device of the bank. Each is
            ``memristor`` sped up or slowed down to it. By default, the one device as it is.
        read_interval: Seconds between virtual nodes.
        output: ``"state"``, from 0 to 1; ``"log_state"``, its logarithm scaled to be 0 at rest
            and 1 after one spike; or ``"current"``, in amperes at ``read_voltage``.
        pulse_voltage: A pulse's height. By default it suits the device: 0.1 V for the default one.
        pulse_width: A pulse's length in seconds. A spike ends any pulse before it.
        pulse_shape: ``"square"``, ``"action_potential"``, or evenly spaced samples of any
            waveform as shares of ``pulse_voltage``.
        read_voltage: By default 30% of ``pulse_voltage``.
        read_noise: The log-normal σ of each read.
        cycle_noise: The log-normal σ of the drive, drawn for each pulse on each device.
        device_noise: The log-normal σ of each device's drive and of its relaxation time.
        seed: Fixes the noise, together with each unit's position.
    """

    def __init__(
        self,
        memristor: Memristor | None = None,
        time_constants: Sequence[float] | np.ndarray | None = None,
        read_interval: float = 0.02,
        output: str = "state",
        pulse_voltage: float | None = None,
        pulse_width: float = 0.002,
        pulse_shape: str | Sequence[float] | np.ndarray = "square",
        read_voltage: float | None = None,
        read_noise: float = 0.0,
        cycle_noise: float = 0.0,
        device_noise: float = 0.0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.memristor = VolatileMemristor() if memristor is None else memristor
        check_volatile(self.memristor)
        self.output, self.seed = one_of("output", output, OUTPUTS), whole("seed", seed, least=0)
        self.time_constants = None if time_constants is None else _bank(time_constants)
        self.read_interval = positive("read_interval", read_interval)
        self.pulse_width = positive("pulse_width", pulse_width)
        self.read_noise = not_negative("read_noise", read_noise)
        self.cycle_noise = not_negative("cycle_noise", cycle_noise)
        self.device_noise = not_negative("device_noise", device_noise)

        self._levels = pulse_levels(pulse_shape)
        self.pulse_shape = pulse_shape if isinstance(pulse_shape, str) else self._levels.tolist()
        shape = self.memristor.tensor(self._levels)
        if pulse_voltage is None:
            pulse_voltage = working_voltage(self.memristor, shape)
        self.pulse_voltage = finite("pulse_voltage", pulse_voltage)
        if read_voltage is None:
            read_voltage = _READ_SHARE * self.pulse_voltage
        self.read_voltage = finite("read_voltage", read_voltage)
        self._pieces = pieces_needed(self.memristor, self.pulse_voltage * shape)
        if not (self.pulse_steps() > 1e-20).all():
            raise InputError(
                f"Pulses of {pulse_voltage} V do not move this device out of rest. "
                "Leave pulse_voltage unset to have one chosen."
            )

    @property
    def relaxation_times(self) -> Sequence[float]:
        """Each device's, in seconds: `time_constants`, or else the one device's own."""
        return self.time_constants or [float(self.memristor.time_constant())]

    @property
    def size(self) -> int:
        """The number of devices in the bank."""
        return 1 if self.time_constants is None else len(self.time_constants)

    @property
    def level_duration(self) -> float:
        """Seconds for which each sample of the pulse's shape is held."""
        return self.pulse_width / len(self._levels)

    def forward(
        self,
        trains: Trains,
        reads: int | ArrayLike,
        seed: int | None = None,
        dtype: torch.dtype = torch.float32,
    ) -> Tensor:
        """Return the output, shape ``(units, reads, devices)``. Devices rest until the first spike.

        Args:
            trains: `SpikeTrains`, a dict, `FlatTrains`, or a list of each unit's sorted times.
            reads: A number of virtual nodes, the first one ``read_interval`` after time 0; or
                times in seconds, shape ``(reads,)`` or ``(units, reads)``. A read at the time of
                a spike sees the state just before it.
            seed: Stands in for the reservoir's own seed.
            dtype: Of the result. The simulation itself is always in float64.
        """
        spikes = FlatTrains.of(trains)
        if isinstance(reads, int | np.integer):
            reads = self.read_interval * np.arange(1, reads + 1)
        rows = self._read(spikes, ReadTimes.on_grid(reads, spikes.units), seed, dtype)
        return rows.view(spikes.units, np.atleast_1d(reads).shape[-1], self.size)

    def replace(self, **settings: Any) -> "MemristorReservoir":
        """Return a reservoir on the same memristor, with these constructor arguments changed."""
        own = {
            name: getattr(self, name) for name in inspect.signature(MemristorReservoir).parameters
        }
        return MemristorReservoir(**own | settings)

    @torch.no_grad()
    def stream(self, units: int, seed: int | None = None) -> ReservoirStream:
        """Return resting banks for so many units, to be fed chunk by chunk."""
        steps = self.pulse_steps() if self.output == "log_state" else None
        timing = self.level_duration, self.read_interval
        noise, measure = partial(self.variability, seed=seed), partial(self.measure, steps=steps)
        return ReservoirStream(self.kinetics(), self.scales(units, seed), timing, noise, measure)

    def drive(self, time: ArrayLike, voltage: ArrayLike, seed: int | None = None) -> Tensor:
        """Apply any sampled voltage in place of pulses, and return ``(samples, devices)``.

        Each sample holds until the next. There are no pulses, so there is no cycle noise.
        """
        seconds, volts = self.memristor.tensor(time), self.memristor.tensor(voltage)
        check_waveform(seconds, volts)
        speeds, gains = self.scales(1, seed)
        rest = self.memristor.tensor(0.0)
        states = [
            waveform_states(self.memristor, seconds, volts, rest, speed=speed, gain=gain)
            for speed, gain in zip(speeds[0], gains[0], strict=True)
        ]
        noise = self.variability(Source.READ, np.array([0, len(volts)]), None, seed)
        return self.measure(torch.stack(states, dim=1), noise)

    def currents(self, states: Tensor) -> Tensor:
        """Return the read currents, in amperes, of devices in these states."""
        voltage = torch.tensor(self.read_voltage, dtype=torch.float64, device=states.device)
        return self.memristor.current(states, voltage).to(states.dtype)

    def kinetics(self) -> Kinetics:
        """Return the device's rate at rest and under each level of a pulse."""
        voltages = self.memristor.tensor(self.pulse_voltage * self._levels)
        return tabulate(self.memristor, voltages, self._pieces)

    def scales(self, units: int, seed: int | None = None) -> tuple[Tensor, Tensor]:
        """Return the factors on relaxation and on drive, each of shape ``(units, devices)``."""
        speeds, gains = (scale.expand(units, self.size) for scale in self._nominal_scales())
        factors = self.variability(Source.DEVICE, 2 * np.arange(units + 1), None, seed)
        if factors is None:
            return speeds, gains
        spread = self.memristor.tensor(factors)
        return speeds * spread[0::2], gains * spread[1::2]

    def pulse_steps(self) -> Tensor:
        """Return the state of each noise-free device just after one pulse from rest."""
        times = np.array([0.0, self.pulse_width])
        one = np.array([0, 1])
        speeds, gains = (scale[None] for scale in self._nominal_scales())
        spike, read = FlatTrains(times[:1], one), FlatTrains(times[1:], one)
        return scan_pulses(self.kinetics(), speeds, gains, self.level_duration, spike, read)[0]

    def variability(
        self, source: Source, offsets: np.ndarray, drawn: np.ndarray | None, seed: int | None
    ) -> np.ndarray | None:
        """Return one source's noise factors for each unit's next rows, or None if it is off."""
        sigma = (self.read_noise, self.cycle_noise, self.device_noise)[source]
        if sigma == 0:
            return None
        drawn = np.zeros(len(offsets) - 1, np.int64) if drawn is None else drawn
        seed = self.seed if seed is None else seed
        return lognormal_factors(sigma, seed, source, offsets, drawn, self.size)

    def measure(
        self, states: Tensor, noise: np.ndarray | None, steps: Tensor | None = None
    ) -> Tensor:
        """Turn states into the chosen output, in place where no gradient needs them.

        A caller that has `pulse_steps` at hand saves time by passing them.
        """
        values = self.currents(states) if self.output == "current" else states
        values = values.clone() if values.requires_grad else values
        if noise is not None:
            values *= torch.from_numpy(noise).to(values.device)
        if self.output != "log_state":
            return values
        steps = self.pulse_steps() if steps is None else steps
        values = values.mul_((1 / (_LOG_FLOOR * steps)).to(values.dtype)).add_(1)
        return values.log_().mul_(1 / math.log1p(1 / _LOG_FLOOR))

    def extra_repr(self) -> str:
        return f"{self.size} devices, {self.pulse_voltage:g} V pulses, output={self.output!r}"

    def _nominal_scales(self) -> tuple[Tensor, Tensor]:
        if self.time_constants is None:
            return self.memristor.tensor([1.0]), self.memristor.tensor([1.0])
        wanted = self.memristor.tensor(self.time_constants)
        speeds = self.memristor.time_constant() / wanted
        return speeds, speeds * (wanted / _FULL_DRIVE_TIME).clamp(max=1)

    def _read(
        self, spikes: FlatTrains, reads: ReadTimes, seed: int | None, dtype: torch.dtype
    ) -> Tensor:
        if not runs_in_torch(
            self.memristor.tensor(0.0).device, *self.parameters(), fills_gpu=False
        ):
            return self.stream(spikes.units, seed).advance(spikes, reads, dtype)
        speeds, gains = (scale[spikes.owners()] for scale in self.scales(spikes.units, seed))
        cycles = self.variability(Source.CYCLE, spikes.offsets, None, seed)
        if cycles is not None:
            gains = gains * self.memristor.tensor(cycles)
        states = scan_pulses(
            self.kinetics(), speeds, gains, self.level_duration, spikes, reads.spelled_out()
        )
        noise = self.variability(Source.READ, reads.offsets, None, seed)
        return self.measure(states, noise).to(dtype)


def _bank(time_constants: Sequence[float] | np.ndarray) -> list[float]:
    bank = [positive("time_constants", value) for value in np.ravel(time_constants)]
    if not bank:
        raise InputError("The reservoir's time_constants must name at least one device.")
    return bank
