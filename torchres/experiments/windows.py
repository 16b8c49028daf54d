"""The memristor paper's window classifiers, and larger ones on its tasks: its Figs. 3e, 4 and 5."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from torchres.checks import positive, whole
from torchres.compiled.thread_limits import torch_threads
from torchres.datasets.patterns import TRANSITION, SwitchingTrain
from torchres.datasets.windows import PatternWindows, WindowTask
from torchres.errors import InputError
from torchres.experiments.switches import Tracking, draw_stream, read_stream
from torchres.models.windows import WindowClassifier
from torchres.nn.memristor import FlatTrains
from torchres.plots.tables import plot_confusion
from torchres.runs.run import Run
from torchres.training.examples import Course, Examples, Training

Build = Callable[..., WindowClassifier]
"""A `WindowClassifier` with all given but its classes and members."""


@dataclass(frozen=True, kw_only=True)
class SampledTraining(Training):
    """The config's `training` node, which conf/model/paper_readout.yaml explains."""

    trains: int
    held_out: float
    fresh: bool
    restarts: int
    test_trains: int

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.trains * positive("training.held_out", self.held_out) <= self.trains - 1:
            raise InputError("training.trains and training.held_out must leave both parts a train.")


class Sample(NamedTuple):
    """Drawn windows: `members` trains for each label, and the seed of their noise."""

    trains: FlatTrains
    labels: np.ndarray
    seed: int

    @classmethod
    def draw(cls, data: WindowTask, count: int, rng: Generator) -> "Sample":
        trains, labels = data.draw(count, rng)
        return cls(FlatTrains.of(trains), labels, int(rng.integers(2**31)))

    @torch.no_grad()
    def examples(self, model: WindowClassifier) -> Examples:
        return model.features(self.trains, self.seed).cpu(), torch.from_numpy(self.labels)

    def counts(self, duration: float, bins: int = 1) -> np.ndarray:
        """The spikes (trains, bins) in equal parts of the window."""
        part = np.floor(self.trains.times / duration * bins + 1e-9).astype(np.int64)
        cells = (self.trains.owners() * bins + part)[(part >= 0) & (part < bins)]
        return np.bincount(cells, minlength=self.trains.units * bins).reshape(-1, bins)


class Split(NamedTuple):
    """The paper's split of its trains, and many more to measure accuracy finely."""

    training: Sample
    held_out: Sample
    test: Sample

    @classmethod
    def draw(cls, data: WindowTask, training: SampledTraining, seed: int) -> "Split":
        held_out = round(training.trains * training.held_out)
        counts = training.trains - held_out, held_out, training.test_trains
        generators = np.random.default_rng(seed).spawn(len(counts))
        return cls(*(Sample.draw(data, n, rng) for n, rng in zip(counts, generators, strict=True)))


@torch_threads(1)
def fit_windows(
    run: Run,
    build: Build,
    data: WindowTask,
    samples: Split,
    training: SampledTraining,
    name: str | None = None,
    examples: Callable[[Sample, WindowClassifier], Examples] = Sample.examples,
) -> WindowClassifier:
    """A trained model: the run's own, or with `name` a side model. `examples` makes its input.

    Of several restarts, that which fits the training sample best is trained on.
    """
    models = [build(classes=data.classes, members=data.members) for _ in range(training.restarts)]
    if abs(models[0].window - data.duration) > 1e-6:
        raise InputError(
            f"model.nodes times the read interval is {models[0].window:g} s, but these trains "
            f"last {data.duration:g} s. Change the two together."
        )
    fixed, validation = examples(samples.training, models[0]), examples(samples.held_out, models[0])

    def draw(rng: Generator, count: int) -> Examples:
        return examples(Sample.draw(data, count, rng), models[0]) if training.fresh else fixed

    def train(model: WindowClassifier, name: str | None, epochs: int) -> None:
        course = Course(draw, validation, replace(training, epochs=epochs), fixed[0])
        model.learn(course, run.trainer.aside(name))

    for number, model in enumerate(models if len(models) > 1 else ()):
        train(model, f"{name or 'main'}_restart_{number}", 1)
    best = max(models, key=lambda model: model.accuracy(fixed))
    train(best, name, run.trainer.settings["max_epochs"])
    return best


def spike_count_accuracy(data: WindowTask, samples: Split) -> float:
    """On the test windows: the commonest class among the training windows of the nearest count.

    For a group, the count is the difference between its busiest and its quietest neuron.
    """
    counts = [s.counts(data.duration).reshape(-1, data.members) for s in samples[::2]]
    known, asked = (np.ptp(own, axis=1) if data.members > 1 else own[:, 0] for own in counts)
    values, index = np.unique(known, return_inverse=True)
    votes = np.zeros((len(values), len(data.classes)))
    np.add.at(votes, (index, samples.training.labels), 1)
    given = votes.argmax(1)[np.abs(asked[:, None] - values).argmin(1)]
    return float((given == samples.test.labels).mean())


def classify_windows(
    run: Run,
    model: Build,
    data: WindowTask,
    training: SampledTraining,
    stream_seconds: float,
    both_phases: bool = False,
) -> WindowClassifier:
    """Train and score `model`, then slide it along a stream that switches between the classes.

    With `both_phases`, a second model is trained and scored on the other reading of the paper's
    Methods: literal trains beside random-phase ones, or the reverse.
    """
    stream_seconds = whole("stream_seconds", stream_seconds, least=10)
    trained = _fit_and_score(run, model, data, training, None)
    run.record(readout_weights=sum(p.numel() for p in trained.readout.parameters() if p.ndim == 2))
    if both_phases and isinstance(data, PatternWindows):
        other = replace(data, random_phase=not data.random_phase)
        _fit_and_score(run, model, other, training, phase_name(other))
    rng = np.random.default_rng([run.seed, 0, 0, 1])
    report_stream(run, trained, data.stream(stream_seconds, rng), stream_seconds)
    run.suggest("predict checkpoint={run} input=YOUR_SPIKES.csv output=labels.csv", trained)
    return trained


def phase_name(data: PatternWindows) -> str:
    return "random_phase" if data.random_phase else "literal"


def _fit_and_score(
    run: Run, build: Build, data: WindowTask, training: SampledTraining, name: str | None
) -> WindowClassifier:
    samples = Split.draw(data, training, run.seed)
    model = fit_windows(run, build, data, samples, training, name)
    given = model.classify(samples.test.examples(model)[0])
    prefix = f"{name}_" if name else ""
    scores = {
        "accuracy": (given == samples.test.labels).mean(),
        "held_out_accuracy": model.accuracy(samples.held_out.examples(model)),
        "spike_count_baseline": spike_count_accuracy(data, samples),
    }
    run.record({prefix + key: value for key, value in scores.items()})
    title = f"{len(given):,} fresh windows"
    if isinstance(data, PatternWindows):
        title += f", {phase_name(data).replace('_', ' ')}"
    run.figure(
        f"{prefix}confusion", plot_confusion(samples.test.labels, given, data.classes, title)
    )
    return model


def report_stream(
    run: Run, model: WindowClassifier, stream: Sequence[SwitchingTrain], seconds: float
) -> None:
    """Score the likeliest class of each window that lies within one class.

    With a Transition class, also count the switches that it is the answer to: in at least half of
    the windows that have the switch at 25 to 75% of their length.
    """
    reads = read_stream(model, stream, seconds)
    given = reads.probabilities[0].argmax(1)
    # A window that cannot be judged has equal shares, and must not pass for the first class.
    given[np.ptp(reads.probabilities[0, :, :-1], axis=1) == 0] = len(model.classes) + 1
    track = Tracking(stream[0], reads.times, given)
    run.record(stream_accuracy=track.settled(model.window - 1e-9).mean())
    episode, age, truth = track.episode, track.age / model.window, track.truth
    if TRANSITION in model.classes:
        straddling = (episode > 0) & (age >= 0.25) & (age <= 0.75)
        truth[straddling] = model.classes.index(TRANSITION)
        hits = [
            (given == truth)[straddling & (episode == k)] for k in np.unique(episode[straddling])
        ]
        run.record(stream_transitions_found=np.mean([own.mean() >= 0.5 for own in hits]))
    draw_stream(
        run, model, stream, reads, {"Likeliest": given, "Label": reads.codes[0], "Truth": truth}
    )
