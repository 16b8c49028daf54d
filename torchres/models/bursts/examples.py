"""The spikes on which a burst detector is trained, and how often each is drawn."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from torchres.datasets.bursts import bursting_trains
from torchres.errors import InputError
from torchres.models.bursts.features import spike_features
from torchres.models.bursts.readout import STEADY
from torchres.models.bursts.roles import ENDS, OUTSIDE
from torchres.models.bursts.scores import marked_roles, roles_of
from torchres.models.trains.marks import read_marked, split_marked
from torchres.models.trains.model import MarkedTraining
from torchres.nn.memristor import FlatTrains, MemristorReservoir
from torchres.signals.labels import UNMARKED, Labelled, LabelledTrain, by_unit, joined
from torchres.training.examples import Course, Draw, Examples

logger = logging.getLogger(__name__)

_FEWEST_MARKED_BURSTS = 5
# With fewer marked units, each shows something that the others do not.
_UNITS_TO_SPARE_ONE = 10
_CALIBRATION_SPIKES = 20_000
_VALIDATION_SPIKES = 10_000
# Generated trains stay in every batch. Marks show little of what is no burst: often a few stray
# spikes, and seldom a unit that fires steadily.
_GENERATED_SHARE = 0.4
# Marked spikes outside bursts are drawn as often as those inside, unless a handful would then rule.
_MOST_WEIGHT = 30.0


@dataclass(frozen=True, kw_only=True)
class BurstTraining(MarkedTraining):
    """`trains` are generated. So that marks are not learned by heart, an epoch on them has at most
    `most_batches`, and their features get `blur` standard deviations of noise."""

    epochs: int = 5
    batch_size: int = 512
    batches: int = 800
    learning_rate: float = 0.005
    trains: int = 3000
    most_batches: int = 200
    blur: float = 0.35


def course_of(
    reservoir: MemristorReservoir, spikes: Any, labels: Any, training: BurstTraining, seed: int
) -> Course:
    fitting, testing = np.random.default_rng(seed).spawn(2)
    if spikes is None and labels is None:
        held_out = _generated(training.trains // 5 + 5, testing)
        # Steady and bursting firing are drawn about equally often.
        draw = _at_random(_examples(reservoir, _generated(training.trains, fitting)), STEADY, 2.5)
    else:
        fitted, held_out = _marked(spikes, labels, training, testing)
        generated = _examples(reservoir, _generated(training.trains, fitting))
        draw = _with_marks(generated, _examples(reservoir, fitted))
        training = replace(training, batches=min(training.batches, training.most_batches))
    validation = _at_random(_examples(reservoir, held_out))(testing, _VALIDATION_SPIKES)
    return Course(draw, validation, training, draw(fitting, _CALIBRATION_SPIKES)[0], held_out)


def _generated(trains: int, rng: Generator) -> Labelled:
    spikes, marks = bursting_trains(trains, rng)
    steady = roles_of(spikes, marks[marks.label == "steady"]) != OUTSIDE
    return by_unit(spikes, np.where(steady, STEADY, roles_of(spikes, marks)))


def _examples(reservoir: MemristorReservoir, trains: Labelled) -> Examples:
    spikes, roles = joined(trains)
    features = spike_features(reservoir, FlatTrains.of(spikes))
    labels = torch.from_numpy(roles).to(features.device)
    return features[labels != UNMARKED], labels[labels != UNMARKED]


def _marked(spikes: Any, labels: Any, training: BurstTraining, rng: Generator) -> list[Labelled]:
    """Return the marked units twice: with their spikes' roles for fitting, and for validation."""
    spikes, marks = read_marked(spikes, labels)
    spikes = spikes.select(marks.unit.unique())
    roles = marked_roles(spikes, marks, training.names)
    count = int((roles == ENDS).sum())
    if count < _FEWEST_MARKED_BURSTS:
        raise InputError(
            f"Only {count} marked bursts hold spikes, and training needs {_FEWEST_MARKED_BURSTS}. "
            "Mark more, or leave out the spikes and the marks to train on generated trains."
        )
    logger.info(
        f"{count:,} bursts are marked on {len(spikes)} units. {(roles > OUTSIDE).sum():,} spikes "
        f"are in them, {(roles == OUTSIDE).sum():,} between them, and {(roles == UNMARKED).sum():,} "
        "are left out as lying beyond the marked stretch."
    )
    # Positions stand in for times, and there is one class, so that each side is one stretch.
    positions = np.split(np.arange(len(roles)), spikes.offsets[1:-1])
    known = {unit: own[roles[own] != UNMARKED] for unit, own in zip(spikes, positions, strict=True)}
    trains = {
        unit: LabelledTrain(own, np.zeros_like(own)) for unit, own in known.items() if len(own)
    }
    by = (
        "time" if training.split == "auto" and len(trains) < _UNITS_TO_SPARE_ONE else training.split
    )
    _, held = split_marked(trains, training.validation_share, by, rng)
    held_out = np.zeros(len(roles), bool)
    held_out[np.concatenate([train.times for train in held.values()])] = True
    return [by_unit(spikes, np.where(side, roles, UNMARKED)) for side in (~held_out, held_out)]


def _at_random(examples: Examples, favoured: int = STEADY, weight: float = 1.0) -> Draw:
    """Draw spikes at random, those of the class `favoured` at `weight` times their share."""
    features, classes = examples
    weights = np.where(classes.cpu().numpy() == favoured, weight, 1.0)
    shares = weights / weights.sum()

    def draw(rng: Generator, count: int) -> Examples:
        rows = torch.from_numpy(rng.choice(len(classes), count, p=shares))
        return features[rows], classes[rows]

    return draw


def _with_marks(generated: Examples, marked: Examples) -> Draw:
    """Draw mostly from the user's marked spikes, and otherwise mostly from steady firing."""
    outside = int((marked[1] == OUTSIDE).sum())
    rarity = np.clip((len(marked[1]) - outside) / max(outside, 1), 1, _MOST_WEIGHT)
    from_marks, from_others = (
        _at_random(marked, OUTSIDE, rarity),
        _at_random(generated, STEADY, 6.0),
    )

    def draw(rng: Generator, count: int) -> Examples:
        share = int(_GENERATED_SHARE * count)
        parts = from_others(rng, share), from_marks(rng, count - share)
        features, classes = (torch.cat(pair) for pair in zip(*parts, strict=True))
        return features, classes

    return draw
