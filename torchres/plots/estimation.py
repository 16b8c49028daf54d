"""Recordings side by side, with estimates drawn over them, and the errors of those estimates."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from torchres.plots.series import axis_label
from torchres.plots.style import (
    BASELINE,
    CATEGORIES,
    DRIVE,
    MODEL,
    TRUTH,
    new_figure,
    new_panels,
    verbatim,
)
from torchres.signals import Series

# The last estimate is the model's, and those before it are what it is set against.
_ESTIMATE_COLOURS = (MODEL, CATEGORIES[2], BASELINE)
_MARKERS = "osD^vP*X"


def plot_recordings(
    recordings: Mapping[str, Series],
    channel: str,
    stimulus: str | None = None,
    estimates: Mapping[str, Mapping[str, np.ndarray]] | None = None,
) -> Figure:
    """A panel for each recording's `channel`. `estimates` maps a label to one array for each."""
    columns = 3 if len(recordings) > 8 else 2 if len(recordings) > 3 else 1
    figure, panels = new_panels(
        len(recordings), columns, lambda down, across: (7 + 2.7 * across, 1.4 + 1.8 * down)
    )
    style, truth = ("--", f"true {channel}") if estimates else ("-", channel)
    for panel, (name, series) in zip(panels, recordings.items(), strict=True):
        if stimulus:
            panel.plot(series.times, series[stimulus], c=DRIVE, lw=1, label=f"stimulus {stimulus}")
        drawn = list(zip(reversed(dict(estimates or {}).items()), _ESTIMATE_COLOURS, strict=False))
        for (label, own), colour in reversed(drawn):
            panel.plot(series.times, own[name], c=colour, lw=1.4, label=label)
        panel.plot(series.times, series[channel], style, c=TRUTH, lw=0.8, label=truth)
        panel.set_ylabel(axis_label(channel, series.units[series.position(channel)]))
        panel.set_title(verbatim(name.replace("_", " ")), loc="left", fontsize="medium")
    for panel in panels[-columns:]:
        panel.set_xlabel("time (s)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=5)
    return figure


def plot_errors(errors: pd.DataFrame, channel: str, unit: str) -> Figure:
    """`errors` has a row for each recording and a column for each model."""
    figure, axes = new_figure(size=(9, 2 + 0.3 * len(errors)))
    names = [verbatim(name.replace("_", " ")) for name in errors.index]
    colours = [MODEL, *(colour for colour in CATEGORIES if colour != MODEL)]
    for model, marker, colour in zip(errors, _MARKERS, colours, strict=False):
        axes.plot(errors[model].to_numpy(), names, marker, c=colour, label=model.replace("_", " "))
    axes.set(xscale="log", xlabel=f"RMSE of {axis_label(channel, unit)}")
    axes.invert_yaxis()
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside right upper")
    return figure
