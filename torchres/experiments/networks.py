"""The binary network's regimes, and how faithfully the smooth network learns a peak map."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.stats import wasserstein_distance

from torchres import io
from torchres.analysis import PeakMap, lyapunov_spectrum, periodic_orbit
from torchres.analysis.activity import activity_regime, block_shares, link_kinds
from torchres.checks import whole
from torchres.datasets.peaks import PeakData, recorded_peaks, simulated_peaks
from torchres.datasets.pump import Pump
from torchres.datasets.table import row_range
from torchres.dynamics.system import SystemLike
from torchres.errors import ConvergenceError
from torchres.models.networks import BinaryNetwork, PeakMapEmulator
from torchres.models.networks.survey import survey, watch
from torchres.plots.activity import plot_activity, plot_activity_map, plot_blocks, plot_weights
from torchres.plots.emulation import plot_free_run, plot_learned_map, plot_multipliers
from torchres.progress import progress
from torchres.runs.run import Run

_RECORDED = (
    "period", "link_kinds", "lifetime", "mean_activity", "entropy_rate",
    "desynchronisation_entropy", "weight_entropy",
)  # fmt: skip
# A map whose errors pass this share of a constant's is not what decides the next peak.
_MOST_UNEXPLAINED = 0.5


def regimes(
    run: Run, model: BinaryNetwork, data: Pump, regime_map: dict[str, Any]
) -> BinaryNetwork:
    """Pump each member, leave it to its plasticity, and describe what it has settled into."""
    model.fit(data, seed=run.seed, trainer=run.trainer)
    activity, table = watch(model.to(run.device), data.window)
    names, delay = model.member_names, model.plasticity.delays[0]
    table["link_kinds"] = [
        link_kinds(one, delay) if period <= data.window else np.nan
        for one, period in zip(activity, table["period"], strict=True)
    ]
    shares = [block_shares(one) for one in activity]
    titles = []
    for name, fired, row, blocks in zip(
        names, activity, table.to_dict("records"), shares, strict=True
    ):
        is_alive, steps = np.isinf(row["lifetime"]), int(model.elapsed) + data.window
        life = f", alive at step {steps:,}" if is_alive else f" from step {row['lifetime']:,.0f}"
        found = str(activity_regime(fired)) if is_alive else "silent"
        titles.append(f"{name}\n{found}".strip())
        run.say(f"{name or 'The network'}: {found}{life}")
        numbers = {key: row[key] for key in _RECORDED if np.isfinite(row[key])}
        numbers |= {
            f"block_share_{length}": share for length, share in blocks.items() if share > 0.01
        }
        prefix = name and name.replace("=", "_").replace(" ", "_") + "/"
        run.record({prefix + key: value for key, value in numbers.items()})
    run.table("regimes", table)
    run.figure("activity", plot_activity(activity, titles, int(model.elapsed)))
    run.figure("weights", plot_weights(model.members().weights.cpu().numpy(), activity, titles))
    run.figure("blocks", plot_blocks(shares, titles))
    if regime_map["points"]:
        _map(run, model, **regime_map)
    run.suggest("predict checkpoint={run} input=STIMULUS.csv output=activity.csv steps=1000")
    return model


def _map(
    run: Run,
    model: BinaryNetwork,
    points: int,
    leak: list[float],
    inhibition: list[float],
    pump: Pump,
) -> None:
    points = whole("regime_map.points", points, 2, 1000)
    leaks, inhibitions = (
        np.linspace(leak[0], leak[-1], points),
        np.linspace(inhibition[0], inhibition[-1], points),
    )
    grid = pd.MultiIndex.from_product([leaks, inhibitions], names=["leak", "inhibition"])
    table = survey(model, pump, grid.to_frame(index=False), run.seed)
    run.table("regime_map", table)
    run.record(table["regime"].value_counts(normalize=True), "map/share_{}")
    run.figure("regime_map", plot_activity_map(table))


def learn_peak_map(
    run: Run,
    model: PeakMapEmulator,
    system: SystemLike,
    data: dict[str, Any],
    free_steps: int,
    longest_cycle: int,
) -> PeakMapEmulator:
    """Train by the teacher-forced rule, run free, and compare with peaks that were kept back."""
    peaks = trained_on_peaks(run, model, system, data)
    scores, free_run = score(model, peaks, free_steps)
    run.record(scores)
    _advise(run, scores)
    run.figure("peak_map", plot_learned_map(peaks.test, model, peaks.unit))
    run.figure("free_run", plot_free_run(peaks.test, free_run, peaks.unit))
    run.table("free_run", pd.DataFrame({"peak": free_run}))

    cycles = compare_cycles(model, peaks.test, longest_cycle)
    if len(cycles):
        run.table("cycles", cycles)
        run.figure("multipliers", plot_multipliers(cycles))
        for row in cycles.drop_duplicates("period", keep=False).to_dict("records"):
            run.record(
                {k: row[k] for k in ("multiplier", "spectral_radius")}, f"{{}}_{row['period']}"
            )
        run.record(
            cycles=len(cycles),
            stable_cycles=int((cycles["multiplier"].abs() < 1).sum()),
            cycles_not_emulated=int(cycles["spectral_radius"].isna().sum()),
            largest_radius_error=(cycles["spectral_radius"] / cycles["multiplier"].abs() - 1)
            .abs()
            .max(),
            largest_transverse_multiplier=cycles["transverse_multiplier"].max(),
        )
    run.suggest("predict checkpoint={run} input=SERIES.csv output=peaks.csv steps=100")
    run.suggest("analyze analysis=orbits checkpoint={run}")
    return model


def trained_on_peaks(
    run: Run, model: PeakMapEmulator, system: SystemLike, data: dict[str, Any]
) -> PeakData:
    """Train `model` on the user's file, or else on `system`, and return the peaks."""
    if data["path"] is None:
        peaks = simulated_peaks(system, data["count"], run.seed, data["channel"])
    else:
        series = io.read_series(data["path"], **data["reading"])
        series = series[row_range(data["rows"], len(series))]
        peaks = recorded_peaks(series, data["channel"], data["prominence"], data["test_share"])
        model.prominence = data["prominence"]
    model.fit(peaks.train, run.trainer.settings["max_epochs"], trainer=run.trainer)
    return peaks


def score(
    model: PeakMapEmulator, peaks: PeakData, steps: int
) -> tuple[dict[str, float], np.ndarray]:
    """How the emulator compares with the test peaks, and its free run from the first of them."""
    present, following = peaks.test.pairs.T
    free_run = np.asarray(model.forecast(present[0], steps))
    exponent = lyapunov_spectrum(model, count=1, duration=steps).exponents[0]
    scores = {
        "one_step_error": np.abs(model(present) - following).mean(),
        "constant_error": np.abs(np.median(peaks.train.peaks) - following).mean(),
        "exponent": exponent,
        "wasserstein_distance": wasserstein_distance(free_run, peaks.test.peaks),
    }
    if np.isfinite(peaks.exponent):
        scores |= {
            "source_exponent": peaks.exponent,
            "exponent_error": abs(exponent - peaks.exponent),
        }
    return scores, free_run


def _advise(run: Run, scores: dict[str, float]) -> None:
    worst = max(scores["one_step_error"], scores["wasserstein_distance"])
    if worst > _MOST_UNEXPLAINED * scores["constant_error"] or scores["exponent"] <= 0:
        run.say(
            "The free run is no model of this signal: one peak does not decide the next well enough. "
            "If noise is being counted as peaks, raise data.prominence. If not, the signal needs "
            "more memory than a peak map has: try experiment=forecast."
        )


def compare_cycles(model: PeakMapEmulator, peaks: PeakMap, longest: int) -> pd.DataFrame:
    """Each cycle of the peaks, beside the monodromy of the network's own orbit next to it."""
    rows = []
    for period in progress(range(1, longest + 1), "Closing cycles"):
        for cycle in peaks.cycles(period):
            # NaN marks a cycle that the network does not have.
            sizes = np.full(2, np.nan)
            with suppress(ConvergenceError):
                orbit = periodic_orbit(
                    model, model.embed(torch.tensor(cycle.points[0]).to(model.slope)), period
                )
                if np.abs(orbit.peaks - cycle.points).max() < 0.05 * np.ptp(peaks.peaks):
                    sizes = np.abs(orbit.multipliers[:2])
            rows.append((period, cycle.points[0], cycle.multiplier, *sizes))
    columns = ["period", "lowest_peak", "multiplier", "spectral_radius", "transverse_multiplier"]
    return pd.DataFrame(rows, columns=columns)
