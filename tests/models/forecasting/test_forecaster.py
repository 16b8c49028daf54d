"""A forecaster with its settings given: what it computes, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
import torch

import torchres
from torchres.errors import DivergenceError, InputError
from torchres.models.forecasting import Forecaster
from torchres.models.forecasting.training_data import TrainingData
from torchres.signals import Series


def cubic(**more):
    return Forecaster(delays=2, order=3, ridge=1e-6, **more)


def test_the_papers_settings_give_its_equation_13(lorenz):
    rows = lorenz[:500]
    model = Forecaster(2, 1, 2, 3.4e-4, target="next", scaling="unit").fit(rows)
    unit = (rows - rows.min(0)) / np.ptp(rows, axis=0)
    line = np.hstack([unit[1:], unit[:-1]])
    first, second = np.triu_indices(6)
    features = np.column_stack([np.ones(499), line, line[:, first] * line[:, second]])
    gram = features[:-1].T @ features[:-1] + 3.4e-4 * np.eye(28)
    expected = features[-1] @ np.linalg.solve(gram, features[:-1].T @ unit[2:])
    np.testing.assert_allclose(
        model.forecast(rows, 1)[0], rows.min(0) + expected * np.ptp(rows, axis=0)
    )


def test_a_drive_may_act_on_its_own_row_or_on_the_next(circuit):
    output, drive = circuit
    for inputs in (drive, np.roll(drive, -1)):
        model = cubic().fit(output[:2000], inputs[:2000])
        forecast = model.forecast(output[2000:2010], 900, inputs[2000:2910])
        np.testing.assert_allclose(forecast, output[2010:2910], atol=1e-5)


def test_no_delay_line_crosses_from_one_recording_to_the_next(circuit):
    output, drive = circuit
    spans = [slice(0, 90), slice(500, 620), slice(1000, 1070)]
    model = cubic().fit([output[s] for s in spans], [drive[s] for s in spans])
    histories = [output[s][:size] for s, size in zip(spans, (5, 20, 9), strict=True)]
    drives = [drive[s][: len(own) + 40] for s, own in zip(spans, histories, strict=True)]
    for span, history, inputs, forecast in zip(
        spans, histories, drives, model.forecast(histories, 40, drives), strict=True
    ):
        assert np.array_equal(forecast, model.forecast(history, 40, inputs))
        np.testing.assert_allclose(forecast, output[span][len(history) :][:40], atol=1e-3)


def test_a_gap_in_time_splits_a_recording(circuit):
    rows = np.r_[:300, 700:1000]
    output, drive = (Series(own[rows], times=rows * 0.1) for own in circuit)
    apart = cubic().fit(*([own[:300], own[700:1000]] for own in circuit))
    model = cubic().fit(output, drive)
    torch.testing.assert_close(model.weight, apart.weight)
    with pytest.raises(InputError, match="gap before row 300"):
        model.forecast(output[:301], 5, 0.0)


def test_each_member_of_a_batch_equals_itself_alone_to_the_bit(lorenz):
    wide = np.hstack([lorenz[:3000], lorenz[5000:8000]])
    model = Forecaster(delays=2, order=2, ridge=1e-3).fit(wide)
    histories = wide[:86].reshape(43, 2, 6)
    alone = [model.forecast(history, 700) for history in histories]
    assert np.array_equal(model.forecast(histories, 700), alone)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_compiled_loop_equals_the_torch_one(circuit, device):
    output, drive = np.minimum(circuit[0], 0.2), circuit[1]
    model = cubic(strides=(1, 3), memory=7, drive_memory=9, saturate=True).to(device)
    model.fit(output, drive)
    history = torch.tensor(output[:100].reshape(10, 10, 1), device=device)
    inputs = torch.tensor(drive[:900].reshape(10, 90, 1), device=device)
    forecast = model.forecast(history, 80, inputs)
    assert forecast.max().item() == pytest.approx(0.2)
    torch.testing.assert_close(forecast, model(history, 80, inputs), rtol=0, atol=1e-10)


def test_accumulating_in_torch_as_a_gpu_would_gives_the_same_weights(circuit, monkeypatch):
    clipped = np.minimum(circuit[0], 0.2), circuit[1]
    compiled = cubic(saturate=True, noise=1e-3).fit(*(own[:900] for own in clipped))
    monkeypatch.setattr(TrainingData, "gpu_for", lambda *_: torch.device("cpu"))
    in_torch = cubic(saturate=True, noise=1e-3).fit(*(own[:900] for own in clipped))
    torch.testing.assert_close(in_torch.weight, compiled.weight, rtol=0, atol=1e-7)


def test_a_forecast_is_differentiable_in_its_history_and_drive(circuit):
    model = cubic().fit(*circuit)
    history, drive = (
        torch.tensor(own, requires_grad=True) for own in (circuit[0][5:8], circuit[1][5:12, 0])
    )
    assert torch.autograd.gradcheck(
        lambda rows, inputs: model.forecast(rows, 4, inputs), (history, drive)
    )


def test_the_torch_loop_follows_its_device(circuit):
    model = cubic().fit(*circuit).to("meta")
    forecast = model(torch.empty(4, 2, 1, device="meta"), 3, torch.empty(5, 1, device="meta"))
    assert forecast.is_meta and forecast.shape == (4, 3, 1)


def test_a_forecast_has_the_form_of_its_history(circuit):
    output = circuit[0]
    model = cubic().fit(*circuit)
    assert model.forecast(output[:9, 0], 5, 0.1).shape == (5,)
    assert model.forecast(torch.tensor(output[:9]), 5, 0.1).size() == (5, 1)
    assert model.forecast(output[:18].reshape(2, 9, 1), 0, 0.1).shape == (2, 0, 1)


def test_named_channels_are_matched_by_name(lorenz):
    frame = pd.DataFrame(lorenz[:2000], columns=["x", "y", "z"])
    model = cubic().fit(frame)
    assert np.array_equal(
        model.forecast(frame[["z", "x", "y"]], 9), model.forecast(frame.values, 9)
    )
    with pytest.raises(InputError, match="no column 'z'"):
        model.forecast(frame.rename(columns={"z": "w"}), 9)


def test_a_second_fit_forgets_the_first(lorenz, circuit):
    twice = cubic().fit(lorenz[:500]).fit(*circuit)
    once = cubic().fit(*circuit)
    assert np.array_equal(*(model.forecast(circuit[0], 20, 0.3) for model in (twice, once)))


def test_an_update_after_loading_equals_a_fit_to_everything(lorenz, tmp_path):
    parts = [lorenz[:700] / 50, lorenz[2000:2400] / 50]
    cubic(scaling="none").fit(parts[0]).save(tmp_path / "model.ckpt")
    updated = torchres.load(tmp_path / "model.ckpt").update(parts[1])
    forecasts = [own.forecast(parts[0], 20) for own in (updated, cubic(scaling="none").fit(parts))]
    np.testing.assert_allclose(*forecasts, atol=1e-8)


def test_training_noise_follows_the_seed(lorenz):
    weights = [cubic(noise=1e-3, seed=seed).fit(lorenz[:500]).weight for seed in (1, 1, 2)]
    assert torch.equal(weights[0], weights[1]) and not torch.allclose(weights[0], weights[2])


def test_a_rollout_that_blows_up_names_its_step_and_members():
    orbit = [0.3]
    for _ in range(300):
        orbit.append(3.9 * orbit[-1] * (1 - orbit[-1]))
    model = Forecaster(delays=1, order=2, ridge=0).fit(np.array(orbit))
    # From 1.1 the logistic map goes to -0.43, -2.4, -32.
    with pytest.raises(DivergenceError, match="at step 3 of 50"):
        model.forecast(np.array([1.1]), 50)
    batch = np.array([0.4, 1.1, 0.6, -0.1]).reshape(4, 1, 1)
    with pytest.raises(DivergenceError, match="members 1, 3 of the batch"):
        model.forecast(batch, 50)
    assert np.isfinite(model.forecast(batch, 50, on_divergence="nan")).sum((1, 2)).tolist() == [
        50,
        2,
        50,
        2,
    ]


def test_a_drive_far_outside_the_training_range_is_warned_of(circuit, caplog):
    model = Forecaster(delays=2, order=1, ridge=1e-6).fit(*circuit)
    model.forecast(circuit[0], 5, 0.9)
    assert not caplog.text
    model.forecast(circuit[0], 5, 4.0)
    assert "extrapolating" in caplog.text


def test_a_drive_that_never_varies_is_warned_of(lorenz, caplog):
    cubic().fit(lorenz[:500], drive=7.2)
    assert "never varies" in caplog.text


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_named_and_the_model_is_kept(lorenz, value):
    model, rows = cubic().fit(lorenz[:500]), lorenz[:500].copy()
    before = model.forecast(rows, 5)
    rows[499, 1] = value
    # To a fit, NaN is a gap.
    fits = (model.fit, model.update) if np.isinf(value) else ()
    for action in (*fits, lambda bad: model.forecast(bad, 5)):
        with pytest.raises(InputError, match="row 499, channel '1'"):
            action(rows)
    assert np.array_equal(model.forecast(lorenz[:500], 5), before)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m, y, u: m.forecast(y[:1], 5, u[:6]), "has 1 rows, but the model needs 2"),
        (lambda m, y, u: m.forecast(y[:9], 5, u[:5]), "14 in all, but has 5"),
        (lambda m, y, u: m.forecast(y[:9], 5), "needs drive="),
        (lambda m, y, u: m.forecast(np.hstack([y, y]), 5, 0.0), "has 2 channels"),
        (lambda m, y, u: m.forecast(y, -1, 0.0), "steps must be a whole number"),
        (lambda m, y, u: m.forecast(y, 2**30, 0.0), "the limit is"),
        (lambda m, y, u: m.fit(y, u[1:]), "row for row"),
        (lambda m, y, u: m.fit(y[:2], u[:2]), "at least 3 rows"),
        (lambda m, y, u: m.fit(y[:0]), "empty"),
        (lambda m, y, u: Forecaster().fit(y[:10]), "too short to validate"),
        (lambda m, y, u: Forecaster().forecast(y, 5), "not been fitted"),
        (lambda m, y, u: Forecaster(delays=30, order=9).fit(y), "211,915,132 features"),
        (lambda m, y, u: Forecaster(ridge=-1), "ridge must be"),
        (lambda m, y, u: Forecaster(delays=0), "delays must be"),
        (lambda m, y, u: Forecaster(drive_lags=1).fit(y), "need a drive"),
    ],
)
def test_a_mistake_is_named(circuit, mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(cubic().fit(*circuit), *circuit)


def test_exporting_a_model_leaves_it_and_later_ones_as_they_were(lorenz):
    model, history = cubic().fit(lorenz[:500]), torch.tensor(lorenz[:5])
    expected = model.forecast(lorenz[:5], 3)
    np.testing.assert_allclose(
        torch.export.export(model, (history, 3), strict=False).module()(history, 3).detach(),
        expected,
    )
    for own in (model, cubic().fit(lorenz[:500])):
        assert type(own(history, 3)) is torch.Tensor
        np.testing.assert_allclose(own(history, 3).detach(), expected)
