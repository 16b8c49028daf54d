"""What the window and synchrony classifiers share: streams, reads and tables for groups."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from torchres import io
from torchres.errors import InputError
from torchres.models.trains.clock import ReadClock
from torchres.models.trains.groups import (
    Group,
    choose_groups,
    group_name,
    marked_groups,
    rows_by_group,
    unit_columns,
)
from torchres.models.trains.marks import read_marked, share_right
from torchres.models.trains.model import SpikeModel, check_classes, spikes_before
from torchres.models.trains.reads import Reads
from torchres.models.trains.segments import segments_table
from torchres.models.trains.stream import SpikeStream
from torchres.models.trains.ticks import Scorer, Ticks
from torchres.nn.memristor import MemristorReservoir
from torchres.progress import progress
from torchres.signals import SpikeTrains

if TYPE_CHECKING:
    from matplotlib.figure import Figure


MOST_GROUP_READS = 5_000_000_000
"""Reads times groups, in one recording."""

# Reads and spikes, over all groups of one batch. Each takes up to about 60 bytes.
_BATCH = 6_000_000


class ClockedClassifier(SpikeModel):
    """Labels groups of units from a bank that is read on a fixed clock.

    `pairs` and `groups` are two names for one option: a list such as `[("a", "b"), ("a", "c")]`
    or `["a:b", "a:c"]`. Without it, every pair is labelled, or every group of the model's size.
    """

    group_sizes: range
    thresholds: tuple[float, float]
    """The probabilities at which a live label is taken up and given up."""
    nodes_per_read = 1
    """Virtual nodes from one answer to the next."""
    window = 0.0
    """Seconds that each answer describes, if that is fixed."""
    steadiness = 1.0
    """Scales the evidence that a change of label needs in the table."""

    def __init__(self, reservoir: MemristorReservoir, classes: Sequence[str]) -> None:
        super().__init__()
        self.reservoir, self.classes = reservoir, tuple(classes)
        check_classes(self.classes)

    @property
    def read_interval(self) -> float:
        """Seconds from one answer to the next."""
        return self.reservoir.read_interval * self.nodes_per_read

    def _scorer(self, units: int, members: Sequence[Sequence[int]]) -> Scorer:
        """A scorer at rest, for groups whose `members` index the units. It remembers the past."""
        raise NotImplementedError

    def stream(
        self,
        units: Iterable[Any] | int,
        start: float | None = None,
        *,
        pairs: Any = None,
        groups: Any = None,
    ) -> SpikeStream:
        """A live stream for the named `units`, or for so many, named "0", "1", and so on."""
        clock = ReadClock(units, self.read_interval, start)
        chosen = self.choose(clock.units, pairs, groups)
        # Kernels load at their first call, which must not be the user's first live push.
        self._stream(ReadClock(chosen[0], self.read_interval), chosen[:1]).push({}, until=1.0)
        return self._stream(clock, chosen)

    def predict_reads(
        self,
        spikes: Any,
        start: float | None = None,
        end: float | None = None,
        *,
        pairs: Any = None,
        groups: Any = None,
    ) -> Reads:
        """What a stream would have said at each read of the recording, or from `start` to `end`."""
        trains = spikes_before(spikes, end)
        reads = self.stream(trains.units, pairs=pairs, groups=groups).push(trains, trains.end)
        first = 0 if start is None else np.searchsorted(reads.times, start, side="right")
        return replace(
            reads,
            times=reads.times[first:],
            probabilities=reads.probabilities[:, first:],
            codes=reads.codes[:, first:],
            earlier_codes=reads.codes[:, first - 1] if first else reads.earlier_codes,
        )

    def predict(self, spikes: Any, *, pairs: Any = None, groups: Any = None) -> pd.DataFrame:
        """A row for each segment. For single units it is as `SpikeClassifier.predict` gives it.

        For groups the columns are unit, other_unit, start_s, end_s, label and confidence.
        `spikes` is anything that `read_spikes` takes.
        """
        trains = io.read_spikes(spikes)
        chosen = self.choose(trains.units, pairs, groups)
        reads = math.floor(trains.duration / self.read_interval + 1e-4) + 1
        if reads * len(chosen) > MOST_GROUP_READS:
            raise InputError(
                f"{len(chosen):,} groups over {trains.duration:,.0f} s are {reads * len(chosen):,} "
                f"reads; the limit is {MOST_GROUP_READS:,}. Name fewer, or take a shorter time."
            )
        # A few groups at a time, so that memory does not grow with their number.
        busiest = int(trains.counts.max()) * max(map(len, chosen))
        size = max(_BATCH // (reads + busiest), 1)
        until = max(reads * self.read_interval, self.window)
        firsts = progress(range(0, len(chosen), size), "Labelling")
        parts = [self._segments(trains, chosen[first : first + size], until) for first in firsts]
        return pd.concat(parts, ignore_index=True)

    def score(self, spikes: Any, labels: Any) -> float:
        """The share of the marked spikes to which `predict` gives their mark's label.

        For groups, the marks have `other_unit` too, and a group's spikes are those of its members.
        """
        spikes, marks = read_marked(spikes, labels)
        if self.group_sizes[0] == 1:
            return super().score(spikes, marks)
        groups = [
            tuple(sorted(own)) for own in marked_groups(marks, spikes.units, self.group_sizes)
        ]
        given = self.predict(spikes, groups=groups)
        pooled = {
            group_name(own): np.concatenate([spikes[unit] for unit in own]) for own in set(groups)
        }
        given["unit"] = [group_name(own) for own in zip(given.unit, given.other_unit, strict=True)]
        return share_right(
            SpikeTrains(pooled), given, marks.assign(unit=[*map(group_name, groups)])
        )

    def plot(
        self, spikes: Any, title: str = "", *, pairs: Any = None, groups: Any = None
    ) -> "Figure":
        """A raster over the labels that `predict` gives; of groups, the first twelve."""
        if self.group_sizes[0] == 1:
            return super().plot(spikes, title)
        from torchres.plots.synchrony import MOST_GROUPS_DRAWN, plot_group_raster

        trains = io.read_spikes(spikes)
        drawn = self.choose(trains.units, pairs, groups)[:MOST_GROUPS_DRAWN]
        return plot_group_raster(
            trains, rows_by_group(self.predict(trains, groups=drawn), drawn), title
        )

    def choose(self, units: Sequence[str], pairs: Any, groups: Any) -> list[Group]:
        """The groups that the options name among `units`."""
        if pairs is not None and groups is not None:
            raise InputError("Give pairs= or groups=, not both. A group may be a pair.")
        return choose_groups(units, self.group_sizes, groups if pairs is None else pairs)

    def _counted(self, members: list[np.ndarray], times: np.ndarray, shares: np.ndarray) -> Any:
        """An index of those spikes of a group, at `times`, that the table is to label."""
        return slice(None)

    def _ticks(self, units: Sequence[str], groups: list[Group]) -> Ticks:
        self._require_fit()
        sizes = self.nodes_per_read, len(self.classes)
        return Ticks(self.reservoir, *sizes, self._scorer, units, groups)

    def _stream(self, clock: ReadClock, groups: list[Group]) -> SpikeStream:
        ticks = self._ticks(clock.units, groups)
        return SpikeStream(clock, groups, self.classes, ticks, self.thresholds)

    def _segments(self, trains: SpikeTrains, groups: list[Group], until: float) -> pd.DataFrame:
        """Each group's spikes are cut into segments as if they were one unit's."""
        units = list(dict.fromkeys(unit for group in groups for unit in group))
        shifted = SpikeTrains({unit: trains[unit] - trains.start for unit in units})
        chunk = ReadClock(units, self.read_interval, 0.0).admit(shifted, until)
        ticks, offsets, answers = self._ticks(units, groups)(chunk)
        pooled, shares = {}, []
        for row, group in enumerate(groups):
            members, own = [trains[unit] for unit in group], slice(*offsets[row : row + 2])
            times = np.unique(np.concatenate(members))
            heard, rows = self._answers_about(times - trains.start, ticks[own])
            times, probabilities = times[heard], answers[own][rows]
            kept = self._counted(members, times, probabilities)
            pooled[row] = times[kept]
            shares.append(probabilities[kept])
        spikes = SpikeTrains(pooled, trains.start, trains.end)
        table = segments_table(spikes, np.concatenate(shares), self.classes, self.steadiness)
        names = np.array([unit_columns(group) for group in groups], object)[table.unit.astype(int)]
        table["unit"] = names[:, 0]
        if self.group_sizes[0] == 1:
            return table
        table.insert(1, "other_unit", names[:, 1])
        return table.loc[:, :"confidence"]

    def _answers_about(self, times: np.ndarray, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which spikes were answered at the next read, and for those the answer centred on them."""
        heard = (
            np.append(ticks, np.inf)[ticks.searchsorted(times)] - times < self.read_interval + 1e-6
        )
        centred = np.maximum(times[heard] + self.window / 2, self.window - self.read_interval / 2)
        return heard, np.minimum(ticks.searchsorted(centred), len(ticks) - 1)
