"""Running a model that keeps a clock over observed time alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from torchres.models.trains.clock import ReadClock
from torchres.models.trains.groups import Group
from torchres.models.trains.reads import Reads
from torchres.signals import SpikeTrains
from torchres.signals.intervals import Intervals


def spliced(spikes: SpikeTrains, groups: Iterable[Group], kept: Intervals) -> SpikeTrains:
    """The members of `groups`, with all time outside `kept` cut out."""
    units = dict.fromkeys(unit for group in groups for unit in group)
    trains = {unit: kept.splice(spikes[unit][kept.contains(spikes[unit])]) for unit in units}
    return SpikeTrains(trains, *kept.splice([-np.inf, np.inf]))


def without_long_silences(
    times: np.ndarray, observed: Intervals, longest: float, interval: float
) -> Intervals:
    """`observed`, less all of each silence past its first `longest` seconds, in whole reads."""
    edges = np.sort(np.concatenate([times, observed.starts, observed.ends]))
    excess = np.floor((np.diff(edges) - longest) / interval) * interval
    ends = edges[1:][excess > 0] - interval
    return observed - Intervals(ends - excess[excess > 0], ends)


def observed_reads(
    spikes: SpikeTrains,
    groups: Sequence[Group],
    interval: float,
    replay: Callable[[SpikeTrains, Sequence[Group]], Reads],
) -> Reads:
    """The reads that `replay` gives. While a member is unobserved, its group is `uncertain`."""
    if not spikes.has_gaps:
        return replay(spikes, groups)
    clock = ReadClock(spikes.units, interval)
    clock.rows, rows = len(groups), defaultdict(list)
    times = clock.admit(spikes).read_times
    for row, group in enumerate(groups):
        rows[spikes.observed_together(group)].append(row)
    blank = replay(SpikeTrains(dict.fromkeys(spikes, ())), groups)
    uncertain = len(blank.classes)
    probabilities = np.full((len(groups), len(times), uncertain), np.nan, np.float32)
    codes = np.full((len(groups), len(times)), uncertain, blank.codes.dtype)
    for observed, own in filter(lambda item: item[0], rows.items()):
        members = [groups[row] for row in own]
        reads = replay(spliced(spikes, members, observed), members)
        seen = np.flatnonzero(observed.contains(times))
        latest = reads.times.searchsorted(observed.splice(times[seen]) + interval / 1000) - 1
        cells, latest = np.ix_(own, seen[latest >= 0]), latest[latest >= 0]
        probabilities[cells], codes[cells] = reads.probabilities[:, latest], reads.codes[:, latest]
    return Reads(groups, times, blank.classes, probabilities, codes, blank.earlier_codes)
