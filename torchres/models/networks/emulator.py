"""A smooth MRNN that has learned a peak map."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor

from torchres.analysis import PeakMap, r_squared
from torchres.checks import whole
from torchres.dynamics import KernelMap
from torchres.errors import InputError
from torchres.models.model import Model
from torchres.models.networks.embedding import choose_embedding, successive
from torchres.nn.plasticity import TeacherForcing
from torchres.nn.smooth_mrnn import SmoothMRNN
from torchres.signals.arrays import as_float_array
from torchres.training.trainer import Trainer

if TYPE_CHECKING:
    from matplotlib.figure import Figure


logger = logging.getLogger(__name__)

MOST_NEURONS = 1024
_VALUES_AT_ONCE = 2**19


class PeakMapEmulator(Model):
    """Learns how each peak of a signal follows from the one before, and then runs free.

    A peak p is the state `slope·p + offset`. The network keeps that line invariant and draws all
    other states to it by the factor 1 − `dissipation` a step. Each neuron switches over its own
    stretch of peaks, more sharply the nearer that is to the map's
    fold, down to `sharpest`, a share of half the peaks' range. `sharpest` and the rule's `decay`
    are chosen from the data unless given.
    """

    slope: Tensor
    offset: Tensor
    span: Tensor
    moment: Tensor

    def __init__(
        self,
        neurons: int = 64,
        dissipation: float = 0.75,
        sharpest: float | None = None,
        rule: TeacherForcing = TeacherForcing(),  # noqa: B008
    ) -> None:
        super().__init__()
        neurons = whole("neurons", neurons, 2, MOST_NEURONS)
        if not 0 < dissipation <= 1 or not (sharpest is None or 0 < sharpest <= 1):
            raise InputError(
                f"dissipation and sharpest lie above 0 and up to 1, not {dissipation} and {sharpest}."
            )
        self.neurons, self.dissipation, self.sharpest, self.rule = (
            neurons,
            dissipation,
            sharpest,
            rule,
        )
        self.network = SmoothMRNN(neurons, 1.0, dissipation, weights=np.zeros((neurons, neurons)))
        for name, size in (("slope", neurons), ("offset", neurons), ("span", 2)):
            self.register_buffer(name, torch.zeros(size, dtype=torch.float64))
        self.register_buffer(
            "moment", self.slope.new_zeros(neurons + 1, neurons + 1), persistent=False
        )
        self.chosen_rule = rule
        """The rule, with the decay that the last fit chose."""
        self.channel: str | None = None
        """The column whose peaks were learned, for `predict` to find in a file."""
        self.prominence: float | None = None
        """By how much a peak had to stand out, if the user said."""

    def fit(self, peaks: Any, passes: int = 24, *, trainer: Trainer | None = None) -> Self:
        """Learn from a `peak_map`, from successive peak heights, or from a list of such runs.

        With a `trainer`, each pass is an epoch under Lightning.
        """
        if trainer:
            from torchres.training.update_rules import TeacherForcingModule

            trainer.fit(TeacherForcingModule(self, peaks), max_epochs=whole("passes", passes))
            return self
        pairs = self.prepare(peaks)
        for _ in range(whole("passes", passes)):
            self.adapt(self.correlation(pairs) / len(pairs))
        return self

    def prepare(self, peaks: Any) -> Tensor:
        """Place the neurons and clear the weights. Returns the (peak, next peak) rows to learn."""
        pairs = successive(peaks)
        chosen = choose_embedding(
            pairs, self.neurons, self.dissipation, self.sharpest, self.rule.decay
        )
        logger.info(
            f"{len(pairs):,} pairs of peaks fold at {chosen.fold:.6g}. With sharpest="
            f"{chosen.sharpest:.2g} and decay={chosen.decay:.2g}, a peak that is left out is "
            f"missed by {chosen.error:.2g} on average."
        )
        self.channel = getattr(peaks, "variable", None)
        self.chosen_rule = replace(self.rule, decay=chosen.decay)
        self.slope.copy_(torch.from_numpy(chosen.slope))
        self.offset.copy_(torch.from_numpy(chosen.offset))
        self.span.copy_(torch.tensor([pairs.min(), pairs.max()]))
        self.moment.copy_(torch.from_numpy(chosen.moment))
        rows = torch.from_numpy(pairs).to(self.slope)
        self.network.start.copy_(self.embed(rows[-1, 1]))
        self._set_links(torch.zeros_like(self.moment[1:]))
        return rows

    def correlation(self, pairs: Tensor) -> Tensor:
        """The sum over `pairs` of the network's error times its neurons' outputs and 1."""
        total = torch.zeros_like(self.moment[1:])
        for part in pairs.split(_VALUES_AT_ONCE // self.neurons):
            state = self.embed(part[:, 0])
            error = self.embed(part[:, 1]) - self.network.step(state)
            total += error.T @ torch.nn.functional.pad(torch.tanh(state), (0, 1), value=1.0)
        return total

    def adapt(self, correlation: Tensor) -> None:
        """Take one step of the teacher-forced rule, given the mean `correlation`."""
        network = self.network
        links = torch.column_stack(
            [network.gain * network.weights, network.bias - self._resting_bias()]
        )
        self._set_links(links + self.chosen_rule.change(links, correlation, self.moment))

    def _resting_bias(self) -> Tensor:
        """What holds an unconnected network on the line, at the middle of the peaks."""
        return self.dissipation * self.embed(self.span.mean())

    @torch.no_grad()
    def _set_links(self, links: Tensor) -> None:
        weights = links[:, :-1]
        # The rule keeps the weights at rank one, so their trace is their only eigenvalue.
        radius = weights.trace().abs()
        self.network.gain.copy_(torch.where(radius > 0, radius, 1.0))
        self.network.weights.copy_(weights / self.network.gain)
        self.network.bias.copy_(links[:, -1] + self._resting_bias())

    def embed(self, peaks: Tensor) -> Tensor:
        """The network's state for each peak."""
        return peaks[..., None] * self.slope + self.offset

    def read(self, states: Tensor) -> Tensor:
        """The peak that each state stands for, from the first and widest neuron."""
        return (states[..., 0] - self.offset[0]) / self.slope[0]

    def forward(self, peaks: Any) -> np.ndarray | Tensor:
        """The peak that follows each of `peaks`, as an array or as a differentiable tensor."""
        heights = self._heights(peaks)
        parts = heights.reshape(-1).split(_VALUES_AT_ONCE // self.neurons)
        following = [self.read(self.network.step(self.embed(part))) for part in parts]
        result = torch.cat(following).reshape(heights.shape)
        return result if isinstance(peaks, Tensor) else result.detach().cpu().numpy()

    def predict(self, peaks: Any) -> np.ndarray | Tensor:
        """The peak that follows each of `peaks`."""
        return self(peaks)

    def score(self, peaks: Any) -> float:
        """R² of each peak, as predicted from the one before. `peaks` is as for `fit`."""
        present, following = (peaks.pairs if isinstance(peaks, PeakMap) else successive(peaks)).T
        return r_squared(self(present), following)

    def summary(self) -> str:
        self._require_fit()
        low, high = self.span.tolist()
        return (
            f"PeakMapEmulator of {self.neurons} neurons, for peaks of {self.channel or 'a signal'} "
            f"from {low:.6g} to {high:.6g}."
        )

    def plot(self, peaks: Any) -> "Figure":
        """The learned map over the true pairs of `peaks`, which is as for `fit`."""
        from torchres.plots.emulation import plot_learned_map

        if not isinstance(peaks, PeakMap):
            pairs = successive(peaks)
            peaks = PeakMap(
                self.channel or "value", list(pairs), np.arange(pairs.size), np.ptp(pairs)
            )
        return plot_learned_map(peaks, self)

    def forecast(self, peak: Any, steps: int) -> np.ndarray | Tensor:
        """The `steps` peaks after `peak`, running free: (steps,), or (batch, steps) for several."""
        state = self.embed(self._heights(peak))
        steps = whole("steps", steps)
        if state.ndim > 2 or not state.numel():
            raise InputError(
                "A forecast starts from one peak, or from each of a flat list of them."
            )
        stretch, parts = max(4 * _VALUES_AT_ONCE // state.numel(), 1), []
        for done in range(0, steps, stretch):
            states = self.network(state, min(stretch, steps - done))
            state = states[..., -1, :]
            parts.append(self.read(states))
        result = torch.cat(parts, -1)
        return result if isinstance(peak, Tensor) else result.detach().cpu().numpy()

    def as_system(self) -> KernelMap:
        """The network as a map with the observable `peak`, starting from the last peak learned."""
        self._require_fit()
        slope, offset = float(self.slope[0]), float(self.offset[0])
        system = self.network.as_system(
            {"peak": (np.eye(self.neurons)[0] / slope, -offset / slope)}
        )
        gain, dissipation = float(self.network.gain), self.dissipation
        system.ranges = {
            "gain": (0.5 * gain, 1.1 * gain),
            "dissipation": (0.8 * dissipation, 1.2 * dissipation),
        }
        return system

    def _heights(self, peaks: Any) -> Tensor:
        self._require_fit()
        heights = (
            peaks if isinstance(peaks, Tensor) else torch.tensor(as_float_array(peaks, "Peaks"))
        )
        if not heights.isfinite().all():
            raise InputError("Peaks must be finite.")
        return heights.to(self.slope)

    def _require_fit(self) -> None:
        if not self.slope.any():
            raise InputError("This emulator has learned nothing yet: call fit(peaks) first.")

    def get_extra_state(self) -> dict[str, Any]:
        return {"channel": self.channel, "prominence": self.prominence}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.channel, self.prominence = state["channel"], state["prominence"]
