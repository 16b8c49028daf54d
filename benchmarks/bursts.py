"""The burst detector on the public data of Cotterill et al. 2016, beside MaxInterval; and its speed."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import torchres
from benchmarks.harness import Row, best_time, case, command, public_data, scratch, trained
from torchres.datasets.bursts import bursting_trains
from torchres.io import read_labels, read_spikes
from torchres.models.bursts import BurstDetector, max_interval
from torchres.models.bursts.scores import errors, roles_of
from torchres.signals import SpikeTrains

_SIMULATED = ("noisy_bursts", "long_bursts", "high_freq", "reg_bursting")
_BURST_FREE = ("non_bursting", "non_stationary")
_POISSON_RATES = (1, 2, 5, 10, 20, 50)


def _file(name: str, kind: str) -> Path:
    folder = "retina" if name.startswith("P") else "burst_benchmark"
    return public_data() / "spikes" / folder / f"{name}_{kind}.csv"


@cache
def _marked(name: str) -> tuple[SpikeTrains, pd.DataFrame]:
    spikes = read_spikes(_file(name, "spikes"))
    if name in _BURST_FREE:
        return spikes, pd.DataFrame(columns=["unit", "start_s", "end_s"])
    marks = read_labels(_file(name, "bursts"))
    return spikes.select(marks.unit.unique()), marks


def _trained_on(name: str, units: Sequence[str]) -> BurstDetector:
    marks, labels = _marked(name)[1], scratch() / "marks.csv"
    marks[marks.unit.isin(units)].to_csv(labels, index=False)
    data = {"path": str(_file(name, "spikes")), "labels": str(labels)}
    return torchres.train("bursts", data=data, log_dir=scratch())


def _errors(name: str, found: pd.DataFrame, units: Sequence[str] = ()) -> dict[str, float]:
    spikes, marks = _marked(name)
    spikes = spikes.select(units or spikes.units)
    return errors(roles_of(spikes, found), roles_of(spikes, marks))


def _rows(
    what: str, name: str, found: pd.DataFrame, units: Sequence[str] = (), **limits: float
) -> Iterator[Row]:
    """Yield each error of the detector beside MaxInterval's, in percent of spikes."""
    own, baseline = (
        _errors(name, found, units),
        _errors(name, max_interval(_marked(name)[0]), units),
    )
    for measure in own if "balanced_error" in own else ["error"]:
        label = f"{what}, {name}: {measure.replace('_', ' ')} (MaxInterval {baseline[measure]:.2%})"
        yield Row(label, 100 * own[measure], "%", at_most=limits.get(measure))


def _on_others(what: str, model: BurstDetector, *names: str) -> Iterator[Row]:
    """Score on these sets, and on firing that has no bursts."""
    for name in names:
        yield from _rows(what, name, model.predict(_marked(name)[0]))
    yield from _rows(what, "non_bursting", model.predict(_marked("non_bursting")[0]), error=0.5)
    rng = np.random.default_rng(0)
    poisson = SpikeTrains(
        {rate: rng.exponential(1 / rate, 2000).cumsum() for rate in _POISSON_RATES}
    )
    own, baseline = (
        t.spike_count.sum() / len(poisson.times)
        for t in (model.predict(poisson), max_interval(poisson))
    )
    yield Row(f"{what}, Poisson at 1 to 50 Hz: error (MaxInterval {baseline:.2%})", 100 * own, "%")


@case(kind="accuracy")
def default_detector() -> Iterator[Row]:
    model = torchres.load(trained("bursts")[0])
    yield from _on_others("default", model, *_SIMULATED, "P15", "P9", "non_stationary")


@case(kind="accuracy")
def trained_on_noisy_bursts() -> Iterator[Row]:
    spikes, _ = _marked("noisy_bursts")
    model, others = _trained_on("noisy_bursts", spikes.units[:25]), spikes.units[25:]
    baseline = _errors("noisy_bursts", max_interval(spikes), others)
    limits = {"error": 50 * baseline["error"], "false_positives": 100 * baseline["false_positives"]}
    what = "trained on 25 other trains"
    yield from _rows(what, "noisy_bursts", model.predict(spikes), others, **limits)
    yield from _on_others(what, model)


@case(kind="accuracy")
def leaving_one_retina_unit_out() -> Iterator[Row]:
    spikes, _ = _marked("P15")
    models = {unit: _trained_on("P15", [u for u in spikes if u != unit]) for unit in spikes}
    found = pd.concat([model.predict(spikes.select(unit)) for unit, model in models.items()])
    yield from _rows("one unit left out", "P15", found, balanced_error=3.0)
    yield from _on_others("first unit left out", models[spikes.units[0]])


@case(kind="accuracy")
def marks_with_few_spikes_outside_bursts() -> Iterator[Row]:
    model = _trained_on("P9", _marked("P9")[0].units)
    yield from _on_others("trained on P9", model, "noisy_bursts", "P15", "non_stationary")


@case
def speed() -> Iterator[Row]:
    folder, usage = trained("bursts")
    yield Row("train experiment=bursts", usage.seconds)
    model = torchres.load(folder)
    for trains in (10, 500, 5000):
        spikes, _ = bursting_trains(trains, np.random.default_rng(1))
        seconds = best_time(lambda spikes=spikes: model.predict(spikes), repeats=1)  # type: ignore[misc]
        yield Row(
            f"bursts in {len(spikes.times):,} spikes", len(spikes.times) / seconds, "spikes/s"
        )
        if trains > 10:
            table = scratch() / "bursting.csv"
            spikes.to_frame().to_csv(table, index=False)
            usage = command(
                "predict", f"checkpoint={folder}", f"input={table}", f"output={scratch()}/b.csv"
            )
            yield Row(f"predict bursts in {len(spikes.times):,} spikes", usage.seconds)
            yield Row(
                f"predict bursts in {len(spikes.times):,} spikes, memory", usage.megabytes, "MB"
            )
