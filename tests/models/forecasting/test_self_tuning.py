"""A forecaster that is given nothing but data."""

import numpy as np
import pandas as pd
import pytest
import torch

import torchres
from torchres.analysis.measures import nrmse, rmse, valid_prediction_time
from torchres.models.forecasting import Forecaster
from torchres.models.forecasting.families.polynomial.refinement import FreeRuns


def lyapunov_times(model, orbit):
    """The median valid time on the end of `orbit`, which no test trains on."""
    tests = np.array([orbit[start : start + 1850] for start in range(-4000, -1900, 100)])
    forecast = model.forecast(tests[:, :50], 10_000)[:, :1800]
    return np.median(valid_prediction_time(forecast, tests[:, 50:], 0.025 * 0.9056))


def noisy(series, level):
    return series + level * series.std(0) * np.random.default_rng(1).normal(size=series.shape)


@pytest.fixture(scope="module")
def refined(circuit):
    output, drive = circuit
    return Forecaster(delays=2, order=3, max_history=2).fit(noisy(output, 0.2)[:1500], drive[:1500])


def free_run_error(model, circuit):
    output, drive = (own[2500:] for own in circuit)
    return nrmse(model.forecast(output[:50], 450, drive), output[50:])


def test_lorenz_holds_for_28_lyapunov_times_and_the_choice_is_told(lorenz, caplog):
    with caplog.at_level("INFO", "torchres"):
        model = Forecaster().fit(lorenz[:10_000])
    assert lyapunov_times(model, lorenz) >= 28
    assert f"order={model.settings.order}" in caplog.text and "it held for" in caplog.text


def test_noisy_lorenz_holds_for_4_lyapunov_times(lorenz):
    assert lyapunov_times(Forecaster().fit(noisy(lorenz[:10_000], 0.01)), lorenz) >= 4


def test_a_hundred_times_more_data_is_no_worse(lorenz):
    few, many = (
        lyapunov_times(Forecaster(delays=1, order=9).fit(lorenz[:n]), lorenz)
        for n in (1000, 100_000)
    )
    assert many >= few - 1


def test_float32_input_keeps_the_attractor(lorenz):
    model = Forecaster().fit(lorenz[:2000].astype(np.float32))
    forecast = model.forecast(lorenz[:100].astype(np.float32), 40_000)
    np.testing.assert_allclose(forecast.std(0), lorenz.std(0), rtol=0.05)
    assert lyapunov_times(model, lorenz) > 10


def test_a_constant_channel_a_trend_and_an_offset_carry_on():
    time = np.arange(3000.0)
    series = np.column_stack([np.full(3000, 0.1), 0.01 * time, 1e6 + np.sin(time / 7)])
    forecast = Forecaster().fit(series[:300]).forecast(series[:300], 2700)
    np.testing.assert_allclose(forecast, series[300:], rtol=0, atol=1e-3)


def test_what_is_given_is_not_searched(lorenz):
    settings = (
        Forecaster(delays=3, strides=2, ridge=0.5, memory=0, noise=0).fit(lorenz[:600]).settings
    )
    assert (settings.delays, settings.strides, settings.ridge, settings.memory) == (3, (2,), 0.5, 0)


def test_validation_tells_a_good_ridge_from_a_bad_one(lorenz):
    scores = [Forecaster(2, 1, 4, ridge).validate(lorenz[:3000]) for ridge in (1e-8, 1e3)]
    assert scores[0] < 0.1 < scores[1] <= 1


def test_refinement_sees_through_noise(refined, circuit):
    plain = Forecaster(**vars(refined.settings)).fit(
        noisy(circuit[0], 0.2)[:1500], circuit[1][:1500]
    )
    assert refined.report.refinements > 0
    assert free_run_error(refined, circuit) < 0.3 * free_run_error(plain, circuit)


def test_the_gradient_of_the_free_runs_is_autograds(refined, circuit):
    data = refined._job(noisy(circuit[0], 0.2)[:1500], circuit[1][:1500]).data
    runs = FreeRuns(data, data.whole, 2, 30, np.ones(1))
    history, drive, truth = (torch.tensor(own) for own in runs.windows)
    (y0, u0), (y1, u1) = refined.offset, refined.scale
    inputs = torch.cat([history[..., 1:], drive], 1) * u1 + u0
    scaled = (refined(history[..., :1] * y1 + y0, 30, inputs) - y0) / y1
    (expected,) = torch.autograd.grad((scaled - truth).square().sum() / 2, refined.weight)
    np.testing.assert_allclose(
        -runs.linearised(refined.rule.loop).matrix[:-1, -1:], expected, atol=1e-8
    )


def test_a_tuned_model_survives_saving_and_a_short_update(refined, circuit, tmp_path):
    refined.save(tmp_path / "model.ckpt")
    loaded = torchres.load(tmp_path / "model.ckpt")
    assert loaded.summary() == refined.summary()
    assert free_run_error(loaded, circuit) == free_run_error(refined, circuit)
    loaded.update(noisy(circuit[0], 0.2)[1500:1560], circuit[1][1500:1560])
    assert not torch.equal(loaded.weight, refined.weight)
    assert free_run_error(loaded, circuit) < 1.2 * free_run_error(refined, circuit)


def test_cascaded_tanks_run_free_within_the_target(public_data):
    tanks = pd.read_csv(public_data / "systems/cascaded_tanks.csv")
    model = Forecaster().fit(tanks.yEst.values, tanks.uEst.values)
    forecast = model.forecast(tanks.yVal.values[:50], 974, tanks.uVal.values)
    assert rmse(forecast, tanks.yVal.values[50:]) <= 0.6
