"""What the window and synchrony classifiers share: streams, reads and tables for groups."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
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
from torchres.models.trains.observed import observed_reads, spliced, without_long_silences
from torchres.models.trains.reads import Reads
from torchres.models.trains.segments import segments_table
from torchres.models.trains.stream import SpikeStream
from torchres.models.trains.ticks import Scorer, Ticks
from torchres.nn.memristor import MemristorReservoir
from torchres.progress import progress
from torchres.signals import SpikeTrains
from torchres.signals.intervals import Intervals

if TYPE_CHECKING:
    from matplotlib.figure import Figure


MOST_GROUP_READS = 5_000_000_000
"""Reads times groups, in one recording."""

# Reads and spikes, over all groups of one batch. Each takes up to about 60 bytes.
_BATCH = 6_000_000
_READS_AT_ONCE = 1_000_000
# Seconds of a silence that are simulated: the slowest rhythm that is known takes 120.
_LONGEST_SILENCE = 300.0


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

        def replay(part: SpikeTrains, own: Sequence[Group]) -> Reads:
            return self.stream(part.units, groups=own).push(part, part.end)

        chosen = self.choose(trains.units, pairs, groups)
        return observed_reads(trains, chosen, self.read_interval, replay).after(start)

    def predict(self, spikes: Any, *, pairs: Any = None, groups: Any = None) -> pd.DataFrame:
        """A row for each segment. For single units it is as `SpikeClassifier.predict` gives it.

        For groups the columns are unit, other_unit, start_s, end_s, label and confidence.
        `spikes` is anything that `read_spikes` takes.
        """
        trains = io.read_spikes(spikes)
        chosen = self.choose(trains.units, pairs, groups)
        batches = self._batches(trains, chosen)
        parts = [self._segments(trains, chosen, *own) for own in progress(batches, "Labelling")]
        table = pd.concat(parts).astype({"unit": int}).sort_values("unit", kind="stable")
        names = np.array([unit_columns(group) for group in chosen], object)[table.unit]
        table = table.reset_index(drop=True).assign(unit=names[:, 0])
        if self.group_sizes[0] == 1:
            return table
        table.insert(1, "other_unit", names[:, 1])
        return table.loc[:, :"confidence"]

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

    def _batches(
        self, trains: SpikeTrains, groups: list[Group]
    ) -> list[tuple[list[int], Intervals, Intervals]]:
        """Groups that share a clock, by position; when they were observed; and what is simulated.

        A few at a time, so that memory does not grow with their number.
        """
        longest = max(_LONGEST_SILENCE, 15 * max(self.reservoir.relaxation_times), 2 * self.window)
        pauses = {
            unit: np.diff(times, prepend=trains.start, append=trains.end).max()
            for unit, times in trains.items()
        }
        rows = defaultdict(list)
        for row, group in enumerate(groups):
            observed = simulated = trains.observed_together(group)
            if min(pauses[unit] for unit in group) > longest:
                times = np.concatenate([trains[unit] for unit in group])
                simulated = without_long_silences(times, observed, longest, self.read_interval)
            rows[observed, simulated].append(row)
        reads = {clocks: int(clocks[1].duration / self.read_interval) + 1 for clocks in rows}
        if (
            total := sum(reads[clocks] * len(own) for clocks, own in rows.items())
        ) > MOST_GROUP_READS:
            raise InputError(
                f"{len(groups):,} groups over {trains.duration:,.0f} s are {total:,} reads; the "
                f"limit is {MOST_GROUP_READS:,}. Name fewer, or take a shorter time."
            )
        busiest = int(trains.counts.max()) * max(map(len, groups))
        return [
            (own[first : first + size], *clocks)
            for clocks, own in rows.items()
            for size in [max(_BATCH // (reads[clocks] + busiest), 1)]
            for first in range(0, len(own), size)
        ]

    def _segments(
        self,
        trains: SpikeTrains,
        chosen: list[Group],
        rows: list[int],
        observed: Intervals,
        simulated: Intervals,
    ) -> pd.DataFrame:
        """Each group's spikes are cut into segments as if they were one unit's, named by its row."""
        pooled = dict.fromkeys(rows, np.empty(0))
        shares = [np.empty((0, len(self.classes)), np.float32)]
        groups = [chosen[row] for row in rows]
        answers = self._answers(spliced(trains, groups, simulated), groups) if simulated else ()
        for row, (ticks, own) in zip(rows, answers, strict=False):
            members = [trains[unit] for unit in chosen[row]]
            times = np.unique(np.concatenate(members))
            times = times[simulated.contains(times)]
            heard, answer = self._answers_about(
                simulated.splice(times) - simulated.starts[0], ticks
            )
            kept = self._counted(members, times[heard], own[answer])
            pooled[row] = times[heard][kept]
            shares.append(own[answer][kept])
        spikes = SpikeTrains(pooled, trains.start, trains.end, observed)
        return segments_table(spikes, np.concatenate(shares), self.classes, self.steadiness)

    def _answers(self, spikes: SpikeTrains, groups: list[Group]) -> Iterator[list[np.ndarray]]:
        """For each group, when it was answered, counting from the start, and the probabilities."""
        reads = math.floor(spikes.duration / self.read_interval + 1e-4) + 1
        shifted = SpikeTrains.from_flat(spikes.units, spikes.times - spikes.start, spikes.offsets)
        clock, ticks = (
            ReadClock(spikes.units, self.read_interval, 0.0),
            self._ticks(spikes.units, groups),
        )
        edges = self.read_interval * np.append(np.arange(0, reads, _READS_AT_ONCE), reads)
        edges[-1] = max(edges[-1], self.window)
        spans = list(pairwise(edges))
        shown = progress(spans, "Reading") if len(spans) > 1 else spans
        parts = [ticks(clock.admit(shifted.between(*span))) for span in shown]
        for row in range(len(groups)):
            yield [
                np.concatenate([part[k][slice(*part[1][row : row + 2])] for part in parts])
                for k in (0, 2)
            ]

    def _answers_about(self, times: np.ndarray, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which spikes were answered at the next read, and for those the answer centred on them."""
        heard = (
            np.append(ticks, np.inf)[ticks.searchsorted(times)] - times < self.read_interval + 1e-6
        )
        centred = np.maximum(times[heard] + self.window / 2, self.window - self.read_interval / 2)
        return heard, np.minimum(ticks.searchsorted(centred), len(ticks) - 1)
