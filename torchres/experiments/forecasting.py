"""Training a forecaster on the Lorenz system or on a user's table, and scoring it."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from torchres.analysis.measures import correlation_time, error_growth, valid_prediction_time
from torchres.datasets.table import TableData
from torchres.dynamics import Lorenz, simulate
from torchres.errors import InputError
from torchres.io.files import optional
from torchres.models.forecasting import Forecaster
from torchres.models.forecasting.free_run import FreeRun
from torchres.plots.forecasts import plot_error_growth, plot_ridge_path, plot_trials
from torchres.plots.series import plot_against_truth, plot_phase_portrait
from torchres.progress import progress
from torchres.runs.run import Run
from torchres.signals import Series

LARGEST_EXPONENT = 0.9056

# Thirty Lyapunov times magnify an error 1e13 times, so the truth must be right to rounding.
_TOLERANCE = 1e-15


def lorenz(run: Run, model: Forecaster, data: dict[str, Any], test: dict[str, Any]) -> Forecaster:
    """Train on one orbit, with noise if asked for; forecast another from clean histories."""
    random, step = np.random.default_rng(run.seed), data["step"]

    def orbit(samples: int) -> Series:
        start = np.array([0.0, 0.0, 25.0]) + 5 * random.standard_normal(3)
        rows = simulate(
            Lorenz(),
            samples,
            step,
            start=start,
            transient=20,
            tolerance=_TOLERANCE,
            device=run.device,
        )
        return Series(rows, ("x", "y", "z"), step)

    truth, seen = orbit(test["steps"] + 200 * test["starts"]), orbit(data["samples"])
    seen.values += data["noise"] * seen.values.std(0) * random.standard_normal(seen.shape)
    train(run, model, seen)

    forecasts = forecasts_along(model, truth, test["steps"], test["starts"])
    valid = forecasts.valid_steps * step
    correlated = correlation_time(forecasts.predicted, forecasts.true, step)
    histories = forecasts.true[:, : model.history_rows]
    long_runs = model.forecast(histories, test["long_steps"], on_divergence="nan")
    run.record(
        vpt_lyapunov_times=np.median(valid) * LARGEST_EXPONENT,
        shortest_vpt_lyapunov_times=valid.min() * LARGEST_EXPONENT,
        vpt_s=np.median(valid),
        correlation_time_s=np.median(correlated),
        diverged_rollouts=int(np.isnan(long_runs[:, -1, 0]).sum()),
    )
    draw(run, model, forecasts, "Lorenz system, on an orbit that training did not see")
    run.suggest("analyze analysis=lyapunov checkpoint={run}")
    return model


def forecast(run: Run, model: Forecaster, data: TableData, test: dict[str, Any]) -> Forecaster:
    """Fit on `data.rows`; then run free over `test.rows`, or over the last of the training rows."""
    kind = "test" if test["rows"] else "training"
    truth, drive = data.read_rows(test["rows"] or data.rows)
    train(run, model, *data.read())

    history = test["history"] or model.history_rows
    start, stop = max(pairwise([0, *truth.breaks, len(truth)]), key=lambda own: own[1] - own[0])
    if not test["rows"]:
        steps = len(model.report.error_growth) if model.report else 1000
        start = max(start, stop - steps - history)
    elif truth.breaks:
        run.say(
            f"The test rows have a gap, so their longest stretch is run: {stop - start:,} rows."
        )
    truth, drive = truth[start:stop], drive and drive[start:stop]
    result = FreeRun(model, truth, drive, history, len(truth) - history, on_divergence="nan")
    run.record(result.scores(), f"{kind}_{{}}")
    title = f"Free run over {kind} rows"
    run.figure("forecast", result.plot(title))
    pair = result.predicted, result.true
    run.figure("phase_portrait", plot_phase_portrait(*pair, truth.names, truth.units, title=title))
    run.suggest(f"predict checkpoint={{run}} input=FILE output=forecast.csv history={history}")
    return model


def search(
    run: Run, model: Forecaster, data: TableData, test: dict[str, Any], search: dict[str, Any]
) -> Forecaster:
    """Bayesian search over order, strides and ridge, each trial scored by closed-loop validation.

    Hydra's own Optuna plugin is not used, because it holds Optuna below version 3.
    """
    optuna = optional("optuna", "search", "Bayesian searches")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    series, drive = data.read()
    study = optuna.create_study(
        storage=search["storage"],
        sampler=optuna.samplers.TPESampler(seed=run.seed),
        study_name="forecaster",
        load_if_exists=True,
    )
    refusal = None
    for _ in progress(range(search["trials"]), "Searching"):
        trial = study.ask()
        try:
            # In logarithms, because the errors of good models differ by powers of ten.
            study.tell(trial, np.log10(_proposed(model, trial, search).validate(series, drive)))
        except InputError as error:
            refusal = error
            study.tell(trial, 0.0)
    if study.best_value >= 0:
        raise refusal or InputError(
            "No trial gave a stable model. Widen search.ridges, or add trials."
        )

    trials = pd.DataFrame(
        [t.params | {"validation_error": 10**t.value} for t in study.trials if t.values]
    )
    run.table("trials", trials)
    run.figure("trials", plot_trials(trials))
    run.curve("search/best_validation_error", trials["validation_error"].cummin())
    run.record(trials=len(trials), best_validation_error=10**study.best_value)
    return forecast(run, _proposed(model, study.best_trial, search), data, test)


def _proposed(model: Forecaster, trial: Any, space: dict[str, Any]) -> Forecaster:
    """`model`, with the trial's values for whichever of the three the user left unset."""
    given = model.get_params()
    if given["order"] is None:
        given["order"] = trial.suggest_int("order", *space["orders"])
    if given["ridge"] is None:
        given["ridge"] = trial.suggest_float("ridge", *space["ridges"], log=True)
    if given["strides"] is None:
        blocks = ("first_stride", "second_stride")
        given["strides"] = [trial.suggest_int(name, 1, space["longest_stride"]) for name in blocks]
    return Forecaster(**given)


class Forecasts(NamedTuple):
    """Forecasts and their truth, both (starts, steps, channels). One that diverged ends in NaN."""

    predicted: np.ndarray
    true: np.ndarray
    spread: np.ndarray

    @property
    def valid_steps(self) -> np.ndarray:
        return valid_prediction_time(self.predicted, self.true, scale=self.spread)


def train(run: Run, model: Forecaster, series: Series, drive: Series | None = None) -> None:
    """Fit `model`, and report what it chose and how that did on validation."""
    model.to(run.device).fit(series, drive, trainer=run.trainer)
    settings, report = model.settings, model.report
    run.record(
        features=sum(map(torch.numel, model.parameters())) // len(model.targets),
        history_rows=model.history_rows,
    )
    run.record(
        {k: v for k, v in vars(settings).items() if k in ("delays", "order", "neurons", "ridge")}
    )
    if report:
        run.record(validation_valid_steps=report.valid_steps, validation_nrmse=report.nrmse)
        run.curve("validation/error_growth", report.error_growth)
        if report.ridge_path:
            order = getattr(settings, "order", None)
            run.figure("ridge_path", plot_ridge_path(report.ridge_path, settings.ridge, order))
        errors = np.array([report.error_growth])
        run.figure("validation_error_growth", plot_error_growth(errors, series.step, "Validation"))


def forecasts_along(
    model: Forecaster, truth: Series, steps: int, starts: int, drive: float | None = None
) -> Forecasts:
    """Forecasts from evenly spread rows of `truth`, under a constant drive."""
    span = model.history_rows
    rows = np.linspace(span, len(truth) - steps, starts).astype(int)
    windows = np.array([truth.values[row - span : row + steps] for row in rows])
    predicted = model.forecast(windows[:, :span], steps, drive, on_divergence="nan")
    return Forecasts(predicted, windows[:, span:], truth.values.std(0))


def draw(run: Run, model: Forecaster, forecasts: Forecasts, title: str) -> None:
    """The forecast of median valid time, in time and in phase space, and the errors of all."""
    predicted, true, spread = forecasts
    typical = np.argsort(forecasts.valid_steps)[len(true) // 2]
    pair, channels = (predicted[typical], true[typical]), model.targets
    times = np.arange(1, true.shape[1] + 1) * (channels.step or 1)
    labels = channels.names, channels.units
    run.figure("forecast", plot_against_truth(*pair, times, *labels, title=title))
    run.figure("phase_portrait", plot_phase_portrait(*pair, *labels, title=title))
    errors = error_growth(predicted, true, spread)
    run.figure("error_growth", plot_error_growth(errors, channels.step, title))
