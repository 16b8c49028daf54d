"""Scoring and drawing a model's labels along a stream that switches between classes."""

from collections.abc import Sequence

import numpy as np
import torch

from torchres.datasets.patterns import SwitchingTrain
from torchres.models.trains.clocked import ClockedClassifier
from torchres.models.trains.reads import Reads
from torchres.nn.memristor import MemristorReservoir
from torchres.nn.memristor.events import Trains
from torchres.plots.windows import plot_stream
from torchres.runs.run import Run
from torchres.signals import SpikeTrains

_PAPER_TIME_CONSTANT = 0.04


class Tracking:
    """How the labels `given` at `times` follow a stream. An abstention is wrong."""

    def __init__(self, stream: SwitchingTrain, times: np.ndarray, given: np.ndarray) -> None:
        self.episode = np.searchsorted(stream.starts, times, side="right") - 1
        self.age = times - stream.starts[self.episode]
        self.truth = stream.labels_at(times)
        self.right = given == self.truth
        self.delays = np.full(len(stream.starts), np.inf)
        """From the start of each episode to its first right label."""
        np.minimum.at(self.delays, self.episode[self.right], self.age[self.right])
        self.lengths = np.diff(stream.starts, append=max(times[-1], stream.starts[-1]))

    @property
    def waits(self) -> np.ndarray:
        """`delays`, in which an episode that is never labelled right counts with its whole length."""
        return np.asarray(np.minimum(self.delays, self.lengths))

    def settled(self, grace: float) -> np.ndarray:
        """Whether each label is right, but for those within `grace` seconds of a switch."""
        return self.right[self.age > grace]


@torch.no_grad()
def read_currents(reservoir: MemristorReservoir, trains: Trains, times: np.ndarray) -> np.ndarray:
    """Amperes (units, times), in one of the bank's devices that relaxes as the paper's does."""
    device = reservoir.replace(time_constants=[_PAPER_TIME_CONSTANT], output="current")
    return np.asarray(device(trains, times)[..., 0].cpu().numpy())


def read_stream(
    model: ClockedClassifier, stream: Sequence[SwitchingTrain], seconds: float
) -> Reads:
    """The reads of one group."""
    spikes = SpikeTrains({unit: train.times for unit, train in enumerate(stream)}, 0, seconds)
    return model.predict_reads(spikes, groups=[spikes.units])


def draw_stream(
    run: Run,
    model: ClockedClassifier,
    stream: Sequence[SwitchingTrain],
    reads: Reads,
    strips: dict[str, np.ndarray],
    seconds: float = 20.0,
) -> None:
    shown = reads.times <= seconds
    trains, times = [train.times for train in stream], reads.times[shown]
    figure = plot_stream(
        trains,
        times,
        read_currents(model.reservoir, trains, times),
        reads.probabilities[0, shown, :-1],
        {name: codes[shown] for name, codes in strips.items()},
        reads.label_names,
    )
    run.figure("stream", figure)
