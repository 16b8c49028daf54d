"""Small tables as coloured cells, each with its number."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from torchres.plots.style import SHADES, new_figure, verbatim


def plot_confusion(
    truth: ArrayLike, predicted: ArrayLike, classes: Sequence[str], title: str = ""
) -> Figure:
    """The share of each true class that was given each label. Both arrays index `classes`.

    A class that is never true, such as an abstention, gets a column and no row.
    """
    size = len(classes)
    cells = np.ravel(truth).astype(np.int64) * size + np.ravel(predicted)
    counts = np.bincount(cells, minlength=size**2).reshape(size, size)
    rows = np.flatnonzero(counts.sum(axis=1))
    shares = 100 * counts[rows] / counts[rows].sum(axis=1, keepdims=True)
    names = [verbatim(name) for name in classes]
    figure, axes = new_figure(size=(2.8 + 0.75 * size, 1.8 + 0.65 * len(rows)))
    table = pd.DataFrame(shares, [names[row] for row in rows], names)
    _draw_cells(axes, table, "Share of the true class (%)", 100, digits=1)
    axes.set(xlabel="Label given", ylabel="True class", title=title)
    return figure


def plot_heatmap(
    table: pd.DataFrame, label: str, signed: bool = False, top: float | None = None
) -> Figure:
    """`label` names the cells' quantity. A `signed` one is white at zero. Colours end at `top`."""
    top = top or np.nanmax(np.abs(table.to_numpy(float)), initial=1e-12)
    figure, axes = new_figure(size=(4 + 0.9 * table.shape[1], 1.8 + 0.4 * len(table)))
    spaced = dict.fromkeys(("index", "columns"), lambda name: str(name).replace("_", " "))
    _draw_cells(axes, table.rename(**spaced), label, top, signed=signed)
    axes.set_ylabel(str(table.index.name or "").capitalize())
    return figure


def _draw_cells(
    axes: Any, table: pd.DataFrame, label: str, top: float, digits: int = 2, signed: bool = False
) -> None:
    values, shades = table.to_numpy(float), "RdBu_r" if signed else SHADES
    axes.figure.colorbar(
        axes.imshow(values, shades, vmin=-top * signed, vmax=top, aspect="auto"), label=label
    )
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if (abs(value) > 0.6 * top if signed else value < 0.6 * top) else "black"
        text = f"{value:.{digits}f}" if np.isfinite(value) else "none"
        axes.text(column, row, text, ha="center", va="center", color=colour)
    axes.set_xticks(range(table.shape[1]), table.columns, rotation=25, ha="right")
    axes.set_yticks(range(len(table)), table.index)
