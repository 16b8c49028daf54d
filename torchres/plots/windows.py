"""A classifier's answers along a stream, and its accuracy along a sweep."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from torchres.plots.style import (
    BASELINE,
    MODEL,
    TRUTH,
    draw_field,
    label_colours,
    label_legend,
    new_figure,
)

_SYSTEM_COLOURS = {"memristor": MODEL, "integrate_and_reset": BASELINE}


def plot_stream(
    trains: Sequence[np.ndarray],
    times: np.ndarray,
    currents: np.ndarray,
    probabilities: np.ndarray,
    strips: Mapping[str, np.ndarray],
    labels: Sequence[str],
) -> Figure:
    """Spikes, read currents (units, times) in amperes, probabilities (times, classes), and
    coloured strips of codes (times,) that index `labels`."""
    heights = [0.4 + 0.25 * len(trains), 1.5, 1.5, 0.35 * len(strips)]
    figure, (raster, current, output, bands) = new_figure(
        4, size=(13, 6.5), sharex=True, height_ratios=heights
    )
    colours = label_colours(labels)
    for row, train in enumerate(trains):
        raster.vlines(train[train <= times[-1]], row - 0.4, row + 0.4, TRUTH, linewidth=0.5)
    raster.set_yticks(range(len(trains)), [f"N{n + 1}" for n in range(len(trains))])
    raster.set(ylabel="Spikes", ylim=(len(trains) - 0.4, -0.6))
    spacing = 1.1e9 * currents.max()
    for row, own in enumerate(currents[::-1]):
        current.plot(times, 1e9 * own + row * spacing, color=TRUTH, linewidth=0.6)
    current.set_ylabel("Read current (nA)" + ",\nstacked" * (len(trains) > 1))
    for label, shares in zip(labels, probabilities.T, strict=False):
        output.plot(times, shares, color=colours[label], linewidth=1)
    output.set(ylabel="Probability", ylim=(-0.03, 1.03))
    palette, extent = (
        ListedColormap(list(colours.values())),
        (*times[[0, -1]], len(strips) - 0.5, -0.5),
    )
    draw_field(
        bands, np.stack(list(strips.values()))[::-1], palette, (-0.5, len(labels) - 0.5), extent
    )
    bands.hlines(np.arange(1, len(strips)) - 0.5, times[0], times[-1], "white", linewidth=2)
    bands.set_yticks(range(len(strips)), list(strips))
    bands.set(xlabel="Time (s)", xlim=(0, times[-1]))
    label_legend(figure, colours)
    return figure


def plot_accuracy_sweep(table: pd.DataFrame, across: str, label: str) -> Figure:
    """`accuracy` against the column `across`: a panel for each `trains`, a line for each `system`."""
    panels = table.groupby("trains", sort=False)
    figure, axes = new_figure(
        1, len(panels), size=(3 + 3.6 * len(panels), 4.8), sharey=True, squeeze=False
    )
    for panel, (trains, part) in zip(axes[0], panels, strict=True):
        for system, line in part.groupby("system", sort=False):
            name = str(system).replace("_", " ").replace("cnn", "CNN")
            colour = _SYSTEM_COLOURS.get(str(system))
            panel.plot(line[across], 100 * line.accuracy, "o-", color=colour, label=name)
        panel.set(xlabel=label, title=f"{str(trains).replace('_', ' ').capitalize()} trains")
        panel.grid(alpha=0.3)
    axes[0, 0].set_ylabel("Accuracy (%)")
    figure.legend(
        *panel.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
    )
    return figure
