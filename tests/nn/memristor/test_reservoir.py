from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from torchres.errors import InputError
from torchres.nn.memristor import (
    FlatTrains,
    Memristor,
    MemristorReservoir,
    VolatileMemristor,
    drive,
)
from torchres.signals import SpikeTrains

BANK = [0.006, 0.04, 2.0]
NOISY = {"read_noise": 0.3, "cycle_noise": 0.3, "device_noise": 0.3}
TRAINS = [[0.005, 0.0062, 0.039, 0.1, 0.31], [], [-0.05, 0.02]]


class Windowed(Memristor):
    """Not affine in its state, and set by a negative voltage beyond a threshold."""

    def __init__(self, speed=3000.0, lifetime=0.03):
        super().__init__(speed=speed, lifetime=lifetime)

    def rate(self, state, voltage):
        drive = self.speed * torch.relu(-voltage - 1.5) * (1 - state**2)
        return drive - state * (1 + 3 * state) / self.lifetime

    def current(self, state, voltage):
        return 1e-3 * (0.1 + state) * voltage


def volatile_rate(state, voltage):
    return 7.55e-9 * np.sinh(240 * abs(voltage)) * ((voltage > 0) - state) - state / 0.04


def solved(rate, voltage_at, edges, reads):
    """SciPy's solution, restarted wherever the voltage jumps."""
    times, state, found = np.union1d(edges, reads), [0.0], {}
    for start, end in pairwise(times):
        voltage = voltage_at((start + end) / 2)
        slope = lambda _, w, voltage=voltage: rate(w, voltage)  # noqa: E731
        state = solve_ivp(slope, (start, end), state, "DOP853", rtol=1e-12, atol=1e-14).y[:, -1]
        found[end] = state[0]
    return np.array([found.get(read, 0.0) for read in reads])


def solved_for_pulses(rate, height, spikes, reads):
    spikes = np.array(spikes)
    voltage_at = lambda t: height * ((spikes <= t) & (t < spikes + 0.002)).any()  # noqa: E731
    return solved(rate, voltage_at, np.append(spikes, spikes + 0.002), reads)


@pytest.mark.parametrize("gradients", [False, True])
def test_states_match_scipy_with_overlapping_pulses_and_reads_inside_them(gradients):
    reservoir = MemristorReservoir().requires_grad_(gradients)
    states = reservoir(TRAINS[:1], 31, dtype=torch.float64).detach()[0, :, 0]
    expected = solved_for_pulses(volatile_rate, 0.1, TRAINS[0], 0.02 * np.arange(1, 32))
    assert expected.max() > 0.2
    np.testing.assert_allclose(states, expected, rtol=1e-9)


def test_a_device_that_is_not_affine_matches_scipy():
    device = Windowed()
    reservoir = MemristorReservoir(device)
    rate = lambda w, v: device.rate(torch.tensor(w), torch.tensor(v)).numpy()  # noqa: E731
    reads = 0.02 * np.arange(1, 7)
    expected = solved_for_pulses(rate, reservoir.pulse_voltage, TRAINS[0], reads)
    assert reservoir.pulse_voltage < -1.5 and expected.max() > 0.2
    np.testing.assert_allclose(reservoir(TRAINS[:1], 6)[0, :, 0], expected, atol=1e-4)


@pytest.mark.parametrize("hold", [1.0, 0.25])
@pytest.mark.parametrize("gradients", [False, True])
def test_any_waveform_matches_scipy(hold, gradients):
    rng = np.random.default_rng(0)
    time, voltage = np.cumsum(rng.uniform(0, 0.004, 20)), rng.uniform(-0.1, 0.11, 20)
    switches = time[:-1] + hold * np.diff(time)
    expected = solved(
        volatile_rate, lambda t: voltage[np.searchsorted(switches, t)], switches, time
    )
    response = drive(VolatileMemristor().requires_grad_(gradients), time, voltage, hold=hold)
    np.testing.assert_allclose(response.state.detach(), expected, atol=1e-9)
    off, on = 2e-10 * (1 - np.exp(-0.5 * voltage)), 1.09e-8 * np.sinh(23 * voltage)
    np.testing.assert_allclose(response.current.detach(), off + expected * (on - off), rtol=1e-7)


def test_a_shaped_pulse_is_the_same_as_its_waveform():
    shape = [0.5, 1.0, 0.95, -0.9]
    reservoir = MemristorReservoir(None, BANK, pulse_voltage=0.1, pulse_shape=shape)
    sampled = reservoir.drive(
        [0, 0.0005, 0.001, 0.0015, 0.002, 0.02], [*0.1 * np.array(shape), 0, 0]
    )
    np.testing.assert_allclose(reservoir([[0.0]], 1)[0, 0], sampled[-1], rtol=1e-6)


@pytest.mark.parametrize("device", [VolatileMemristor, Windowed])
@pytest.mark.parametrize("output", ["state", "log_state", "current"])
def test_the_kernel_equals_the_torch_path(device, output):
    reservoir = MemristorReservoir(device(), BANK, output=output, pulse_shape=[1, 0.9], **NOISY)
    compiled = reservoir(TRAINS, 20, dtype=torch.float64)
    in_torch = reservoir.requires_grad_()(TRAINS, 20, dtype=torch.float64)
    assert in_torch.requires_grad
    np.testing.assert_allclose(compiled, in_torch.detach(), atol=1e-11 * compiled.abs().max())


@pytest.mark.parametrize(("device", "voltage"), [(VolatileMemristor(), 0.1), (Windowed(), -1.6)])
def test_gradients_equal_differences_of_the_kernel(device, voltage):
    def total(memristor):
        reservoir = MemristorReservoir(memristor, output="current", pulse_voltage=voltage)
        return reservoir(TRAINS, 8, dtype=torch.float64).sum()

    tracked = device.with_values().requires_grad_()
    total(tracked).backward()
    for name, value in device.values().items():
        up, down = (total(device.with_values(**{name: value * f})) for f in (1.00001, 0.99999))
        assert getattr(tracked, name).grad.item() * value == pytest.approx(
            (up - down).item() / 2e-5, rel=1e-4, abs=0
        )


@given(
    st.lists(st.lists(st.integers(-40, 400), unique=True).map(sorted), min_size=1, max_size=3),
    st.lists(st.integers(-40, 400), max_size=6),
)
def test_chunks_equal_one_pass_exactly_noise_included(ticks, cuts):
    reservoir = MemristorReservoir(None, BANK, output="state", **NOISY)
    trains, reads = [np.array(own) / 2000 for own in ticks], 0.02 * np.arange(1, 11)
    stream, edges = reservoir.stream(len(trains)), [-1, *np.sort(cuts) / 2000, 1]
    chunks = [
        stream.push([t[(t > a) & (t <= b)] for t in trains], reads[(reads > a) & (reads <= b)])
        for a, b in pairwise(edges)
    ]
    assert torch.equal(torch.cat(chunks, dim=1), reservoir(trains, 10))


def test_a_chunk_that_goes_back_in_time_is_refused_and_changes_nothing():
    reservoir = MemristorReservoir()
    stream = reservoir.stream(2)
    stream.push([[0.01], [0.03]], [0.02])
    for trains, reads in (([[0.05], [0.025]], [0.06]), ([[], []], [0.025])):
        with pytest.raises(InputError, match=r"Unit 1 is already at 0\.03 s"):
            stream.push(trains, reads)
    assert torch.equal(stream.push([[], []], [0.04]), reservoir([[0.01], [0.03]], 2)[:, 1:])


def test_a_batch_equals_its_members_alone_in_every_form():
    reservoir = MemristorReservoir(None, BANK)
    alone = torch.cat([reservoir([train], 20) for train in TRAINS])
    assert torch.equal(reservoir(SpikeTrains(dict(enumerate(TRAINS))), 20), alone)
    assert torch.equal(
        reservoir(FlatTrains.of(TRAINS), np.tile(0.02 * np.arange(1, 21), (3, 1))), alone
    )
    assert torch.equal(reservoir(dict(enumerate(TRAINS)), 20), alone)
    before = reservoir.stream(3).before_spikes(TRAINS)
    at_spikes = torch.cat([reservoir([train], train)[0] for train in TRAINS])
    assert torch.equal(before, at_spikes) and not before[0].any()


@pytest.mark.parametrize("origin", [-500.0, 36_000.0, 1.7e9])
def test_a_late_or_negative_origin_changes_nothing(origin):
    reservoir = MemristorReservoir(None, BANK)
    shifted = reservoir(
        [np.add(train, origin) for train in TRAINS], origin + 0.02 * np.arange(1, 32)
    )
    torch.testing.assert_close(shifted, reservoir(TRAINS, 31), atol=1e-4, rtol=0)


def test_a_repeated_spike_is_one_pulse_and_one_a_sample_later_lengthens_it():
    trains = [[61528 / 30000], [61528 / 30000] * 2, [61528 / 30000, 61529 / 30000]]
    once, twice, longer = MemristorReservoir()(trains, [2.06]).ravel()
    assert once == twice and 1.005 < longer / once < 1.03


def test_the_log_state_is_zero_at_rest_and_one_after_a_spike():
    logs = MemristorReservoir(None, BANK, output="log_state")([[0.0]], [0.0, 0.002, 1e6])[0]
    torch.testing.assert_close(logs, torch.tensor([[0.0], [1.0], [0.0]]).expand(3, 3))


@pytest.mark.parametrize("noise", NOISY)
def test_each_noise_is_log_normal_and_seeded(noise):
    # Just after a weak pulse, the state is in proportion to the drive.
    settings = {"pulse_voltage": 0.08, "pulse_width": 1e-4}
    reservoir, trains = MemristorReservoir(**settings, **{noise: 0.3}), [[0.0]] * 4000
    noisy = reservoir(trains, [1e-4])
    logs = (noisy / reservoir.replace(**{noise: 0})(trains, [1e-4])).log()
    assert abs(logs.mean()) < 0.02 and logs.std() == pytest.approx(0.3, rel=0.04)
    assert torch.equal(noisy, reservoir(trains, [1e-4]))
    assert not torch.equal(noisy, reservoir(trains, [1e-4], seed=1))


def test_a_device_on_other_scales_gives_the_default_banks_states():
    far = VolatileMemristor(1e-5, 2.5, 30.0, 1e-3, 0.2, 3e-3, 1.0)
    reservoir = MemristorReservoir(far, BANK)
    assert reservoir.pulse_voltage == pytest.approx(np.arcsinh(4 / 30 / 1e-5) / 2.5, rel=1e-3)
    expected = MemristorReservoir(None, BANK)(TRAINS, 20)
    torch.testing.assert_close(reservoir(TRAINS, 20), expected, rtol=0.01, atol=0)


@pytest.mark.parametrize("voltage", [0.4, 3.0, 100.0])
def test_a_voltage_that_overflows_sinh_sets_the_device(voltage):
    reservoir = MemristorReservoir(pulse_voltage=voltage).float()
    assert reservoir([[0.0]], [0.042]).item() == pytest.approx(np.exp(-1))


class NonVolatile(Windowed):
    def rate(self, state, voltage):
        return self.speed * voltage * (1 - state)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: MemristorReservoir(NonVolatile()), "does not relax"),
        (lambda: MemristorReservoir(pulse_voltage=-0.1), "do not move"),
        (lambda: MemristorReservoir(time_constants=[0.1, 0]), "time_constants"),
        (lambda: MemristorReservoir(read_noise=-1), "read_noise"),
        (lambda: MemristorReservoir(output="states"), "one of state, log_state"),
        (lambda: MemristorReservoir(pulse_shape="round"), "action_potential"),
        (lambda: VolatileMemristor(relaxation_time=-1), "relaxation_time"),
        (lambda: MemristorReservoir()([[0.2, 0.1]], 3), "Sort the spike times"),
        (lambda: MemristorReservoir()([[0.1]], [np.nan]), "read time is nan"),
        (lambda: MemristorReservoir()([0.1, 0.2], 3), "for each unit"),
        (lambda: MemristorReservoir().stream(2).push([[0.1]], [0.2]), "2 units"),
        (lambda: drive(VolatileMemristor(), [0, 2, 1], [0, 0, 0]), "Sample 2"),
    ],
)
def test_bad_input_is_refused_by_name(act, message):
    with pytest.raises(InputError, match=message):
        act()


def test_the_torch_path_stays_on_the_modules_device():
    reservoir = MemristorReservoir(None, BANK, output="log_state", **NOISY)
    assert reservoir.to("meta").requires_grad_()(TRAINS, 5).device.type == "meta"


@pytest.mark.gpu
@pytest.mark.parametrize("gradients", [False, True])
def test_a_gpu_gives_the_cpus_states(gradients):
    reservoir = MemristorReservoir(None, BANK, output="log_state", **NOISY)
    expected = reservoir(TRAINS, 20)
    states = reservoir.cuda().requires_grad_(gradients)(TRAINS, 20)
    assert states.is_cuda
    torch.testing.assert_close(states.detach().cpu(), expected)
