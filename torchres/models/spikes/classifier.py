"""The firing-pattern classifier."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from torchres import io
from torchres.datasets.patterns import PATTERNS
from torchres.errors import InputError
from torchres.models.spikes.examples import PatternTraining, course_of
from torchres.models.spikes.scorer import SpikeScorer
from torchres.models.trains.clock import ReadClock
from torchres.models.trains.model import SpikeModel, check_classes, spikes_before
from torchres.models.trains.observed import observed_reads
from torchres.models.trains.reads import Reads
from torchres.models.trains.segments import segments_table
from torchres.models.trains.stream import SpikeStream
from torchres.nn.causal_cnn import CausalCNN
from torchres.nn.memristor import MemristorReservoir
from torchres.signals import SpikeTrains
from torchres.training.examples import Course

if TYPE_CHECKING:
    import pandas as pd

_BANK = (0.003, 0.0055, 0.01, 0.018, 0.032, 0.06, 0.1, 0.18, 0.32, 0.6, 1, 1.8, 3.2, 6, 11, 20)


class SpikeClassifier(SpikeModel):
    """Names the firing pattern of each unit, moment by moment.

    Every spike is a pulse on a bank of memristors, which is read just before it. A causal CNN
    turns the latest reads into probabilities. Its context is a number of spikes and not of
    seconds, so one model serves slow and fast units, and silence costs nothing to label.

    `fit` takes its classes from the marks, or learns the four patterns from generated trains.
    """

    _training = PatternTraining
    _lightning: ClassVar[dict[str, Any]] = {"monitor": "val/loss", "gradient_clip_val": 1.0}

    def __init__(
        self,
        reservoir: MemristorReservoir | None = None,
        readout: CausalCNN | None = None,
        classes: Sequence[str] = PATTERNS,
    ) -> None:
        super().__init__()
        self._is_blank = readout is None
        reservoir = reservoir or MemristorReservoir(time_constants=_BANK, output="log_state")
        readout = readout or CausalCNN(reservoir.size, len(classes))
        self.reservoir, self.readout, self.classes = reservoir, readout, tuple(classes)
        check_classes(self.classes)
        if (readout.features, readout.classes) != (reservoir.size, len(self.classes)):
            raise InputError(
                f"The readout takes {readout.features} features to {readout.classes} classes, but "
                f"there are {reservoir.size} devices and {len(self.classes)} classes."
            )

    def forward(self, spikes: Any) -> Tensor:
        """The probabilities (spikes, classes) at each spike, in the order of `SpikeTrains.times`."""
        device = next(self.readout.parameters()).device
        return torch.from_numpy(self._at_spikes(io.read_spikes(spikes))).to(device)

    def predict(self, spikes: Any) -> "pd.DataFrame":
        """A row for each segment of each unit, in order of time.

        The columns are unit, start_s, end_s, label, confidence, spike_count, rate_hz and cv. A
        pattern ends at its last spike. It starts at its first, or where the pattern before it
        ends if there is no pause between them. `spikes` is anything that `read_spikes` takes.
        """
        trains = io.read_spikes(spikes)
        return segments_table(trains, self._at_spikes(trains), self.classes)

    def predict_reads(
        self, spikes: Any, start: float | None = None, end: float | None = None
    ) -> Reads:
        """What a stream would have said at each read of the recording, or from `start` to `end`."""
        trains = spikes_before(spikes, end)

        def replay(part: SpikeTrains, _: Any) -> Reads:
            return self.stream(part.units, None if trains.has_gaps else start).push(part, part.end)

        units, interval = [(unit,) for unit in trains], self.reservoir.read_interval
        return observed_reads(trains, units, interval, replay).after(start)

    def stream(self, units: Iterable[Any] | int, start: float | None = None) -> SpikeStream:
        """A live stream for the named `units`, or for so many, named "0", "1", and so on.

        Reads begin after `start`. By default that is zero, or the first time pushed if that is
        negative or more than an hour in, as Unix times are.
        """
        stream = self._stream(units, start)
        # Kernels load at their first call, which must not be the user's first live push.
        self._stream(1, None).push({0: [0.0]}, until=0.0)
        return stream

    def _course(self, spikes: Any, labels: Any, training: PatternTraining, seed: int) -> Course:
        self.classes, course = course_of(self.reservoir, spikes, labels, training, seed)
        sizes, device = (
            (self.readout.channels, self.readout.layers),
            self.readout.whitening.centre.device,
        )
        self.readout = CausalCNN(self.reservoir.size, len(self.classes), *sizes).to(device)
        return course

    def _stream(self, units: Iterable[Any] | int, start: float | None) -> SpikeStream:
        self._require_fit()
        clock = ReadClock(units, self.reservoir.read_interval, start)
        scorer = SpikeScorer(self.reservoir, self.readout, len(clock.units))
        return SpikeStream(clock, [(unit,) for unit in clock.units], self.classes, scorer.answers)

    def _at_spikes(self, trains: SpikeTrains) -> np.ndarray:
        self._require_fit()
        return SpikeScorer(self.reservoir, self.readout, len(trains))(
            trains.bridged_times, trains.offsets
        )
