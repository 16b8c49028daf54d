"""Firing patterns: training, labelling files, live streams, and accuracy on outside data."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import torchres
from benchmarks.harness import (
    Row,
    Usage,
    best_time,
    case,
    command,
    on_all_cores,
    public_data,
    scratch,
    trained,
)
from benchmarks.izhikevich import izhikevich_train
from torchres.datasets.patterns import PATTERNS, switching_stream
from torchres.experiments.patterns import label_both_ways
from torchres.io import read_labels, read_spikes, write_table
from torchres.models.spikes import summarise_units
from torchres.signals import SpikeTrains


def _model() -> Any:
    return torchres.load(trained("firing_patterns")[0])


def _predict(path: Path) -> Usage:
    run, output = trained("firing_patterns")[0], scratch() / "segments.csv"
    return command("predict", f"checkpoint={run}", f"input={path}", f"output={output}")


def _recording(units: int, seconds: float) -> SpikeTrains:
    rng = np.random.default_rng(0)
    return SpikeTrains({unit: switching_stream(seconds, rng).times for unit in range(units)})


@case
def training() -> Iterator[Row]:
    yield Row(
        "train experiment=firing_patterns", trained("firing_patterns")[1].seconds, at_most=180
    )


@case
def retina() -> Iterator[Row]:
    path = public_data() / "spikes/retina/P15_spikes.csv"
    usage = _predict(path)
    yield Row("predict, retina P15 (39 units, 1 hour)", usage.seconds, at_most=20)
    yield Row("the same, memory", usage.megabytes, "MB", at_most=1500)
    model, spikes = _model(), read_spikes(path)
    yield Row("model.predict, retina P15", best_time(lambda: model.predict(spikes)))


@case
def length() -> Iterator[Row]:
    model, short, long = _model(), _recording(20, 150), _recording(20, 1500)
    seconds = [best_time(partial(model.predict, s), repeats=2) for s in (short, long)]
    yield Row("model.predict, spikes a second", len(long.times) / seconds[1], "spikes/s")
    yield Row(
        "model.predict, cost of ten times the length", seconds[1] / seconds[0], "×", at_most=12
    )


@case
def ten_million_spikes() -> Iterator[Row]:
    spikes, path = _recording(1000, 385), scratch() / "ten_million.csv"
    write_table(spikes.to_frame(), path)
    usage = _predict(path)
    yield Row(
        f"predict, {len(spikes.times) / 1e6:.0f} million spikes on 1,000 units", usage.seconds
    )
    yield Row("the same, memory", usage.megabytes, "MB", at_most=2000)


def _chunks(
    units: int, step: float, count: int, rate: float = 20
) -> Iterator[tuple[SpikeTrains, float]]:
    rng, names = np.random.default_rng(0), [str(unit) for unit in range(units)]
    for k in range(count):
        times = np.sort(rng.uniform(k * step, (k + 1) * step, rng.poisson(rate * units * step)))
        yield (
            SpikeTrains.from_events(names, rng.integers(units, size=len(times)), times),
            (k + 1) * step,
        )


@case
def live() -> Iterator[Row]:
    model = _model()

    def push_times(units: int) -> np.ndarray:
        stream, seconds = model.stream(units), []
        for chunk, until in _chunks(units, 0.02, 1000):
            seconds.append(best_time(partial(stream.push, chunk, until), repeats=1, warm_up=False))
        return np.array(seconds)

    seconds = on_all_cores(lambda: push_times(1024))
    what = "live, 1,024 units at 20 Hz, pushed every 20 ms"
    yield Row(f"{what}: times real time", 0.02 / seconds.mean(), "×", at_least=10)
    yield Row("the same, 99th-percentile push", 1e3 * np.percentile(seconds, 99), "ms", at_most=5)
    yield Row("live, one unit: mean push", 1e3 * push_times(1).mean(), "ms")


@case
def live_memory() -> Iterator[Row]:
    stream, sizes = _model().stream(16), []
    tracemalloc.start()
    for chunk, until in _chunks(16, 6.0, 600):
        stream.push(chunk, until=until)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    yield Row("live, growth of arrays over an hour", (sizes[-1] - sizes[10]) / 1e6, "MB", at_most=1)


@case(kind="accuracy")
def izhikevich_neurons() -> Iterator[Row]:
    model, rng = _model(), np.random.default_rng(0)
    for code, pattern in enumerate(PATTERNS):
        trains = [izhikevich_train(pattern, 20.0, rng) for _ in range(50)]
        right = label_both_ways(model, trains, 20.0).settled().table == code
        yield Row(f"Izhikevich, {pattern}: time right", 100 * right.mean(), "%", at_least=95)


@case(kind="accuracy")
def public_recordings() -> Iterator[Row]:
    model, folder = _model(), public_data() / "spikes"

    def main_labels(name: str) -> Any:
        spikes = read_spikes(folder / f"{name}_spikes.csv")
        return summarise_units(spikes, model.predict(spikes)).set_index("unit").main_label

    for name, label in (("reg_bursting", "bursting"), ("non_bursting", "irregular")):
        share = 100 * (main_labels(f"burst_benchmark/{name}") == label).mean()
        yield Row(f"{name} trains that are mainly {label}", share, "%", at_least=95)
    bursting = 0
    for age in ("P9", "P15"):
        marked = read_labels(folder / f"retina/{age}_bursts.csv").unit.unique()
        bursting += (main_labels(f"retina/{age}")[marked] == "bursting").sum()
    yield Row("marked retina units that are mainly bursting, of 10", bursting, "", at_least=9)
