"""What the integration scheme and its step do to a flow, to its peaks, and to a lattice of it."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from torchres.analysis import error_growth, lyapunov_spectrum, peak_map, valid_prediction_time
from torchres.dynamics import Flow, Lattice, simulate
from torchres.errors import DivergenceError, InputError
from torchres.plots.schemes import plot_lattice, plot_orders, plot_step_sweep
from torchres.progress import progress
from torchres.runs.run import Run

_EXACT = 1e-14


def convergence_orders(
    run: Run,
    system: Flow,
    steps: dict[str, list[float]],
    peaks: int,
    transient: float,
    tolerances: list[float],
) -> None:
    """Errors of the first `peaks` against the step, and of step-doubling against its tolerance."""
    system = system.with_start(simulate(system, 1, transient=transient)[0])
    finest = min(min(sizes) for sizes in steps.values())
    truth = peak_map(system, count=peaks, transient=0, dt=finest)
    rows = []
    for scheme, sizes in steps.items():
        for step in sizes:
            found = peak_map(system, count=peaks, transient=0, dt=step, method=scheme)
            whole, halves = (
                simulate(system, 2, step, method=scheme, substeps=n)[1] for n in (1, 2)
            )
            errors = {
                "peak_height": np.abs(found.peaks - truth.peaks).max(),
                "peak_time": np.abs(found.times - truth.times).max(),
                "step_doubling": np.linalg.norm(whole - halves),
            }
            rows.append({"scheme": scheme, "step": step, **errors})
    table = pd.DataFrame(rows)
    for scheme, own in table.groupby("scheme", sort=False):
        slopes = np.polyfit(np.log(own["step"]), np.log(own[list(errors)]), 1)[0]
        run.record(zip(errors, slopes, strict=True), scheme + "/{}_order")

    def end(scheme: str, tolerance: float) -> np.ndarray:
        return simulate(system, 2, truth.times[-1], method=scheme, tolerance=tolerance)[1]

    exact = end("rk4", _EXACT)
    control = pd.DataFrame(product(steps, tolerances), columns=["scheme", "tolerance"])
    control["error"] = [np.linalg.norm(end(*case) - exact) for case in product(steps, tolerances)]
    run.table("errors", table)
    run.table("step_control", control)
    run.figure("orders", plot_orders(table, control))


def step_sweep(
    run: Run,
    system: Flow,
    schemes: list[str],
    steps: list[float],
    points: int,
    peaks: int,
    duration: float,
) -> None:
    """The peaks and the largest exponent at each step size. A step that diverges marks its own row."""
    rows, clouds = [], []
    for scheme, step in progress(
        list(product(schemes, np.geomspace(steps[0], steps[-1], points))), "Steps"
    ):
        row: dict[str, Any] = {
            "scheme": scheme,
            "step": step,
            "diverged": False,
            "exponent": np.nan,
        }
        try:
            row["exponent"] = lyapunov_spectrum(
                system, 1, duration=duration, dt=step, method=scheme
            ).exponents[0]
            found = peak_map(system, count=peaks, transient=duration / 10, dt=step, method=scheme)
            clouds.append(pd.DataFrame({"scheme": scheme, "step": step, "peak": found.peaks}))
        except DivergenceError:
            row |= {"diverged": True, "exponent": np.nan}
        except InputError:
            # An orbit that has come to rest has an exponent, but no peaks.
            if np.isnan(row["exponent"]):
                raise
        rows.append(row)
    table, exponent = pd.DataFrame(rows), lyapunov_spectrum(system, 1).exponents[0]
    run.record(true_exponent=exponent)
    for scheme, own in table.groupby("scheme", sort=False):
        holds = {
            "bounded": ~own["diverged"],
            "exponent_within_5_percent": (own["exponent"] / exponent - 1).abs() < 0.05,
        }
        for name, held in holds.items():
            if held.iloc[0]:
                run.record({f"{scheme}/{name}_up_to_step": own["step"][held.cummin()].max()})
    run.table("steps", table)
    cloud = pd.concat(clouds) if clouds else pd.DataFrame(columns=["scheme", "step", "peak"])
    run.figure("steps", plot_step_sweep(table, cloud, exponent, system.variable))


def lattice(
    run: Run,
    system: Flow,
    cells: int,
    coupling: float,
    schemes: list[str],
    step: float,
    duration: float,
    transient: float,
) -> None:
    """A ring of coupled cells under each scheme, against the same ring integrated to round-off."""
    ring, samples = Lattice(system, cells, coupling), round(duration / step) + 1
    ring = ring.with_start(simulate(ring, 1, transient=transient)[0])
    truth = simulate(ring, samples, step, tolerance=_EXACT)
    shown = [ring.states.index(f"{system.variable}_{cell}") for cell in range(cells)]
    fields, errors = {"exact": truth[:, shown]}, {}
    for scheme in schemes:
        try:
            states = simulate(ring, samples, step, method=scheme)
        except DivergenceError as error:
            run.say(f"{scheme}: {error}")
            run.record({f"{scheme}/diverged": True})
            continue
        fields[scheme], errors[scheme] = states[:, shown], error_growth(states, truth)
        run.record({f"{scheme}/valid_time": valid_prediction_time(states, truth, step)})
    run.record({k: field.std(1).mean() for k, field in fields.items()}, "{}/spread_between_cells")
    run.figure("lattice", plot_lattice(fields, errors, step, system.variable))
