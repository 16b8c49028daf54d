"""The windows on which a window classifier is trained: generated ones, or cuts from marks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from torchres.checks import share
from torchres.datasets.windows import PatternWindows, SynchronyWindows
from torchres.errors import InputError, listed
from torchres.models.trains.groups import marked_groups
from torchres.models.trains.marks import read_marked
from torchres.models.trains.model import check_classes
from torchres.models.trains.observed import spliced
from torchres.models.trains.reads import ABSTENTIONS
from torchres.signals import SpikeTrains
from torchres.signals.labels import COUPLINGS
from torchres.training.examples import Training

DrawWindows = Callable[[int, Generator], tuple[list[np.ndarray], np.ndarray]]
"""So many windows: each one's members' trains, end to end, and its class."""


@dataclass(frozen=True, kw_only=True)
class WindowTraining(Training):
    """An example is a window. Each epoch draws fresh ones."""

    epochs: int = 4
    batch_size: int = 256
    batches: int = 100
    learning_rate: float = 0.02
    validation_share: float = 0.2


def generated_windows(classes: Sequence[str], members: int, seconds: float) -> DrawWindows:
    """Of the paper's task that has these classes, at random phase."""
    tasks: list[Any] = [
        PatternWindows(True),
        PatternWindows(True, True),
        SynchronyWindows(max(members, 2)),
    ]
    for task in tasks:
        if (task.classes, task.members) == (tuple(classes), members) and abs(
            task.duration - seconds
        ) < 1e-6:
            return task.draw
    raise InputError(
        f"There are no generated windows of {seconds:g} s for {listed(classes)} in groups of "
        f"{members}. The paper's patterns last 0.62 s, and its {listed(COUPLINGS)} 0.9 s. Fit on marks."
    )


def marked_windows(
    spikes: Any, labels: Any, members: int, seconds: float, held_out: float
) -> tuple[tuple[str, ...], DrawWindows, DrawWindows]:
    """The classes; windows to fit on; and others, from the last share of each mark."""
    spikes, marks = read_marked(spikes, labels)
    marks = marks[~marks.label.isin(ABSTENTIONS)]
    check_classes(classes := tuple(sorted(set(marks.label))))
    marks = _in_observed_time(spikes, marks, members)
    cut = marks.end_s - np.maximum(
        share("validation_share", held_out) * (marks.end_s - marks.start_s), seconds
    )
    is_long = cut - marks.start_s >= seconds
    for label in set(classes) - set(marks.label[is_long]):
        raise InputError(f"No mark of {label!r} lasts the {2 * seconds:g} s that two windows take.")
    sides = marks.assign(end_s=cut)[is_long], marks.assign(start_s=cut)[is_long]
    return (
        classes,
        _cutter(sides[0], classes, seconds),
        _cutter(sides[1], classes, seconds),
    )


def _in_observed_time(spikes: SpikeTrains, marks: pd.DataFrame, members: int) -> pd.DataFrame:
    """Each mark with its group's `trains`, on a clock without the time that a member was unobserved."""
    groups, rows = marked_groups(marks, spikes.units, range(members, members + 1)), []
    clocks = {group: own for group in set(groups) if (own := spikes.observed_together(group))}
    parts = {group: spliced(spikes, [group], own) for group, own in clocks.items()}
    for group, mark in zip(groups, marks.itertuples(), strict=True):
        if group in clocks:
            trains = [parts[group][unit] for unit in sorted(group)]
            rows.append((*clocks[group].splice([mark.start_s, mark.end_s]), mark.label, trains))
    return pd.DataFrame(rows, columns=["start_s", "end_s", "label", "trains"])


def _cutter(marks: pd.DataFrame, classes: Sequence[str], seconds: float) -> DrawWindows:
    """Classes are drawn equally often. A window's history is one window long."""
    codes, room = (
        pd.Index(classes).get_indexer(marks.label),
        (marks.end_s - marks.start_s).to_numpy(),
    )
    chances, groups = room / np.bincount(codes, room)[codes] / len(classes), marks.trains.tolist()

    def draw(count: int, rng: Generator) -> tuple[list[np.ndarray], np.ndarray]:
        rows, trains = rng.choice(len(marks), count, p=chances), []
        starts = marks.start_s.to_numpy()[rows] + rng.random(count) * (room[rows] - seconds)
        for row, start in zip(rows, starts, strict=True):
            for times in groups[row]:
                trains.append(
                    times[slice(*times.searchsorted([start - seconds, start + seconds]))] - start
                )
        return trains, codes[rows]

    return draw
