"""scikit-learn's conventions, and DataFrames in and out."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from torchres import Forecaster, InputError, StateEstimator
from torchres.models import ESNFamily
from torchres.nn import ESN

PHASE = 0.3 * np.arange(410)
WAVES = pd.DataFrame({"a": np.sin(PHASE), "b": np.cos(PHASE)})
OBSERVED = np.random.default_rng(0).uniform(-1, 1, (900, 2))
HIDDEN = OBSERVED[:, 0] ** 3 + np.roll(OBSERVED[:, 1], 1)


def linear():
    return Forecaster(delays=2, order=1, ridge=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        Forecaster(strides=(1, 2)),
        Forecaster(strides=[1, 2], order=np.int64(2)),
        Forecaster(family="esn"),
        StateEstimator("dual", strides=[1, 3], through=["x"]),
    ],
)
def test_a_clone_has_the_same_arguments(model):
    assert clone(model).get_params() == model.get_params()


def test_a_clone_keeps_parts_and_forgets_the_fit():
    assert clone(Forecaster(family=ESNFamily(neurons=20))).family.neurons == 20
    assert clone(StateEstimator(reservoir=ESN(1, 20))).reservoir.neurons == 20
    fitted = linear().fit(WAVES)
    for model in (clone(fitted), fitted.set_params(order=2)):
        with pytest.raises(InputError, match="not been fitted"):
            model.forecast(WAVES, 1)


def test_a_grid_search_finds_the_order():
    search = GridSearchCV(StateEstimator("mngrc"), {"order": [1, 3]}, cv=TimeSeriesSplit(2))
    assert search.fit(OBSERVED, HIDDEN).best_params_ == {"order": 3}
    assert search.best_score_ > 0.999


def test_a_pipeline_scales_first():
    pipeline = make_pipeline(StandardScaler(), StateEstimator("mngrc", order=3))
    assert min(cross_val_score(pipeline, 1e3 * OBSERVED, HIDDEN, cv=TimeSeriesSplit(2))) > 0.999
    assert pipeline.fit(OBSERVED, HIDDEN).predict(OBSERVED).shape == HIDDEN.shape


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(410),
        pd.RangeIndex(100, 920, 2),
        pd.Index(np.arange(410) * 0.25, name="time"),
        pd.date_range("2020-03-20", periods=410, freq="h", tz="Europe/Paris", name="when"),
        pd.date_range("1990-01-31", periods=410, freq="ME"),
        pd.bdate_range("2020-01-01", periods=410),
        pd.period_range("1900Q1", periods=410, freq="Q"),
        pd.timedelta_range(0, periods=410, freq="5ms"),
    ],
    ids=lambda index: f"{type(index).__name__}{getattr(index, 'freqstr', '')}",
)
def test_a_forecast_carries_names_and_time_on(index):
    frame = WAVES.set_axis(index)
    forecast = linear().fit(frame.iloc[:400]).forecast(frame.iloc[:400], 10)
    pd.testing.assert_frame_equal(forecast, frame.iloc[400:], atol=1e-6, check_freq=False)


def test_a_time_column_and_other_kinds_of_table_are_carried_on_too():
    frame = WAVES.assign(**{"Time (ms)": 2.0 * np.arange(410)})
    model = linear().fit(frame[:400])
    forecast = model.forecast(frame[:400], 10)
    assert list(forecast) == ["a", "b"]
    np.testing.assert_allclose(forecast.index, frame["Time (ms)"][400:])
    polars = model.forecast(pl.DataFrame(frame[:400].to_dict("list")), 10)
    np.testing.assert_allclose(polars["a", "b"].to_numpy(), forecast)
    one = linear().fit(WAVES.a[:400]).forecast(WAVES.a[:400], 10)
    pd.testing.assert_series_equal(one, WAVES.a[400:], atol=1e-6)


def test_an_estimate_lies_on_the_index_of_its_frame():
    index = pd.date_range("2021-01-01", periods=900, freq="min")
    frame = pd.DataFrame(OBSERVED, index, ["u", "v"]).assign(w=HIDDEN)
    estimate = StateEstimator("mngrc", order=3).fit(frame[["u", "v"]], frame[["w"]]).predict(frame)
    assert estimate.index.equals(index)
    pd.testing.assert_frame_equal(estimate[300:], frame[["w"]][300:], atol=1e-3)
