"""What the firing-pattern classifier learns from: generated trains, or a user's marks."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from torchres.datasets.draws import log_uniform
from torchres.datasets.firing import mixed_train
from torchres.datasets.patterns import PATTERNS, from_intervals
from torchres.errors import InputError, listed, unknown_name
from torchres.models.trains.marks import marked_trains, read_marked, split_marked
from torchres.models.trains.model import MarkedTraining, check_classes
from torchres.models.trains.reads import ABSTENTIONS
from torchres.nn.memristor import MemristorReservoir
from torchres.signals.labels import UNMARKED, Labelled, LabelledTrain, joined
from torchres.training.examples import Course, Examples

logger = logging.getLogger(__name__)

WINDOW_SPIKES = 256
# Short trains show the start of a recording; long ones charge the slow devices.
_WINDOWS_PER_TRAIN = (1, 1, 2, 4, 8, 16)
_FEWEST_MARKED_SPIKES = 20
_CALIBRATION_WINDOWS = 256
# More passes than this over a user's marks only teach the model those very spikes.
_MOST_PASSES = 60


@dataclass(frozen=True, kw_only=True)
class PatternTraining(MarkedTraining):
    """An example is a window of 256 spikes."""

    epochs: int = 14
    batch_size: int = 16
    batches: int = 250
    learning_rate: float = 0.008


def course_of(
    reservoir: MemristorReservoir, spikes: Any, labels: Any, training: PatternTraining, seed: int
) -> tuple[tuple[str, ...], Course]:
    """The classes, and the examples of them."""
    # A stream of its own, apart from those of the training epochs.
    rng = np.random.default_rng(seed).spawn(1)[0]
    if spikes is None and labels is None and not training.names:
        draw = partial(drawn_windows, reservoir, mixed_train)
        validation = draw(rng, 2 * training.batches)
        return PATTERNS, Course(draw, validation, training, draw(rng, _CALIBRATION_WINDOWS)[0])
    spikes, marks = read_marked(spikes, labels)
    classes = _classes(sorted(set(marks.label) - set(ABSTENTIONS)), training.names)
    trains = marked_trains(spikes, marks, classes)
    useful = _MOST_PASSES * _count_marked(trains, classes) // WINDOW_SPIKES
    batches = min(training.batches, max(useful // training.batch_size // training.epochs, 20))
    fitted, held_out = split_marked(trains, training.validation_share, training.split, rng)
    draw = partial(drawn_windows, reservoir, Splicer(list(fitted.values())))
    validation, calibration = (
        windows_of(reservoir, list(held_out.values())),
        draw(rng, _CALIBRATION_WINDOWS)[0],
    )
    return classes, Course(
        draw, validation, replace(training, batches=batches), calibration, held_out
    )


def _classes(found: list[str], names: list[str]) -> tuple[str, ...]:
    if len(found) < 2:
        raise InputError(
            f"The marks need a label column with two classes or more, but have "
            f"{listed(found) or 'none'}. To learn where bursts start and end, use experiment=bursts."
        )
    for name in set(names) - set(found):
        raise unknown_name("class among the marks named", name, found)
    check_classes(names or found)
    return tuple(names or found)


def _count_marked(trains: Labelled, classes: Sequence[str]) -> int:
    counts = np.bincount(joined(trains)[1] + 1, minlength=len(classes) + 1)[1:]
    if counts.min() < _FEWEST_MARKED_SPIKES:
        raise InputError(
            f"Only {counts.min()} spikes are marked {classes[int(counts.argmin())]!r}, and a class needs "
            f"{_FEWEST_MARKED_SPIKES}. A spike under two labels counts for neither. Mark more, or "
            "leave the class out of class_names=[...]."
        )
    logger.info("Marked spikes: " + ", ".join(map("{:,} {}".format, counts, classes)))
    return int(counts.sum())


def windows_of(
    reservoir: MemristorReservoir, trains: Sequence[LabelledTrain], seed: int = 0
) -> Examples:
    """Reads (windows, spikes, devices) and labels (windows, spikes). No window spans two trains."""
    times, labels = [], []
    for spikes, classes in trains:
        spare = -len(spikes) % WINDOW_SPIKES
        times += [np.append(spikes, spikes[-1] + np.arange(1, spare + 1))]
        labels += [classes, np.full(spare, UNMARKED)]
    reads = reservoir.stream(len(trains), seed).before_spikes(times)
    codes = torch.from_numpy(np.concatenate(labels)).view(-1, WINDOW_SPIKES).to(reads.device)
    reads, labelled = reads.view(-1, WINDOW_SPIKES, reservoir.size), codes.ne(UNMARKED).any(dim=1)
    return (reads, codes) if labelled.all() else (reads[labelled], codes[labelled])


def drawn_windows(
    reservoir: MemristorReservoir,
    draw_train: Callable[[int, Generator], LabelledTrain],
    rng: Generator,
    count: int,
) -> Examples:
    """Up to `count` windows from fresh trains of `draw_train(spikes, rng)`."""
    trains = []
    while count:
        windows = min(_WINDOWS_PER_TRAIN[rng.integers(len(_WINDOWS_PER_TRAIN))], count)
        trains.append(draw_train(windows * WINDOW_SPIKES, rng))
        count -= windows
    return windows_of(reservoir, trains, int(rng.integers(2**31)))


class Splicer:
    """Makes new trains from marked ones, by joining excerpts at slightly altered speeds.

    Classes are drawn equally often, and a model sees each one follow each other, even if no unit
    ever changed between them.
    """

    def __init__(self, trains: Sequence[LabelledTrain]) -> None:
        self._intervals = np.concatenate([np.diff(t.times, append=t.times[-1] + 1) for t in trains])
        self._codes = np.concatenate([train.codes for train in trains])
        self._offsets = np.cumsum([0, *(len(train.times) for train in trains)])
        self._members = [
            np.flatnonzero(self._codes == code) for code in np.unique(self._codes) if code >= 0
        ]

    def __call__(self, count: int, rng: Generator) -> LabelledTrain:
        intervals, codes, total = [], [], 0
        while total < count:
            members = self._members[rng.integers(len(self._members))]
            anchor = members[rng.integers(len(members))]
            train = np.searchsorted(self._offsets, anchor, side="right") - 1
            length = int(log_uniform(rng, 40, 800))
            first = max(anchor - rng.integers(min(length, count) // 2), self._offsets[train])
            excerpt = slice(first, min(first + length, self._offsets[train + 1]))
            codes.append(self._codes[excerpt])
            jitter = rng.lognormal(rng.normal(0, 0.04), 0.03 * rng.random(), len(codes[-1]))
            intervals.append(self._intervals[excerpt] * jitter)
            total += len(codes[-1])
        times = from_intervals(np.concatenate(intervals)[: count - 1])
        return LabelledTrain(times, np.concatenate(codes)[:count])
