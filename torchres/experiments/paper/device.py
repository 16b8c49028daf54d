"""The device's characteristics, as in Fig. 2 of the memristor paper.

Voltages and times are the paper's for the default device. For another they are scaled by its
working voltage and its time constant.
"""

from itertools import product

import numpy as np
import torch

from torchres.checks import not_negative, whole
from torchres.nn.memristor import Memristor, MemristorReservoir, VolatileMemristor, drive
from torchres.nn.memristor.shapes import action_potential
from torchres.nn.memristor.waveform import waveform_states
from torchres.plots.devices import Trace, plot_responses, plot_separability, plot_switching
from torchres.runs.run import Run

_STEP = 1e-5
_PULSE, _READ = 1.0, 0.3
_WIDTH = 0.002


class Bench:
    """Applies the paper's waveforms, with voltages as shares of the working voltage."""

    def __init__(self, device: Memristor) -> None:
        self.device = device
        self.voltage = MemristorReservoir(device).pulse_voltage
        self.stretch = float(device.time_constant() / VolatileMemristor().time_constant())
        # The current that counts as SET: the paper's 1 nA, as the same state of any other device.
        off, on = VolatileMemristor().current(torch.arange(2), device.tensor(0.1))
        self.compliance = abs(self.current(float((1e-9 - off) / (on - off)), _PULSE))

    def apply(self, *stages: tuple[float, float]) -> Trace:
        """Hold each (level, seconds) in turn. The last sample is at the last stage's end."""
        levels = np.concatenate([np.full(round(span / _STEP), level) for level, span in stages])
        voltage = self.voltage * np.append(levels, levels[-1])
        time = np.arange(len(voltage)) * _STEP * self.stretch
        return Trace(time, voltage, drive(self.device, time, voltage).current.numpy())

    def pulses(self, onsets: np.ndarray, since: float) -> Trace:
        """Pulse at each onset, from rest at `since`; time 0 is the end of the last pulse."""
        rests = np.diff(onsets, prepend=since - _WIDTH) - _WIDTH
        trace = self.apply(*(stage for rest in rests for stage in ((0, rest), (_PULSE, _WIDTH))))
        return trace._replace(time=trace.time - trace.time[-1])

    def current(self, state: float, level: float) -> float:
        return float(self.device.current(*map(self.device.tensor, (state, level * self.voltage))))

    def sweep(self, gain: float = 1.0, seconds: float = 20.0) -> tuple[Trace, float]:
        """Sweep up and down, with the drive scaled by `gain`; return the trace and SET voltage."""
        time = np.linspace(0, seconds, 4001) * self.stretch
        voltage = self.voltage * (1 - np.abs(np.linspace(-1, 1, len(time))))
        times, volts, rest = map(self.device.tensor, (time, voltage, 0.0))
        states = waveform_states(self.device, times, volts, rest, hold=0.5, gain=gain)
        current = self.device.current(states, volts).numpy()
        rising = slice(len(time) // 2 + 1)
        crossing = np.interp(self.compliance, np.abs(current[rising]), voltage[rising])
        return Trace(time, voltage, current), float(crossing)


@torch.no_grad()
def characteristics(run: Run, device: Memristor, sweeps: int, cycle_noise: float) -> None:
    bench = Bench(device)
    _switching(run, bench, whole("sweeps", sweeps), not_negative("cycle_noise", cycle_noise))
    _pulse_responses(run, bench)
    _fading_memory(run, bench)
    _separability(run, bench)


def _switching(run: Run, bench: Bench, sweeps: int, cycle_noise: float) -> None:
    gains = np.random.default_rng(run.seed).lognormal(0, cycle_noise, sweeps)
    loops, voltages = zip(*(bench.sweep(gain) for gain in gains), strict=True)
    after_set = bench.apply((_PULSE, 0.005), (_READ, _STEP))
    run.record(
        rest_resistance_ohm=_READ * bench.voltage / bench.current(0, _READ),
        set_resistance_ohm=after_set.voltage[-1] / after_set.current[-1],
        set_voltage_v=bench.sweep()[1],
        set_voltage_mean_v=np.mean(voltages),
        set_voltage_spread_v=np.std(voltages),
    )
    fast, _ = bench.sweep(seconds=0.2)
    run.figure("switching", plot_switching(list(loops), fast, np.array(voltages), bench.compliance))


def _pulse_responses(run: Run, bench: Bench) -> None:
    long, short = bench.apply((_PULSE, 0.005)), bench.apply((_PULSE, 0.0005))
    relaxing = bench.apply((_PULSE, _WIDTH), (_READ, 0.1))
    excess = relaxing.current[round(_WIDTH / _STEP) :] - bench.current(0, _READ)
    run.record(
        pulse_first_current_a=long.current[0],
        pulse_last_current_a=long.current[-1],
        short_pulse_current_a=short.current[-1],
        short_pulse_energy_j=np.trapezoid(short.voltage * short.current, short.time),
        share_left_after_relaxing=excess[-1] / excess[0],
    )
    spike = [(1.1 * level, _WIDTH / 100) for level in action_potential(100)]
    traces = {
        "Long pulse": bench.apply((0, 0.005), (_PULSE, 0.005), (0, 0.005)),
        "Pulse, then a read": bench.apply((0, 0.003), (_PULSE, _WIDTH), (_READ, 0.1)),
        "Action potential, then a read": bench.apply((0, 0.003), *spike, (_READ, 0.02)),
    }
    run.figure("pulses", plot_responses(traces))


def _fading_memory(run: Run, bench: Bench) -> None:
    """Seven pulses, the last at time 0, where the other six are recent, less so, or old."""
    trains = {
        "recent_fast": np.arange(-6, 1) * 0.01,
        "recent_slow": np.arange(-6, 1) * 0.02,
        "six_old": np.append(-0.15 - 0.01 * np.arange(6)[::-1], 0),
        "one_old": np.array([-0.15, 0]),
        "alone": np.zeros(1),
    }
    traces = {name: bench.pulses(onsets, since=-0.27) for name, onsets in trains.items()}
    alone = traces.pop("alone").current[-1]
    run.record({f"gain_from_{name}": t.current[-1] / alone - 1 for name, t in traces.items()})
    titles = {"recent_slow": "Slow, recent", "recent_fast": "Fast, recent", "six_old": "Long ago"}
    shown = {title: traces[name] for name, title in titles.items()}
    run.figure("fading_memory", plot_responses(shown, mark_last=True))


def _separability(run: Run, bench: Bench) -> None:
    """Every sequence of three slots, 20 ms each, must end in a read current of its own."""
    slot = 0.02
    traces = {}
    for bits in product((0, 1), repeat=3):
        slots = (((_PULSE if bit else _READ, _WIDTH), (_READ, slot - _WIDTH)) for bit in bits)
        traces["".join(map(str, bits))] = bench.apply(*(stage for pair in slots for stage in pair))
    reads = {
        name: np.where(np.isclose(t.voltage, _READ * bench.voltage, atol=0), t.current, np.nan)
        for name, t in traces.items()
    }
    lasts = np.sort([current[-1] for current in reads.values()])
    run.record(closest_sequences_share_of_range=np.diff(lasts).min() / np.ptp(lasts))
    run.figure("separability", plot_separability(traces["000"].time, reads))
