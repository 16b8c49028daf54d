"""A fitted model of any family, in scaled units: how it starts, steps and runs."""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from torchres.models.forecasting.system import LearnedMap, Trained


class Loop(Protocol):
    """All that validation asks of a model. A `Rule` is one; a search may use something lighter."""

    @property
    def weight_count(self) -> int: ...

    @property
    def is_linear(self) -> bool: ...

    def run(
        self, history: np.ndarray, drive: np.ndarray, every: int = 1, units: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Go on from `history` (members, rows, channels) under `drive` (members, steps, drives).

        Returns every so many rows, as `units[0] + units[1] * row`, and each member's largest
        scaled magnitude among them, which is infinite after a NaN.
        """


class Rule(nn.Module, ABC):
    """A subclass writes `start` and `step` in torch, and may replace `run` with a compiled loop.

    Its constructor makes tensors of the right shapes, which a fit or a checkpoint then fills.
    """

    is_linear = False

    def __init__(self, settings: Any, outputs: int, drives: int) -> None:
        super().__init__()
        self.settings, self.outputs, self.drives = settings, outputs, drives

    @abstractmethod
    def start(self, history: Tensor) -> Tensor:
        """The state after `history` (..., settings.history, outputs + drives)."""

    @abstractmethod
    def step(self, state: Tensor, drive: Tensor) -> tuple[Tensor, Tensor]:
        """The next state and row (..., outputs), given that row's `drive` (..., drives)."""

    def forward(self, history: Tensor, drive: Tensor) -> Tensor:
        """A row for each row of `drive`."""
        state, rows = self.start(history), []
        for now in drive.unbind(-2):
            state, row = self.step(state, now)
            rows.append(row)
        return torch.stack(rows, -2) if rows else history[..., :0, : self.outputs]

    @property
    def weight_count(self) -> int:
        return sum(own.numel() for own in self.parameters())

    @abstractmethod
    def run(
        self, history: np.ndarray, drive: np.ndarray, every: int = 1, units: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `Loop.run`."""

    @abstractmethod
    def as_system(self, trained: Trained) -> LearnedMap:
        """This rule as a map in the data's units."""
