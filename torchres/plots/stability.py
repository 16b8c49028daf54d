"""Figures of one system or series: exponents, the peak map and periodic orbits."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from torchres.analysis import (
    Cycle,
    FixedPoint,
    LyapunovSpectrum,
    PeakMap,
    PeriodicOrbit,
    SeriesExponent,
)
from torchres.plots.series import axis_label
from torchres.plots.style import (
    BASELINE,
    CATEGORIES,
    MODEL,
    TRUTH,
    new_figure,
    new_panels,
    verbatim,
)

Units = Mapping[str, str]

_MOST_CURVES = 4
_MOST_ORBITS = 12
_NOT_MODEL = [colour for colour in CATEGORIES if colour != MODEL]


def with_unit(name: str, units: Units, text: str | None = None) -> str:
    """An axis label: `text` or else the name, followed by the name's unit if it has one."""
    return axis_label(text or name, units.get(name, ""))


def exponent_label(units: Units) -> str:
    return f"exponent ({_per_time(units)})"


def _per_time(units: Units) -> str:
    return f"per {units.get('time') or 'unit of time'}"


def spectrum_figure(
    spectrum: LyapunovSpectrum, units: Units, title: str, true: np.ndarray | None = None
) -> Figure:
    """The exponents, with any `true` ones, and how the running mean of the leading ones settles."""
    figure, (left, right) = new_figure(1, 2)
    ranks = np.arange(1, len(spectrum.exponents) + 1)
    left.axhline(0, color=BASELINE, linewidth=0.8)
    left.errorbar(
        ranks,
        spectrum.exponents,
        np.nan_to_num(spectrum.errors),
        fmt="o",
        color=TRUTH if true is None else MODEL,
        markersize=4,
        label="learned",
    )
    if true is not None:
        true = true[: len(ranks)]
        left.plot(ranks[: len(true)], true, "o", color=TRUTH, mfc="none", ms=9, label="true")
        left.legend(frameon=False)
    right.set_prop_cycle(color=_NOT_MODEL)
    left.set(xlabel="rank", ylabel=exponent_label(units), xlim=(0.5, len(ranks) + 0.5))
    left.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    counts = np.arange(1, len(spectrum.stretches) + 1)
    for rank, stretches in enumerate(spectrum.stretches.T[:_MOST_CURVES]):
        if np.isfinite(final := spectrum.exponents[rank]):
            label = f"$\\lambda_{rank + 1}$ = {final:.4f} ± {spectrum.errors[rank]:.4f}"
            running = stretches.cumsum() / counts - final
            right.plot(counts * spectrum.duration / counts[-1], running, label=label)
            right.legend(frameon=False)
    right.set(xlabel=with_unit("time", units), ylabel="running mean less its final value")
    figure.suptitle(verbatim(title))
    return figure


def separation_figure(result: SeriesExponent, units: Units, title: str) -> Figure:
    """The growth of the distance between neighbours, and a line with the exponent's slope."""
    figure, axes = new_figure()
    parting = result.separation
    shown = slice(3 * parting.fitted.stop)
    times, values = parting.times[parting.fitted], parting.log_distances[parting.fitted]
    axes.plot(parting.times[shown], parting.log_distances[shown], color=TRUTH, label="neighbours")
    line = values.mean() + result.exponent * (times - times.mean())
    label = f"exponent from {result.method}: {result.exponent:.3g} ± {result.error:.2g}"
    axes.plot(times, line, color=MODEL, linewidth=2, label=label)
    axes.set(xlabel=with_unit("time", units), ylabel="mean log distance (standard deviations)")
    axes.set_title(verbatim(title))
    axes.legend(frameon=False)
    return figure


def peak_map_figure(
    peaks: PeakMap,
    units: Units,
    title: str,
    cycles: Sequence[Cycle] = (),
    learned: PeakMap | None = None,
) -> Figure:
    """Each peak against the one before, with any cycles, and a learned map over the true one."""
    figure, axes = new_figure(size=(6, 5.2))
    axes.axline((peaks.peaks[0],) * 2, slope=1, color=BASELINE, linewidth=0.8)
    size = 3 if len(np.unique(peaks.peaks.round(3))) > 500 else 14
    axes.scatter(*peaks.pairs.T, s=size, color=TRUTH, linewidths=0, label=learned and "true")
    if learned:
        axes.scatter(*learned.pairs.T, s=size / 2, color=MODEL, linewidths=0, label="learned")
    for cycle, colour in zip(cycles, _NOT_MODEL, strict=False):
        label = f"period {cycle.period}, multiplier {cycle.multiplier:.3f}"
        following = np.roll(cycle.points, -1)
        axes.scatter(
            cycle.points,
            following,
            s=70,
            facecolors="none",
            edgecolors=colour,
            linewidths=1.5,
            label=label,
        )
    name = peaks.variable
    # A map's "peaks" are its successive values.
    text = name if units.get("time") == "iteration" and not learned else f"peak of {name}"
    axes.set(xlabel=with_unit(name, units, text), ylabel=with_unit(name, units, f"next {text}"))
    axes.set_title(verbatim(title))
    if learned or cycles:
        legend = figure.legend(frameon=False, loc="outside lower center", ncols=2, fontsize="small")
        for handle in legend.legend_handles:
            cast(PathCollection, handle).set_sizes([30])
    return figure


def eigenvalues_figure(
    points: Sequence[FixedPoint], units: Units, title: str, is_continuous: bool
) -> Figure:
    """The eigenvalues of the first fixed points, and the border at which they turn unstable."""
    figure, axes = new_figure(size=(7.5, 4.8))
    turn = np.linspace(0, 2 * np.pi, 200)
    border: dict[str, Any] = {"color": BASELINE, "linewidth": 0.8, "label": "border of stability"}
    if is_continuous:
        axes.axvline(0, **border)
    else:
        axes.plot(np.cos(turn), np.sin(turn), **border)
        axes.set_aspect("equal", "datalim")
    for number, (point, colour, marker) in enumerate(
        zip(points, _NOT_MODEL, "osD^v<>", strict=False), 1
    ):
        values, label = point.eigenvalues, f"point {number}, {'un' * (not point.is_stable)}stable"
        axes.plot(values.real, values.imag, marker, color=colour, mfc="none", label=label)
    unit = f" ({_per_time(units)})" if is_continuous else ""
    axes.set(xlabel=f"real part{unit}", ylabel=f"imaginary part{unit}")
    figure.legend(frameon=False, loc="outside right center")
    figure.suptitle(verbatim(f"{title}: eigenvalues"))
    return figure


def orbits_figure(
    orbits: Sequence[PeriodicOrbit],
    attractor: np.ndarray,
    states: Sequence[str],
    units: Units,
    title: str,
    is_joined: bool,
) -> Figure:
    """Each orbit over the attractor, in two `states`, or as the return map of one."""

    def plane(path: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return path[:, 0], path[:, -1] if len(states) > 1 else np.roll(path[:, 0], -1)

    shown = orbits[:_MOST_ORBITS]
    figure, panels = new_panels(
        len(shown), 3, lambda down, across: (1 + 3.6 * across, 0.8 + 3 * down)
    )
    last = states[-1] if len(states) > 1 else f"next {states[0]}"
    faint, bold = ("-", "-") if is_joined else (".", "o")
    for axes, orbit in zip(panels, shown, strict=True):
        x, y = plane(attractor)
        axes.plot(x[:-1], y[:-1], faint, color=BASELINE, linewidth=0.3, markersize=1, alpha=0.6)
        dot = 5 if len(orbit.states) < 100 else 1
        axes.plot(*plane(np.vstack([orbit.states] * 2)), bold, color=TRUTH, markersize=dot)
        axes.set(xlabel=with_unit(states[0], units), ylabel=with_unit(states[-1], units, last))
        caption = f"period {orbit.period:.6g}, multiplier {orbit.leading_multiplier:.4g}"
        axes.set_title(caption, fontsize="medium")
    figure.suptitle(verbatim(title))
    return figure
