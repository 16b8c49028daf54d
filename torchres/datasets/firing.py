"""A broad family of firing, from 0.1 to 300 Hz, on which the default classifier is trained.

Each pattern is defined by the statistics of its intervals alone; no neuron model is involved.
A model that has seen only the paper's trains fails on nearly all real firing.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from torchres.datasets.draws import log_uniform, ranks, scatter
from torchres.datasets.patterns import PATTERNS, WINDOW, Times, from_intervals, paper_train
from torchres.signals.labels import LabelledTrain

Regime = Callable[[int, Generator], Times]
"""Draws one way of firing, and returns about the given number of its intervals."""


def _drift(rng: Generator, depth: float, quickest: int, count: int) -> Times:
    """Factors that wander about one, over `quickest` to 300 spikes."""
    knots = rng.normal(0, depth * rng.random(), int(count / log_uniform(rng, quickest, 300)) + 2)
    return np.exp(np.interp(np.linspace(0, len(knots) - 1, count), np.arange(len(knots)), knots))


def tonic_intervals(count: int, rng: Generator) -> Times:
    """Regular firing, with a CV of up to 0.3 about a rate that may drift."""
    cv = log_uniform(rng, 0.003, 0.25) if rng.random() < 0.5 else rng.uniform(0.02, 0.3)
    return log_uniform(rng, 0.004, 2.5) * scatter(rng, cv, count) * _drift(rng, 0.2, 20, count)


def irregular_intervals(count: int, rng: Generator) -> Times:
    """Gamma or log-normal renewal firing, with a CV of 0.35 to 1.15 about a wandering rate."""
    cv = rng.uniform(0.35, 1.15)
    if rng.random() < 0.75:
        intervals = scatter(rng, cv, count)
    else:
        intervals = rng.lognormal(0, np.sqrt(np.log1p(cv**2)), count)
    if cv > 0.7 and rng.random() < 0.4:
        intervals += rng.uniform(0, 0.4)
    mean = log_uniform(rng, 0.008, 8.0) if rng.random() < 0.5 else log_uniform(rng, 0.04, 2.5)
    return mean * intervals * _drift(rng, 0.8, 4, count)


def bursting_intervals(count: int, rng: Generator) -> Times:
    """Bursts of 2 to over 100 spikes, from a few intervals to two minutes apart."""
    ragged = rng.random() < 0.5
    cv = rng.uniform(0.3, 1.1) if ragged else log_uniform(rng, 0.01, 0.3)
    size = log_uniform(rng, 3 if ragged else 2, 90 if ragged or rng.random() < 0.6 else 10)
    spread = rng.uniform(0.1, 0.7) if ragged or rng.random() < 0.5 else 0.01
    sizes = np.rint(size * scatter(rng, spread, int(count / size) + 2)).astype(np.int64).clip(2)
    within = log_uniform(rng, 0.005, 0.15) if ragged else log_uniform(rng, 0.0015, 0.12)
    within = min(within, (3.0 if ragged else 1.5) / size)

    # A smooth, slow and steep lengthening of intervals is adaptation, so bursts stop short of it.
    steepest = 1.4 if ragged or within * size < 0.04 else 0.4
    place = ranks(sizes) / np.repeat(np.maximum(sizes - 2, 1), sizes)
    fastest_at = rng.choice([0, 0, rng.random()])
    shape = np.exp(rng.uniform(0, steepest) * np.abs(place - fastest_at) ** rng.uniform(1, 4))
    intervals = within * shape * scatter(rng, cv, len(shape))
    intervals *= np.repeat(rng.lognormal(0, 0.4 * cv * rng.random(), len(sizes)), sizes)

    shortest = within * shape[sizes.cumsum() - 2].mean() * (3 + 7 * cv)
    shortest = max(shortest, within * size / 2)
    gap = min(shortest * log_uniform(rng, 1, rng.choice([6, 50, 500])), 120)
    gaps = gap * scatter(rng, min(cv * rng.uniform(0.3, 2), 1), len(sizes))
    if rng.random() < 0.3:
        rests = rng.random(len(sizes)) < rng.uniform(0.05, 0.4)
        gaps += rests * rng.exponential(min(gap * log_uniform(rng, 5, 100), 100), len(sizes))
    intervals[sizes.cumsum() - 1] = np.maximum(gaps, shortest / 2)
    if ragged and rng.random() < 0.5:
        intervals = _with_strays(intervals, min(rng.uniform(0, 2.5) / size, 0.3), rng)
    return intervals


def adapting_intervals(count: int, rng: Generator) -> Times:
    """Repeated responses whose intervals lengthen smoothly 2 to 30 times, and may level off."""
    rising = log_uniform(rng, 3, 20)
    place = np.arange(int(rising * rng.choice([1, rng.uniform(1, 2.5), 3.5]) + 4)) / rising
    ratio = log_uniform(rng, 1.9, 30)
    match rng.integers(3):
        case 0:  # The interval relaxes to its final value.
            profile = ratio - (ratio - 1) * np.exp(-2 * place)
        case 1:  # The rate does.
            profile = 1 / (1 / ratio + (1 - 1 / ratio) * np.exp(-(1 + np.log(ratio)) * place))
        case _:  # Growth is geometric or faster, until it meets a ceiling.
            sharpness = rng.uniform(2, 8)
            growth = ratio ** np.minimum(place ** rng.uniform(1, 3.5), 3)
            profile = (growth**-sharpness + ratio**-sharpness) ** (-1 / sharpness)
    profile *= log_uniform(rng, 0.015, 0.3 if rng.random() < 0.8 else 1.0) / ratio
    return _responses(profile, log_uniform(rng, 0.01, 0.15), count, rng, pauses=0.5)


def _responses(profile: Times, cv: float, count: int, rng: Generator, pauses: float) -> Times:
    """Repeats of the intervals `profile`, each cut short by the next or followed by a pause."""
    repeats = int(count / len(profile)) + 2
    intervals = profile * scatter(rng, cv, repeats * len(profile)).reshape(repeats, -1)
    times = intervals.cumsum(axis=1) - intervals
    lengths = profile.sum() * rng.uniform(rng.choice([0.45, 1.0]), 1, repeats)
    periods = lengths.copy()
    if rng.random() < pauses:
        pause = profile.sum() * log_uniform(rng, 0.2, 30)
        periods += pause * scatter(rng, log_uniform(rng, 0.01, 0.6), repeats)
    onsets = periods.cumsum() - periods
    return np.diff((onsets[:, None] + times)[times < lengths[:, None]])


def _with_strays(intervals: Times, share: float, rng: Generator) -> Times:
    times = from_intervals(intervals)
    strays = rng.uniform(0, times[-1], rng.poisson(share * len(times)))
    return np.diff(np.sort(np.concatenate([times, strays])))


def _missorted(intervals: Times, rng: Generator) -> Times:
    """Spike sorting adds other units' spikes, and loses some of the unit's own."""
    if rng.random() < 0.7:
        intervals = _with_strays(intervals, rng.uniform(0, 0.1), rng)
    if rng.random() < 0.5:
        times = from_intervals(intervals)
        intervals = np.diff(times[rng.random(len(times)) > rng.uniform(0, 0.1)])
    return intervals


_REGIMES: tuple[Regime, ...] = (
    tonic_intervals,
    bursting_intervals,
    irregular_intervals,
    adapting_intervals,
)


def _like_the_paper(label: int, count: int, rng: Generator) -> Times:
    """The paper's pattern, under the several readings that its Methods allow."""
    pattern, reread = PATTERNS[label], rng.random() < 0.5
    if pattern == "adapting" and reread:
        profile = 0.006 * log_uniform(rng, 1.26, 1.34) ** np.arange(rng.integers(11, 16))
        return _responses(profile, rng.uniform(0.01, 0.06), count, rng, pauses=0.3)
    times = paper_train(pattern, count / 28 + WINDOW, rng)
    if pattern == "irregular" and reread:
        times += rng.uniform(0, rng.choice([0.01, 0.012]), len(times))
    return np.diff(times)


def mixed_train(count: int, rng: Generator) -> LabelledTrain:
    """`count` spikes that pass through several regimes, and each spike's index in `PATTERNS`.

    A third of trains switch quickly among the paper's patterns, and some do so at another speed.
    The rest come from the broad family, in regimes of a few hundred spikes or lasting throughout.
    """
    kind = rng.choice(["paper", "rescaled", "broad", "lasting"], p=[0.33, 0.08, 0.49, 0.1])
    speed = log_uniform(rng, 1 / 6, 6) if kind == "rescaled" else 1.0
    pieces, labels, total, now = [], [], 0, 0.0
    while total < count:
        if kind in ("paper", "rescaled"):
            label, faults = int(rng.integers(len(PATTERNS))), 0.06
            intervals = _like_the_paper(label, int(rng.integers(40, 200)), rng) / speed
        else:
            label, faults = int(rng.choice(len(PATTERNS), p=[0.19, 0.35, 0.26, 0.2])), 0.2
            length = max(count, 100) if kind == "lasting" else int(log_uniform(rng, 100, 500))
            intervals = _REGIMES[label](length, rng)
        if rng.random() < faults * (2 if PATTERNS[label] == "tonic" else 1):
            intervals = _missorted(intervals, rng)
        if rng.random() < 2 * faults:
            intervals = _interrupted(intervals, rng)
        times, duration = _excerpt(intervals, rng)
        pieces.append(now + times)
        labels.append(np.full(len(times), label))
        now += duration + (log_uniform(rng, 0.3, 100) if rng.random() < faults else 0)
        total += len(times)
    times = _as_recorded(np.concatenate(pieces)[:count], rng)
    return LabelledTrain(times, np.concatenate(labels)[:count])


def _interrupted(intervals: Times, rng: Generator) -> Times:
    """Firing that lasts for seconds and dozens of spikes is no burst, even between pauses."""
    stretch = max(log_uniform(rng, 2.5, 10), intervals.mean() * log_uniform(rng, 35, 150))
    breaks = np.diff(intervals.cumsum() // stretch, prepend=0) > 0
    return np.asarray(intervals + breaks * log_uniform(rng, 0.5, 30))


def _excerpt(intervals: Times, rng: Generator) -> tuple[Times, float]:
    """A stretch that starts with the regime or part-way into it, and ends at any moment."""
    times = from_intervals(intervals)
    start = times[-1] * rng.uniform(0, 0.25) * (rng.random() < 0.5)
    end = times[-1] * rng.uniform(0.7, 1)
    return times[(times >= start) & (times < end)] - start, end - start


def _as_recorded(times: Times, rng: Generator) -> Times:
    """Some recordings have a coarse clock. Spikes that fall on one tick are kept just apart."""
    if rng.random() < 0.15:
        tick = rng.choice([0.0005, 0.001])
        times = np.round(times / tick) * tick
    return from_intervals(np.maximum(np.diff(times), 1e-4))
