"""Spike times of many units, in seconds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import compress
from operator import and_
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from torchres.errors import InputError, listed, unknown_name
from torchres.signals.arrays import as_seconds
from torchres.signals.intervals import Intervals
from torchres.signals.selection import as_items, conditions, selected

if TYPE_CHECKING:
    import pandas as pd


#: No neuron fires twice within this many seconds.
REFRACTORY_PERIOD = 0.0015
_MEASURES = ["spike_count", "observed_s", "rate_hz", "refractory_violations"]


class SpikeTrains(Mapping[str, np.ndarray]):
    """A mapping from unit name to sorted, distinct, finite spike times in seconds.

    A unit may have no spike. `start` and `end` bound the recording, and default to its first and
    last spike. `observed` is when the units were recorded: pairs of start and end, or a dict of
    those by unit. Spikes at other times are left out, and that time is no silence to any model.
    `info` holds facts about the units, as a DataFrame or a dict of columns does.

    Kernels read the flat form: unit `u` is `times[offsets[u]:offsets[u + 1]]`.
    """

    units: tuple[str, ...]
    times: np.ndarray
    offsets: np.ndarray
    start: float
    end: float
    is_cut = False
    """Whether it is a part in time of a longer recording."""

    def __init__(
        self,
        trains: Mapping[Any, Any],
        start: float | None = None,
        end: float | None = None,
        observed: Any = None,
        info: Any = None,
    ) -> None:
        if not isinstance(trains, Mapping):
            raise InputError(
                "SpikeTrains takes a mapping from unit name to spike times, such as "
                f"{{'a': [0.1, 0.2]}}, not a {type(trains).__name__}. See torchres.read_spikes."
            )
        arrays = [_one_train(unit, times) for unit, times in trains.items()]
        times, offsets = np.concatenate([np.empty(0), *arrays]), np.cumsum([0, *map(len, arrays)])
        self._adopt(trains, times, offsets, start, end, observed, info)

    @classmethod
    def from_flat(
        cls, units: Iterable[Any], times: np.ndarray, offsets: np.ndarray, *rest: Any, **more: Any
    ) -> Self:
        """From the flat form, with no loop over units. The other arguments are the constructor's."""
        spikes = cls.__new__(cls)
        spikes._adopt(units, np.array(times, dtype=np.float64), offsets, *rest, **more)
        return spikes

    @classmethod
    def from_events(
        cls, units: Sequence[Any], unit_index: np.ndarray, times: Any, *rest: Any, **more: Any
    ) -> Self:
        """From one row per spike: `units[unit_index[k]]` fired at `times[k]`."""
        offsets = np.cumsum([0, *np.bincount(unit_index, minlength=len(units))])
        # NumPy's stable sort is a linear radix sort on keys of up to 16 bits.
        order = np.argsort(unit_index.astype(np.min_scalar_type(len(units))), kind="stable")
        spikes = cls.__new__(cls)
        spikes._adopt(units, np.asarray(times, np.float64)[order], offsets, *rest, **more)
        return spikes

    def _adopt(
        self,
        units: Iterable[Any],
        times: np.ndarray,
        offsets: np.ndarray,
        start: float | None = None,
        end: float | None = None,
        observed: Any = None,
        info: Any = None,
    ) -> None:
        self.units = tuple(map(str, units))
        if len(set(self.units)) < len(self.units):
            twice = next(unit for unit in self.units if self.units.count(unit) > 1)
            raise InputError(f"Two units are named {twice!r}. Give each its own name.")
        if not np.isfinite(times).all():
            spike = np.flatnonzero(~np.isfinite(times))[0]
            unit = self.units[np.searchsorted(offsets, spike, side="right") - 1]
            raise InputError(f"Unit {unit!r} has a spike time of {times[spike]}.")
        self.times, self.offsets = _sorted_and_distinct(times, np.asarray(offsets, dtype=np.int64))
        self._given_info = None if info is None else self._aligned(info)
        self._stated, self._partial = (start, end), list[Intervals]()
        if observed is not None:
            start, end = self._stated = self._observe(observed)
        times = self.times
        first, last = (times.min(), times.max()) if len(times) else (start or 0.0, start or 0.0)
        self.start = float(first if start is None else start)
        self.end = float(last if end is None else end)
        if self.start > first or self.end < last:
            raise InputError(
                f"Spikes from {first} to {last} s lie outside the recording, which is said to run "
                f"from {self.start} to {self.end} s."
            )

    def _observe(self, observed: Any) -> tuple[float, float]:
        """Keep only what was observed, and return its first and last instant."""
        start, end = self._stated
        span = Intervals([-np.inf if start is None else start], [np.inf if end is None else end])
        if isinstance(observed, Mapping):
            given = {str(unit): own for unit, own in observed.items()}
            for unit in given.keys() - self._positions.keys():
                raise unknown_name("observed unit", unit, self.units)
            given = {unit: Intervals.of(own) for unit, own in given.items()}
            if len(given) < len(self):
                # A unit that is not named was observed throughout.
                known = np.concatenate(
                    [
                        self.times,
                        *map(np.ravel, given.values()),
                        [own for own in self._stated if own is not None],
                    ]
                )
                whole = Intervals.of([known.min(), known.max()] if len(known) else ())
                given = dict.fromkeys(self, whole) | given
            each = [given[unit] for unit in self]
        else:
            each = [Intervals.of(observed)] * len(self)
        clipped = {own: own if own.duration == 0 else own & span for own in set(each)}
        each = [clipped[own] for own in each]
        kept = [own.contains(times) for own, times in zip(each, self.values(), strict=True)]
        self.offsets = np.cumsum([0, *map(np.count_nonzero, kept)])
        self.times = self.times[np.concatenate([np.empty(0, bool), *kept])]
        start = min((own.starts[0] for own in clipped.values() if own), default=start or 0.0)
        end = max((own.ends[-1] for own in clipped.values() if own), default=start)
        self._partial = [] if set(each) <= {Intervals([start], [end])} else each
        return start, end

    def _aligned(self, info: Any) -> "pd.DataFrame":
        """By unit where its rows are named so, and otherwise in order."""
        import pandas as pd

        try:
            table = pd.DataFrame(info)
        except ValueError as error:
            raise InputError(f"info needs a value for each unit in each column: {error}") from error
        index = pd.Index(self.units, name="unit")
        if "unit" not in table and table.index.identical(pd.RangeIndex(len(self))):
            return table.set_axis(index)
        table = table.set_index("unit") if "unit" in table else table
        names = table.index.astype(str)
        if not names.is_unique or not (names.isin(index).all() or index.isin(names).all()):
            raise InputError(f"info needs a row for each unit, but its rows are {listed(names)}.")
        return table.set_axis(names).reindex(index)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {unit: position for position, unit in enumerate(self.units)}

    def __getitem__(self, unit: Any) -> np.ndarray:
        position = self._positions.get(str(unit))
        if position is None:
            raise unknown_name("unit", unit, self.units)
        train = self.times[self.offsets[position] : self.offsets[position + 1]]
        train.flags.writeable = False
        return train

    def __contains__(self, unit: object) -> bool:
        return str(unit) in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self.units)

    def __len__(self) -> int:
        return len(self.units)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, SpikeTrains)
            and set(self.units) == set(other.units)
            and all(np.array_equal(times, other[unit]) for unit, times in self.items())
        )

    def __repr__(self) -> str:
        return (
            f"SpikeTrains({len(self):,} units, {len(self.times):,} spikes, "
            f"{self.start:.10g} to {self.end:.10g} s{', with gaps' * self.has_gaps})"
        )

    @property
    def counts(self) -> np.ndarray:
        """The number of spikes of each unit."""
        return np.diff(self.offsets)

    @property
    def duration(self) -> float:
        return self.end - self.start

    @property
    def has_gaps(self) -> bool:
        """Whether some unit was not observed for some of the time from `start` to `end`."""
        return bool(self._partial)

    @cached_property
    def intervals(self) -> dict[str, Intervals]:
        """When each unit was observed."""
        each = self._partial or [Intervals([self.start], [self.end])] * len(self)
        return dict(zip(self.units, each, strict=True))

    @property
    def observed(self) -> dict[str, np.ndarray]:
        """When each unit was observed, as rows of start and end."""
        return {unit: np.asarray(own) for unit, own in self.intervals.items()}

    def observed_together(self, units: Iterable[str]) -> Intervals:
        return reduce(and_, (self.intervals[unit] for unit in units))

    @cached_property
    def info(self) -> "pd.DataFrame":
        """A row for each unit: the facts that came with it, and what its spikes show.

        `rate_hz` is over observed time. `refractory_violations` is the share of spikes that come
        within 1.5 ms of the one before, as when one is counted twice or neurons are merged.
        """
        import pandas as pd

        seconds = np.array([own.duration for own in self.intervals.values()])
        rates = self.counts / np.where(seconds > 0, seconds, np.nan if self.has_gaps else np.inf)
        early = np.flatnonzero(np.diff(self.times) < REFRACTORY_PERIOD) + 1
        early = np.diff(early[~np.isin(early, self.offsets)].searchsorted(self.offsets))
        measures = self.counts, seconds, rates, early / self.counts.clip(1)
        table = self._given_info
        table = pd.DataFrame(index=pd.Index(self.units, name="unit")) if table is None else table
        return table.assign(**dict(zip(_MEASURES, measures, strict=True)))

    def select(self, units: Any = None, **facts: Any) -> "SpikeTrains":
        """Some of the units, in the order given, over the same recording.

        `units` are names, patterns such as "A1_*", and conditions on `info` such as "depth>200";
        or a mask of its rows. `quality="good"` is short for the condition "quality=good".
        """
        wanted = as_items(self.units if units is None else units)
        if len(wanted) == len(self) and all(isinstance(own, bool | np.bool_) for own in wanted):
            wanted = list(compress(self.units, wanted))
        if wanted and (facts or not all(own in self for own in wanted)):
            wanted = selected(self.info, [*wanted, *conditions(facts)])
        trains = {str(unit): self[unit] for unit in wanted}
        observed = {unit: self.intervals[unit] for unit in trains} if self._partial else None
        chosen = SpikeTrains(trains, self.start, self.end, observed, self.facts)
        chosen._stated = chosen._stated if self._partial else self._stated
        chosen.is_cut = self.is_cut
        return chosen

    def during(self, epochs: Any) -> "SpikeTrains":
        """As if observed only in `epochs`: pairs of start and end, or a dict of those by unit."""
        observed = epochs
        if self._partial:
            named = (
                epochs if isinstance(epochs, Mapping) else dict.fromkeys(self, Intervals.of(epochs))
            )
            observed = self.intervals | {
                str(unit): Intervals.of(own) & self.intervals.get(str(unit), Intervals([], []))
                for unit, own in named.items()
            }
        flat = self.units, self.times, self.offsets
        part = SpikeTrains.from_flat(*flat, *self._stated, observed, self.facts)
        part.is_cut = self.is_cut or part.end < self.end
        return part

    def between(self, start: float, end: float) -> "SpikeTrains":
        """Every unit's spikes with `start <= time < end`."""
        if not start <= end:
            raise InputError(f"The time range ends at {end} s, before its start at {start} s.")
        kept = np.flatnonzero((self.times >= start) & (self.times < end))
        offsets = np.searchsorted(kept, self.offsets)
        start = min(self.start, end) if np.isinf(start) else start
        end = max(self.end, start) if np.isinf(end) else end
        observed = self.intervals if self._partial else None
        part = SpikeTrains.from_flat(self.units, self.times[kept], offsets, start, end, observed)
        part._given_info, part.start, part.end = self.facts, float(start), float(end)
        part.is_cut = self.is_cut or end < self.end
        if self._partial and not part._partial:
            part._partial = [Intervals.of(part._stated)] * len(self)
        return part

    @property
    def has_stated_end(self) -> bool:
        """False if `end` is only the last spike."""
        return self._stated[1] is not None

    @property
    def facts(self) -> "pd.DataFrame | None":
        """The columns of `info` that are not measured from the spikes, if there are any."""
        return self.info.drop(columns=_MEASURES) if "info" in vars(self) else self._given_info

    @property
    def run_offsets(self) -> np.ndarray:
        """`offsets`, and also each spike that is its unit's first after unobserved time."""
        parts = zip(self.offsets, self.values(), self._partial, strict=False)
        seams = [first + times.searchsorted(own.starts[1:]) for first, times, own in parts]
        return np.sort(np.concatenate([self.offsets, *seams]))

    @cached_property
    def bridged_times(self) -> np.ndarray:
        """`times` with unobserved time cut out of each train, as `Intervals.bridge` does it."""
        if not self._partial:
            return self.times
        return np.concatenate([*map(Intervals.bridge, self._partial, self.values())])

    def to_frame(self) -> "pd.DataFrame":
        """One row per spike, under `unit` and `time_s`."""
        import pandas as pd

        units = np.array(self.units, dtype=object).repeat(self.counts)
        return pd.DataFrame({"unit": units, "time_s": self.times})


def _one_train(unit: Any, times: Any) -> np.ndarray:
    if type(times) is np.ndarray and times.ndim == 1 and times.dtype == np.float64:
        return times
    train = as_seconds(times, f"The spike times of unit {unit!r}")
    if train.ndim > 1 and train.size not in (0, max(train.shape)):
        raise InputError(f"Unit {unit!r} has shape {train.shape}; give it one list of times.")
    return train.ravel()


def _sorted_and_distinct(times: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort each unit and count a repeated time once. Trains already in order cost one pass."""
    suspects = np.flatnonzero(times[1:] <= times[:-1]) + 1
    owners = np.searchsorted(offsets, suspects, side="right") - 1
    disordered = np.unique(owners[offsets[owners] != suspects])
    if not len(disordered):
        return times, offsets
    trains = np.split(times, offsets[1:-1])
    for unit in disordered:
        trains[unit] = np.unique(trains[unit])
    return np.concatenate(trains), np.cumsum([0, *map(len, trains)])
