"""A prediction drawn over the truth: in time, and as a phase portrait."""

from collections.abc import Sequence
from itertools import combinations, islice
from unicodedata import normalize

import numpy as np
from matplotlib.figure import Figure

from torchres.analysis.measures import memory_time
from torchres.plots.style import DRIVE, MODEL, TRUTH, new_figure, verbatim
from torchres.signals import Series
from torchres.signals.channels import Channels
from torchres.signals.clock import GAP_IN_STEPS

_MOST_PANELS = 8


def axis_label(name: str, unit: str = "") -> str:
    """`name (unit)`, unless the name already ends with its unit."""
    # A header's micro sign is not the Greek letter that the reader gives as its unit.
    ending, symbol = (normalize("NFKC", text) for text in (name.rstrip(")] "), unit))
    has_unit = not unit or (ending.endswith(symbol) and name[-1] in ")]")
    return verbatim(name if has_unit else f"{name} ({unit})")


def plot_against_truth(
    prediction: np.ndarray,
    truth: np.ndarray | None,
    times: np.ndarray,
    names: Sequence[str],
    units: Sequence[str] | None = None,
    *,
    time_label: str = "time (s)",
    title: str = "",
    label: str = "forecast",
    drive: np.ndarray | None = None,
    drive_labels: Sequence[str] = ("drive",),
) -> Figure:
    """A panel for each of the first channels, and one for the drive. All are (time, channels).

    NaN rows are left out, so the prediction may begin after a stretch of history.
    """
    shown = min(len(names), _MOST_PANELS)
    panels = shown + (drive is not None)
    figure, axes = new_figure(panels, size=(10, 1.4 + 1.6 * panels), sharex=True, squeeze=False)
    # A line across a gap would show values that nobody measured.
    if len(intervals := np.diff(times)):
        follows_gap = np.append(False, intervals > GAP_IN_STEPS * np.quantile(intervals, 0.9))
        times = np.where(follows_gap, np.nan, times)
    width = 1.2 if len(times) < 5000 else 0.6
    for channel, panel in enumerate(axes[:shown, 0]):
        if truth is not None:
            true = truth.reshape(len(times), -1)[:, channel]
            panel.plot(times, true, color=TRUTH, linewidth=1.4 * width, label="truth")
        predicted = prediction.reshape(len(times), -1)[:, channel]
        panel.plot(times, predicted, color=MODEL, linewidth=0.8 * width, label=label)
        panel.set_ylabel(axis_label(names[channel], units[channel] if units else ""))
    if drive is not None:
        axes[-1, 0].plot(times, drive, color=DRIVE, linewidth=width)
        axes[-1, 0].set_ylabel("\n".join(drive_labels[:3]))
    axes[-1, 0].set_xlabel(time_label)
    axes[0, 0].set_title(verbatim(title), loc="left")
    axes[0, 0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    return figure


def plot_estimate(
    estimate: np.ndarray, truth: np.ndarray | None, rows: Series, targets: Channels, title: str
) -> Figure:
    """The estimate for `rows`, which give the time axis."""
    words = {"time_label": "time (s)" if rows.step else "row", "title": title, "label": "estimate"}
    return plot_against_truth(estimate, truth, rows.times, targets.names, targets.units, **words)  # type: ignore[arg-type]


def plot_phase_portrait(
    prediction: np.ndarray,
    truth: np.ndarray,
    names: Sequence[str],
    units: Sequence[str] | None = None,
    *,
    title: str = "",
) -> Figure:
    """Pairs of the first channels, the truth above and the forecast below, on shared axes.

    A single channel is drawn against itself, as many rows earlier as halve its autocorrelation.
    """
    labels = [axis_label(name, units[k] if units else "") for k, name in enumerate(names)]
    both = [own.reshape(len(own), -1) for own in (truth, prediction)]
    if len(labels) == 1:
        lag = max(1, memory_time(np.nan_to_num(both[0])))
        both = [np.hstack([own[:-lag], own[lag:]]) for own in both]
        labels = [f"{labels[0]}, {lag} row{'s' * (lag > 1)} earlier", labels[0]]
    pairs = list(islice(combinations(range(len(labels)), 2), 3))
    figure, axes = new_figure(2, len(pairs), size=(1.5 + 3.4 * len(pairs), 6.4), squeeze=False)
    for column, (x, y) in zip(axes.T, pairs, strict=True):
        column[1].sharex(column[0])
        column[1].sharey(column[0])
        for panel, rows, colour in zip(column, both, (TRUTH, MODEL), strict=True):
            # The last row is marked, or a state at rest would leave its panel empty.
            panel.plot(rows[:, x], rows[:, y], ".-", color=colour, linewidth=0.4, markevery=[-1])
            panel.set(xlabel=labels[x], ylabel=labels[y])
    for panel, name in zip(axes[:, 0], ("truth", "forecast"), strict=True):
        panel.set_title(name, loc="left")
    figure.suptitle(verbatim(title))
    return figure
