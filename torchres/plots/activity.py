"""Figures of binary networks: who fires when, their links, and their regimes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from torchres.plots.style import BASELINE, MODEL, SHADES, TRUTH, draw_field, new_figure, new_panels
from torchres.plots.sweeps import REGIME_COLOURS, draw_regimes

_REGIMES = ("silent", "frozen", "periodic", "clustered", "non-periodic")
_MOST_PANELS = 12
STEPS_SHOWN = 80


def plot_activity(activity: np.ndarray, titles: Sequence[str], first_step: int = 0) -> Figure:
    """Each member's first steps as a raster, neurons in the order of their phase, over its mean."""
    figure, panels = _panels(titles)
    for axes, fired in zip(panels, activity[:, :STEPS_SHOWN], strict=False):
        extent = (-0.5, len(fired) - 0.5, 0, fired.shape[1])
        draw_field(axes, fired.T[_by_phase(fired)], "Greys", (0, 1.3), extent)
        axes.plot(fired.sum(1), color=MODEL, label="Neurons firing")
        axes.set(xlabel=f"Steps after step {first_step:,}", ylabel="Neuron, by phase")
    figure.legend(handles=panels[0].lines, loc="outside lower right")
    return figure


def plot_weights(weights: np.ndarray, activity: np.ndarray, titles: Sequence[str]) -> Figure:
    """Each member's links, with the neurons in the order of `plot_activity`."""
    figure, panels = _panels(titles)
    for axes, links, fired in zip(panels, weights, activity[:, :STEPS_SHOWN], strict=False):
        order = _by_phase(fired)
        # A silent network's links have all but faded, and should look it.
        limits = {"vmin": min(weights.min(), 0), "vmax": weights.max() or 1}
        image = axes.imshow(links[np.ix_(order, order)], SHADES, origin="lower", **limits)
        axes.set(xlabel="Source neuron, by phase", ylabel="Target neuron, by phase")
    figure.colorbar(image, ax=panels, label="Weight", shrink=0.6)
    return figure


def plot_blocks(shares: Sequence[dict[int, float]], titles: Sequence[str]) -> Figure:
    """The share of time in blocks of each length."""
    figure, panels = _panels(titles)
    longest = max((length for blocks in shares for length in blocks), default=1)
    for axes, blocks in zip(panels, shares, strict=False):
        axes.bar(list(blocks), list(blocks.values()), color=MODEL)
        axes.set(
            xlabel="Block length t (steps)",
            ylabel="Share of time, g(t)",
            xlim=(0, longest + 1),
            ylim=(0, 1),
        )
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def plot_activity_map(table: pd.DataFrame) -> Figure:
    """From a row for each cell: the regime over leak and inhibition, and when the silent ones died."""
    figure, (left, right) = new_figure(1, 2, (13, 4.8))
    cells = table.pivot(index="leak", columns="inhibition")
    periods = cells["period"].fillna(0).astype(int)
    grid = {"leak, α": periods.index.to_numpy(), "inhibition, β": periods.columns.to_numpy()}
    draw_regimes(left, grid, cells["regime"].to_numpy(str), periods.to_numpy(), {})
    lifetimes = np.ma.masked_invalid(cells["lifetime"].to_numpy(float).T.clip(1))
    mesh = right.pcolormesh(
        *grid.values(), lifetimes, cmap=SHADES, norm="log" if lifetimes.count() else None
    )
    right.set(xlabel=left.get_xlabel(), ylabel=left.get_ylabel())
    figure.colorbar(mesh, label="Lifetime (steps); white is still alive")
    return figure


def plot_mean_activity(traces: dict[str, np.ndarray]) -> Figure:
    """A panel for each named trace."""
    figure, panels = new_figure(
        len(traces), size=(10, 1 + 1.7 * len(traces)), sharex=True, squeeze=False
    )
    for axes, (name, trace) in zip(panels[:, 0], traces.items(), strict=True):
        axes.plot(trace, color=MODEL, linewidth=1)
        axes.set_title(name, loc="left", fontsize=10)
        axes.set(ylabel="Mean activity", ylim=(-1, 1))
    panels[-1, 0].set_xlabel("Steps after the transient")
    return figure


def plot_regime_shares(table: pd.DataFrame) -> Figure:
    """From a row for each run: how often each `variant` ends in each `regime`, and its top weight."""
    variants = table.groupby("variant", sort=False)
    shares = (
        variants["regime"]
        .value_counts(normalize=True)
        .unstack(fill_value=0)
        .loc[table["variant"].unique()]
    )
    names = [name.replace("_", " ") for name in shares.index]
    figure, (left, right) = new_figure(
        1, 2, (10.5, 1.8 + 0.45 * len(names)), sharey=True, width_ratios=(2, 1)
    )
    start = np.zeros(len(names))
    for regime in filter(shares.__contains__, _REGIMES):
        left.barh(
            names, 100 * shares[regime], left=start, color=REGIME_COLOURS[regime], label=regime
        )
        start += 100 * shares[regime].to_numpy()
    left.set(xlabel="Share of runs (%)", xlim=(0, 100))
    left.invert_yaxis()
    right.scatter(variants["largest_weight"].max(), names, color=MODEL)
    right.set(xlabel="Largest weight of any run", xscale="log")
    right.grid(axis="x", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=len(_REGIMES), frameon=False)
    return figure


def plot_search(
    accepted: pd.DataFrame,
    given: pd.DataFrame,
    ranges: dict[str, list[float]],
    logarithmic: Sequence[str],
) -> Figure:
    """The `objective` of the accepted candidates against each parameter."""
    figure, panels = _panels([""] * len(ranges))
    best = accepted.loc[[accepted["objective"].idxmin()]]
    groups = (
        (accepted, "Accepted", BASELINE, 8),
        (best, "Best", MODEL, 50),
        (given, "The config's own", TRUTH, 50),
    )
    for axes, name in zip(panels, ranges, strict=False):
        for rows, label, colour, size in groups:
            axes.scatter(rows[name], rows["objective"], size, colour, label=label)
        axes.set(xlabel=name.replace("_", " "), ylabel="Objective J", yscale="log")
        axes.set(xscale="log" if name in logarithmic else "linear", xlim=ranges[name])
    figure.legend(
        handles=list(panels[0].collections), loc="outside upper center", ncols=3, frameon=False
    )
    return figure


def _by_phase(fired: np.ndarray) -> np.ndarray:
    """Neurons by how often they start firing, and then by when they first do."""
    onsets = np.diff(fired.astype(int), axis=0, prepend=1) > 0
    first = onsets.argmax(0)
    second = (onsets & (np.arange(len(fired))[:, None] > first)).argmax(0)
    cycle = second - first
    # Periods that differ by one step belong to one non-periodic group.
    return np.lexsort((first, cycle * (np.diff(np.unique(cycle)) > 1).all()))


def _panels(titles: Sequence[str]) -> tuple[Figure, list[Any]]:
    shown = titles[:_MOST_PANELS]
    figure, panels = new_panels(
        len(shown), 4, lambda down, across: (2 + 3.2 * across, 0.6 + 3.2 * down)
    )
    for axes, title in zip(panels, shown, strict=True):
        axes.set_title(title, fontsize=10)
    return figure, panels
