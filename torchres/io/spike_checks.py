"""What the numbers themselves show about a reading: that it is in another unit, or is no spikes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from torchres.errors import InputError
from torchres.signals import SpikeTrains
from torchres.signals.clock import GAP_IN_STEPS
from torchres.signals.intervals import Intervals

IN_MEMORY = "The data"
ONLY_UNIT = "0"
"""The name of a unit whose file gives it none."""

_ENOUGH = 20


class Reading(NamedTuple):
    spikes: SpikeTrains
    is_stated: bool
    """Whether the source says in which unit its times are."""


def require_neural_rates(source: str, spikes: SpikeTrains, is_stated: bool) -> None:
    if usual := implausible_interval(spikes, is_stated, is_table=source != IN_MEMORY):
        where = " to torchres.read_spikes" if source.startswith("The ") else ""
        raise InputError(
            f"{source}: read as seconds, the usual interval between spikes is {usual:.3g} s "
            f"({1 / usual:.3g} Hz), which is not how neurons fire. Give the unit{where}, such as "
            "time_unit=ms, time_unit=us, or time_unit=samples with sample_rate=; time_unit=s "
            "confirms seconds."
        )


def implausible_interval(spikes: SpikeTrains, is_stated: bool, is_table: bool) -> float | None:
    """Milliseconds read as seconds give intervals that no recording has, and so does the reverse."""
    # The first thousand intervals of each unit show the scale.
    intervals = np.concatenate([np.empty(0), *(np.diff(times[:1000]) for times in spikes.values())])
    if len(intervals) < _ENOUGH:
        return None
    shortest, short, usual = np.quantile(intervals, [0.01, 0.1, 0.5])
    # A steady 0.1 Hz unit is possible; it is told from milliseconds only by a stated unit.
    too_slow = shortest >= 0.5 and usual >= (300 if is_stated else 6)
    # Fast firing in milliseconds does have short intervals, but few.
    too_long = (
        is_table
        and not is_stated
        and short >= 0.3
        and usual >= (2 if spikes.duration > 2e4 else 10)
    )
    return float(usual) if too_slow or too_long or usual < 0.0005 else None


def require_distinct(source: str, given: np.ndarray, spikes: SpikeTrains) -> None:
    """A few repeated times are one spike each. A list that is mostly repeats is not of times."""
    for unit in np.flatnonzero((given >= _ENOUGH) & (spikes.counts < given / 3))[:1]:
        raise InputError(
            f"{source}: the {given[unit]:,} values of {spikes.units[unit]!r} are only "
            f"{spikes.counts[unit]:,} different ones, so they are no list of spike times. Name the "
            "times with time_column=, and what tells units apart with unit_column=."
        )


def is_raster(values: np.ndarray) -> bool:
    return len(values) > 2 and bool(((values == 0) | (values == 1)).all())


def is_signal(values: np.ndarray) -> bool:
    """Spike times are in order, in runs that are, or shuffled. A signal wanders both ways."""
    first = values[:5000]
    if len(first) < 5 * _ENOUGH or first.dtype.kind not in "if":
        return False
    steps = np.diff(first)
    return bool(
        0.3 < (steps < 0).mean() < 0.7
        and steps.std() < 0.5 * first.std()
        and np.abs(steps).sum() > 5 * np.ptp(first)
    )


def is_sampled(times: np.ndarray) -> bool:
    """No neuron keeps time as a sampling clock does, even one whose stamps are rounded."""
    steps = np.diff(times[:5000])
    if len(steps) < _ENOUGH or not (usual := np.median(steps)) > 0:
        return False
    return bool(np.quantile(np.abs(steps / usual - 1), 0.9) < (0.3 if usual < 0.002 else 0.005))


def spikes_in_raster(
    source: str,
    raster: Mapping[str, np.ndarray],
    rate: float | None,
    times: np.ndarray | None = None,
) -> Reading:
    """From a 0 or a 1 for each unit at each of `times`, or at each tick of a `rate`."""
    if times is None:
        if rate is None:
            raise InputError(
                f"{source} holds only 0 and 1, so it is a raster and no list of times. Add "
                "sample_rate=HERTZ, the number of its bins in a second."
            )
        times = np.arange(max(map(len, raster.values()))) / rate
    step = float(np.median(np.diff(times)))
    trains = {unit: times[np.flatnonzero(own)] for unit, own in raster.items()}
    if (np.diff(times) <= 0).any():
        raise InputError(f"{source}: the time of its bins starts again. Give each sweep a column.")
    last = np.append(np.flatnonzero(np.diff(times) > GAP_IN_STEPS * step), len(times) - 1)
    whole = Intervals(times[np.append(0, last[:-1] + 1)], times[last] + step)
    observed = {
        unit: whole & Intervals(times[:1], [times[len(own) - 1] + step])
        for unit, own in raster.items()
    }
    return Reading(SpikeTrains(trains, observed=observed), rate is not None)
