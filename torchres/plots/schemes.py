"""Figures that set integration schemes side by side."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from torchres.plots.style import BASELINE, CATEGORIES, SHADES, TRUTH, draw_field, new_figure

_COLOURS = {"euler": CATEGORIES[0], "midpoint": CATEGORIES[2], "rk4": CATEGORIES[6]}


def plot_orders(errors: pd.DataFrame, control: pd.DataFrame) -> Figure:
    """Each scheme's errors against its step, and under step control against the tolerance."""
    figure, panels = new_figure(1, 4, (15, 4.8))
    curves = (
        (errors, "step", "peak_height", "Error of the peaks' heights"),
        (errors, "step", "peak_time", "Error of the peaks' times"),
        (errors, "step", "step_doubling", "One step against two half steps"),
        (control, "tolerance", "error", "Final error under step-doubling control"),
    )
    for axes, (table, across, column, label) in zip(panels, curves, strict=True):
        for scheme, own in table.groupby("scheme", sort=False):
            slope = np.polyfit(np.log(own[across]), np.log(own[column]), 1)[0]
            axes.loglog(
                own[across],
                own[column],
                "o-",
                color=_COLOURS[scheme],
                label=f"{scheme}: slope {slope:.2f}",
            )
        axes.set(xlabel="Step (time units)" if across == "step" else "Tolerance", ylabel=label)
        axes.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1))
    return figure


def plot_step_sweep(
    table: pd.DataFrame, peaks: pd.DataFrame, true_exponent: float, variable: str
) -> Figure:
    """For each scheme, the peaks above and the largest exponent below, against the step."""
    schemes = table["scheme"].unique()
    figure, grid = new_figure(2, len(schemes), (13, 6.5), sharex=True, sharey="row", squeeze=False)
    for scheme, (upper, lower) in zip(schemes, grid.T, strict=True):
        own, cloud = table[table["scheme"] == scheme], peaks[peaks["scheme"] == scheme]
        upper.scatter(cloud["step"], cloud["peak"], 2, _COLOURS[scheme], linewidths=0)
        upper.set(title=scheme, xscale="log")
        lower.axhline(true_exponent, color=TRUTH, linewidth=1, label="the flow's own")
        lower.plot(own["step"], own["exponent"], ".-", color=_COLOURS[scheme])
        lost = own["step"][own["diverged"]]
        lower.plot(
            lost,
            np.full(len(lost), 0.03),
            "x",
            color=BASELINE,
            transform=lower.get_xaxis_transform(),
            label="diverged",
        )
        lower.set_xlabel("Step (time units)")
    grid[0, 0].set_ylabel(f"{variable} peaks")
    grid[1, 0].set_ylabel("Largest exponent (per time unit)")
    grid[1, 0].legend(frameon=False)
    return figure


def plot_lattice(
    fields: dict[str, np.ndarray], errors: dict[str, np.ndarray], step: float, variable: str
) -> Figure:
    """Each (time, cells) field as a picture, and below them how each scheme's error grows."""
    figure, panels = new_figure(
        len(fields) + 1, size=(10, 2.2 + 1.4 * len(fields)), sharex=True, squeeze=False
    )
    *pictures, growth = panels[:, 0]
    exact = next(iter(fields.values()))
    extent = (0, step * (len(exact) - 1), -0.5, exact.shape[1] - 0.5)
    for axes, (name, field) in zip(pictures, fields.items(), strict=True):
        image = draw_field(axes, field.T, SHADES, (exact.min(), exact.max()), extent)
        axes.set_ylabel(f"{name}\nCell")
    figure.colorbar(image, ax=pictures, label=variable)
    for scheme, error in errors.items():
        growth.semilogy(
            step * np.arange(1, len(error)), error[1:], color=_COLOURS[scheme], label=scheme
        )
    growth.set(xlabel="Time (time units)", ylabel="Error (standard\ndeviations)")
    if errors:
        growth.legend(frameon=False, ncols=3, loc="lower right")
    return figure
