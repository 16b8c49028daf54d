import logging

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import torchres
from torchres.errors import InputError
from torchres.models.estimation import StateEstimator
from torchres.signals import Series

FIXED = {"method": "mngrc", "delays": 3, "strides": [1], "order": 2, "ridge": 1e-10}
SMALL = {"max_history": 8, "order": 1, "trees": 10, "depth": 3}
KINDS = {
    "mngrc": FIXED,
    "residual": {"method": "xgboost", **SMALL},
    "delays": {"method": "xgboost", "trees_on": "delays", **SMALL},
    "features": {"method": "xgboost", "trees_on": "features", **SMALL},
    "dual": {"method": "dual", **SMALL},
}


def signal(rows=1200, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (rows, 2))


def relation(observed):
    """Two hidden channels that are polynomials of the last three rows."""
    a, b = observed.T
    return np.column_stack([a * np.roll(b, 2) + 3, a - 0.5 * np.roll(a, 1)])


def error(estimate, truth):
    return np.sqrt(np.nanmean((estimate - truth) ** 2))


def fitted(**options):
    return StateEstimator(**options).fit(signal(), relation(signal()))


def test_the_default_finds_a_product_of_different_instants():
    model, new = fitted(), signal(seed=1)
    assert model.pipeline.method == "mngrc"
    assert error(model.predict(new), relation(new)) < 1e-3


def test_the_default_finds_a_long_memory():
    drive, new = signal(3000), signal(1000, seed=1)
    leak = lambda rows: lfilter([0.1], [1, -0.9], rows[:, 0])  # noqa: E731
    model = StateEstimator(order=1).fit(drive, leak(drive))
    assert 30 < model.warmup <= 256
    assert error(model.predict(new), leak(new)) < 0.01 * leak(new).std()


def test_the_default_takes_trees_for_a_threshold():
    switch = lambda rows: 1.0 * (rows[:, 0] > 0.3)  # noqa: E731
    model, new = StateEstimator(max_history=2).fit(signal(), switch(signal())), signal(seed=1)
    assert model.pipeline.method != "mngrc"
    assert error(model.predict(new), switch(new)) < 0.12


def test_a_stimulus_of_two_levels_does_not_spoil_the_estimate_at_a_third():
    def respond(rows):
        return rows[:, 0] * rows[:, 1] + rows[:, 1] ** 3

    observed, new = signal(), signal(seed=1)
    observed[:, 0] = np.sign(observed[:, 0])
    model = StateEstimator(max_history=2).fit(observed, respond(observed))
    assert error(model.predict(new), respond(new)) < 1e-3


def test_given_settings_give_the_ridge_solution_of_the_papers_equation_13():
    observed, hidden = signal(300), relation(signal(300))
    model = StateEstimator("mngrc", delays=2, strides=[1], order=1, ridge=2.0, scaling="none")
    features = np.column_stack([np.ones(299), observed[1:], observed[:-1]])
    weights = np.linalg.solve(features.T @ features + 2 * np.eye(5), features.T @ hidden[1:])
    np.testing.assert_allclose(
        model.fit(observed, hidden).predict(observed)[1:], features @ weights
    )


def test_validation_error_is_in_the_hidden_channels_units():
    noise = np.random.default_rng(1).normal(0, [0.5, 20], (1200, 2))
    model = StateEstimator(**FIXED).fit(signal(), relation(signal()) * [1, 100] + noise)
    np.testing.assert_allclose(list(model.validation_rmse.values()), [0.5, 20], rtol=0.1)


@pytest.mark.parametrize("look_ahead", [-1, 0, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_an_estimate_uses_no_row_beyond_the_look_ahead(kind, look_ahead):
    model, new = fitted(**KINDS[kind], look_ahead=look_ahead), signal(200, seed=1)
    changed = np.vstack([new[:100], -new[100:]])
    before, after = model.predict(new), model.predict(changed)
    np.testing.assert_array_equal(before[: 100 - look_ahead], after[: 100 - look_ahead])
    assert not np.allclose(before[110:150], after[110:150])
    has_estimate = np.flatnonzero(np.isfinite(before).all(1))
    assert has_estimate.tolist() == list(range(model.warmup, 200 - max(look_ahead, 0)))


def test_look_ahead_recovers_what_only_later_rows_show():
    observed, new = signal(), signal(seed=1)
    causal, ahead = (
        StateEstimator("mngrc", look_ahead=k, order=1).fit(observed, np.roll(observed[:, 0], -2))
        for k in (0, 2)
    )
    assert error(ahead.predict(new), np.roll(new[:, 0], -2)) < 1e-3
    assert error(causal.predict(new), np.roll(new[:, 0], -2)) > 0.5


@pytest.mark.parametrize("kind", KINDS)
def test_one_checkpoint_holds_the_trees_and_the_readout(kind, tmp_path):
    model, new = fitted(**KINDS[kind], look_ahead=1), signal(seed=1)
    model.save(tmp_path / "model.ckpt")
    loaded = torchres.load(tmp_path / "model.ckpt")
    np.testing.assert_array_equal(loaded.predict(new), model.predict(new))
    assert loaded.summary() == model.summary()


@settings(max_examples=10)
@given(st.integers(0, 17_000), st.integers(60, 400))
def test_a_stretch_gets_the_estimates_that_it_has_within_a_long_recording(dual, start, rows):
    model, new, whole = dual
    part = model.predict(new[start : start + rows])[model.warmup : -2]
    np.testing.assert_allclose(part, whole[start + model.warmup : start + rows - 2], atol=1e-9)


@pytest.fixture(scope="module")
def dual():
    model, new = fitted(**KINDS["dual"], look_ahead=2), signal(18_000, seed=1)
    return model, new, model.predict(new)


def test_no_delay_line_crosses_from_one_recording_to_the_next():
    recordings = [signal(rows, seed) for seed, rows in enumerate([40, 55, 70])]
    model = StateEstimator(**FIXED).fit(recordings, [relation(own) for own in recordings])
    for estimate, own in zip(model.predict(recordings), recordings, strict=True):
        np.testing.assert_array_equal(estimate, model.predict(own))
        np.testing.assert_allclose(estimate[2:], relation(own)[2:], atol=1e-6)


def test_a_gap_restarts_the_warm_up():
    times = np.r_[0:50, 80:130] * 0.1
    estimate = fitted(**FIXED).predict(Series(signal(100), times=times))
    assert np.flatnonzero(np.isnan(estimate[:, 0])).tolist() == [0, 1, 50, 51]


def test_a_second_fit_forgets_the_first():
    other = signal(seed=2)
    again = fitted(**KINDS["dual"]).fit(other, other[:, 0] ** 2)
    fresh = StateEstimator(**KINDS["dual"]).fit(other, other[:, 0] ** 2)
    np.testing.assert_array_equal(again.predict(signal()), fresh.predict(signal()))


def test_a_constant_channel_and_a_huge_offset_do_no_harm():
    def awkward(rows):
        return np.column_stack([rows + 1e6, np.full(len(rows), 5.0)])

    hidden = np.column_stack([relation(signal()) - 1e6, np.ones(1200)])
    model, new = StateEstimator(max_history=4).fit(awkward(signal()), hidden), signal(seed=1)
    estimate = model.predict(awkward(new))
    assert error(estimate[:, :2] + 1e6, relation(new)) < 1e-3 and error(estimate[:, 2], 1) < 1e-9


def test_much_more_data_than_validation_takes_is_all_learned_from():
    observed = signal(100_000)
    noise = np.random.default_rng(1).normal(size=(100_000, 2))
    model, new = StateEstimator(**FIXED).fit(observed, relation(observed) + noise), signal(seed=1)
    # Least squares leaves sqrt(features / rows) of the noise: 0.017, against 0.034 for 24,000 rows.
    assert error(model.predict(new), relation(new)) < 0.022


def test_the_result_has_the_form_of_the_input():
    model = fitted(**FIXED)
    batch = torch.tensor(np.stack([signal(30), signal(30, seed=1)]), dtype=torch.float32)
    estimate = model.predict(batch)
    assert isinstance(estimate, torch.Tensor) and estimate.shape == (2, 30, 2)
    np.testing.assert_allclose(estimate[0, 2:], relation(signal(30))[2:], atol=1e-5)
    flat = StateEstimator(**FIXED).fit(signal()[:, 0], signal()[:, 0] ** 2)
    assert flat.predict(signal(30)[:, 0]).shape == (30,)


@pytest.mark.parametrize("look_ahead", [-2, 0, 2])
def test_the_torch_path_equals_the_compiled_one_and_has_gradients(look_ahead):
    model = fitted(**FIXED, look_ahead=look_ahead)
    new = torch.tensor(signal(40, seed=1), requires_grad=True)
    estimate = model(new)
    np.testing.assert_allclose(estimate.detach(), model.predict(signal(40, seed=1)), atol=1e-12)
    assert torch.autograd.grad(estimate.nansum(), new)[0].abs().sum() > 0


def test_the_torch_path_follows_the_device():
    model = fitted(**FIXED).to("meta")
    assert model(torch.empty(3, 40, 2, device="meta")).device.type == "meta"


@pytest.mark.gpu
def test_a_model_on_the_gpu_gives_what_it_does_on_the_cpu():
    model = StateEstimator(**FIXED).to("cuda").fit(signal(), relation(signal()))
    estimate = model(torch.tensor(signal(), device="cuda"))
    np.testing.assert_allclose(estimate.cpu(), fitted(**FIXED).predict(signal()), atol=1e-9)


def test_columns_are_found_by_name_and_a_missing_one_is_named():
    table = pd.DataFrame(signal(), columns=["a", "b"])
    model = StateEstimator(**FIXED).fit(table, relation(signal()))
    np.testing.assert_array_equal(model.predict(table[["b", "a"]]), model.predict(table))
    with pytest.raises(InputError, match="no column 'b'"):
        model.predict(table.rename(columns={"b": "c"}))


def test_another_sampling_rate_is_refused():
    model = StateEstimator(**FIXED).fit(Series(signal(), step=0.01), relation(signal()))
    with pytest.raises(InputError, match=r"every 0\.02 s.*0\.01 s"):
        model.predict(Series(signal(), step=0.02))


def test_too_short_a_series_is_told_the_rows_that_it_needs():
    with pytest.raises(InputError, match="needs 3 consecutive rows"):
        fitted(**FIXED).predict(signal(2))
    with pytest.raises(InputError, match="Too few rows"):
        StateEstimator().fit(signal(10), signal(10))


def test_a_failed_fit_names_the_bad_value_and_leaves_the_model_as_it_was():
    model, spoiled = fitted(**FIXED), signal()
    before = model.predict(signal())
    spoiled[7, 1] = np.inf
    with pytest.raises(InputError, match="row 7, channel '1'"):
        model.fit(spoiled, relation(signal()))
    np.testing.assert_array_equal(model.predict(signal()), before)


def test_inputs_far_outside_the_training_range_are_pointed_out(caplog):
    model = fitted(**FIXED)
    with caplog.at_level(logging.WARNING, "torchres"):
        model.predict(signal(seed=1))
        assert "Channel" not in caplog.text
        model.predict(signal() * [1, 1000])
    assert "Channel '1'" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "xgbost"}, "xgboost"),
        ({"ridge": -1}, "ridge"),
        ({"look_ahead": 0.5}, "look_ahead"),
        ({"through": ["0"]}, "dual"),
        ({"method": "dual", "through": ["z"]}, "no column 'z'"),
        ({"delays": 20, "strides": [1], "order": 5}, "1,221,759 features"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(InputError, match=message):
        fitted(**options)


def test_an_unfitted_model_says_so():
    with pytest.raises(InputError, match="not been fitted"):
        StateEstimator().predict(signal())


def test_an_input_that_tells_nothing_is_not_validated_as_useful(caplog):
    hidden = np.repeat([1.0, -1.0, 2.0, 0.0], 100)
    estimator = StateEstimator(**SMALL).fit(np.ones(400), hidden)
    assert estimator.validation_rmse["0"] > 0.9 * hidden.std()
    assert "hardly better than a constant" in caplog.text


def test_trees_refuse_to_lose_a_gradient():
    observed = np.random.default_rng(0).normal(size=(400, 1))
    model = StateEstimator("xgboost", trees=3, max_history=2).fit(observed, np.sign(observed))
    with pytest.raises(InputError, match="no gradient"):
        model(torch.tensor(observed, requires_grad=True))


def test_the_columns_that_trees_see_do_not_grow_with_the_targets(tmp_path):
    random = np.random.default_rng(0)
    observed, columns = random.normal(size=(400, 1)), []
    for count in (10, 30):
        hidden = np.sign(observed - random.normal(0, 0.5, count))
        StateEstimator(trees=10, depth=2, max_history=2).fit(observed, hidden).save(
            tmp_path / "a.ckpt"
        )
        model = torchres.load(tmp_path / "a.ckpt")
        assert model.pipeline.method == "xgboost" and model.score(observed, hidden) > 0.8
        columns.append(model.pipeline.trees.booster.num_features())
    assert columns[0] == columns[1]
