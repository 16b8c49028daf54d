"""An estimate beside the truth: its error over the rows that have one, and its figure."""

import numpy as np
from matplotlib.figure import Figure

from torchres.analysis.measures import nrmse, rmse
from torchres.models.estimation import StateEstimator
from torchres.plots.series import plot_against_truth
from torchres.signals import Series


def errors_of(estimate: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """One channel's `rmse` and `nrmse`. With no row to compare, there are none."""
    known = np.isfinite(estimate + truth)
    if not known.any():
        return {}
    pair = estimate[known], truth[known]
    return {"rmse": rmse(*pair), "nrmse": nrmse(*pair)}


def plot_estimate(
    model: StateEstimator, estimate: np.ndarray, rows: Series, truth: np.ndarray | None, title: str
) -> Figure:
    """The estimate for `rows`, which give the time axis."""
    return plot_against_truth(
        estimate,
        truth,
        rows.times,
        model.targets.names,
        model.targets.units,
        time_label="time (s)" if rows.step else "row",
        title=title,
        label="estimate",
    )
