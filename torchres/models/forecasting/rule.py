"""A fitted model of any family, in scaled units: how it starts, steps and runs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from itertools import chain
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from torchres.dynamics.system import as_array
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
    """A subclass writes `start` and `step` in torch, and may replace `rows` with a compiled loop.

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

    @torch.no_grad()
    def rows(self, history: np.ndarray, drive: np.ndarray) -> np.ndarray:
        """`forward` on arrays. The history may be longer than the rule needs."""
        return as_array(
            self(self._tensor(history[:, -self.settings.history :]), self._tensor(drive))
        )

    def run(
        self, history: np.ndarray, drive: np.ndarray, every: int = 1, units: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `Loop.run`."""
        rows = np.ascontiguousarray(self.rows(history, drive)[:, every - 1 :: every])
        with np.errstate(over="ignore", invalid="ignore"):
            peak = np.nan_to_num(np.abs(rows).max((1, 2), initial=0), nan=np.inf, posinf=np.inf)
            return rows if units is None else units[0] + units[1] * rows, peak

    @torch.no_grad()
    def state_after(self, trained: Trained) -> np.ndarray:
        """The state at the end of training."""
        offset, scale, _ = trained.scaling
        return as_array(self.start(self._tensor((trained.tail - offset) / scale)))

    def as_system(self, trained: Trained) -> LearnedMap:
        """This rule as a map in the data's units: its latest row, and then its state."""
        start, rule, outputs = (
            self.state_after(trained),
            deepcopy(self).cpu().requires_grad_(False),
            self.outputs,
        )
        offset, scale = torch.from_numpy(np.array(trained.scaling[:2]))

        def evaluate(state: Tensor, parameters: Mapping[str, Any]) -> Tensor:
            drive = torch.stack(torch.broadcast_tensors(state[..., 0], *parameters.values()), -1)
            own = state[..., outputs:].unflatten(-1, start.shape)
            own, row = rule.step(own, (drive[..., 1:] - offset[outputs:]) / scale[outputs:])
            return torch.cat(
                [row * scale[:outputs] + offset[:outputs], own.flatten(-start.ndim)], -1
            )

        return LearnedMap(trained, hidden=start.ravel(), evaluate=evaluate)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values).to(next(chain(self.parameters(), self.buffers())))
