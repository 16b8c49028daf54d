"""From probabilities at each spike to labels: when to abstain, and when to change one's mind.

A label's code is its index in the model's classes; `silent` and `uncertain` follow those.
"""

from typing import NamedTuple, Self

import numpy as np

from torchres.compiled import inlined, kernel

STRAY_SPIKES = 2
"""So few spikes between two silences do not end the silence."""
ENOUGH_SPIKES = 6
"""A pattern needs so many spikes, or fewer within `BRIEF` seconds from a unit that has had them."""
BRIEF = 1.0
SHORTEST_SILENCE = 0.5
RARE_INTERVAL = 14.0
"""One in 2,500 intervals of Poisson firing is over this many times their geometric mean."""
THRESHOLDS = (0.9, 0.03)
"""The probability at which a live label is taken up, and that under which it is given up."""

_LONGEST_INTERVAL = 15.0
_LONGEST_BURST_GAP = 3.0
_REMEMBERED_INTERVALS = 32


class RecentIntervals(NamedTuple):
    """Each unit's recent intervals, which say how long a pause is ordinary for it."""

    last_spike: np.ndarray
    spikes: np.ndarray
    log_intervals: np.ndarray

    @classmethod
    def start(cls, units: int) -> Self:
        intervals = np.zeros((units, _REMEMBERED_INTERVALS))
        return cls(np.zeros(units), np.zeros(units, np.int64), intervals)


class Verdict(NamedTuple):
    """What holds for each unit since its last spike."""

    probabilities: np.ndarray
    code: np.ndarray
    silent_from: np.ndarray
    onset: np.ndarray
    """When the unit last broke a silence."""
    spikes_since_onset: np.ndarray
    spikes: np.ndarray
    enter: float
    hold: float

    @classmethod
    def start(cls, units: int, classes: int, thresholds: tuple[float, float] = THRESHOLDS) -> Self:
        return cls(
            np.zeros((units, classes), np.float32),
            np.full(units, classes, np.int8),
            np.full(units, -np.inf),
            np.zeros(units),
            np.zeros(units, np.int64),
            np.zeros(units, np.int64),
            *thresholds,
        )


@kernel
def patience(times: np.ndarray, offsets: np.ndarray, intervals: RecentIntervals) -> np.ndarray:
    """How long a pause after each spike would have to be to count as silence. Updates `intervals`."""
    seconds = np.empty(len(times))
    for unit in range(len(offsets) - 1):
        recent = intervals.log_intervals[unit]
        for spike in range(offsets[unit], offsets[unit + 1]):
            seen = intervals.spikes[unit]
            if seen:
                interval = times[spike] - intervals.last_spike[unit]
                recent[(seen - 1) % len(recent)] = np.log(max(interval, 1e-4))
            seconds[spike] = _longest_ordinary_pause(recent[: min(seen, len(recent))])
            intervals.last_spike[unit], intervals.spikes[unit] = times[spike], seen + 1
    return seconds


@inlined
def _longest_ordinary_pause(log_intervals: np.ndarray) -> float:
    """Three times the longest recent interval that was not itself a silence."""
    total = 0.0
    for value in log_intervals:
        total += value
    rare = RARE_INTERVAL * np.exp(total / max(len(log_intervals), 1))
    limit = min(max(rare, _LONGEST_BURST_GAP), _LONGEST_INTERVAL)
    log_limit, longest = np.log(limit), -np.inf
    for value in log_intervals:
        longest = max(longest, value if value <= log_limit else -np.inf)
    seconds: float = min(max(3 * np.exp(longest), SHORTEST_SILENCE), limit)
    return seconds


@kernel
def label_reads(
    times: np.ndarray,
    offsets: np.ndarray,
    probabilities: np.ndarray,
    pauses: np.ndarray,
    horizons: np.ndarray,
    verdict: Verdict,
) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities (units, reads, classes + 1) and codes (units, reads). Updates `verdict`."""
    units, silent = verdict.probabilities.shape
    shares = np.zeros((units, len(horizons), silent + 1), np.float32)
    codes = np.full((units, len(horizons)), silent, np.int8)
    for unit in range(units):
        spike = offsets[unit]
        # One turn more than there are reads, for the spikes that follow the last.
        for read in range(len(horizons) + 1):
            horizon = horizons[read] if read < len(horizons) else np.inf
            while spike < offsets[unit + 1] and times[spike] < horizon:
                _hear(verdict, unit, times[spike], probabilities[spike], pauses[spike])
                spike += 1
            if read == len(horizons):
                break
            if verdict.code[unit] == silent or horizon > verdict.silent_from[unit]:
                shares[unit, read, silent] = 1
                continue
            codes[unit, read] = verdict.code[unit]
            for k in range(silent):
                shares[unit, read, k] = verdict.probabilities[unit, k]
    return shares, codes


@inlined
def _hear(verdict: Verdict, unit: int, time: float, shares: np.ndarray, pause: float) -> None:
    silent, uncertain = len(shares), len(shares) + 1
    if time > verdict.silent_from[unit]:
        verdict.code[unit], verdict.onset[unit], verdict.spikes_since_onset[unit] = silent, time, 0
    verdict.silent_from[unit] = time + pause
    verdict.spikes[unit] += 1
    verdict.spikes_since_onset[unit] += 1
    count, code, best = verdict.spikes_since_onset[unit], verdict.code[unit], 0
    for k in range(silent):
        verdict.probabilities[unit, k] = shares[k]
        best = k if shares[k] > shares[best] else best
    if count <= STRAY_SPIKES:
        return
    brief = time - verdict.onset[unit] <= BRIEF and verdict.spikes[unit] >= ENOUGH_SPIKES
    if shares[best] >= verdict.enter and (count >= ENOUGH_SPIKES or brief):
        verdict.code[unit] = best
    elif code >= silent or shares[code] < verdict.hold:
        verdict.code[unit] = uncertain


@kernel
def steadiest_path(scores: np.ndarray, switch_costs: np.ndarray) -> np.ndarray:
    """The codes with the greatest total of `scores` (steps, codes), less a cost for each change.

    `switch_costs[k]` is paid for a change between steps `k` and `k + 1`. This is Viterbi's method.
    """
    steps, codes = scores.shape
    stayed = np.ones((steps, codes), np.bool_)
    path = np.zeros(steps, np.int64)
    totals = np.zeros(codes)
    for step in range(steps):
        switched = totals[path[step - 1]] - switch_costs[step - 1] if step else -np.inf
        for code in range(codes):
            stayed[step, code] = totals[code] >= switched
            totals[code] = max(totals[code], switched) + scores[step, code]
            if totals[code] > totals[path[step]]:
                path[step] = code
    for step in range(steps - 1, 0, -1):
        if stayed[step, path[step]]:
            path[step - 1] = path[step]
    return path
