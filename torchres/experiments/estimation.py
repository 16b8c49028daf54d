"""Training a state estimator on a user's table, or on the neuron under some stimuli."""

import time
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from torchres.datasets.behaviours import neuron_behaviours
from torchres.datasets.protocols import Protocol
from torchres.datasets.table import TableData
from torchres.errors import InputError
from torchres.models.estimation import StateEstimator, kalman_smooth, moving_average
from torchres.models.estimation.scores import errors_of
from torchres.plots.estimation import plot_errors, plot_recordings
from torchres.runs.run import Run
from torchres.signals import Series

OWN = "model"
"""The label of the run's own model, beside those that it is compared with."""


def estimate(run: Run, model: StateEstimator, data: dict[str, Any]) -> StateEstimator:
    """Fit on `data.rows`; then score and draw `data.test_rows`, or draw the training rows."""
    table = TableData(data["path"], data["targets"], data["inputs"], data["rows"], data["reading"])
    hidden, observed = table.read()
    if observed is None:
        raise InputError("Name the measured columns: data.inputs=[...]")
    tested = data["test_rows"] is not None
    truth, inputs = table.read_rows(data["test_rows"] if tested else data["rows"])
    fit(run, model, observed, hidden)
    estimated = np.asarray(model.predict(inputs))
    if tested:
        for name, own in zip(truth.names, estimated.T, strict=True):
            run.record(errors_of(own, truth[name]), f"{{}}_{name}")
    title = "Test rows" if tested else "Training rows"
    run.figure("estimate", model.plot(inputs, truth, title))
    run.suggest("predict checkpoint={run} input=FILE output=estimate.csv")
    return model


def gallery(run: Run, names: list[str] | None = None) -> None:
    recordings = neuron_behaviours(names)
    run.figure("gallery", plot_recordings(recordings, "v", stimulus="V"))
    for name, series in recordings.items():
        run.table(name, series.to_frame())
    run.record(behaviours=len(recordings), rows=sum(map(len, recordings.values())))


def fit(run: Run, model: StateEstimator, observed: Any, hidden: Any) -> None:
    """Fit the run's own model, and record how it did on validation."""
    model.fit(observed, hidden, trainer=run.trainer)
    run.record(model.validation_rmse, "validation_rmse_{}")
    run.record(warmup_rows=model.warmup)


@dataclass(frozen=True)
class Task:
    """A model and its channels. `noise` goes on its inputs, in training and in testing.

    `fed_by` is a task whose estimates stand in, at test time only, for the inputs of their names.
    """

    model: StateEstimator
    inputs: Sequence[str]
    targets: Sequence[str]
    noise: float = 0.0
    fed_by: Mapping[str, Any] | None = None

    def varied(self, changes: Mapping[str, Any]) -> "Task":
        return replace(deepcopy(replace(self, fed_by=None)), **changes)


@dataclass(frozen=True)
class Outcome:
    estimates: dict[str, Series]
    validation_rmse: list[float]
    fit_seconds: float

    def channel(self, name: str) -> dict[str, np.ndarray]:
        return {recording: series[name] for recording, series in self.estimates.items()}


def unseen_stimuli(
    run: Run,
    model: StateEstimator,
    data: dict[str, Any],
    compare: dict[str, dict[str, Any] | None] | None = None,
    smoothing_window: int | None = None,
) -> StateEstimator:
    """`data` has the `protocol` and the task; each entry of `compare` changes some of the task.

    With a `smoothing_window`, every estimate is also scored after each kind of smoothing.
    """
    settings = dict(data)
    protocol = settings.pop("protocol")
    task = Task(model, **settings)
    others = {name: task.varied(own) for name, own in (compare or {}).items() if own is not None}
    outcomes = {OWN: _carry_out(task, protocol, run.seed, lambda *fitted: fit(run, *fitted))}
    for name, other in others.items():
        run.say(f"For comparison, {name}:")
        outcomes[name] = _carry_out(other, protocol, run.seed, StateEstimator.fit)
    scored = outcomes | (_smoothed(outcomes, smoothing_window) if smoothing_window else {})
    errors = _errors(scored, protocol)
    _record(run, errors)
    run.table("errors", errors)
    seconds = [(name, outcome.fit_seconds) for name, outcome in outcomes.items()]
    run.table("fit_times", pd.DataFrame(seconds, columns=["model", "fit_s"]))
    _draw(run, protocol, outcomes, errors)
    if smoothing_window:
        _draw_smoothing(run, protocol, scored, list(outcomes))
    run.table("example", next(iter(protocol.test.values())).to_frame())
    run.suggest("predict checkpoint={run} input={run}/tables/example.csv output=estimate.csv")
    return model


def _carry_out(task: Task, protocol: Protocol, seed: int, fitter: Callable[..., Any]) -> Outcome:
    measured = protocol.with_noise(task.noise, seed)
    observed = [series.select(task.inputs) for series in measured.train.values()]
    hidden = [series.select(task.targets) for series in protocol.train.values()]
    began = time.perf_counter()
    fitter(task.model, observed, hidden)
    seconds = time.perf_counter() - began
    tests = measured.test
    if task.fed_by:
        fed = _carry_out(task.varied(task.fed_by), protocol, seed, StateEstimator.fit).estimates
        tests = {name: _substituted(series, fed[name]) for name, series in tests.items()}
    estimates = {}
    for name, series in tests.items():
        known = np.isfinite(series.values).all(1)
        values = np.full((len(series), len(task.model.targets)), np.nan)
        values[known] = task.model.predict(Series(series.values[known], series.names))
        estimates[name] = Series(values, task.model.targets.names, series.step)
    return Outcome(estimates, list(task.model.validation_rmse.values()), seconds)


def _substituted(series: Series, estimate: Series) -> Series:
    values = series.values.copy()
    values[:, [series.position(name) for name in estimate.names]] = estimate.values
    return Series(values, series.names, series.step)


def _smoothed(outcomes: Mapping[str, Outcome], window: int) -> dict[str, Outcome]:
    smoothed = {}
    for name, outcome in outcomes.items():
        average = partial(moving_average, window=window)
        kalman = partial(kalman_smooth, noise=outcome.validation_rmse)
        for kind, smooth in (("averaged", average), ("kalman", kalman)):
            each = {k: Series(smooth(s), s.names, s.step) for k, s in outcome.estimates.items()}
            smoothed[f"{name}_{kind}".removeprefix(f"{OWN}_")] = replace(outcome, estimates=each)
    return smoothed


def _errors(outcomes: Mapping[str, Outcome], protocol: Protocol) -> pd.DataFrame:
    rows = [
        {"model": model, "target": target, "recording": name}
        | errors_of(estimate[target], protocol.test[name][target])
        for model, outcome in outcomes.items()
        for name, estimate in outcome.estimates.items()
        for target in estimate.names
    ]
    return pd.DataFrame(rows)


def _record(run: Run, errors: pd.DataFrame) -> None:
    for (model, target), own in errors.groupby(["model", "target"], sort=False):
        if model == OWN:
            run.record({f"rmse_{target}": own.rmse.mean(), f"nrmse_{target}": own.nrmse.mean()})
            run.record({f"worst_rmse_{target}": own.rmse.max()})
        else:
            run.record({f"{model}_rmse_{target}": own.rmse.mean()})
    own = errors[errors.model == OWN]
    run.record({f"rmse_{row.target}_{row.recording}": row.rmse for row in own.itertuples()})


def _draw(
    run: Run, protocol: Protocol, outcomes: Mapping[str, Outcome], errors: pd.DataFrame
) -> None:
    run.figure("training", plot_recordings(protocol.train, "v", stimulus="V"))
    example = next(iter(protocol.test.values()))
    for target in errors[errors.model == OWN].target.unique():
        estimates = {"estimate": outcomes[OWN].channel(target)}
        stimulus = "V" if target == "v" else None
        run.figure(
            _file("estimates", target), plot_recordings(protocol.test, target, stimulus, estimates)
        )
        own = errors[(errors.target == target) & errors.model.isin(outcomes)]
        table = own.pivot_table("rmse", "recording", "model", sort=False)
        unit = example.units[example.position(target)]
        run.figure(_file("errors", target), plot_errors(table, target, unit))


def _draw_smoothing(
    run: Run, protocol: Protocol, scored: Mapping[str, Outcome], models: Sequence[str]
) -> None:
    """The last test recording, for each model: its estimate as it is, and smoothed both ways."""
    truth = list(protocol.test.values())[-1]
    name = list(protocol.test)[-1]
    target = scored[OWN].estimates[name].names[0]
    models = [model for model in models if target in scored[model].estimates[name].names]
    labels = {"unsmoothed": "", "moving average": "_averaged", "Kalman smoother": "_kalman"}
    estimates = {
        label: {
            model: scored[(model + suffix).removeprefix(f"{OWN}_")].estimates[name][target]
            for model in models
        }
        for label, suffix in labels.items()
    }
    run.figure("smoothing", plot_recordings(dict.fromkeys(models, truth), target, None, estimates))


def _file(kind: str, target: str) -> str:
    # Some file systems cannot tell V from v.
    return f"{kind}_{'stimulus' if target == 'V' else target}"
