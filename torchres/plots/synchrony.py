"""Which pairs of units are synchronised."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from torchres.plots.raster import plot_raster, unit_ticks
from torchres.plots.style import BASELINE, label_colours, new_figure, verbatim
from torchres.signals import SpikeTrains
from torchres.signals.labels import COUPLINGS

MOST_GROUPS_DRAWN = 12


def plot_synchrony_matrix(summary: pd.DataFrame, title: str = "") -> Figure:
    """A cell for each pair of a summary, in the colour of its main label.

    The less of the pair's firing time that label has, the paler the cell.
    """
    units = pd.Index(pd.unique(summary[["unit", "other_unit"]].to_numpy().ravel()))
    labels = pd.Index([*COUPLINGS, "uncertain", "silent"])
    colours = label_colours(labels)
    shares = summary[[f"time_share_{label}" for label in labels[:-1]]].to_numpy()
    firing = shares.sum(axis=1)
    strength = np.divide(shares.max(axis=1), firing, out=np.ones(len(firing)), where=firing > 0)
    pure = np.array([to_rgb(colour) for colour in colours.values()])
    cells = 1 - strength[:, None] * (1 - pure[labels.get_indexer(summary.main_label)])
    image = np.ones((len(units), len(units), 3))
    rows, columns = units.get_indexer(summary.unit), units.get_indexer(summary.other_unit)
    image[rows, columns] = image[columns, rows] = cells

    side = min(5 + 0.11 * len(units), 12)
    figure, axes = new_figure(size=(side + 1.8, side))
    axes.imshow(image, interpolation="nearest", aspect="auto")
    named, names = unit_ticks(list(units))
    axes.set_xticks(named, names, rotation=90, fontsize=8)
    axes.set_yticks(named, names, fontsize=8)
    axes.set(xlabel="Other unit", ylabel="Unit", title=verbatim(title))
    handles = [Patch(facecolor=colour, label=label) for label, colour in colours.items()]
    legend = "Main label\n(paler: less of\nthe firing time)"
    figure.legend(handles=handles, loc="outside right upper", frameon=False, title=legend)
    return figure


def plot_group_raster(
    spikes: SpikeTrains, segments: Mapping[tuple[str, ...], pd.DataFrame], title: str = ""
) -> Figure:
    """The members of each group on neighbouring rows, each over the group's own segments."""
    trains, observed, parts = {}, {}, []
    for number, (group, own) in enumerate(segments.items(), 1):
        for unit in group:
            trains[f"{unit} ({number})"] = spikes[unit]
            observed[f"{unit} ({number})"] = spikes.intervals[unit]
            parts.append(own.assign(unit=f"{unit} ({number})"))
    figure = plot_raster(
        SpikeTrains(trains, spikes.start, spikes.end, observed), pd.concat(parts), title
    )
    axes = figure.axes[0]
    for edge in np.cumsum([len(group) for group in segments])[:-1]:
        axes.axhline(edge - 0.5, color=BASELINE, linewidth=0.8)
    axes.set_ylabel("Unit (group)")
    return figure
