"""A reservoir under a ridge readout: an estimator's first stage, and the dual path's second.

Every stage is causal, and gives fewer rows than it takes, so arrays are aligned at their last row.
"""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from torchres.dynamics.system import as_array
from torchres.nn.ngrc import PolynomialReservoir
from torchres.nn.reservoir import Reservoir
from torchres.nn.ridge import RidgeReadout


class Stage(nn.Module):
    """Each output has its own entry of `ridges`, since some channels are far easier than others."""

    def __init__(self, reservoir: Reservoir, ridges: Sequence[float]) -> None:
        super().__init__()
        self.reservoir, self.warmup, self.ridges = reservoir, reservoir.warmup, list(ridges)
        self.readout = RidgeReadout(reservoir.out_features, len(ridges), ridges, streaming=False)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.readout(self.reservoir(inputs))

    def estimate(self, inputs: np.ndarray) -> np.ndarray:
        """The compiled `forward`."""
        return self.reservoir.evaluate(inputs, as_array(self.readout.weight))

    def __str__(self) -> str:
        reservoir, ridges = self.reservoir, ", ".join(f"{ridge:.1e}" for ridge in self.ridges)
        name = type(reservoir).__name__
        if isinstance(reservoir, PolynomialReservoir):
            name = f"MNGRC of order {reservoir.table.degree[-1]}"
        return (
            f"{name} on {self.warmup + 1} rows ({reservoir.out_features} features, ridge {ridges})"
        )


def redundant_features(reservoir: Reservoir, levels: Sequence[int]) -> list[int]:
    """The monomials that inputs with so many distinct values cannot tell from lower ones.

    If a stimulus takes two levels, its square is a straight line in it. Weight that a ridge
    shared out to that square would do no harm in training, and ruin the estimate at a third level.
    """
    redundant = np.zeros(reservoir.out_features, bool)
    if isinstance(reservoir, PolynomialReservoir):
        table, powers = reservoir.table, np.zeros(len(redundant), int)
        taps = list(zip(table.channel, table.lag, strict=True))
        for feature, parent in enumerate(table.parent[1:], 1):
            powers[feature] = 1 + powers[parent] * (taps[parent] == taps[feature])
            too_high = powers[feature] >= levels[table.channel[feature]]
            redundant[feature] = too_high or redundant[parent]
    return np.flatnonzero(redundant).tolist()


def count_levels(inputs: Sequence[np.ndarray]) -> list[int]:
    """How many distinct values each channel takes."""
    return [len(np.unique(own)) for own in np.concatenate(inputs).T]


def last(array: np.ndarray, rows: int) -> np.ndarray:
    return array[max(len(array) - rows, 0) :]


def side_by_side(*arrays: np.ndarray) -> np.ndarray:
    """The channels of all `arrays`, over the rows that they all have."""
    rows = min(map(len, arrays))
    return np.hstack([last(array, rows) for array in arrays])
