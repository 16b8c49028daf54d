"""Labelling spikes as they arrive."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from torchres.models.trains.clock import Chunk, ReadClock
from torchres.models.trains.decisions import (
    THRESHOLDS,
    RecentIntervals,
    Verdict,
    label_reads,
    patience,
)
from torchres.models.trains.groups import Group
from torchres.models.trains.reads import SILENT, Reads

Answers = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Times and offsets, laid out as spikes are, and the probabilities (times, classes) at each."""


class SpikeStream:
    """Made by a model's `stream`. Its memory does not grow with time.

    `score` turns each chunk into the moments at which the answer for one of `groups` is renewed.
    """

    def __init__(
        self,
        clock: ReadClock,
        groups: Sequence[Group],
        classes: tuple[str, ...],
        score: Callable[[Chunk], Answers],
        thresholds: tuple[float, float] = THRESHOLDS,
    ) -> None:
        self.units, self.classes = clock.units, (*classes, SILENT)
        self._clock, self.groups, self._score = clock, groups, score
        clock.rows = count = len(groups)
        self._intervals = RecentIntervals.start(count)
        self._verdict = Verdict.start(count, len(classes), thresholds)
        self._codes = self._verdict.code.copy()

    @property
    def now(self) -> float:
        """The time that the stream has reached."""
        return self._clock.now

    def push(self, spikes: Mapping[Any, Any], until: float | None = None) -> Reads:
        """Take all spikes since the last push, up to `until`, and return the reads now due.

        `spikes` is a `SpikeTrains` or a mapping from unit to times; a unit that is left out did
        not fire. A chunk that is refused leaves the stream as it was.
        """
        chunk = self._clock.admit(spikes, until)
        times, offsets, shares = self._score(chunk)
        pauses = patience(times, offsets, self._intervals)
        probabilities, codes = label_reads(
            times, offsets, shares, pauses, chunk.horizons, self._verdict
        )
        reads = Reads(
            self.groups, chunk.read_times, self.classes, probabilities, codes, self._codes
        )
        if len(reads):
            self._codes = codes[:, -1].copy()
        return reads
