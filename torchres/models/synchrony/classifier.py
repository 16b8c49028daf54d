"""The synchrony classifier for real recordings."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from torchres.checks import positive, whole
from torchres.compiled import kernel
from torchres.errors import InputError
from torchres.models.synchrony.examples import SynchronyTraining, course_of
from torchres.models.trains.clocked import ClockedClassifier
from torchres.models.trains.decisions import SHORTEST_SILENCE, STRAY_SPIKES
from torchres.nn.coherence import RunningCoherence
from torchres.nn.memristor import MemristorReservoir
from torchres.signals.labels import ANTI_PHASE, COUPLINGS, IN_PHASE
from torchres.training.examples import Course

LARGEST_GROUP = 8

_BANK = (0.01, 0.03, 0.09, 0.27, 0.8, 2.4, 7, 20)
# A gap between spikes is remembered for this many times its own length.
_GAP_MEMORY = 10.0
# Seconds within which units that are in phase must all fire, for the table to say so.
_LONGEST_LAG = 5.0


class SynchronyClassifier(ClockedClassifier):
    """Says whether units fire in phase, in anti-phase, or unsynchronised, moment by moment.

    Each unit drives a bank of memristors. A perceptron reads the running correlations between
    the two banks of a pair, which are the same whichever unit comes first. The answer is renewed
    at each read before which either unit fired. A larger group is in phase if its pairs are,
    and in anti-phase if it splits into two sides that are each in phase and take turns.

    Args:
        memories: Over how many of a device's relaxation times its correlations are taken.
        hidden: The widths of the perceptron's hidden layers.
        nodes_per_read: Virtual nodes from one answer to the next.
    """

    _training = SynchronyTraining
    group_sizes = range(2, LARGEST_GROUP + 1)
    # Answers come from sums over many cycles, so neighbours err together.
    steadiness = 4.0
    thresholds = (0.9, 0.05)

    def __init__(
        self,
        reservoir: MemristorReservoir | None = None,
        memories: Sequence[float] = (16, 48, 144, 432),
        hidden: Sequence[int] = (64, 32),
        nodes_per_read: int = 5,
    ) -> None:
        is_blank, reservoir = (
            reservoir is None,
            reservoir or MemristorReservoir(time_constants=_BANK),
        )
        super().__init__(reservoir, COUPLINGS)
        self._is_blank = is_blank
        bank = reservoir.time_constants
        if bank is None or bank != sorted(bank) or reservoir.output != "state":
            raise InputError(
                "Synchrony needs a reservoir with rising time_constants, output=state."
            )
        self.memories = [positive("memories", memory) for memory in memories or [0]]
        self.hidden = [whole("hidden", width) for width in hidden]
        self.nodes_per_read = nodes_per_read = whole("nodes_per_read", nodes_per_read, 1, 1000)
        self.coherence = RunningCoherence(bank, reservoir.read_interval, nodes_per_read, memories)
        widths = [self.coherence.features, *hidden]
        self.readout = nn.Sequential()
        for inputs, outputs in zip(widths, hidden, strict=False):
            self.readout.extend([nn.Linear(inputs, outputs), nn.ReLU(inplace=True)])
        self.readout.append(nn.Linear(widths[-1], len(COUPLINGS)))

    def forward(self, pair: Sequence[np.ndarray], reads: Sequence[int] | np.ndarray) -> Tensor:
        """Probabilities (reads, classes) for two trains, at `read_interval * (reads + 1)` s."""
        self._require_fit()
        logits: Tensor = self.readout(self.features(pair, reads))
        return logits.softmax(1)

    def features(
        self, pair: Sequence[np.ndarray], reads: Sequence[int] | np.ndarray, seed: int | None = None
    ) -> Tensor:
        """The readout's input at `reads`, which must rise. `seed` fixes the noise."""
        states = self.reservoir(pair, (int(reads[-1]) + 1) * self.nodes_per_read, seed)
        wanted = states.new_zeros(1, int(reads[-1]) + 1, dtype=torch.bool)
        wanted[0, reads] = True
        features: Tensor = self.coherence(states, torch.tensor([[0, 1]]), wanted)[0]
        return features

    def _course(self, spikes: Any, labels: Any, training: SynchronyTraining, seed: int) -> Course:
        return course_of(self.features, self.read_interval, spikes, labels, training, seed)

    def _counted(
        self, members: list[np.ndarray], times: np.ndarray, shares: np.ndarray
    ) -> np.ndarray:
        """A burst that a partner sits out is `silent`, even in a pair that is mostly in phase."""
        latest = times + _LONGEST_LAG
        joined = [
            own.searchsorted(times - _LONGEST_LAG) < own.searchsorted(latest) for own in members
        ]
        return np.asarray(np.all(joined, axis=0) | (shares.argmax(1) != IN_PHASE))

    def _scorer(self, units: int, members: Sequence[Sequence[int]]) -> "_PairScorer":
        return _PairScorer(self, units, members)


class _PairScorer:
    def __init__(self, model: SynchronyClassifier, units: int, members: Sequence[Sequence[int]]):
        self._model, self._sizes = model, np.array([len(group) for group in members])
        self._members = np.array([np.resize(group, self._sizes.max()) for group in members])
        self._pairs = torch.tensor([pair for group in members for pair in combinations(group, 2)])
        self._pair_counts = self._sizes * (self._sizes - 1) // 2
        self._moments = model.coherence.at_rest(units, len(self._pairs))
        self._gaps = np.zeros((units, 3))

    def __call__(self, states: Tensor, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        going = _still_firing(counts, self._model.read_interval, self._gaps)
        answered = (counts > 0)[self._members].any(1) & going[self._members].all(1)
        wanted = torch.from_numpy(answered.repeat(self._pair_counts, axis=0))
        features, self._moments = self._model.coherence(states, self._pairs, wanted, self._moments)
        shares = self._model.readout(features).T.softmax(0).T.float().cpu().numpy()
        return answered, self._of_groups(shares, answered.sum(1))

    def _of_groups(self, shares: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """`shares` holds `answers[g]` rows for each pair of group g in turn."""
        if self._members.shape[1] == 2:
            return shares
        rows = answers * self._pair_counts
        first = (rows.cumsum() - rows - answers.cumsum() + answers).repeat(answers) + np.arange(
            answers.sum()
        )
        sizes, stride = self._sizes.repeat(answers), answers.repeat(answers)
        result = np.empty((len(first), len(COUPLINGS)), np.float32)
        for size in np.unique(sizes):
            own, pairs = sizes == size, np.arange(size * (size - 1) // 2)
            result[own] = group_probabilities(
                shares[first[own, None] + stride[own, None] * pairs], size
            )
        return result


def group_probabilities(pairs: np.ndarray, size: int) -> np.ndarray:
    """From (answers, pairs, classes), in the order of `combinations`, to (answers, classes).

    One member that does not fit spoils `size - 1` pairs, so a group is as sure as the mean of
    that many of its least sure pairs.
    """

    def fit(sides: tuple[bool, ...]) -> np.ndarray:
        expected = [IN_PHASE if a == b else ANTI_PHASE for a, b in combinations(sides, 2)]
        return np.asarray(np.sort(pairs[:, range(len(expected)), expected])[:, : size - 1].mean(1))

    in_phase, *splits = (fit((False, *sides)) for sides in product((False, True), repeat=size - 1))
    anti_phase = np.max(splits, axis=0)
    return np.column_stack([in_phase, anti_phase, np.maximum(1 - in_phase - anti_phase, 0)])


@kernel
def _still_firing(counts: np.ndarray, interval: float, gaps: np.ndarray) -> np.ndarray:
    """Whether each unit has begun and not stopped, at each read of `counts` (units, reads).

    Units that take turns each wait for most of a cycle, however slow that is. So a unit has
    stopped only when it has waited three times its longest recent gap. `gaps` carries each unit's
    spike count, and in seconds its present gap and that longest one.
    """
    going = np.empty(counts.shape, np.bool_)
    for unit in range(len(counts)):
        spikes, present, longest = gaps[unit]
        for read in range(counts.shape[1]):
            present += interval
            if counts[unit, read]:
                longest = max(present, longest - present / _GAP_MEMORY) if spikes else 0.0
                spikes, present = spikes + counts[unit, read], 0.0
            waiting = present <= max(3 * longest, SHORTEST_SILENCE)
            going[unit, read] = waiting and spikes > STRAY_SPIKES
        gaps[unit] = spikes, present, longest
    return going
