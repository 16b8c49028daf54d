"""Spike rasters, coloured by label."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from torchres.plots.style import TRUTH, label_colours, label_legend, new_figure, verbatim
from torchres.signals import SpikeTrains
from torchres.signals.intervals import Intervals

# Marks finer than this share of the time axis would fall on the same pixel.
_RESOLUTION = 1 / 3000
_UNOBSERVED = "#f3efe4"
_MOST_NAMES = 60
_LONGEST_NAME = 28


def plot_raster(
    spikes: SpikeTrains, segments: pd.DataFrame, title: str = "", classes: Sequence[str] = ()
) -> Figure:
    """A row for each unit, from `spikes.start` to `spikes.end`: its spikes, over its labels.

    `segments` has the columns unit, start_s, end_s and label. To zoom, pass
    `spikes.select(units).between(start, end)`. A model's `classes` keep their colours from one
    figure to the next, whichever of them occur.
    """
    rows = len(spikes)
    figure, axes = new_figure(size=(13, min(1.8 + 0.3 * rows, 14)))
    # Seconds since 1970 would leave every tick label alike.
    origin = np.floor(spikes.start) if abs(spikes.start) > 1e6 else 0.0
    span = spikes.duration or 1.0
    shown = segments[
        segments.unit.isin(spikes.units)
        & (segments.end_s >= spikes.start)
        & (segments.start_s <= spikes.end)
    ]
    colours = label_colours([*classes, *sorted(segments.label.unique())])
    row_of = {unit: row for row, unit in enumerate(spikes.units)}
    for label, part in shown.groupby("label", observed=True):
        if label != "silent":
            _bands(axes, part, part.unit.map(row_of).to_numpy(float), origin, span, colours[label])
    _ticks(axes, spikes, origin, span)
    keys = {label: colours[label] for label in sorted(shown.label.unique())}
    if spikes.has_gaps:
        whole = Intervals([spikes.start], [spikes.end])
        gaps = [np.asarray(whole - own) for own in spikes.intervals.values()]
        unseen = pd.DataFrame(np.vstack(gaps), columns=["start_s", "end_s"])
        owners = np.arange(rows, dtype=float).repeat([len(own) for own in gaps])
        _bands(axes, unseen, owners, origin, span, _UNOBSERVED, top=-0.42)
        keys["not observed"] = _UNOBSERVED

    axes.set_yticks(*unit_ticks(spikes.units), fontsize=8)
    axes.set(
        # The margin keeps the first and last spike clear of the frame.
        xlim=spikes.start - origin + span * np.array([-0.003, 1.003]),
        ylim=(max(rows, 1) - 0.5, -0.5),
        xlabel=f"Time (s) since {origin:.0f}" if origin else "Time (s)",
        ylabel="Unit",
        title=verbatim(title),
    )
    label_legend(figure, keys)
    return figure


def plot_device_response(
    spikes: SpikeTrains,
    segments: pd.DataFrame,
    times: np.ndarray,
    currents: np.ndarray,
    classes: Sequence[str] = (),
) -> Figure:
    """A panel for each unit: its labelled spikes over a device's read current.

    `currents` is (units, times), in amperes.
    """
    figure, panels = new_figure(
        len(spikes), size=(11, 1 + 1.3 * len(spikes)), sharex=True, sharey=True, squeeze=False
    )
    colours = label_colours([*classes, *sorted(segments.label.unique())])
    top = 1e9 * currents.max()
    for axes, unit, current in zip(panels[:, 0], spikes, currents, strict=True):
        axes.plot(times, 1e9 * current, color=TRUTH, linewidth=0.9)
        axes.vlines(spikes[unit], 1.2 * top, 1.5 * top, color=TRUTH, linewidth=0.7)
        for part in segments[(segments.unit == unit) & (segments.label != "silent")].itertuples():
            edges = [part.start_s, part.end_s]
            axes.fill_between(edges, 1.05 * top, 1.2 * top, color=colours[part.label], linewidth=0)
        axes.set_title(verbatim(unit), loc="left", fontsize=9)
    panels[-1, 0].set(xlabel="Time (s)", xlim=(times[0], times[-1]))
    figure.supylabel("Read current (nA)", fontsize=10)
    label_legend(figure, {label: colours[label] for label in sorted(segments.label.unique())})
    return figure


def unit_ticks(units: Sequence[str]) -> tuple[range, list[str]]:
    """The places and texts of as many names as fit on an axis. A long one keeps its two ends."""
    places, half = range(0, len(units), -(-len(units) // _MOST_NAMES) or 1), _LONGEST_NAME // 2
    names = (units[place] for place in places)
    shortened = (n if len(n) <= _LONGEST_NAME else f"{n[:half]}…{n[-half:]}" for n in names)
    return places, [verbatim(name) for name in shortened]


def _bands(
    axes: Axes,
    part: pd.DataFrame,
    rows: np.ndarray,
    origin: float,
    span: float,
    colour: str,
    top: float = 0.05,
) -> None:
    starts = part.start_s.to_numpy() - origin
    ends = np.maximum(part.end_s.to_numpy() - origin, starts + 2 * span * _RESOLUTION)
    # One path for all bands of a colour: an artist for each is a hundred times slower.
    corners = np.column_stack([starts, ends, ends, starts, starts]).ravel()
    heights = (rows[:, None] + [top, top, 0.42, 0.42, top]).ravel()
    codes = np.tile([Path.MOVETO, *[Path.LINETO] * 3, Path.CLOSEPOLY], len(part))
    path = Path(np.column_stack([corners, heights]), codes)
    axes.add_artist(PathPatch(path, facecolor=colour, linewidth=0, snap=False))


def _ticks(axes: Axes, spikes: SpikeTrains, origin: float, span: float) -> None:
    """Draws one tick for each pixel that holds a spike, so the cost is bounded."""
    thinned = np.ceil(len(spikes) / 150)
    for row, times in enumerate(spikes.values()):
        pixels = np.floor((times - spikes.start) / (span * _RESOLUTION * thinned))
        kept = times[np.diff(pixels, prepend=-1) > 0] - origin
        heights = np.tile([row - 0.42, row + 0.05], len(kept))
        path = Path(
            np.column_stack([kept.repeat(2), heights]),
            np.tile([Path.MOVETO, Path.LINETO], len(kept)),
        )
        axes.add_artist(PathPatch(path, edgecolor=TRUTH, linewidth=0.5 / thinned, snap=False))
