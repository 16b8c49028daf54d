"""The studies of `analyze`: one attractor, or a sweep over parameters."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from torchres import analysis
from torchres.analysis.angles import Angles
from torchres.analysis.ensemble import Ensemble, Length, one_system
from torchres.analysis.sweeps import MOST_CELLS
from torchres.checks import whole
from torchres.dynamics import System
from torchres.errors import ConvergenceError, InputError, listed
from torchres.experiments.subject import Subject
from torchres.plots import stability as plots
from torchres.plots.sweeps import bifurcation_figure, regime_map_figure
from torchres.runs.run import Run
from torchres.signals.arrays import as_float_array


def lyapunov(
    run: Run,
    subject: Subject,
    variable: str | None = None,
    count: int | None = None,
    duration: float | None = None,
    transient: float | None = None,
    dt: float | None = None,
) -> None:
    """A system's spectrum, dimension and regime, or the largest exponent of a series."""
    if not isinstance(subject.source, System):
        _series_exponent(run, subject, variable, dt)
        return
    system = one_system(subject.source, "analysis=lyapunov")
    times: dict[str, Any] = {"duration": duration, "transient": transient}
    spectrum = analysis.lyapunov_spectrum(system, count, dt=dt, **times)
    columns = {"exponent": spectrum.exponents, "error": spectrum.errors}
    if subject.truth:
        columns["true_exponent"] = analysis.lyapunov_spectrum(subject.truth, **times).exponents
    table = pd.DataFrame({name: pd.Series(values) for name, values in columns.items()})
    for name, values in columns.items():
        run.record({f"{name}_{rank}": value for rank, value in enumerate(values, 1)})
    # With too few exponents to bring the sum below zero, the formula gives only a bound.
    if spectrum.exponents.sum() < 0 or len(spectrum.exponents) == len(system.states):
        run.record(kaplan_yorke_dimension=spectrum.kaplan_yorke_dimension)
    run.table("exponents", table.assign(rank=table.index + 1)[["rank", *columns]])
    true = columns.get("true_exponent")
    run.figure("exponents", plots.spectrum_figure(spectrum, subject.units, subject.title, true))
    run.say(f"{subject.title}: {analysis.classify_regime(system, variable, dt=dt, **times)}.")


def _series_exponent(run: Run, subject: Subject, variable: str | None, dt: float | None) -> None:
    result = analysis.largest_exponent(subject.source, dt, variable)
    units = subject.units | ({"time": "unit of dt"} if dt else {})
    run.record(exponent_1=result.exponent, error_1=result.error)
    parting = result.separation
    run.record(neighbours_slope=parting.slope, lag=parting.lag, dimension=parting.dimension)
    table = pd.DataFrame({"time": parting.times, "log_distance": parting.log_distances})
    run.table("separation", table)
    run.figure("separation", plots.separation_figure(result, units, subject.title))
    origin = (
        "three fitted models that agree"
        if result.method == "models"
        else "the parting of neighbours alone, so it is rough: see figures/separation.png"
    )
    run.say(f"The exponent is per {units['time']}. It comes from {origin}.")


def peak_map(
    run: Run,
    subject: Subject,
    variable: str | None = None,
    count: int = 5000,
    longest: int = 2,
    prominence: float | None = None,
    transient: float | None = None,
    dt: float | None = None,
) -> None:
    """The map from each peak to the next, its cycles of up to `longest` peaks, and its regime."""
    options: dict[str, Any] = {"count": count, "transient": transient, "prominence": prominence}
    variable, true_variable = subject.variables(variable)
    peaks = analysis.peak_map(subject.source, variable, dt=dt, **options)
    periods = range(1, whole("longest", longest) + 1)
    cycles = [cycle for period in periods for cycle in peaks.cycles(period)]
    regime = analysis.classify_regime(subject.source, variable, dt=dt)
    run.say(f"{subject.title}: {regime}.")
    run.record(peaks=len(peaks.peaks), mean_interval=peaks.mean_interval)
    run.record({"period": regime.period} if regime.period else {"cusp": peaks.cusp})
    run.table("peaks", pd.DataFrame({"time": peaks.times, "peak": peaks.peaks}))
    rows = [(cycle.period, cycle.multiplier, cycle.points) for cycle in cycles]
    _report_cycles(run, "cycle", rows)
    layers: tuple[analysis.PeakMap, analysis.PeakMap | None] = peaks, None
    if subject.truth:
        layers = analysis.peak_map(subject.truth, true_variable, **options), peaks
    figure = plots.peak_map_figure(layers[0], subject.units, subject.title, cycles, layers[1])
    run.figure("peak_map", figure)


def orbits(run: Run, subject: Subject, variable: str | None = None, longest: int = 4) -> None:
    """A system's fixed points and periodic orbits, or the cycles in the peaks of a series."""
    system = subject.source
    if not isinstance(system, System):
        peak_map(run, subject, variable, longest=longest)
        return
    points: list[analysis.FixedPoint] = []
    with suppress(ConvergenceError):
        points = analysis.fixed_points(system)
    run.record(fixed_points=len(points), stable_fixed_points=sum(p.is_stable for p in points))
    table = pd.DataFrame([point.state for point in points], columns=list(system.states))
    table["stable"] = [point.is_stable for point in points]
    table["eigenvalues"] = [_joined(point.eigenvalues) for point in points]
    run.table("fixed_points", table)
    if points:
        figure = plots.eigenvalues_figure(
            points, subject.units, subject.title, system.is_continuous
        )
        run.figure("fixed_points", figure)
    try:
        found = analysis.periodic_orbits(system, longest, variable)
    except ConvergenceError as error:
        if not points:
            raise
        run.say(str(error))
        return
    _report_cycles(run, "orbit", [(o.period, o.leading_multiplier, o.peaks) for o in found])
    for number, orbit in enumerate(found, 1):
        run.table(f"orbit_{number}", pd.DataFrame(orbit.states, columns=list(system.states)))
    run.figure("orbits", _orbits_figure(subject, found))


def _orbits_figure(subject: Subject, found: Sequence[analysis.PeriodicOrbit]) -> Figure:
    """In the observable that the system stands for, or else in its first and last bounded states."""
    system = subject.system
    bounded = [state for state in system.states if state not in system.angles] or system.states
    names = list(system.observables)[:1] or list(dict.fromkeys([bounded[0], bounded[-1]]))
    if system.is_flow and len(names) == 1 and system.angles:
        names = [system.angles[0], *names]
    weights, offsets = map(np.array, zip(*map(system.observable, names), strict=True))
    ensemble, angles = Ensemble(system), Angles(system)
    ensemble.skip(Length(None, 5000))
    paths = [ensemble.hops(np.arange(1), 1, 20_000)[0], *(orbit.states for orbit in found)]
    attractor, *loops = (angles.wrapped(path) @ weights.T + offsets for path in paths)
    shown = [replace(orbit, states=loop) for orbit, loop in zip(found, loops, strict=True)]
    is_joined = system.is_continuous and names[0] not in system.angles
    return plots.orbits_figure(shown, attractor, names, subject.units, subject.title, is_joined)


def _report_cycles(
    run: Run, kind: str, cycles: Sequence[tuple[float, complex, np.ndarray]]
) -> None:
    """Record each (period, multiplier, peaks). A complex multiplier is recorded by its size."""
    run.record({f"{kind}s": len(cycles)})
    rows = []
    for number, (period, multiplier, peaks) in enumerate(cycles, 1):
        value = abs(multiplier) if multiplier.imag else multiplier.real
        run.record({f"{kind}_{number}_period": period, f"{kind}_{number}_multiplier": value})
        rows.append((number, period, value, abs(value) < 1, _joined(peaks)))
    run.table(
        f"{kind}s", pd.DataFrame(rows, columns=[kind, "period", "multiplier", "stable", "peaks"])
    )


def _joined(numbers: np.ndarray) -> str:
    return "[" + " ".join(f"{number:.9g}" for number in np.real_if_close(numbers)) + "]"


def bifurcation(
    run: Run,
    subject: Subject,
    parameter: str | None = None,
    limits: Sequence[float] | None = None,
    points: int = 400,
    variable: str | None = None,
    hopf: bool = True,
    duration: float | None = None,
    transient: float | None = None,
    dt: float | None = None,
) -> None:
    """Peaks, regimes and Hopf points along one parameter; over the truth's, if that is given."""
    system, truth = subject.system, subject.truth
    parameter, values = _axis(system, parameter, limits, points, "")
    times: dict[str, Any] = {"duration": duration, "transient": transient}
    variable, true_variable = subject.variables(variable)
    diagram = analysis.bifurcation_diagram(system, parameter, values, variable, dt=dt, **times)
    assert diagram.regimes
    table = _report_regimes(run, diagram.regimes)
    found = _report_hopf_points(run, system, parameter, values, "hopf") if hopf else []
    true_diagram = None
    if truth:
        name = truth.drive if parameter == system.drive and truth.drive else parameter
        true_diagram = analysis.bifurcation_diagram(truth, name, values, true_variable, **times)
        assert true_diagram.regimes
        expected = true_diagram.regimes.to_frame().drop(columns=name).add_prefix("true_")
        table = table.join(expected)
        run.record(regimes_as_true=(table.regime == table.true_regime).mean())
        if hopf:
            _report_hopf_points(run, truth, name, values, "true_hopf")
    run.table("regimes", table)
    run.table("peaks", pd.DataFrame(diagram.points, columns=[parameter, "peak"]))
    figure = bifurcation_figure(
        diagram, subject.units, _title(system, [parameter]), found, true_diagram
    )
    run.figure("bifurcation", figure)


def regime_map(
    run: Run,
    subject: Subject,
    parameter: str | None = None,
    limits: Sequence[float] | None = None,
    second_parameter: str | None = None,
    second_limits: Sequence[float] | None = None,
    points: int = 48,
    variable: str | None = None,
    duration: float | None = None,
    transient: float | None = None,
    dt: float | None = None,
) -> None:
    """The regime, period and largest exponent on a grid of `points` by `points` cells."""
    system = subject.system
    first, across = _axis(system, parameter, limits, points, "", second_parameter)
    second, up = _axis(system, second_parameter, second_limits, points, "second_", first)
    result = analysis.regime_map(
        system, {first: across, second: up}, variable, duration=duration, transient=transient, dt=dt
    )
    run.table("regimes", _report_regimes(run, result))
    title = _title(system, [first, second])
    run.figure("regime_map", regime_map_figure(result, subject.units, title))


def _axis(
    system: System,
    parameter: str | None,
    limits: Sequence[float] | None,
    points: int,
    prefix: str,
    taken: str | None = None,
) -> tuple[str, np.ndarray]:
    """A parameter other than `taken`, and its values. The system's own ranges fill what is unset."""
    free = [name for name in dict.fromkeys([*system.ranges, *system.parameters]) if name != taken]
    if not free or (parameter and parameter == taken):
        raise InputError(
            f"This analysis needs {'two distinct parameters' if taken else 'a parameter'} to vary, "
            f"and {system.name} has: {listed(system.parameters) or 'none'}."
        )
    parameter = parameter or free[0]
    system.parameter_index(parameter)
    bounds = as_float_array(limits or system.ranges.get(parameter, ()), f"{prefix}limits")
    if bounds.shape != (2,) or not bounds[0] < bounds[1]:
        raise InputError(
            f"Give the range to sweep, as in {prefix}parameter={parameter} {prefix}limits=[LOW,HIGH]."
        )
    return parameter, np.linspace(bounds[0], bounds[1], whole("points", points, 2, MOST_CELLS))


def _report_regimes(run: Run, result: analysis.RegimeMap) -> pd.DataFrame:
    names = (name for name in analysis.REGIMES if name != "aperiodic")
    run.record({k.replace("-", "_"): np.mean(result.regimes == k) for k in names}, "share_{}")
    run.record(largest_exponent=np.fmax.reduce(result.exponents.ravel()))
    return result.to_frame()


def _report_hopf_points(
    run: Run, system: System, parameter: str, values: np.ndarray, name: str
) -> list[analysis.HopfPoint]:
    try:
        found = analysis.hopf_points(system, parameter, (values[0], values[-1]))
    except ConvergenceError as error:
        run.say(str(error))
        return []
    for number, point in enumerate(found, 1):
        run.record({f"{name}_{number}": point.value, f"{name}_{number}_frequency": point.frequency})
    rows = [(point.value, point.frequency, *point.state) for point in found]
    run.table(
        f"{name}_points", pd.DataFrame(rows, columns=[parameter, "frequency", *system.states])
    )
    return found


def _title(system: System, swept: Sequence[str]) -> str:
    held = [f"{name} = {value:g}" for name, value in system.parameters.items() if name not in swept]
    return ", ".join([system.name, *held])
