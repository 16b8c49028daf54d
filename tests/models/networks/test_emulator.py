import numpy as np
import pytest
import torch
from scipy.stats import wasserstein_distance

import torchres
from torchres.analysis import lyapunov_spectrum, peak_map, periodic_orbit
from torchres.dynamics import Logistic, Lorenz, simulate
from torchres.errors import InputError
from torchres.models.networks import PeakMapEmulator
from torchres.nn.plasticity import TeacherForcing


@pytest.fixture(scope="module")
def lorenz():
    train, test = np.split(peak_map(Lorenz(), count=100_000).peaks, [20_000])
    return PeakMapEmulator(64).fit(train), test


@pytest.fixture(scope="module")
def logistic():
    return simulate(Logistic(3.9), 600, transient=100)[:, 0]


def test_the_next_lorenz_peak_is_predicted_within_the_target(lorenz):
    emulator, peaks = lorenz
    assert np.abs(emulator(peaks[:-1]) - peaks[1:]).mean() < 0.005


def test_running_free_it_has_the_maps_density_and_exponent(lorenz):
    emulator, peaks = lorenz
    assert wasserstein_distance(emulator.forecast(peaks[0], 50_000), peaks) < 0.08
    exponents = lyapunov_spectrum(emulator, count=2, duration=30_000).exponents
    assert exponents == pytest.approx([0.680, np.log(1 - 0.75)], abs=0.01)


@pytest.mark.parametrize(
    ("cycle", "multiplier"), [([39.823466], -2.1709324), ([37.748405, 40.960932], -4.4538885)]
)
def test_its_cycles_have_the_maps_multipliers_and_attract_from_the_side(lorenz, cycle, multiplier):
    emulator = lorenz[0]
    orbit = periodic_orbit(emulator, emulator.embed(torch.tensor(cycle[0])), len(cycle))
    assert orbit.peaks == pytest.approx(cycle, abs=0.005)
    assert orbit.multipliers[0] == pytest.approx(multiplier, rel=0.01)
    assert np.abs(orbit.multipliers[1:]) == pytest.approx(0.25 ** len(cycle), rel=1e-3)


def test_the_learned_weights_have_spectral_radius_one(lorenz):
    assert np.abs(np.linalg.eigvals(lorenz[0].network.weights)).max() == pytest.approx(1, rel=1e-3)


def test_the_rule_comes_to_rest_at_the_ridge_solution(logistic):
    emulator = PeakMapEmulator(8, 1.0, 0.1, TeacherForcing(decay=1e-4)).fit(logistic, passes=50)
    outputs = np.insert(np.tanh(emulator.embed(torch.tensor(logistic[:-1])).numpy()), 0, 1, axis=1)
    middle = (logistic.max() + logistic.min()) / 2
    gram = outputs.T @ outputs + 1e-4 * len(outputs) * np.eye(9)
    expected = middle + outputs @ np.linalg.solve(gram, outputs.T @ (logistic[1:] - middle))
    np.testing.assert_allclose(emulator(logistic[:-1]), expected, atol=1e-9)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-12, 0), (1, 1e6), (-3e8, 0)])
def test_a_smooth_map_and_its_slope_are_learned_in_any_unit(logistic, scale, offset):
    emulator = PeakMapEmulator(24).fit(scale * logistic + offset)
    x = torch.linspace(0.15, 0.95, 9, dtype=torch.float64, requires_grad=True)
    following = (emulator(scale * x + offset) - offset) / scale
    (slope,) = torch.autograd.grad(following.sum(), x)
    torch.testing.assert_close(following, 3.9 * x * (1 - x), atol=1e-4, rtol=0)
    torch.testing.assert_close(slope, 3.9 * (1 - 2 * x), atol=1e-2, rtol=0)


def test_noise_is_averaged_out_and_not_learned(logistic):
    noise = 0.02 * np.random.default_rng(0).standard_normal(len(logistic))
    emulator = PeakMapEmulator().fit(logistic + noise)
    assert np.abs(emulator(logistic[:-1]) - logistic[1:]).mean() < np.abs(noise).mean()


def test_no_pair_reaches_from_one_recording_into_the_next(logistic):
    pieces = [logistic[start : start + 3] for start in range(0, 590, 7)]
    assert np.abs(PeakMapEmulator(24).fit(pieces)(logistic[:-1]) - logistic[1:]).mean() < 1e-3


def test_a_second_fit_keeps_nothing_of_the_first(logistic):
    twice = PeakMapEmulator(16).fit(5 - logistic).fit(logistic)
    np.testing.assert_array_equal(twice(logistic), PeakMapEmulator(16).fit(logistic)(logistic))


def test_a_free_run_is_repeated_steps_alone_or_in_a_batch(lorenz):
    emulator, starts = lorenz[0], np.linspace(33, 44, 40)
    expected = np.column_stack([once := emulator(starts), emulator(once)])
    np.testing.assert_allclose(emulator.forecast(starts, 2), expected, atol=1e-7)
    np.testing.assert_allclose(emulator.forecast(starts[3], 2), expected[3], atol=1e-7)


def test_a_saved_emulator_gives_the_same_free_run(lorenz, tmp_path):
    lorenz[0].save(tmp_path / "emulator.ckpt")
    loaded = torchres.load(tmp_path / "emulator.ckpt")
    np.testing.assert_array_equal(loaded.forecast(40.0, 200), lorenz[0].forecast(40.0, 200))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: PeakMapEmulator().fit(np.arange(10.0)), "at least 20 pairs"),
        (lambda: PeakMapEmulator().fit(np.ones(100)), "periodic"),
        (lambda: PeakMapEmulator().fit(peak_map(np.sin(0.1 * np.arange(5000)))), "period 1"),
        (lambda: PeakMapEmulator().fit(np.append(np.arange(30.0), np.inf)), "row 30"),
        (lambda: PeakMapEmulator().fit(np.ones((100, 2))), "one channel"),
        (lambda: PeakMapEmulator().forecast(1.0, 5), "call fit"),
        (lambda: PeakMapEmulator(dissipation=0), "dissipation"),
        (lambda: TeacherForcing(learning_rate=2), "learning_rate"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


@pytest.mark.gpu
def test_a_gpu_learns_the_same_map(logistic):
    on_gpu, on_cpu = PeakMapEmulator(16).cuda().fit(logistic), PeakMapEmulator(16).fit(logistic)
    np.testing.assert_allclose(on_gpu.forecast(0.3, 3), on_cpu.forecast(0.3, 3), atol=1e-6)
