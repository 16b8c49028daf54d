"""The classifier of Zhu, Wang and Lu (2020): a readout on the last so many virtual nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from torchres.checks import whole
from torchres.datasets.patterns import PATTERNS
from torchres.errors import InputError
from torchres.models.trains.clocked import ClockedClassifier
from torchres.models.trains.decisions import ENOUGH_SPIKES
from torchres.models.windows.examples import (
    DrawWindows,
    WindowTraining,
    generated_windows,
    marked_windows,
)
from torchres.nn.memristor import MemristorReservoir
from torchres.nn.memristor.events import Trains
from torchres.nn.window_readout import WindowReadout
from torchres.training.examples import Course, Examples

# Windows times groups in one call of the readout.
_BLOCK = 4096
# Windows to validate on, and to scale the readout's input by.
_SAMPLE = 1000


class WindowClassifier(ClockedClassifier):
    """Classifies a window of `nodes` reads, of one unit or of a group of `members`.

    On a recording the window slides by one read, and the table gives each spike the window that
    is centred on it. A window in which a unit has under six spikes is `uncertain`. The model
    knows only the rates that it was trained on.

    Args:
        convolutions: The readout's layers before its dense one; see `WindowReadout`.
        sigmoid: Score each class by its own sigmoid, as the paper does, and not by a softmax.
    """

    # Each window is judged by itself, as in the paper. Equal shares never pass these.
    thresholds = (0.51, 0.51)
    _training = WindowTraining

    def __init__(
        self,
        reservoir: MemristorReservoir | None = None,
        classes: Sequence[str] = PATTERNS,
        nodes: int = 31,
        members: int = 1,
        convolutions: Sequence[Sequence[int]] = (),
        sigmoid: bool = False,
    ) -> None:
        is_blank, reservoir = reservoir is None, reservoir or MemristorReservoir()
        super().__init__(reservoir, classes)
        self._is_blank = is_blank
        nodes, members = whole("nodes", nodes), whole("members", members)
        self.nodes, self.members, self.sigmoid = nodes, members, sigmoid
        self.convolutions = [list(convolution) for convolution in convolutions]
        self.group_sizes = range(members, members + 1)
        self.window = nodes * reservoir.read_interval
        self.readout = WindowReadout(members * reservoir.size, nodes, len(classes), convolutions)

    def forward(self, trains: Trains, seed: int | None = None) -> Tensor:
        """Probabilities (groups, classes) for the window that starts at time zero.

        Each `members` trains in a row are one group. Spikes at negative times are its history.
        """
        self._require_fit()
        return self.probabilities(self.readout(self.features(trains, seed)))

    def features(self, trains: Trains, seed: int | None = None) -> Tensor:
        """The readout's input (groups, nodes, members * devices). `seed` fixes the noise."""
        states = self.reservoir(trains, self.nodes, seed, self.readout.whitening.centre.dtype)
        if len(states) % self.members:
            raise InputError(f"{len(states)} trains do not make groups of {self.members}.")
        return _side_by_side(states.unflatten(0, (-1, self.members)))

    def probabilities(self, logits: Tensor) -> Tensor:
        """The readout's scores, scaled to sum to one."""
        scores = nn.functional.logsigmoid(logits) if self.sigmoid else logits
        # A softmax along a short last axis is several times slower.
        return scores.movedim(-1, 0).softmax(0).movedim(0, -1)

    def _course(self, spikes: Any, labels: Any, training: WindowTraining, seed: int) -> Course:
        if spikes is None and labels is None:
            fitted = held_out = generated_windows(self.classes, self.members, self.window)
        else:
            sizes = self.members, self.window, training.validation_share
            self.classes, fitted, held_out = marked_windows(spikes, labels, *sizes)
            shape = self.members * self.reservoir.size, self.nodes, len(self.classes)
            self.readout = WindowReadout(*shape, self.convolutions).to(
                self.readout.whitening.centre.device
            )

        @torch.no_grad()
        def draw(rng: Generator, count: int, windows: DrawWindows = fitted) -> Examples:
            trains, codes = windows(count, rng)
            return self.features(trains, int(rng.integers(2**31))).cpu(), torch.from_numpy(codes)

        rng = np.random.default_rng(seed).spawn(1)[0]
        return Course(draw, draw(rng, _SAMPLE, held_out), training, draw(rng, _SAMPLE)[0])

    def _scorer(self, units: int, members: Sequence[Sequence[int]]) -> "_WindowScorer":
        return _WindowScorer(self, units, members)


class _WindowScorer:
    def __init__(self, model: WindowClassifier, units: int, members: Sequence[Sequence[int]]):
        self._model, self._members, self._seen = model, np.array(members), 0
        like = model.readout.whitening.centre
        self._states = like.new_zeros(units, model.readout.span - 1, model.reservoir.size)
        self._counts = np.zeros((units, model.nodes), np.int64)

    def __call__(self, states: Tensor, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        model, reads = self._model, counts.shape[1]
        states = torch.cat([self._states, states.to(self._states)], 1)
        counts = np.hstack([self._counts, counts])
        totals = counts.cumsum(1)
        fewest = (totals[:, model.nodes :] - totals[:, :reads])[self._members].min(1)
        decided = fewest >= ENOUGH_SPIKES
        decided[:, : max(model.nodes - 1 - self._seen, 0)] = False
        self._states, self._counts = states[:, reads:], counts[:, reads:]
        self._seen += reads

        shares = np.empty((*decided.shape, len(model.classes)), np.float32)
        busy, size = np.flatnonzero(decided.any(1)), max(_BLOCK // reads, 1)
        for rows in (busy[start : start + size] for start in range(0, len(busy), size)):
            windows = _side_by_side(states[torch.from_numpy(self._members[rows])])
            logits = model.readout.slide(windows) if reads > 1 else model.readout(windows)[:, None]
            shares[rows] = model.probabilities(logits).cpu().numpy()
        shares[~decided] = 1 / len(model.classes)
        return fewest > 0, shares[fewest > 0]


def _side_by_side(states: Tensor) -> Tensor:
    """From (groups, members, nodes, devices) to (groups, nodes, members * devices)."""
    return states.transpose(1, 2).flatten(2)
