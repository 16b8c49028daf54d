"""The stages of a fitted estimator, in the order in which they run."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from torch import nn

from torchres.checkpoints.description import describe, rebuild
from torchres.models.estimation.stage import Stage, side_by_side
from torchres.models.estimation.trees import SAVED_TREE_SETTINGS, Trees


class Pipeline(nn.Module):
    """A readout, trees, or trees that build on a readout; then, on the dual path, a `second`
    readout of the inputs together with that estimate. All of it works on scaled channels.
    """

    def __init__(
        self, first: Stage | None = None, trees: Trees | None = None, second: Stage | None = None
    ) -> None:
        super().__init__()
        self.first, self.trees, self.second = first, trees, second

    @property
    def method(self) -> str:
        return "dual" if self.second else "xgboost" if self.trees else "mngrc"

    @property
    def warmup(self) -> int:
        own = (
            self.trees.warmup(self.first) if self.trees else self.first.warmup if self.first else 0
        )
        return own + (self.second.warmup if self.second else 0)

    def estimate(self, inputs: np.ndarray) -> np.ndarray:
        """(time, inputs) to (time - warmup, targets)."""
        if self.trees is None:
            assert self.first is not None
            return self.first.estimate(inputs)
        estimate = self.trees.estimate(inputs, self.first)
        return self.second.estimate(side_by_side(inputs, estimate)) if self.second else estimate

    def described(self) -> dict[str, Any]:
        """All but the weights, as plain values."""
        stages = {"first": self.first, "second": self.second}
        return {"trees": self.trees and SAVED_TREE_SETTINGS.write(self.trees.settings)} | {
            name: stage and {"reservoir": describe(stage.reservoir), "ridges": stage.ridges}
            for name, stage in stages.items()
        }

    @classmethod
    def rebuilt(cls, state: dict[str, Any], classes: Iterable[type] = ()) -> Self:
        first, second = (
            own and Stage(rebuild(own["reservoir"], classes), own["ridges"])
            for own in (state["first"], state["second"])
        )
        return cls(
            first, state["trees"] and Trees(SAVED_TREE_SETTINGS.read(state["trees"])), second
        )

    def __str__(self) -> str:
        return ", then ".join(map(str, filter(None, (self.first, self.trees, self.second))))
