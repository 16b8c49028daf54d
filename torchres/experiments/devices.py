"""Fit a device to a measured table, and say what the measurement determines."""

from typing import Any

import numpy as np

from torchres.analysis.measures import r_squared
from torchres.datasets.device_protocol import simulated_measurement
from torchres.io import read_series
from torchres.models.devices import FittedDevice, fit_device
from torchres.models.devices.columns import measurement_in
from torchres.models.devices.measurement import Measurement
from torchres.nn.memristor import Memristor
from torchres.runs.run import Run, own_classes

_GOOD_FIT = 0.95


def device_fit(run: Run, device: Memristor, data: dict[str, Any], starts: int) -> FittedDevice:
    """With no `data.path`, fit a simulated measurement of `device` and report the errors."""
    if data["path"] is None:
        run.say("No data.path was given, so this fits a simulated measurement.")
        measured = Measurement(*simulated_measurement(device, data["noise"], run.seed))
    else:
        series = read_series(data["path"], **data["reading"])
        measured = measurement_in(
            series, **{k: v for k, v in data.items() if k.endswith(("_column", "_unit"))}
        )
        if series.breaks:
            run.say(
                f"Steps are uneven, up to {np.diff(measured.time).max():.3g} s. The voltage is "
                "taken to hold between samples."
            )
    time, voltage, current = measured.time, measured.voltage, measured.current
    fitted = fit_device(time, voltage, current, device, starts, run.seed)

    modelled = np.asarray(fitted.predict(time, voltage))
    run.record(agreement(measured, modelled))
    run.record({name: value for name, (value, _) in fitted.estimates.items()})
    if data["path"] is None:
        run.record(_recovery_errors(fitted, device))
    run.record(undetermined=len(fitted.undetermined))
    run.table("parameters", fitted.report())
    run.figure("fit", fitted.plot(time, voltage, current))
    run.say(fitted.summary())
    if run.metrics.get("r2_current", 0) < _GOOD_FIT:
        run.say("These equations follow the measurement poorly: see figures/fit.png before use.")

    equations = "".join(f" device.equations={name}" for name in own_classes(device)[:1])
    run.suggest("train experiment=firing_patterns device.checkpoint={run}" + equations)
    run.suggest("predict checkpoint={run} input=YOUR_WAVEFORM.csv output=current.csv", fitted)
    return fitted


def agreement(measured: Measurement, modelled: np.ndarray) -> dict[str, float]:
    """Return R² on current and on conductance; and on conductance apart for the rise, which is
    every sample above half the largest voltage, and for the decay, which is the others."""
    share = np.abs(measured.voltage) / np.abs(measured.voltage).max()
    readable, strong = share > 1e-3, share > 0.5
    parts = {"": readable, "_rise": strong, "_decay": readable & ~strong}
    scores = {"r2_current": _explained(measured.current, modelled)}
    for name, rows in parts.items():
        if rows.sum() > 2:
            voltage = measured.voltage[rows]
            conductances = measured.current[rows] / voltage, modelled[rows] / voltage
            scores[f"r2_conductance{name}"] = _explained(*conductances)
    return scores


def _explained(truth: np.ndarray, modelled: np.ndarray) -> float:
    return r_squared(modelled, truth) if truth.var() else np.nan


def _recovery_errors(fitted: FittedDevice, device: Memristor) -> dict[str, float]:
    truth = device.values()
    if "off_conductance" in fitted.estimates:
        truth["off_conductance"] = truth["off_current"] * truth["off_slope"]
    return {f"{name}_error": abs(fitted.estimates[name][0] / truth[name] - 1) for name in truth}
