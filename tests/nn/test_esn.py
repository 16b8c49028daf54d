import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import torchres
from torchres import Forecaster, InputError, StateEstimator, analysis
from torchres.dynamics import Lorenz, simulate
from torchres.models import ESNFamily
from torchres.nn import ESN


def dense_links(network):
    links, rows = np.zeros((network.neurons,) * 2), np.arange(network.neurons)
    for offset, weights in zip(
        network.offsets, network.weights[1 + network.channels :], strict=True
    ):
        links[rows, (rows + int(offset)) % network.neurons] = weights
    return links


@given(
    st.integers(1, 4),
    st.integers(1, 70),
    st.floats(0.05, 1),
    st.integers(-3, 3),
    st.integers(0, 99),
)
def test_both_paths_follow_the_equation(channels, neurons, leak, decade, seed):
    network = ESN(channels, neurons, leak=leak, warmup=3, seed=seed)
    series = 10.0**decade * np.random.default_rng(seed).normal(size=(20, channels))
    weights, links, state, rows = (
        network.weights.numpy(),
        dense_links(network),
        np.zeros(neurons),
        [],
    )
    for row in series:
        drive = links @ state + row @ weights[1 : 1 + channels] + weights[0]
        state = (1 - leak) * state + leak * np.tanh(drive)
        rows.append([1, *row, *state])
    np.testing.assert_allclose(network.features(series), rows[3:], atol=1e-11)
    np.testing.assert_allclose(network(torch.tensor(series)), rows[3:], atol=1e-11)


@pytest.mark.parametrize("neurons", [5, 60, 300])
def test_the_spectral_radius_is_as_asked(neurons):
    links = dense_links(ESN(1, neurons, spectral_radius=0.8))
    assert np.abs(np.linalg.eigvals(links)).max() == pytest.approx(0.8, rel=0.02)


def test_a_network_at_rest_forgets_at_its_spectral_radius():
    spectrum = analysis.lyapunov_spectrum(ESN(1, 40, spectral_radius=0.7, bias=0), count=1)
    assert spectrum.exponents[0] == pytest.approx(np.log(0.7), abs=0.02)


@pytest.fixture(scope="module")
def lorenz():
    return simulate(Lorenz(), 4000, 0.025, transient=20)


def test_it_learns_lorenz_and_goes_through_the_analyses(lorenz, tmp_path):
    Forecaster(family=ESNFamily(neurons=150, leak=1.0)).fit(lorenz[:3000]).save(tmp_path / "a.ckpt")
    model = torchres.load(tmp_path / "a.ckpt")
    forecast = model.forecast(lorenz[:3000], 1000)
    assert analysis.valid_prediction_time(forecast, lorenz[3000:], step=0.025) > 4
    in_torch = model(torch.tensor(lorenz[:3000]), 40).detach()
    np.testing.assert_allclose(in_torch, forecast[:40], atol=1e-5)
    exponents = analysis.lyapunov_spectrum(model, count=2, dt=0.025).exponents
    np.testing.assert_allclose(exponents, [0.906, 0], atol=0.06)
    assert analysis.classify_regime(model).name == "chaotic"


def test_a_driven_network_updated_in_parts_equals_one_fitted_at_once():
    drives = list(np.random.default_rng(0).uniform(0, 1, (2, 500)))
    levels = [np.tanh(np.convolve(drive, [0.5, 0.3, 0.2])[:500]) for drive in drives]
    family = ESNFamily(40, 0.5, 1.0, 0.5, 20, 1e-8)
    whole = Forecaster(family=family, scaling="none").fit(levels, drives)
    parts = Forecaster(family=family, scaling="none").fit(levels[0], drives[0])
    forecast = whole.forecast(levels[0][:100], 400, drives[0])
    assert analysis.nrmse(forecast, levels[0][100:]) < 0.05
    updated = parts.update(levels[1], drives[1]).forecast(levels[0][:100], 400, drives[0])
    np.testing.assert_allclose(updated, forecast, atol=1e-6)


@pytest.mark.parametrize("reservoir", ["esn", ESN(1, 100, 0.5)], ids=["searched", "given"])
def test_it_estimates_a_hidden_state(reservoir, lorenz, tmp_path):
    x, z = lorenz[:, :1], lorenz[:, 2]
    StateEstimator("mngrc", reservoir=reservoir).fit(x[:3000], z[:3000]).save(tmp_path / "a.ckpt")
    model = torchres.load(tmp_path / "a.ckpt")
    assert model.score(x[3000:], z[3000:]) > 0.99
    np.testing.assert_allclose(model(torch.tensor(x)).detach()[:, 0], model.predict(x), atol=1e-5)


def test_a_polynomial_setting_is_not_silently_ignored():
    with pytest.raises(InputError, match="order"):
        Forecaster(family="esn", order=3)
