"""Where along the peaks an emulator's neurons switch, and how firmly its weights are held down."""

import math
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from torchres.analysis import PeakMap, classify_regime
from torchres.analysis.leave_one_out import leave_one_out_path
from torchres.compiled import kernel
from torchres.errors import InputError
from torchres.io.recordings import Recordings, unbroken
from torchres.models.series.selection import select

FEWEST_PAIRS = 20
_SHARPEST = (4e-4, 2e-3, 1e-2, 5e-2, 0.25, 0.7)
_DECAYS = (1e-11, 1e-9, 1e-7, 1e-5, 1e-3)
_MOST_PAIRS_COMPARED = 20_000
_ROWS_AT_ONCE = 8192
# Candidates this close to the least one-step error are told apart by how they run free.
_AS_GOOD = 1.1


@dataclass(frozen=True)
class Embedding:
    """A peak p is the state `slope·p + offset`. `moment` is that of `[tanh(state), 1]`."""

    slope: np.ndarray
    offset: np.ndarray
    moment: np.ndarray
    fold: float
    sharpest: float
    decay: float
    error: float
    """The mean absolute error on a pair that is left out of the fit."""


def successive(peaks: Any) -> np.ndarray:
    """Rows of (peak, next peak). No pair reaches from one recording into another."""
    if isinstance(peaks, PeakMap):
        if period := classify_regime(peaks).period:
            raise InputError(
                f"The peaks of {peaks.variable!r} repeat with period {period}, so they show too few "
                "points of their map to learn it. The emulator needs an irregular signal."
            )
        return peaks.pairs
    recordings = Recordings.of(peaks, "The sequence of peaks")
    recordings.require_finite()
    if recordings.first.shape[1] != 1:
        raise InputError(f"The peaks must be one channel, not {recordings.first.shape[1]}.")
    pairs = [np.column_stack([run[:-1], run[1:]]) for (run,) in unbroken(recordings)]
    return np.concatenate([np.zeros((0, 2)), *pairs])


def choose_embedding(
    pairs: np.ndarray, neurons: int, dissipation: float, sharpest: float | None, decay: float | None
) -> Embedding:
    """Choose what is None by leave-one-out error, and among near equals by the free run's density."""
    if len(pairs) < FEWEST_PAIRS:
        raise InputError(
            f"A peak map needs at least {FEWEST_PAIRS} pairs of successive peaks, and there are "
            f"{len(pairs)}. Give a longer recording."
        )
    middle, half = (pairs.max() + pairs.min()) / 2, np.ptp(pairs) / 2
    if half <= 1e-12 * abs(middle):
        raise InputError(
            f"Every peak is {middle:.6g}: the signal is periodic, with no map to learn."
        )
    scaled = (pairs - middle) / half
    sample = scaled[:: math.ceil(len(pairs) / _MOST_PAIRS_COMPARED)]
    fold = _fold(scaled)
    widths, decays = (
        _SHARPEST if sharpest is None else (sharpest,),
        _DECAYS if decay is None else (decay,),
    )

    target = sample[:, 1:] - (1 - dissipation) * sample[:, :1]
    trials: list[tuple[float, float, float, np.ndarray]] = []
    for width in widths:
        # Each readout is that at which the rule would come to rest.
        features = neuron_outputs(sample[:, 0], *_switches(fold, width, neurons))
        path = leave_one_out_path(features, target, decays)
        for held, (readout, errors) in zip(decays, path, strict=True):
            trials.append((float(np.abs(errors).mean()), width, held, readout[:, 0]))
    levels = np.linspace(0, 1, 501)[1:-1]
    density = np.quantile(scaled[:, 1], levels)

    def mismatch(trial: tuple[float, float, float, np.ndarray]) -> float:
        run = _free_run(
            scaled[-1, 1], *_switches(fold, trial[1], neurons), trial[3], dissipation, 20_000
        )
        return float(np.abs(np.quantile(run, levels) - density).mean())

    error, width, held, _ = select(trials, itemgetter(0), within=_AS_GOOD, prefer=mismatch)
    slope, offset = _switches(fold, width, neurons)
    parts = np.array_split(scaled[:, 0], math.ceil(len(pairs) / _ROWS_AT_ONCE))
    outputs = (neuron_outputs(part, slope, offset) for part in parts)
    moment = np.asarray(sum(part.T @ part for part in outputs)) / len(pairs)
    slope = slope / half
    return Embedding(
        slope, offset - slope * middle, moment, middle + half * fold, width, held, half * error
    )


def _fold(pairs: np.ndarray) -> float:
    """Where the map turns: its top or its bottom, whichever lies further from the ends."""
    count = max(len(pairs) // 2000, 3)
    by_successor = pairs[np.argsort(pairs[:, 1]), 0]
    turns = np.median(by_successor[-count:]), np.median(by_successor[:count])
    return float(min(turns, key=abs))


def _switches(fold: float, sharpest: float, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Neurons to either side of the fold in turn, each as wide as it is far from it."""
    widths = np.geomspace(1.0, sharpest, count)
    knots = fold + widths * (-1.0) ** np.arange(count)
    return 1 / widths, -knots / widths


def neuron_outputs(peaks: np.ndarray, slope: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """For each peak, every neuron's output and then a 1."""
    return np.column_stack([np.tanh(np.outer(peaks, slope) + offset), np.ones(len(peaks))])


@kernel
def _free_run(
    peak: float,
    slope: np.ndarray,
    offset: np.ndarray,
    readout: np.ndarray,
    dissipation: float,
    steps: int,
) -> np.ndarray:
    """The network's motion along its line, which costs one row of weights a step."""
    run = np.empty(steps)
    for step in range(steps):
        following = (1 - dissipation) * peak + readout[-1]
        for neuron in range(len(slope)):
            following += readout[neuron] * math.tanh(slope[neuron] * peak + offset[neuron])
        peak = run[step] = following
    return run
