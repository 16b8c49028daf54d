"""`predict` for the forecaster and the state estimator."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from torchres.checks import one_of, whole
from torchres.errors import InputError, UnknownNameError
from torchres.models.estimation import StateEstimator, kalman_smooth, moving_average
from torchres.models.estimation.scores import errors_of
from torchres.models.forecasting import Forecaster
from torchres.models.forecasting.free_run import FreeRun
from torchres.plots.series import plot_estimate
from torchres.runs.results import Request
from torchres.signals import Series
from torchres.signals.units import conversion

_STEPS_PAST_THE_END = 1000


def forecast(
    model: Forecaster,
    request: Request,
    *,
    history: int | None = None,
    steps: int | None = None,
    drive: float | None = None,
    on_divergence: str = "raise",
) -> None:
    """Start from the file's first `history` rows, and write the `steps` rows that follow.

    After the history only the drive's columns are read; drive= holds the drive at a level instead.
    By default the history is every row that has its targets; if that leaves no drive to follow, it
    is the fewest rows that will do. The forecast goes to the file's end or its next gap, or 1,000
    rows past the end. on_divergence=nan keeps the rows before a blow-up.
    """
    table = request.read_series()
    from_file = len(model.inputs) if drive is None else 0
    series, inputs = _columns(model, table, from_file)
    if history is None:
        history = int(np.logical_and.accumulate(np.isfinite(series.values).all(1)).sum())
        history = model.history_rows if from_file and history == len(table) else max(history, 1)
    if steps is None:
        history = whole("history", history, 1, len(table))
        end = min([len(table), *(row for row in table.breaks if row > history)])
        steps = end - history or _STEPS_PAST_THE_END
        if end < len(table):
            request.say(f"The forecast stops at the gap before row {end:,}.")
    # The command line reads nan as a number.
    policy = str(on_divergence)
    result = FreeRun(model, series, inputs if from_file else drive, history, steps, policy)
    request.table("", result.to_frame())
    if scores := result.scores():
        request.say(
            "Against the file's own rows: RMSE {rmse:.4g}, NRMSE {nrmse:.3g}, correlation "
            "{pearson:.4f}; valid for {valid_steps:,.0f} steps.".format(**scores)
        )
    request.figure("", result.plot(request.input.name))


def _columns(model: Forecaster, table: Series, drives: int) -> tuple[Series, Series | None]:
    """By name; for a model that was fitted to bare arrays, the targets and then the drives."""
    outputs = len(model.targets)
    if table.named and model.targets.named and (model.inputs.named or not drives):
        return model.targets.pick(table), model.inputs.pick(table) if drives else None
    if table.shape[1] != outputs + drives:
        raise InputError(
            f"Without names to match, the file needs {outputs} columns for the series and then "
            f"{drives} for the drive, but it has {table.shape[1]}."
        )
    table = table.at_step(model.targets.step)
    times = table.times if table.step else None
    series, inputs = np.hsplit(table.values, [outputs])
    return Series(series, times=times), Series(inputs, times=times) if drives else None


def estimate(
    model: StateEstimator,
    request: Request,
    *,
    smoothing: str | None = None,
    window: int = 5,
    ratio: float = 0.01,
    causal: bool = False,
) -> None:
    """Write the hidden channels for each row of the file; rows with no estimate are left empty.

    smoothing=moving_average takes the mean of `window` rows. smoothing=kalman keeps edges sharp,
    and is smoother at a smaller `ratio`. Both use later rows, unless `causal`.
    """
    noise = list(model.validation_rmse.values())
    smoothers = {
        "moving_average": lambda series: moving_average(series, window, causal),
        "kalman": lambda series: kalman_smooth(series, noise, ratio, causal),
    }
    smooth = smoothers[one_of("smoothing", smoothing, smoothers)] if smoothing else np.asarray
    table = request.read_series()
    clock = table.clock and replace(table.clock, jitters=False)
    like = partial(Series, names=model.targets.names, step=table.step, times=clock)
    estimated = np.asarray(smooth(like(model.predict(table))))
    request.table("", like(estimated).to_frame())
    empty = int(np.isnan(estimated[:, 0]).sum())
    request.say(f"{empty:,} rows are empty: they lie too near an end of the recording, or a gap.")
    truth = np.full_like(estimated, np.nan)
    for column, name in enumerate(model.targets.names if model.targets.named else ()):
        with suppress(UnknownNameError):
            own = table.matching([name], [unit := model.targets.units[column]])
            truth[:, column] = own.values[:, 0] * conversion(own.units[0], unit, name)
        if errors := errors_of(estimated[:, column], truth[:, column]):
            request.say(f"RMSE against the file's own column {name!r}: {errors['rmse']:.4g}")
    known = None if np.isnan(truth).all() else truth
    request.figure("", plot_estimate(estimated, known, table, model.targets, request.input.name))
