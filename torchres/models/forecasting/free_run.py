"""A forecast from the first rows of a table, beside whatever else the table knows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from torchres.analysis.measures import nrmse, pearson, rmse, valid_prediction_time
from torchres.checks import whole
from torchres.errors import InputError
from torchres.signals import Series

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class FreeRun:
    """A forecaster's `steps` rows after the first `history` of `series`. They may go on past its end.

    `true` has the table's own values for those rows, and NaN where it has none.
    """

    def __init__(
        self,
        model: Any,
        series: Series,
        drive: Series | float | None,
        history: int,
        steps: int,
        on_divergence: str = "raise",
    ) -> None:
        self.history = whole("history", history, 1, len(series))
        end = history + whole("steps", steps, 1, 2**30)
        if isinstance(drive, Series):
            if len(drive) < end:
                raise InputError(
                    f"The file's drive ends {len(drive) - history:,} rows after the history, too "
                    f"soon for {steps:,} steps. Add rows, or hold it at a level with drive=."
                )
            drive = drive[:end]
        self.drive = drive
        self.names = model.targets.names if not series.named else series.names
        self.units = [
            own or known for own, known in zip(series.units, model.targets.units, strict=True)
        ]
        self.predicted = model.forecast(series[:history], steps, drive, on_divergence)
        self.step = series.step or model.targets.step
        # Past a gap, the table's rows are no longer the instants that were forecast.
        known = min(end, len(series), *(row for row in series.breaks if row >= history))
        self.known = np.full((end, series.shape[1]), np.nan)
        self.known[:known] = series.values[:known]
        own = series.times[:known] if series.step else np.arange(known) * (self.step or 1)
        self.times = np.r_[own, own[-1] + np.arange(1, end - known + 1) * (self.step or 1)]
        self.true = self.known[history:]

    def to_frame(self) -> "pd.DataFrame":
        times = self.times[self.history :] if self.step else None
        return Series(self.predicted, self.names, self.step, times=times).to_frame()

    def scores(self) -> dict[str, float]:
        """Over the rows that the table knows; none if it knows fewer than two."""
        rows = np.isfinite(self.true).all(1)
        if rows.sum() < 2:
            return {}
        pair = self.predicted[rows], self.true[rows]
        measures = {
            "rmse": rmse,
            "nrmse": nrmse,
            "pearson": pearson,
            "valid_steps": valid_prediction_time,
        }
        return {name: float(measure(*pair)) for name, measure in measures.items()}

    def plot(self, title: str) -> "Figure":
        """With a little of the history, for context."""
        from torchres.plots.series import axis_label, plot_against_truth

        first = max(0, self.history - len(self.predicted) // 4)
        before = np.full_like(self.known[first : self.history], np.nan)
        drive = self.drive[first:] if isinstance(self.drive, Series) else None
        return plot_against_truth(
            np.vstack([before, self.predicted]),
            self.known[first:],
            self.times[first:],
            self.names,
            self.units,
            time_label="time (s)" if self.step else "row",
            title=title,
            drive=drive and drive.values,
            drive_labels=list(map(axis_label, drive.names, drive.units)) if drive else (),
        )
