"""The burst detector."""

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torchres import io
from torchres.checks import share, whole
from torchres.compiled.thread_limits import torch_threads
from torchres.errors import InputError
from torchres.models.bursts.examples import BurstTraining, course_of
from torchres.models.bursts.features import SPANS, feature_counts, spike_features
from torchres.models.bursts.readout import STEADY, BurstReadout
from torchres.models.bursts.roles import CONTINUES, ENDS, OUTSIDE, ROLES, likeliest_bursts
from torchres.models.bursts.scores import errors, marked_roles, roles_of
from torchres.models.bursts.tables import burst_table
from torchres.models.trains.marks import read_marked
from torchres.models.trains.model import SpikeModel
from torchres.nn.memristor import FlatTrains, MemristorReservoir
from torchres.progress import progress
from torchres.training.examples import Course

_BANK = (0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.3, 2.5, 5, 10, 20)
_BLOCK_SPIKES = 50_000
# After this many relaxation times a spike has left no trace in float32.
_MEMORY = 16


class BurstDetector(SpikeModel):
    """Marks the first and last spike of each burst. It looks both ways in time, so it cannot stream.

    A bank of memristors is read just before each spike, once with time running forwards and once
    backwards. `BurstReadout` gives each spike's role from those reads and the timing around it.

    Args:
        reservoir: The bank, with ``output="log_state"``.
        hidden: The widths of the readout's hidden layers.
        fewest_spikes: No smaller group of spikes is a burst.
        threshold: The probability from which a spike is taken to be in a burst. Raise it for
            fewer false positives. It can be changed after training.
    """

    classes = ("burst",)
    _training = BurstTraining

    def __init__(
        self,
        reservoir: MemristorReservoir | None = None,
        hidden: Sequence[int] = (64, 64),
        fewest_spikes: int = 3,
        threshold: float = 0.65,
    ) -> None:
        super().__init__()
        self._is_blank = reservoir is None
        reservoir = reservoir or MemristorReservoir(time_constants=_BANK, output="log_state")
        self.reservoir, self.hidden = reservoir, [whole("hidden", width) for width in hidden]
        self.fewest_spikes = whole("fewest_spikes", fewest_spikes, 2, 100)
        self.threshold = threshold
        self.readout = BurstReadout(*feature_counts(reservoir), self.hidden)

    @property
    def threshold(self) -> float:
        return self._threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        self._threshold = share("threshold", value)

    @torch_threads(1)
    def forward(self, spikes: Any) -> Tensor:
        """Return log-probabilities (spikes, 3): outside bursts, continues one, or ends one."""
        self._require_fit()
        trains = io.read_spikes(spikes)
        blocks = list(self._blocks(FlatTrains(trains.bridged_times, trains.offsets)))
        parts = [self.readout.centre.new_empty(0, len(ROLES))]
        for block, own in progress(blocks, "Finding bursts"):
            classes = self.readout(spike_features(self.reservoir, block)[own])
            outside = torch.logaddexp(classes[:, OUTSIDE], classes[:, STEADY])
            parts.append(torch.stack([outside, classes[:, CONTINUES], classes[:, ENDS]], dim=1))
        return torch.cat(parts)

    @torch.no_grad()
    def predict(self, spikes: Any) -> pd.DataFrame:
        """Return a row for each burst. `spikes` is anything that `read_spikes` takes.

        The columns are unit, start_s, end_s, label, confidence, spike_count and rate_hz. A burst
        runs from its first spike to its last. Its confidence is the mean probability that its
        spikes are in a burst.
        """
        trains = io.read_spikes(spikes)
        evidence = self(trains).cpu().numpy()
        doubts = np.append(0, np.exp(evidence[:, OUTSIDE]).cumsum(dtype=np.float64))
        evidence[:, OUTSIDE] += np.log(self.threshold / (1 - self.threshold))
        stops = trains.run_offsets
        evidence[stops[stops > 0] - 1, CONTINUES] = -np.inf
        firsts, lasts = likeliest_bursts(evidence, self.fewest_spikes)
        confidence = 1 - (doubts[lasts + 1] - doubts[firsts]) / (lasts - firsts + 1)
        return burst_table(trains, firsts, lasts, confidence)

    def score(self, spikes: Any, labels: Any) -> float:
        """The share of spikes, in the stretches that were marked, that are rightly in or out."""
        spikes, marks = read_marked(spikes, labels)
        spikes = spikes.select(marks.unit.unique())
        found = roles_of(spikes, self.predict(spikes))
        return 1 - errors(found, marked_roles(spikes, marks))["error"]

    def stream(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            "The burst detector looks both ways in time, so it cannot stream. For live labels, "
            "train experiment=firing_patterns."
        )

    def _course(self, spikes: Any, labels: Any, training: BurstTraining, seed: int) -> Course:
        self.readout.blur = 0.0 if labels is None else training.blur
        return course_of(self.reservoir, spikes, labels, training, seed)

    def _blocks(self, spikes: FlatTrains) -> Iterator[tuple[FlatTrains, slice]]:
        """Yield overlapping pieces of bounded size, and the rows that each one answers for."""
        times, offsets = spikes
        memory, reach = _MEMORY * max(self.reservoir.relaxation_times), max(SPANS)
        for first in range(0, len(times), _BLOCK_SPIKES):
            last = min(first + _BLOCK_SPIKES, len(times)) - 1
            head, tail = np.searchsorted(offsets, [first, last], side="right") - 1
            earliest = max(first - reach, offsets[head])
            latest = min(last + reach, offsets[tail + 1] - 1)
            before, after = times[offsets[head] : earliest], times[latest : offsets[tail + 1]]
            start = offsets[head] + np.searchsorted(before, times[earliest] - memory)
            stop = latest + np.searchsorted(after, times[latest] + memory, side="right")
            block = FlatTrains(
                times[start:stop], offsets[head : tail + 2].clip(start, stop) - start
            )
            yield block, slice(first - start, last + 1 - start)
