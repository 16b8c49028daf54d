"""The echo state network beside rclib's, at the same size, links per neuron, leak and ridge."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.forecasting import lorenz, windows
from benchmarks.harness import Row, best_time, case
from torchres.analysis.measures import nrmse
from torchres.models import ESNFamily, Forecaster
from torchres.nn import ESN

RADIUS, LEAK, INPUT_SCALE, WASHOUT, RIDGE = 0.5, 0.6, 0.5, 100, 1e-6


def fit_ours(series: np.ndarray, neurons: int) -> Forecaster:
    family = ESNFamily(neurons, RADIUS, LEAK, INPUT_SCALE, WASHOUT, RIDGE)
    return Forecaster(family=family).fit(series)


def fit_rclib(series: np.ndarray, neurons: int) -> Any:
    import rclib

    density = len(ESN(1, neurons).offsets) / neurons
    model = rclib.ESN()
    model.add_reservoir(
        rclib.reservoirs.RandomSparse(
            neurons, RADIUS, density, LEAK, INPUT_SCALE, include_bias=True
        )
    )
    model.set_readout(rclib.readouts.Ridge(RIDGE, include_bias=True))
    model.fit(series[:-1], series[1:], washout_len=WASHOUT)
    return model


@case
def beside_rclib() -> Iterator[Row]:
    series, later = np.split(lorenz(22_000), [20_000])
    for neurons in (200, 1000):
        ours, theirs = fit_ours(series, neurons), fit_rclib(series, neurons)
        trials = windows(later, 20, WASHOUT + 20)
        histories, truth = trials[:, :WASHOUT], trials[:, WASHOUT:]
        errors = [
            float(np.mean(nrmse(forecast, truth)))
            for forecast in (
                ours.forecast(histories, 20),
                np.array([theirs.predict_generative(own, 20) for own in histories]),
            )
        ]
        yield Row(f"Error over 20 steps, {neurons:,} neurons", errors[0], "", errors[1], "rclib")
        steps = 20_000
        own = best_time(partial(ours.forecast, histories[0], steps), 7) / steps
        other = best_time(partial(theirs.predict_generative, histories[0], steps), 5) / steps
        yield Row(f"Forecast step, {neurons:,} neurons", own, "s", other, "rclib", at_least=2)
        own, other = (best_time(partial(fit, series, neurons), 3) for fit in (fit_ours, fit_rclib))
        yield Row(f"Fit, 20,000 rows, {neurons:,} neurons", own, "s", other, "rclib", at_least=2)
