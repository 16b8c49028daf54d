"""The torch paths against the compiled ones, over drives, scales, devices and parameters."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from torchres import Forecaster, StateEstimator
from torchres.dynamics import Flow, Pulse, Pulses, RandomSteps, Sine, Triangle, simulate
from torchres.nn import Memristor, MemristorReservoir, VolatileMemristor
from torchres.nn.memristor import drive

seeds = st.integers(0, 999)
scales = st.integers(-14, 9).map(lambda decade: 10.0**decade)


def leaky(v, u, tau):
    return (u - v) / tau


def oscillator(x, y, u, rate, damping, unit):
    """`y` is in another unit than `x`."""
    return rate * y / unit, unit * rate * (u - x) - damping * y


def assert_alike(torch_rows, compiled, share=1e-6):
    ranges = np.abs(compiled).max(-2, keepdims=True)
    np.testing.assert_allclose(
        np.asarray(torch_rows) / ranges, compiled / ranges, atol=share, rtol=0
    )


def late_pulse(seed):
    samples = np.zeros(400)
    samples[:100], samples[350] = np.random.default_rng(seed).uniform(-1, 1, 100), 1
    return samples


@pytest.mark.parametrize("seed", range(3))
def test_no_pulse_after_a_rest_is_skipped(seed):
    system = Flow(leaky, u=0.0, tau=0.32, start=0.0, drive="u")
    both = (
        simulate(system, 400, 0.01, drive=late_pulse(seed), backend=own)
        for own in ("torch", "compiled")
    )
    assert_alike(*both)


DRIVES = [
    lambda size, seed: 0.0,
    lambda size, seed: Pulse(size, 0.01 * (seed % 200), 0.003),
    lambda size, seed: Pulses(size, 0.5, 0.1) + Sine(size, 0.77),
    lambda size, seed: Triangle(-size, size, 0.6),
    lambda size, seed: RandomSteps(0, size, (0.1, 0.4), seed),
    lambda size, seed: size * np.random.default_rng(seed).normal(size=25),
]


@settings(max_examples=15)
@given(
    st.sampled_from(DRIVES),
    scales,
    st.sampled_from([1, 1e-4, 1e3]),
    st.floats(1, 6),
    seeds,
    st.booleans(),
)
def test_simulation_at_any_scale_under_any_drive(stimulus, size, unit, rate, seed, at_rest):
    start = (0.0 if at_rest and stimulus is not DRIVES[0] else size, 0.0)
    system = Flow(oscillator, u=0.0, rate=rate, damping=0.3, unit=unit, start=start, drive="u")
    given = {"drive": stimulus(size, seed), "tolerance": 1e-8}
    assert_alike(
        *(simulate(system, 25, 0.1, backend=own, **given) for own in ("torch", "compiled")), 1e-5
    )


class Relaxing(Memristor):
    """It may rest anywhere, hold its state, or be nonlinear in it."""

    def __init__(self, rest, leak, power):
        super().__init__(speed=40.0)
        self.rest, self.leak, self.power = rest, leak, power

    def rate(self, state, voltage):
        setting = voltage.relu() * (1 - state**self.power) - (-voltage).relu() * state
        return self.speed * setting + self.leak * (self.rest - state)

    def current(self, state, voltage):
        return state * voltage


def with_and_without_gradients(module, run):
    plain = run()
    module.requires_grad_()
    traced = run()
    assert traced.requires_grad
    return traced.detach().numpy(), plain.numpy()


@given(
    st.sampled_from([0, 0.5, 1]),
    st.sampled_from([0, 0.3, 25]),
    st.sampled_from([1, 2]),
    st.floats(0, 1),
    seeds,
)
def test_any_device_under_any_waveform(rest, leak, power, initial, seed):
    device, random = Relaxing(rest, leak, power), np.random.default_rng(seed)
    time = np.append(random.exponential(0.01, 30).cumsum(), 100)
    voltage = np.append(random.normal(size=29) * random.integers(2, size=29), [0, 0])
    traced, plain = with_and_without_gradients(
        device, lambda: drive(device, time, voltage, initial).state
    )
    np.testing.assert_allclose(traced, plain, atol=1e-9)
    assert plain[-1] == pytest.approx(rest if leak else plain[-2], abs=1e-6)


@given(
    st.sampled_from([VolatileMemristor, lambda: Relaxing(0, 25, 1), lambda: Relaxing(0, 3, 2)]),
    st.sampled_from(["square", "action_potential"]),
    st.sampled_from([0.0, -50.0, 1e4]),
    st.floats(0.0005, 0.5),
    seeds,
)
@settings(max_examples=15)
def test_any_bank_under_any_train(device, shape, origin, interval, seed):
    random = np.random.default_rng(seed)
    bank = MemristorReservoir(
        device(), random.uniform(0.005, 2, 2), pulse_shape=shape, cycle_noise=0.2
    )
    trains = [origin + random.exponential(interval, count).cumsum() for count in (6, 0, 1)]
    reads = origin + np.sort(random.uniform(0, 8 * interval, 9))
    np.testing.assert_allclose(
        *with_and_without_gradients(bank, lambda: bank(trains, reads)), atol=1e-6
    )


@given(
    scales,
    st.sampled_from([0, 1e3]),
    st.integers(1, 3),
    st.integers(1, 3),
    st.sampled_from(["symmetric", "unit", "standard"]),
    seeds,
)
def test_series_models_at_any_scale(size, offset, delays, order, scaling, seed):
    u = np.random.default_rng(seed).uniform(-1, 1, (300, 1))
    y = size * (offset + np.tanh(np.convolve(u[:, 0], [0.2, 0.5, 0.1])[:300, None]))
    settings = {"delays": delays, "order": order, "ridge": 1e-3, "scaling": scaling}
    twin = Forecaster(**settings).fit(y, u)
    traced = twin(torch.tensor(y[:20]), 10, torch.tensor(u[:30])).detach()
    np.testing.assert_allclose(traced, twin.forecast(y[:20], 10, u[:30]), atol=1e-8 * size, rtol=0)
    estimator = StateEstimator("mngrc", look_ahead=seed % 4 - 1, **settings).fit(y, u)
    np.testing.assert_allclose(estimator(torch.tensor(y)).detach(), estimator.predict(y), atol=1e-8)
