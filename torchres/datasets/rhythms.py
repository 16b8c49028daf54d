"""Pairs of units whose coupling is known, from 15 cycles a second to one in two minutes.

A rhythm is a series of events, and a unit answers an event with a spike, a burst, or a wave of
bursts. Coupled units answer the same events, together or half a cycle apart.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from torchres.datasets.draws import log_uniform, scatter
from torchres.datasets.synchrony import synchrony_stream
from torchres.signals.labels import ANTI_PHASE, IN_PHASE, UNSYNCHRONISED

QUARTER_CYCLE = 3
"""Locked, yet neither in phase nor in anti-phase."""

_LONGEST_EPISODE = 2000.0
_PAPER_SHARE = 0.25
# Slow devices take an hour to forget that firing began, so some pairs start that much earlier.
_LONG_SHARE, _LONGEST_LEAD = 0.15, 5000.0


@dataclass(frozen=True)
class Rhythm:
    """When events come, and how a unit answers them. Shares are of the period."""

    period: float
    variation: float  # of the intervals between events, as a coefficient
    spikes: tuple[int, int]  # fewest and most for one event
    interval: float  # between the spikes of one event
    spread: float = 0.1  # of those intervals, as a coefficient
    volley: int = 0  # spikes in each burst of a wave, or 0 for an unbroken burst
    jitter: float = 0.0  # share by which an answer comes early or late
    reliability: float = 1.0  # chance that an event is answered
    stray: float = 0.0  # stray spikes for each spike of the rhythm


class Episode(NamedTuple):
    """A stretch with one coupling. `period` is that of the slower unit."""

    start: float
    end: float
    coupling: int
    period: float


def draw_pair(rng: np.random.Generator) -> tuple[list[np.ndarray], list[Episode]]:
    """Two spike trains that pass through one to three couplings, some with pauses between."""
    lead = log_uniform(rng, 100, _LONGEST_LEAD) if rng.random() < _LONG_SHARE else 0.0
    if rng.random() < _PAPER_SHARE:
        return _paper_pair(rng, lead)
    rhythm = _draw_rhythm(rng)
    episodes: list[Episode] = []
    pieces, now = [], 0.0
    # Slow rhythms are seen for few cycles, and seldom change within them.
    for _ in range(rng.integers(1, 4) if rhythm.period < 3 or rng.random() < 0.15 else 1):
        if rng.random() < 0.4:
            rhythm = _retimed(rhythm, log_uniform(rng, 0.7, 1.4))
        length = min(rhythm.period * log_uniform(rng, 25, 200), _LONGEST_EPISODE)
        length += 0 if episodes else lead
        coupling = _draw_coupling(rng, rhythm)
        trains, period = _episode(rng, rhythm, coupling, length)
        pieces.append([now + train[(train >= 0) & (train < length)] for train in trains])
        episodes.append(Episode(now, now + length, coupling, period))
        now += length + (rng.random() < 0.15) * rhythm.period * log_uniform(rng, 3, 100)
    return [np.unique(np.concatenate(unit)) for unit in zip(*pieces, strict=True)], episodes


def _paper_pair(rng: np.random.Generator, lead: float) -> tuple[list[np.ndarray], list[Episode]]:
    seconds = 40 + lead
    group = synchrony_stream(seconds, rng, members=3, dwell=(4.0, 25.0))
    # Two neurons of a larger group may both be followers, and then their jitters add up.
    first, second = group[:2] if rng.random() < 0.7 else group[1:]
    spans = zip(first.starts, [*first.starts[1:], seconds], first.labels, strict=True)
    return [first.times, second.times], [Episode(*span, period=0.2) for span in spans][-12:]


def _draw_rhythm(rng: np.random.Generator) -> Rhythm:
    kind = (_fast_bursts, _single_spikes, _bursts, _waves)[rng.choice(4, p=[0.3, 0.2, 0.33, 0.17])]
    rhythm = kind(rng)
    untidy = 0.6 if kind is _waves else 0.3
    if rng.random() < untidy:
        rhythm = replace(rhythm, stray=log_uniform(rng, 0.02, 0.6))
    if rng.random() < untidy:
        rhythm = replace(rhythm, reliability=rng.uniform(0.6, 1))
    return rhythm


def _fast_bursts(rng: np.random.Generator) -> Rhythm:
    count = int(rng.integers(3, 7))
    spikes = (3, 6) if rng.random() < 0.6 else (count, count)
    variation, jitter = rng.uniform(0.001, 0.12), rng.uniform(0.02, 0.12)
    return Rhythm(rng.uniform(0.11, 0.27), variation, spikes, 0.01, jitter=jitter)


def _single_spikes(rng: np.random.Generator) -> Rhythm:
    if rng.random() < 0.45:
        period, jitter = log_uniform(rng, 0.06, 2), rng.uniform(0, 0.1)
        return Rhythm(period, log_uniform(rng, 0.02, 0.3), (1, 1), 0.0, jitter=jitter)
    period = log_uniform(rng, 0.02, 4)
    jitter = min(log_uniform(rng, 0.001, 0.02) / period, 0.1)
    return Rhythm(period, rng.uniform(0.5, 1.2), (1, 1), 0.0, jitter=jitter)


def _bursts(rng: np.random.Generator) -> Rhythm:
    period = log_uniform(rng, 0.08, 5) if rng.random() < 0.7 else log_uniform(rng, 5, 30)
    duration = period * log_uniform(rng, 0.03, 0.5)
    count = int(np.clip(duration * log_uniform(rng, 8, 200), 2, 100))
    spikes = (max(2, int(count * rng.uniform(0.4, 1))), count)
    variation, spread = log_uniform(rng, 0.02, 1), rng.choice([0.1, 0.5, 1])
    return Rhythm(period, variation, spikes, duration / count, spread, 0, rng.uniform(0, 0.1))


def _waves(rng: np.random.Generator) -> Rhythm:
    period = log_uniform(rng, 20, 120)
    duration = period * log_uniform(rng, 0.015, 0.3)
    count = int(np.clip(duration * log_uniform(rng, 4, 30), 6, 250))
    volley = int(rng.integers(3, 25)) if duration > 3 and rng.random() < 0.7 else 0
    variation, jitter = rng.uniform(0.05, 0.7), log_uniform(rng, 0.005, 0.08)
    spikes = (count // 3, count)
    return Rhythm(period, variation, spikes, duration / count, 0.7, volley, jitter)


def _draw_coupling(rng: np.random.Generator, rhythm: Rhythm) -> int:
    """Only a fairly regular rhythm has a phase other than "together"."""
    if rhythm.variation < 0.3 and rhythm.period < 30:
        chances = [0.26, 0.25, 0.43, 0.06]
    else:
        chances = [0.4, 0.05, 0.55, 0] if rhythm.variation < 0.4 else [0.4, 0, 0.6, 0]
    return int(rng.choice(4, p=chances))


def _episode(
    rng: np.random.Generator, rhythm: Rhythm, coupling: int, length: float
) -> tuple[list[np.ndarray], float]:
    events = _events(rng, rhythm, length)
    counts = _counts(rng, rhythm, len(events))
    other = rhythm if rng.random() < 0.6 else _recounted(rhythm, log_uniform(rng, 0.4, 2))
    if coupling == UNSYNCHRONISED:
        other = _unrelated(rng, other)
        other_events = _events(rng, other, length)
    else:
        phase = {IN_PHASE: 0.0, ANTI_PHASE: 0.5, QUARTER_CYCLE: 0.25}[coupling]
        if rhythm.variation < 0.5 and rng.random() < 0.5:
            phase += rng.uniform(-0.07, 0.07)
        cycles = np.diff(events, append=events[-1] + rhythm.period)
        follows_cycle = rhythm.variation > 0.1 or rng.random() < 0.5
        other_events = events + phase * (cycles if follows_cycle else rhythm.period)
    copied = coupling != UNSYNCHRONISED and other is rhythm and rng.random() < 0.5
    other_counts = counts if copied else _counts(rng, other, len(other_events))
    trains = [
        _answers(rng, rhythm, events, counts),
        _answers(rng, other, other_events, other_counts),
    ]
    return trains, max(rhythm.period, other.period)


def _unrelated(rng: np.random.Generator, rhythm: Rhythm) -> Rhythm:
    """Mostly a like rhythm, since that is the hard case, and sometimes any other."""
    chance = rng.random()
    if chance < 0.2:
        return _draw_rhythm(rng)
    # Two clocks at one rate would keep their phase, and so be synchronised.
    if chance < 0.4 and rhythm.variation > 0.05:
        return rhythm
    return _retimed(rhythm, log_uniform(rng, 1.05, 1.7) ** rng.choice([-1, 1]))


def _retimed(rhythm: Rhythm, factor: float) -> Rhythm:
    return replace(rhythm, period=rhythm.period * factor)


def _recounted(rhythm: Rhythm, factor: float) -> Rhythm:
    fewest, most = (max(1, round(count * factor)) for count in rhythm.spikes)
    if rhythm.spikes == (1, 1):
        return rhythm
    return replace(rhythm, spikes=(fewest, most), interval=rhythm.interval / factor)


def _events(rng: np.random.Generator, rhythm: Rhythm, length: float) -> np.ndarray:
    count = int(length / rhythm.period * (1 + rhythm.variation)) + 6
    events = np.cumsum(scatter(rng, rhythm.variation, count)) - rng.uniform(2, 3)
    return rhythm.period * events


def _counts(rng: np.random.Generator, rhythm: Rhythm, events: int) -> np.ndarray:
    return rng.integers(rhythm.spikes[0], rhythm.spikes[1] + 1, events)


def _answers(
    rng: np.random.Generator, rhythm: Rhythm, events: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    intervals = rhythm.interval * scatter(rng, rhythm.spread, len(events) * counts.max())
    intervals = intervals.reshape(len(events), -1)
    if rhythm.volley:
        intervals *= 0.25
        intervals[:, :: rhythm.volley] += 0.75 * rhythm.volley * rhythm.interval
    onsets = events + rhythm.jitter * rhythm.period * rng.standard_normal(len(events))
    times = onsets[:, None] + intervals.cumsum(1) - intervals[:, :1]
    answered = rng.random(len(events)) < rhythm.reliability
    times = times[np.arange(counts.max()) < (counts * answered)[:, None]]
    strays = rng.uniform(events.min(), events.max(), rng.poisson(rhythm.stray * len(times)))
    return np.concatenate([times, strays])
