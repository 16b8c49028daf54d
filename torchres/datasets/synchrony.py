"""The bursting neurons of Zhu, Wang and Lu (2020): in phase, in anti-phase, or unrelated."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from torchres.datasets.patterns import SwitchingTrain, Times, paper_train, switches
from torchres.signals.labels import ANTI_PHASE, COUPLINGS, UNSYNCHRONISED

WINDOW = 0.9
"""The length of one of the paper's samples, in seconds."""

# Longer than any cycle, and shorter than any gap between bursts.
_CYCLE, _GAP = 0.35, 0.04
_HISTORY = 0.3


def coupled_trains(
    coupling: int, duration: float, rng: Generator, members: int = 2, jitter: float = 0.1
) -> list[Times]:
    """Running trains in [0, duration) for a group under one of `COUPLINGS`, given by its index.

    Coupled neurons repeat the first one's bursts, each moved by `jitter` of the burst period. In
    anti-phase every second neuron fires half a cycle later. Unsynchronised ones are independent.
    """
    if coupling == UNSYNCHRONISED:
        return [paper_train("bursting", duration, rng, random_phase=True) for _ in range(members)]
    leader = paper_train("bursting", duration + 3 * _CYCLE, rng, random_phase=True) - 2 * _CYCLE
    opens_burst = np.diff(leader, prepend=-np.inf) > _GAP
    cycles = np.diff(leader[opens_burst])
    period = cycles[1:].mean()
    burst, cycles = opens_burst.cumsum() - 1, np.append(cycles, period)
    trains = [leader]
    for member in range(1, members):
        delay = 0.5 * cycles * (coupling == ANTI_PHASE and member % 2)
        shifts = delay + rng.normal(0, jitter * period, len(cycles))
        trains.append(np.sort(leader + shifts[burst]))
    return [train[(train >= 0) & (train < duration)] for train in trains]


def synchrony_windows(
    count: int, rng: Generator, members: int = 2
) -> tuple[list[Times], NDArray[np.int64]]:
    """`count` groups, laid end to end as `count * members` trains, and each group's coupling.

    The trains end at `WINDOW`. They have run for 300 ms before time zero.
    """
    labels = rng.permutation(np.arange(count) % len(COUPLINGS))
    groups = (coupled_trains(label, _HISTORY + WINDOW, rng, members) for label in labels)
    return [train - _HISTORY for group in groups for train in group], labels


def synchrony_stream(
    duration: float, rng: Generator, members: int = 2, dwell: tuple[float, float] = (3.0, 7.0)
) -> list[SwitchingTrain]:
    """A group that changes to another coupling every `dwell` seconds. Labels index `COUPLINGS`."""
    starts, labels = switches(duration, dwell, len(COUPLINGS), rng)
    pieces = [
        [start + train for train in coupled_trains(label, length, rng, members)]
        for label, start, length in zip(
            labels, starts, np.diff(starts, append=duration), strict=True
        )
    ]
    return [
        SwitchingTrain(np.concatenate(unit), starts, labels) for unit in zip(*pieces, strict=True)
    ]
