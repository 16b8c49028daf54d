"""The look that all figures share: one colour for one meaning."""

from collections.abc import Callable, Iterable, Mapping
from itertools import cycle
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Patch

TRUTH = "#222222"
MODEL = "#D55E00"
BASELINE = "#999999"
DRIVE = "#0072B2"
SHADES = "viridis"
"""The colour map for a quantity."""
CATEGORIES = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#7B3294",
    "#8C510A",
)
"""Colours, safe for colour-blind readers, for things that are merely different."""

_LABEL_COLOURS = {
    "tonic": "#0072B2",
    "bursting": "#D55E00",
    "burst": "#D55E00",
    "irregular": "#009E73",
    "adapting": "#CC79A7",
    "transition": "#E69F00",
    "in_phase": "#7B3294",
    "anti_phase": "#56B4E9",
    "unsynchronised": "#8C510A",
    "uncertain": "#999999",
    "silent": "#DDDDDD",
}


def label_colours(labels: Iterable[str]) -> dict[str, str]:
    """A colour for each label: fixed for ours, and one that is still free for the user's own."""
    names = list(dict.fromkeys(labels))
    taken = {_LABEL_COLOURS.get(name) for name in names}
    free = cycle([colour for colour in CATEGORIES if colour not in taken] or CATEGORIES)
    return {name: _LABEL_COLOURS.get(name) or next(free) for name in names}


def verbatim(text: str) -> str:
    """A user's name for something, safe from being typeset as mathematics."""
    return str(text).replace("$", r"\$")


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] | None = None, **layout: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as `pyplot.subplots` gives them, with no window or global state."""
    size = size or (min(3.0 + 3.6 * columns, 15.0), 1.6 + 2.2 * rows)
    figure = Figure(figsize=size, dpi=120, layout="constrained")
    axes = figure.subplots(rows, columns, **layout)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.set_prop_cycle(color=CATEGORIES)
    return figure, axes


def new_panels(
    count: int, columns: int, size: Callable[[int, int], Any]
) -> tuple[Figure, list[Any]]:
    """So many axes in rows of at most `columns`, on a figure of `size(rows, columns)`."""
    shape = -(-count // columns), min(count, columns)
    figure, grid = new_figure(*shape, size(*shape), squeeze=False)
    for unused in grid.flat[count:]:
        unused.remove()
    return figure, list(grid.flat[:count])


def draw_field(axes: Any, rows: Any, colours: Any, limits: Any, extent: Any) -> Any:
    """An array as a picture that fills `axes`, with its first row at the bottom."""
    style = {"aspect": "auto", "origin": "lower", "interpolation": "nearest"}
    return axes.imshow(rows, colours, vmin=limits[0], vmax=limits[1], extent=extent, **style)


def label_legend(figure: Figure, colours: Mapping[str, str]) -> None:
    handles = [
        Patch(facecolor="white", edgecolor=colour, label=label)
        if label == "silent"
        else Patch(facecolor=colour, label=verbatim(label))
        for label, colour in colours.items()
    ]
    if handles:
        figure.legend(handles=handles, loc="outside upper right", ncols=8, frameon=False)
