"""Forecasting: fits and rollouts beside rclib, resdag and reservoirpy, and measured systems."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
import torch

from benchmarks import forecasting_peers as peers
from benchmarks.harness import Row, best_time, case, command, on_all_cores, public_data, scratch
from torchres.analysis.measures import nrmse, rmse, valid_prediction_time
from torchres.dynamics import Lorenz, simulate
from torchres.experiments.forecasting import LARGEST_EXPONENT
from torchres.io import read_series
from torchres.models.forecasting import Forecaster

STEP = 0.025
SILVERBOX_TRAINING = slice(40_650, 105_712)


@cache
def lorenz(rows: int, start: float = 1.0, tolerance: float = 1e-10) -> np.ndarray:
    """Scaled into [-1, 1], because the peers do no scaling of their own."""
    orbit = simulate(Lorenz(), rows, STEP, start=[start, 1, 20], transient=20, tolerance=tolerance)
    return (orbit - [0, 0, 25]) / [20, 28, 25]


def noisy(series: np.ndarray, level: float) -> np.ndarray:
    return series + level * series.std(0) * np.random.default_rng(0).standard_normal(series.shape)


def windows(series: np.ndarray, count: int, rows: int) -> np.ndarray:
    starts = np.linspace(0, len(series) - rows, count).astype(int)
    return np.array([series[start : start + rows] for start in starts])


def fixed(series: np.ndarray, order: int) -> Forecaster:
    """The peers' model."""
    model = Forecaster(peers.DELAYS, 1, order, peers.RIDGE, target="next", scaling="none")
    return model.fit(series)


@case
def rollouts() -> Iterator[Row]:
    series = lorenz(10_000)
    for order in (2, 3):
        ours, rclib = fixed(series, order), peers.fit_rclib(series, order)
        resdag = peers.resdag_fitter(series, order)()
        histories = windows(series, 256, peers.DELAYS)
        expected = ours.forecast(histories[:4], 40)
        for theirs in (
            peers.roll_rclib(rclib, histories[:4], 40),
            peers.roll_resdag(resdag, histories[:4], 40),
        ):
            assert nrmse(theirs, expected) < 0.01, "The peer's model is not the same."
        for batch, steps, target in ((1, 100_000, 2.5), (256, 2000, 5)):
            what = f"Forecast step, {len(ours.weight)} features, batch {batch}"
            own = best_time(partial(ours.forecast, histories[:batch], steps), 20) / steps
            other = best_time(partial(peers.roll_rclib, rclib, histories[:batch], steps), 5) / steps
            yield Row(what, own, "s", other, "rclib", at_least=target)
            other = best_time(partial(peers.roll_resdag, resdag, histories[:batch], 500), 1) / 500
            yield Row(what, own, "s", other, "resdag", at_least=target)


@case
def fixed_fits() -> Iterator[Row]:
    for rows, repeats in ((10_000, 7), (1_000_000, 1)):
        for order in (2, 3):
            series, large = lorenz(rows), rows > 10_000
            fit = partial(fixed, series, order)
            what = f"Fixed-ridge fit, {rows:,} rows, {len(fit().weight)} features"
            own = best_time(fit, 3 * repeats, warm_up=False)
            for name, theirs in peers.fitters(series, order).items():
                # reservoirpy takes tens of seconds and gigabytes on a million rows.
                if name != "reservoirpy" or not large:
                    other = best_time(theirs, 1 if name == "reservoirpy" else repeats, not large)
                    yield Row(what, own, "s", other, name, at_least=2)
    yield Row(f"{what}: memory beyond the data", _megabytes(fit), "MB", at_most=100)
    tenth = best_time(partial(fixed, lorenz(1_000_000)[:100_000], 3))
    yield Row("Fixed-ridge fit: time for ten times the rows", own / tenth, "×", at_most=12)


@case
def tuned_fits() -> Iterator[Row]:
    Forecaster().fit(noisy(lorenz(100), 0.01))
    for name, level in (("clean", 0), ("with 1% noise", 0.01)):
        seconds = _time_to_tune(noisy(lorenz(10_000), level))
        yield Row(f"Self-tuning fit, 10,000 rows of 3 channels, {name}", seconds, at_most=10)
    seconds = _time_to_tune(lorenz(100_000))
    yield Row("Self-tuning fit, 100,000 rows of 3 channels, clean", seconds, at_most=100)
    table = read_series(public_data() / "systems/silverbox.csv")[SILVERBOX_TRAINING]
    yield Row("Self-tuning fit, Silverbox", _time_to_tune(table["V2"], table["V1"]), at_most=30)


@case
def torch_path() -> Iterator[Row]:
    model, history = fixed(lorenz(10_000), 2), torch.from_numpy(lorenz(10_000)[:2])
    own = best_time(lambda: model(history, 500).sum().backward()) / 500
    yield Row("Differentiable forecast step and its gradient, 28 features", own)


@case
def commands() -> Iterator[Row]:
    table, run = scratch() / "lorenz.csv", scratch() / "forecast"
    np.savetxt(table, lorenz(10_000), delimiter=",", header="x,y,z", comments="")
    usage = command("train", "experiment=forecast", f"data.path={table}", f"run_dir={run}")
    yield Row("`train experiment=forecast`, 10,000 rows", usage.seconds)
    output = scratch() / "forecast.csv"
    usage = command(
        "predict", f"checkpoint={run}", f"input={table}", f"output={output}", "steps=100000"
    )
    yield Row("`predict`, 100,000 steps", usage.seconds)


@case(kind="accuracy")
def lorenz_at_every_size() -> Iterator[Row]:
    tests = windows(lorenz(30_000, 5.0, 1e-15), 100, 2050)
    for level, least in ((0, 28), (0.01, 4)):
        for rows in (1000, 10_000, 100_000, 1_000_000):
            model = Forecaster().fit(noisy(lorenz(rows, 1.0, 1e-15), level))
            forecast = model.forecast(tests[:, :50], 10_000, on_divergence="nan")
            valid = valid_prediction_time(
                forecast[:, :2000], tests[:, 50:], STEP * LARGEST_EXPONENT
            )
            what = f"Lorenz, {rows:,} rows, {level:.0%} noise"
            target = least if rows >= 10_000 else None
            yield Row(f"{what}: valid time", np.median(valid), "Lyapunov times", at_least=target)
            yield Row(f"{what}: diverged", np.isnan(forecast[:, -1, 0]).sum(), "of 100", at_most=0)


@case(kind="accuracy")
def measured_systems() -> Iterator[Row]:
    folder = public_data() / "systems"
    table = read_series(folder / "silverbox.csv")
    voltage, drive = table["V2"], table["V1"]
    model = Forecaster().fit(voltage[SILVERBOX_TRAINING], drive[SILVERBOX_TRAINING])
    for name, rows, target in (
        ("multisine", slice(105_712, 127_400), 0.25),
        ("arrow", slice(100, 40_575), 0.45),
        ("arrow without extrapolation", slice(100, 32_100), None),
    ):
        error = 1000 * _free_run_error(model, voltage[rows], drive[rows])
        yield Row(f"Silverbox, {name}", error, "mV", at_most=target)

    tanks = read_series(folder / "cascaded_tanks.csv")
    model = Forecaster().fit(tanks["yEst"], tanks["uEst"])
    yield Row(
        "Cascaded tanks", _free_run_error(model, tanks["yVal"], tanks["uVal"]), "V", at_most=0.6
    )

    laser = read_series(folder / "santafe_laser.npy").values
    tests = windows(laser[8000:], 100, 350)
    forecast = Forecaster().fit(laser[:8000]).forecast(tests[:, :50], 300, on_divergence="nan")
    valid = valid_prediction_time(forecast, tests[:, 50:])
    yield Row("Santa Fe laser: valid time", np.median(valid), "samples")
    yield Row(
        "Santa Fe laser: one step ahead", nrmse(forecast[:, 0], tests[:, 50], laser.std()), "NRMSE"
    )


def _free_run_error(model: Forecaster, output: np.ndarray, drive: np.ndarray) -> float:
    """The first 50 outputs start the model; after that it sees the drive alone."""
    return rmse(model.forecast(output[:50], len(output) - 50, drive), output[50:])


def _time_to_tune(series: np.ndarray, drive: np.ndarray | None = None) -> float:
    return on_all_cores(lambda: best_time(lambda: Forecaster().fit(series, drive), 1, False))


def _megabytes(work: Callable[[], object]) -> float:
    """The peak of what NumPy and Numba allocate during `work`."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20
