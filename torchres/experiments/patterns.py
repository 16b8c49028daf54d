"""The firing-pattern classifier: its training, and what is measured and drawn afterwards."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from torchres.checks import whole
from torchres.datasets.draws import scatter
from torchres.datasets.patterns import (
    PATTERNS,
    WINDOW,
    SwitchingTrain,
    from_intervals,
    paper_train,
    switching_stream,
)
from torchres.experiments.switches import Tracking, read_currents
from torchres.models.spikes import SpikeClassifier
from torchres.models.trains.marks import marks_in
from torchres.models.trains.reads import ABSTENTIONS, SILENT
from torchres.plots.raster import plot_device_response, plot_raster
from torchres.plots.tables import plot_confusion
from torchres.runs.run import Run
from torchres.signals import SpikeTrains
from torchres.signals.labels import joined

_SPEEDS = {"paper_rate": 1.0, "slow": 0.2, "fast": 5.0}
LABELS = (*PATTERNS, *ABSTENTIONS)
_SETTLING = 3.0
_GRACE = 0.3


def firing_patterns(
    run: Run,
    model: dict[str, Any],
    data: dict[str, Any],
    training: dict[str, Any],
    evaluation: dict[str, Any],
) -> SpikeClassifier:
    """Train on generated trains or on the user's marks, and score on trains that were not fitted."""
    trains = whole("evaluation.trains", evaluation["trains"])
    seconds = whole("evaluation.stream_seconds", evaluation["stream_seconds"], least=10)
    readout = model["readout"](features=model["reservoir"].size, classes=len(PATTERNS))
    classifier = SpikeClassifier(model["reservoir"], readout)
    run.train(classifier, **marks_in(**data), **training)
    if classifier.held_out:
        _report_marked(run, classifier)
    else:
        _report_generated(
            run, classifier, np.random.default_rng(run.seed).spawn(2)[1], trains, seconds
        )
    run.suggest("predict checkpoint={run} input=YOUR_SPIKES.csv output=segments.csv", classifier)
    return classifier


def _report_generated(
    run: Run, model: SpikeClassifier, rng: Generator, trains: int, seconds: float
) -> None:
    """Score `trains` fresh trains of each kind, and five streams that switch between patterns."""
    _running_trains(run, model, rng, trains)
    _gamma_trains(run, model, rng, trains)
    _hard_cases(run, model, rng, trains)
    _switching_streams(run, model, rng, seconds)
    examples = {name: paper_train(name, 4.0, rng) for name in PATTERNS}
    examples["switching"] = switching_stream(4.0, rng, dwell=(2.0, 2.2)).times
    _draw_device(run, model, SpikeTrains(examples, 0, 4.0))
    streams = {f"stream {n + 1}": switching_stream(30.0, rng).times for n in range(5)}
    spikes = SpikeTrains(streams)
    run.figure("raster", plot_raster(spikes, model.predict(spikes), "Switching streams"))


def _report_marked(run: Run, model: SpikeClassifier) -> None:
    """Score the segments table on the marked spikes that were kept for validation."""
    spikes, truth = joined(model.held_out)
    segments = model.predict(spikes)
    labels = (*model.classes, *ABSTENTIONS)
    given = pd.Index(labels).get_indexer(segments.label).repeat(segments.spike_count)[truth >= 0]
    truth = truth[truth >= 0]
    recalls = {labels[code]: (given[truth == code] == code).mean() for code in np.unique(truth)}
    run.record(
        accuracy=(given == truth).mean(),
        balanced_accuracy=np.mean(list(recalls.values())),
        labelled=(given < len(model.classes)).mean(),
        validation_spikes=len(truth),
    )
    run.record(recalls, "recall_{}")
    run.figure("confusion", plot_confusion(truth, given, labels, "Held-out spikes"))
    run.figure("raster", plot_raster(spikes, segments, "Held-out trains", model.classes))
    unit = max(spikes, key=lambda name: len(spikes[name]))
    first, last = spikes[unit][:150][[0, -1]]
    _draw_device(run, model, spikes.select([unit]).between(first, last + 0.1))


def _running_trains(run: Run, model: SpikeClassifier, rng: Generator, count: int) -> None:
    truth = np.arange(len(PATTERNS)).repeat(count)[:, None]
    truths, given = [], []
    for name, speed in _SPEEDS.items():
        trains = [
            paper_train(PATTERNS[code], 30.0, rng, random_phase=True, speed=speed)
            for code in truth[:, 0]
        ]
        codes = label_both_ways(model, trains, 30.0).settled().table
        accuracy, coverage = accuracy_and_coverage(codes, truth)
        run.record({f"{name}_accuracy": accuracy, f"{name}_labelled": coverage})
        truths.append(np.broadcast_to(truth, codes.shape))
        given.append(codes)
    title = "Running trains at 0.2, 1 and 5 times the paper's rates"
    run.figure("confusion", plot_confusion(truths, given, LABELS, title))


def _switching_streams(run: Run, model: SpikeClassifier, rng: Generator, seconds: float) -> None:
    for name, random_phase in (("stream", False), ("stream_random_phase", True)):
        streams = [switching_stream(seconds, rng, random_phase=random_phase) for _ in range(5)]
        labelling = label_both_ways(model, [stream.times for stream in streams], seconds)
        scores = switching_scores(labelling.times, labelling.live, streams)
        run.record(scores, f"{name}_{{}}")
        in_table = switching_scores(labelling.times, labelling.table, streams)
        run.record(in_table, f"{name}_table_{{}}")


def _gamma_trains(run: Run, model: SpikeClassifier, rng: Generator, count: int) -> None:
    trains = []
    for rate in np.geomspace(0.5, 20, count):
        for shape in (1, 2, 3):
            times = from_intervals(scatter(rng, shape**-0.5, int(240 * rate)) / rate)
            trains.append(times[times < 120])
    codes = label_both_ways(model, trains, 120.0).settled().table
    accuracy, coverage = accuracy_and_coverage(codes, LABELS.index("irregular"))
    run.record(gamma_accuracy=accuracy, gamma_labelled=coverage)


def _hard_cases(run: Run, model: SpikeClassifier, rng: Generator, count: int) -> None:
    stopping = [paper_train(name, rng.uniform(5, 10), rng) for name in PATTERNS * count]
    labelling = label_both_ways(model, stopping, 20.0)
    spoken = np.where(labelling.live == LABELS.index(SILENT), 0, labelling.times).max(axis=1)
    run.record(slowest_silence_s=max(spoken - [train[-1] for train in stopping]))

    steps = []
    for period in np.linspace(1, 6, count):
        responses = [t + paper_train("adapting", WINDOW, rng) for t in np.arange(0, 59, period)]
        steps.append(np.concatenate(responses))
    codes = label_both_ways(model, steps, 60.0).table
    run.record(paused_steps_bursting=accuracy_and_coverage(codes, LABELS.index("bursting"))[0])

    tonic = [paper_train("tonic", 60.0, rng) for _ in range(count)]
    noisy = [np.append(times, rng.uniform(0, 60, len(times) // 20)) for times in tonic]
    codes = label_both_ways(model, noisy, 60.0).table
    run.record(tonic_with_strays=(codes == LABELS.index("tonic")).mean())


def _draw_device(run: Run, model: SpikeClassifier, spikes: SpikeTrains) -> None:
    times = np.linspace(spikes.start, spikes.end, 2000)
    currents = read_currents(model.reservoir, spikes, times)
    figure = plot_device_response(spikes, model.predict(spikes), times, currents, model.classes)
    run.figure("device_current", figure)


class Labelling(NamedTuple):
    """Indices into `LABELS`, (trains, reads): from the segments table, and as a stream gave them."""

    times: np.ndarray
    table: np.ndarray
    live: np.ndarray

    def settled(self) -> "Labelling":
        """Without the first 3 s."""
        return Labelling(*(part[..., self.times > _SETTLING] for part in self))


def label_both_ways(
    model: SpikeClassifier, trains: Sequence[np.ndarray], duration: float
) -> Labelling:
    spikes = SpikeTrains(dict(enumerate(trains)), 0, duration)
    reads, segments = model.predict_reads(spikes), model.predict(spikes)
    table = np.full_like(reads.codes, LABELS.index(SILENT))
    for unit, rows in segments.groupby("unit"):
        row = np.searchsorted(rows.start_s, reads.times, side="right") - 1
        inside = (row >= 0) & (reads.times <= rows.end_s.to_numpy()[row])
        table[int(str(unit)), inside] = pd.Index(LABELS).get_indexer(rows.label)[row[inside]]
    return Labelling(reads.times, table, reads.codes)


def accuracy_and_coverage(codes: np.ndarray, truth: np.ndarray | int) -> tuple[float, float]:
    """The share of labelled time that is right, and the share of all time that is labelled."""
    labelled = codes < len(PATTERNS)
    return float((codes == truth).sum() / max(labelled.sum(), 1)), float(labelled.mean())


def switching_scores(
    times: np.ndarray, codes: np.ndarray, streams: Sequence[SwitchingTrain]
) -> dict[str, float]:
    """Scores of the labels `codes` (streams, reads), in which an abstention is wrong.

    `accuracy` leaves out the 300 ms after each switch. A switch's delay runs to the first read
    with the new label. A false change is one to a pattern that is not the true one.
    """
    tracks = [Tracking(stream, times, given) for stream, given in zip(streams, codes, strict=True)]
    switches = [slice(1, own.episode[times < times[-1] - 1][-1] + 1) for own in tracks]
    delay, waits = np.hstack(
        [(own.delays[k], own.waits[k]) for own, k in zip(tracks, switches, strict=True)]
    )
    wrong = (codes < len(PATTERNS)) & ~np.array([own.right for own in tracks])
    false_changes = int((wrong[:, 1:] & (codes[:, 1:] != codes[:, :-1])).sum())
    return {
        "accuracy": float(np.concatenate([own.settled(_GRACE) for own in tracks]).mean()),
        "found_in_1s": float((delay <= 1).mean()),
        "median_delay_s": float(np.median(waits)),
        "false_changes_per_min": 60 * false_changes / (len(streams) * float(times[-1])),
    }
