"""A twin of the memristive neuron: one recording under a varied voltage, run at constant ones."""

from typing import Any

import numpy as np
import pandas as pd

from torchres.analysis import bifurcation_diagram, classify_regime, hopf_points
from torchres.dynamics import MemristiveNeuron, RandomSteps, simulate
from torchres.experiments.forecasting import draw, forecasts_along, train
from torchres.models.forecasting import Forecaster
from torchres.plots.forecasts import plot_regimes
from torchres.plots.sweeps import bifurcation_figure
from torchres.runs.run import Run
from torchres.signals import Series

_TOLERANCE = 1e-13
_SETTLING_S = 100


def neuron_twin(
    run: Run, model: Forecaster, data: dict[str, Any], test: dict[str, Any], diagram: dict[str, Any]
) -> Forecaster:
    """Compare twin and neuron at each of `test.voltages`, and along a bifurcation diagram."""
    low, high = data["voltages"]
    stimulus = RandomSteps(low, high, hold=tuple(data["hold"]), seed=run.seed)
    voltage = Series(
        stimulus.sample(data["samples"], data["step"]), ["voltage"], data["step"], ["V"]
    )
    train(run, model, _recording(run, len(voltage), data["step"], voltage["voltage"]), voltage)
    _compare_at_voltages(run, model, data["step"], **test)
    _compare_bifurcations(run, model, **diagram)
    run.suggest("analyze analysis=lyapunov checkpoint={run} drive=7.8")
    return model


def _recording(run: Run, rows: int, step: float, drive: Any, transient: float = 0) -> Series:
    accuracy: dict[str, Any] = {"tolerance": _TOLERANCE, "device": run.device}
    values = simulate(MemristiveNeuron(), rows, step, drive=drive, transient=transient, **accuracy)
    return Series(values, ("x", "i", "v"), step, ("", "A", "V"))


def _compare_at_voltages(
    run: Run,
    model: Forecaster,
    step: float,
    voltages: list[float],
    starts: int,
    steps: int,
    duration: float,
) -> None:
    rows, traces, by_voltage = [], {}, []
    for level in voltages:
        forecasts = forecasts_along(
            model, _recording(run, 3 * steps, step, level, _SETTLING_S), steps, starts, level
        )
        # At rest the truth has no spread of its own, so a hundredth of the trained range stands in.
        forecasts = forecasts._replace(
            spread=np.maximum(forecasts.spread, 0.01 * model.scale[:3].numpy(force=True))
        )
        # Periods are counted in x, since each spike gives v two maxima.
        true, learned = (
            classify_regime(
                system.with_parameters(voltage=level), "x", duration=duration, transient=_SETTLING_S
            )
            for system in (MemristiveNeuron(), model.as_system())
        )
        valid = np.median(forecasts.valid_steps) * step
        run.record({f"vpt_s_at_{level}V": valid})
        if true.name == "chaotic":
            exponents = {"exponent": learned.exponent or np.nan, "true_exponent": true.exponent}
            run.record(exponents, f"{{}}_at_{level}V")
        rows.append((level, valid, str(true), str(learned)))
        traces[f"{level} V: {true}; the twin: {learned}"] = (
            forecasts.predicted[0, :, 2],
            forecasts.true[0, :, 2],
        )
        by_voltage.append(forecasts)
    table = pd.DataFrame(rows, columns=["voltage_V", "vpt_s", "true_regime", "twin_regime"])
    run.record(share_of_regimes_right=(table.true_regime == table.twin_regime).mean())
    run.table("voltages", table)
    run.say(table.to_string(index=False))
    run.figure("regimes", plot_regimes(traces, step, "v (V)"))
    hardest = int(table.vpt_s.argmin())
    draw(run, model, by_voltage[hardest], f"The neuron at {voltages[hardest]} V")


def _compare_bifurcations(
    run: Run, model: Forecaster, limits: list[float], points: int, duration: float
) -> None:
    twin, voltages = model.as_system(), np.linspace(limits[0], limits[1], points)
    learned, true = (
        bifurcation_diagram(
            system, "voltage", voltages, "v", count=48, duration=duration, transient=duration
        )
        for system in (twin, MemristiveNeuron(start=twin.start[:3]))
    )
    found = hopf_points(twin, "voltage", (voltages[0], voltages[-1]))
    run.record({f"hopf_{number}": point.value for number, point in enumerate(found, 1)})
    title = "The twin, learned from one recording, over the neuron"
    run.figure("bifurcation", bifurcation_figure(learned, twin.units, title, found, true))
