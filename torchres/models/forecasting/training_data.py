"""A forecaster's training recordings, and the forecasts that can be tried within them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch

from torchres.compiled import runs_in_torch
from torchres.errors import InputError
from torchres.models.series.scaling import extremes_of
from torchres.models.series.splits import Piece
from torchres.models.series.stretches import Stretches

#: An output's floor and ceiling, where it has none.
UNBOUNDED = np.array([[-np.inf], [np.inf]])


class Windows(NamedTuple):
    """Scaled places to run a forecast from, each of shape (members, rows, channels)."""

    history: np.ndarray
    drive: np.ndarray
    truth: np.ndarray


@dataclass(frozen=True, eq=False)
class TrainingData(Stretches):
    """The inputs are the drives."""

    seed: int
    device: torch.device
    known_bounds: np.ndarray | None = None
    """Where an earlier fit found the outputs to saturate."""

    @property
    def drives(self) -> int:
        return len(self.scaling.scale) - self.outputs

    @cached_property
    def longest(self) -> int:
        """The rows of the longest stretch."""
        return max(piece.rows for piece in self.whole)

    @cached_property
    def scaled_extremes(self) -> np.ndarray:
        """The outputs' lowest and highest scaled values."""
        offset, scale, extremes = self.scaling
        return np.array(((extremes - offset) / scale)[:, : self.outputs], order="C")

    def require_history(self, rows: int) -> None:
        if self.longest <= rows:
            raise InputError(
                f"This model needs a recording of at least {rows + 1} rows, but the longest has "
                f"{self.longest}."
            )

    def gpu_for(self, features: int) -> torch.device | None:
        """Where to accumulate. A small fit is over before its rows would have reached a GPU."""
        is_large = self.rows * features**2 > 1e10
        return self.device if runs_in_torch(self.device, fills_gpu=is_large) else None

    def windows(self, starts: Sequence[tuple[int, int]], history: int, steps: int) -> Windows:
        """Forecasts of `steps` rows that begin at each (stretch, row)."""
        rows = np.array([self.columns(Piece(k, row, row + steps), history).T for k, row in starts])
        ahead = rows[:, history:]
        parts = rows[:, :history], ahead[..., self.outputs :], ahead[..., : self.outputs]
        return Windows(*(np.array(part, order="C") for part in parts))

    @cached_property
    def bounds(self) -> np.ndarray:
        """Each output's scaled floor and ceiling; infinite where it has none.

        An output saturates where it rests at an extreme, as a clipped sensor does.
        """
        if self.known_bounds is not None:
            return self.known_bounds
        resting = np.zeros((2, self.outputs))
        for series, *_ in self.stretches:
            at = series == self.scaling.extremes[:, None, : self.outputs]
            resting += (at[:, 2:] & at[:, 1:-1] & at[:, :-2]).sum(1)
        saturates = (resting > 0.002 * self.rows + 3) & (resting.sum(0) < 0.6 * self.rows)
        return np.where(saturates, self.scaled_extremes, UNBOUNDED)

    def widened(self) -> Self:
        """With `extremes` that also cover these stretches."""
        both = np.vstack([self.scaling.extremes, extremes_of(self.stretches)])
        return replace(
            self, scaling=self.scaling._replace(extremes=np.array([both.min(0), both.max(0)]))
        )
