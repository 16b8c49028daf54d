"""The MNGRC paper's forecasts, with its settings: other voltages, orders and reservoirs."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from torchres.analysis import measures
from torchres.analysis.lyapunov import lyapunov_spectrum
from torchres.dynamics import MemristiveNeuron, System, simulate
from torchres.errors import DivergenceError
from torchres.experiments.forecasting import Forecasts, forecasts_along
from torchres.models.forecasting import Forecaster
from torchres.plots.forecasts import plot_order_sweep
from torchres.plots.series import plot_against_truth, plot_phase_portrait
from torchres.progress import progress
from torchres.runs.run import Run
from torchres.signals import Series

_SCORES = ("valid_time", "rmse", "pearson", "correlation_time", "diverged")
_EXPONENT_STEPS = 100_000


def transfer(run: Run, model: Forecaster, data: dict[str, Any]) -> Forecaster:
    """Train on the neuron at constant `train_volts`, with V as a drive, and run at `test_volts`."""
    dt, steps = data["dt"], data["steps"]
    train = [_record(MemristiveNeuron(v), data["samples"], data) for v in data["train_volts"]]
    drives = [Series(np.full(data["samples"], v), ["V"], dt, ["V"]) for v in data["train_volts"]]
    model.fit(train, drives, trainer=run.trainer)
    for volts in data["test_volts"]:
        neuron, name = MemristiveNeuron(volts), f"{volts:g}V"
        truth = _record(neuron, 2 * steps, data)
        runs = forecasts_along(model, truth, steps, data["starts"], volts)
        scores = _scores(runs, train, dt)
        late = slice(-steps // 4, None)
        scores["late_swing"] = np.ptp(runs.predicted[0, late, -1])
        scores["true_late_swing"] = np.ptp(runs.true[0, late, -1])
        scores["exponent"] = _exponent(model.as_system().with_parameters(V=volts), dt)
        scores["true_exponent"] = _exponent(neuron, dt)
        run.record(scores, f"{{}}_{name}")
        _draw(run, name, runs, truth)
    return model


def reservoirs(
    run: Run, model: dict[str, Any], data: dict[str, Any], variants: dict[str, dict[str, Any]]
) -> None:
    """Set each of `variants`, a change to `model`'s settings, to forecast each of the `systems`."""
    rows = []
    for name, own in data["systems"].items():
        sizes = data | own
        train, truth = _train_and_test(own["system"], sizes)
        exponent = _exponent(own["system"], sizes["dt"])
        for variant, changes in variants.items():
            forecaster = Forecaster(**model | changes).fit(train)
            runs = forecasts_along(forecaster, truth, sizes["steps"], sizes["starts"])
            scores = _scores(runs, [train], sizes["dt"])
            scores["valid_lyapunov_times"] = scores["valid_time"] * exponent
            run.record(scores, f"{name}_{variant}_{{}}")
            rows.append({"system": name, "reservoir": variant} | scores)
            _draw(run, f"{name}_{variant}", runs, truth)
    run.table(
        "reservoirs",
        pd.DataFrame(rows).reindex(
            columns=["system", "reservoir", *_SCORES, "valid_lyapunov_times"]
        ),
    )


def order_sweep(
    run: Run, model: dict[str, Any], system: System, data: dict[str, Any], orders: list[int]
) -> None:
    """The free-run error and the time of the fit, at each of `orders`."""
    train, truth = _train_and_test(system, data)
    rows = []
    for order in progress(orders, "Orders"):
        began = time.perf_counter()
        forecaster = Forecaster(**model | {"order": order}).fit(train)
        size = {"features": len(forecaster.weight), "fit_s": time.perf_counter() - began}
        runs = forecasts_along(forecaster, truth, data["steps"], data["starts"])
        scores = _scores(runs, [train], data["dt"])
        run.record(
            {k: scores[k] for k in ("rmse", "valid_time", "diverged") if k in scores},
            f"order_{order}_{{}}",
        )
        rows.append({"order": order} | size | scores)
    table = pd.DataFrame(rows).reindex(columns=["order", *size, *_SCORES])
    run.table("orders", table)
    run.figure("orders", plot_order_sweep(table))


def _record(system: System, samples: int, sizes: Mapping[str, Any]) -> Series:
    values = simulate(system, samples, sizes["dt"], transient=sizes["transient"] * sizes["dt"])
    units = [system.units.get(state, "") for state in system.states]
    return Series(values, system.states, sizes["dt"], units)


def _train_and_test(system: System, sizes: Mapping[str, Any]) -> tuple[Series, Series]:
    series = _record(system, sizes["samples"] + sizes["test_samples"], sizes)
    return series[: sizes["samples"]], series[sizes["samples"] :]


def _scores(runs: Forecasts, seen: Sequence[Series], dt: float) -> dict[str, float]:
    """Medians over the starts. `rmse` is in units of the training range, as the paper's is.

    It and the correlation are taken over the runs that stayed finite, and are absent if
    `diverged` is 1.
    """
    trained = np.concatenate([series.values for series in seen])
    finite = np.isfinite(runs.predicted).all((1, 2))
    pairs = list(zip(runs.predicted[finite], runs.true[finite], strict=True))
    errors = [measures.nrmse(*pair, scale=np.ptp(trained, axis=0)) for pair in pairs]
    scores = {
        # A neuron at rest has no spread of its own.
        "valid_time": dt * np.median(runs._replace(spread=trained.std(0)).valid_steps),
        "correlation_time": np.median(measures.correlation_time(runs.predicted, runs.true, dt)),
        "diverged": 1 - finite.mean(),
    }
    if pairs:
        scores["rmse"] = np.median(errors)
        scores["pearson"] = np.median([measures.pearson(*pair) for pair in pairs])
    return scores


def _exponent(system: Any, dt: float) -> float:
    try:
        return float(lyapunov_spectrum(system, 1, duration=_EXPONENT_STEPS * dt).exponents[0])
    except DivergenceError:
        return np.nan


def _draw(run: Run, name: str, runs: Forecasts, like: Series) -> None:
    forecast, truth = runs.predicted[0], runs.true[0]
    # A run that is about to diverge would otherwise flatten the truth.
    reach = 3 * np.abs(truth).max(0)
    shown = np.where(np.logical_and.accumulate(np.abs(forecast) < reach), forecast, np.nan)
    times, title = like.times[: len(truth)] - like.times[0], name.replace("_", ", ")
    run.figure(name, plot_against_truth(shown, truth, times, like.names, like.units, title=title))
    run.figure(
        f"{name}_phase", plot_phase_portrait(shown, truth, like.names, like.units, title=title)
    )
