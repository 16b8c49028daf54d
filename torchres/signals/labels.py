"""Spike trains whose classes are known."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from torchres.signals.spike_trains import SpikeTrains

UNMARKED = -1
COUPLINGS = ("in_phase", "anti_phase", "unsynchronised")
IN_PHASE, ANTI_PHASE, UNSYNCHRONISED = range(len(COUPLINGS))


class LabelledTrain(NamedTuple):
    """Spike times, and each spike's class or `UNMARKED`."""

    times: np.ndarray
    codes: np.ndarray


Labelled = Mapping[str, LabelledTrain]


def by_unit(spikes: SpikeTrains, codes: np.ndarray) -> dict[str, LabelledTrain]:
    """From a code for each of `spikes.times`. Unobserved time is cut out."""
    parts = (np.split(own, spikes.offsets[1:-1]) for own in (spikes.bridged_times, codes))
    trains = map(LabelledTrain, *parts)
    return dict(zip(spikes, trains, strict=True))


def joined(trains: Labelled) -> tuple[SpikeTrains, np.ndarray]:
    """The inverse of `by_unit`."""
    codes = np.concatenate([np.empty(0, int), *(train.codes for train in trains.values())])
    return SpikeTrains({unit: train.times for unit, train in trains.items()}), codes
