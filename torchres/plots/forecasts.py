"""How a forecaster's errors grow, how its settings were chosen, and which regimes it keeps."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from torchres.analysis.measures import VALID_ERROR
from torchres.plots.style import BASELINE, MODEL, TRUTH, new_figure

_PANELS = {
    "rmse": "RMSE (share of the range)",
    "valid_time": "valid prediction time (s)",
    "diverged": "share of runs that diverged",
    "fit_s": "time to fit (s)",
}


def plot_error_growth(errors: np.ndarray, step: float | None, title: str) -> Figure:
    """`errors` (forecasts, steps) in standard deviations: their median, and the middle 80%."""
    figure, axes = new_figure()
    ahead = np.arange(1, errors.shape[1] + 1) * (step or 1)
    shown = np.nan_to_num(errors, nan=10).clip(1e-16, 10)
    low, median, high = np.percentile(shown, [10, 50, 90], axis=0)
    if len(errors) > 1:
        label = f"middle 80% of {len(errors)} forecasts"
        axes.fill_between(ahead, low, high, color=MODEL, alpha=0.25, linewidth=0, label=label)
    axes.semilogy(ahead, median, color=MODEL, label="median")
    axes.axhline(VALID_ERROR, color=BASELINE, linestyle="--", label="end of the valid time")
    axes.set(
        xlabel="time ahead (s)" if step else "rows ahead", ylabel="error (standard deviations)"
    )
    axes.set_title(title, loc="left")
    axes.legend(frameon=False)
    return figure


def plot_ridge_path(
    path: Sequence[tuple[float, float]], chosen: float, order: int | None
) -> Figure:
    """The closed-loop validation error at each (ridge, error) that was run."""
    figure, axes = new_figure()
    axes.plot(*np.array(path).T, "o-", color=MODEL)
    axes.axvline(chosen, color=BASELINE, linestyle="--", label="chosen")
    axes.set(xscale="log" if chosen else "linear", yscale="log", xlabel="ridge")
    axes.set_ylabel("closed-loop error\n(standard deviations)")
    axes.set_title("Ridge path" + f" at order {order}" * bool(order), loc="left")
    axes.legend(frameon=False)
    return figure


def plot_regimes(
    traces: Mapping[str, tuple[np.ndarray, np.ndarray]], step: float, label: str
) -> Figure:
    """A titled panel for each (forecast, truth) of one channel."""
    rows = len(traces)
    figure, axes = new_figure(rows, size=(11, 1 + 1.5 * rows), sharex=True, squeeze=False)
    for panel, (title, (predicted, true)) in zip(axes[:, 0], traces.items(), strict=True):
        times = np.arange(1, len(true) + 1) * step
        panel.plot(times, true, color=TRUTH, linewidth=1.2, label="truth")
        panel.plot(times, predicted, color=MODEL, linewidth=0.6, label="forecast")
        if np.ptp(true) < 0.01 * abs(true[0]):
            # A state of rest would otherwise be magnified until its rounding shows.
            panel.set_ylim(sorted([0.9 * true[0], 1.1 * true[0]]))
        panel.set_title(title, loc="left")
        panel.set_ylabel(label)
    axes[-1, 0].set_xlabel("time (s)")
    axes[0, 0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    return figure


def plot_order_sweep(table: pd.DataFrame) -> Figure:
    """`table` has a row for each `order`."""
    figure, axes = new_figure(2, 2, sharex=True)
    for panel, (column, label) in zip(axes.flat, _PANELS.items(), strict=True):
        panel.plot(table.order, table[column], "o-", color=MODEL)
        panel.set(ylabel=label, xticks=table.order, yscale="log" if column == "fit_s" else "linear")
    for panel in axes[-1]:
        panel.set_xlabel("order")
    return figure


def plot_trials(trials: pd.DataFrame) -> Figure:
    """`validation_error` against each other column, with the best trial marked."""
    errors = trials["validation_error"]
    settings = trials.drop(columns="validation_error").assign(trial=range(1, len(trials) + 1))
    figure, axes = new_figure(1, settings.shape[1], sharey=True, squeeze=False)
    for panel, (name, values) in zip(axes[0], settings.items(), strict=True):
        panel.plot(values, errors, "o", color=BASELINE, alpha=0.6, label="trial")
        panel.plot(values[errors.idxmin()], errors.min(), "*", color=MODEL, ms=14, label="best")
        panel.set(xlabel=str(name).replace("_", " "), yscale="log")
        if name == "ridge":
            panel.set_xscale("log")
        else:
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes[0, 0].set_ylabel("closed-loop error (standard deviations)")
    axes[0, -1].legend()
    return figure
