"""Train the synchrony classifier on generated pairs, and score it on fresh ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from torchres.checks import whole
from torchres.datasets.synchrony import WINDOW, coupled_trains, synchrony_stream
from torchres.experiments.switches import Tracking, draw_stream, read_stream
from torchres.models.synchrony import SynchronyClassifier, summarise_groups
from torchres.plots.synchrony import plot_synchrony_matrix
from torchres.plots.tables import plot_confusion
from torchres.runs.run import Run
from torchres.signals import SpikeTrains
from torchres.signals.labels import ANTI_PHASE, COUPLINGS, UNSYNCHRONISED

_SECONDS = 30.0
_SETTLING = 3.0
_DWELL = (5.0, 15.0)


def synchrony(
    run: Run, model: SynchronyClassifier, training: Mapping[str, Any], evaluation: Mapping[str, Any]
) -> SynchronyClassifier:
    evaluation = {name: whole(name, value) for name, value in evaluation.items()}
    run.train(model, **training)
    test_rng = np.random.default_rng(run.seed).spawn(2)[1]
    _running_groups(run, model, test_rng, evaluation["groups"], members=2)
    _running_groups(run, model, test_rng, max(evaluation["groups"] // 3, 1), members=4)
    _switching_stream(run, model, test_rng, evaluation["stream_seconds"])
    run.record(broad_family_accuracy=model.validation_accuracy)
    _draw_population(run, model, test_rng)
    run.suggest("predict checkpoint={run} input=YOUR_SPIKES.csv output=pairs.csv", model)
    return model


def _running_groups(
    run: Run, model: SynchronyClassifier, rng: Generator, count: int, members: int
) -> None:
    """The paper's trains, `count` groups of each class. An abstention counts as wrong."""
    truth = np.arange(len(COUPLINGS)).repeat(count)
    trains = [
        train for label in truth.tolist() for train in coupled_trains(label, _SECONDS, rng, members)
    ]
    spikes = SpikeTrains(dict(enumerate(trains)), 0, _SECONDS)
    groups = np.reshape(spikes.units, (-1, members)).tolist()
    reads, table = model.predict_reads(spikes, groups=groups), model.predict(spikes, groups=groups)
    true_labels = np.array(COUPLINGS)[truth[table.unit.astype(int) // members]]
    seconds = table.end_s - table.start_s
    live = reads.codes[:, reads.times > _SETTLING]
    first_window = reads.probabilities[:, np.abs(reads.times - WINDOW).argmin()].argmax(1)
    prefix = "" if members == 2 else "four_"
    scores = {
        "accuracy": seconds[table.label == true_labels].sum() / seconds.sum(),
        "live_accuracy": (live == truth[:, None]).mean(),
        "first_900_ms_accuracy": (first_window == truth).mean(),
    }
    run.record({prefix + name: value for name, value in scores.items()})
    title = f"Live labels for groups of {members}"
    figure = plot_confusion(truth.repeat(live.shape[1]), live, reads.label_names, title)
    run.figure(f"{prefix}confusion", figure)


def _switching_stream(run: Run, model: SynchronyClassifier, rng: Generator, seconds: float) -> None:
    stream = synchrony_stream(seconds, rng, dwell=_DWELL)
    reads = read_stream(model, stream, seconds)
    track = Tracking(stream[0], reads.times, reads.codes[0])
    run.record(
        stream_accuracy=track.settled(_SETTLING).mean(),
        stream_median_delay_s=np.median(track.waits),
    )
    draw_stream(
        run, model, stream, reads, {"Label": reads.codes[0], "Truth": track.truth}, seconds=40.0
    )


def _draw_population(run: Run, model: SynchronyClassifier, rng: Generator) -> None:
    coupled = coupled_trains(ANTI_PHASE, _SECONDS, rng, members=6, jitter=0.07)
    families = {
        "left": coupled[0::2],
        "right": coupled[1::2],
        "free": coupled_trains(UNSYNCHRONISED, _SECONDS, rng, members=3),
    }
    spikes = {
        f"{name} {n}": own for name, trains in families.items() for n, own in enumerate(trains, 1)
    }
    summary = summarise_groups(model.predict(SpikeTrains(spikes)))
    run.figure("matrix", plot_synchrony_matrix(summary, "Two sides in turn, and three free units"))
