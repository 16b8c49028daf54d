"""Ridge regression that sees its rows a block at a time: accumulate, merge, solve."""

import ctypes
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
import torch
from numba.extending import get_cython_function_address
from scipy.linalg import lapack
from torch import Tensor, nn

from torchres.checks import not_negative, one_each
from torchres.errors import InputError
from torchres.nn.gram_kernel import add_gram
from torchres.signals.arrays import as_float_array

# Below this share of the largest, a direction of the features is rounding error.
_RANK_FLOOR = 1e-15

# Up to this many columns, our own kernel forms AᵀA faster than BLAS.
_NARROW = 100

# SciPy's own wrapper holds the GIL, which would let only one thread accumulate at a time.
_dtpqrt = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 12)(
    get_cython_function_address("scipy.linalg.cython_lapack", "dtpqrt")
)


@dataclass(eq=False)
class RidgeStatistics:
    """All that least squares needs of any number of rows, in a square of side features + targets.

    With A = [features | targets], `matrix` is the triangular factor R of A = QR if `exact`, and
    otherwise AᵀA, which is three times faster to accumulate but squares the condition number.
    """

    features: int
    matrix: np.ndarray
    exact: bool = True
    rows: int = 0

    @classmethod
    def empty(cls, features: int, targets: int, exact: bool = True) -> Self:
        return cls(features, np.zeros((features + targets,) * 2, order="F"), exact)

    @property
    def block_rows(self) -> int:
        """How many rows at a time `add` takes fastest."""
        return max(1000, 8 * (8000 // len(self.matrix)))

    def add(self, features: np.ndarray | Tensor, targets: np.ndarray | Tensor) -> Self:
        """Take in (rows, features) and (rows, targets). Tensors are reduced on their device."""
        if isinstance(features, Tensor):
            both = torch.cat([features, torch.as_tensor(targets).to(features.device)], 1)
            factor = torch.linalg.qr(both.detach().double(), mode="r").R.cpu().numpy()
            return self.add_block(factor, len(features))
        block = np.empty((len(features), len(self.matrix)), order="F")
        block[:, : self.features], block[:, self.features :] = features, targets
        return self.add_block(block, len(features))

    def add_block(self, block: np.ndarray, rows: int) -> Self:
        """Take in [features | targets], or their factor, which stands for `rows` rows."""
        if self.exact and len(block):
            self.matrix = _stacked_factor(self.matrix, block, triangular_rows=0)
        elif len(self.matrix) <= _NARROW and block.flags.f_contiguous:
            add_gram(block.T, self.matrix)
        else:
            self.matrix += block.T @ block
        self.rows += rows
        return self

    def __add__(self, other: "RidgeStatistics") -> "RidgeStatistics":
        """The statistics of both sets of rows."""
        exact = self.exact or other.exact
        if exact:
            matrix = _stacked_factor(self.factor, other.factor, len(other.matrix))
        else:
            matrix = self.matrix + other.matrix
        return RidgeStatistics(self.features, matrix, exact, self.rows + other.rows)

    @staticmethod
    def merged(parts: Iterable["RidgeStatistics"]) -> "RidgeStatistics":
        return reduce(RidgeStatistics.__add__, parts)

    @property
    def factor(self) -> np.ndarray:
        """The upper triangular R with RᵀR = AᵀA."""
        if self.exact:
            return self.matrix
        values, vectors = np.linalg.eigh(self.matrix)
        root = np.sqrt(values.clip(0))[:, None] * vectors.T
        return _stacked_factor(np.zeros_like(root), root, triangular_rows=0)

    def factorise(self, ridge: float | np.ndarray) -> "RidgeSolution":
        """Minimise |features @ weights - targets|² + ridge |weights|², for every leading block.

        `ridge` (γ) is not divided by the number of rows. It may differ by feature.
        """
        if not np.isfinite(self.matrix).all():
            raise InputError("The features or targets hold NaN or infinity, or overflowed.")
        size, index = self.features, np.arange(self.features)
        if not self.exact:
            gram = self.matrix[:size, :size].copy()
            gram[index, index] += ridge
            upper, failed = lapack.dpotrf(gram, overwrite_a=True)
            if not failed:
                return RidgeSolution(
                    upper, lapack.dtrtrs(upper, self.matrix[:size, size:], trans=1)[0]
                )
        factor = self.factor
        floor = _RANK_FLOOR * np.abs(factor[index, index]).max() + 1e-150
        penalty = np.zeros((size, len(factor)), order="F")
        penalty[index, index] = np.maximum(np.sqrt(ridge), floor)
        upper = _stacked_factor(factor, penalty, triangular_rows=size)
        return RidgeSolution(upper[:size, :size], upper[:size, size:])

    def solve(self, ridge: float | np.ndarray) -> np.ndarray:
        """The weights, (features, targets)."""
        return self.factorise(ridge).weights()

    def squared_error(self, weights: np.ndarray) -> np.ndarray:
        """Each target's sum of squared errors over these rows. `weights` may be a leading block."""
        size, matrix = len(weights), self.matrix
        residual = matrix[:, :size] @ weights - matrix[:, self.features :]
        if self.exact:
            return np.square(residual).sum(0)
        return ((weights * residual[:size]).sum(0) - residual[self.features :].diagonal()).clip(0)


@dataclass(frozen=True)
class RidgeSolution:
    """One ridge's triangular system, whose leading blocks solve for fewer features."""

    upper: np.ndarray
    projected: np.ndarray

    def weights(self, features: int | None = None) -> np.ndarray:
        """The weights, (features, targets), of a fit to the first `features` features alone."""
        return lapack.dtrtrs(self.upper[:features, :features], self.projected[:features])[0]


def _stacked_factor(upper: np.ndarray, below: np.ndarray, triangular_rows: int) -> np.ndarray:
    """The triangular factor of `upper` stacked on `below`, whose last rows may be triangular."""
    upper, below = (np.array(part, np.float64, order="F") for part in (upper, below))
    rows, side = below.shape
    panel = min(side, 16 if side < 200 else 32)
    reflectors, work = np.empty((2, panel * side))
    sizes = rows, side, triangular_rows, panel
    arguments = *sizes, upper, side, below, rows, reflectors, panel, work, 0
    _dtpqrt(
        *(
            a.ctypes if isinstance(a, np.ndarray) else ctypes.byref(ctypes.c_int(a))
            for a in arguments
        )
    )
    return upper


class RidgeReadout(nn.Module):
    """A linear readout fitted in closed form. `ridge` is shared, or given for each output.

    A `ridge` that is given is the penalty γ as it stands. The default is in proportion to each
    feature's size, so that its unit does not matter. `update` may be called again with more rows,
    unless `streaming` is off: then the readout keeps no factor, and is fitted by `solve`. `weight`
    is frozen until `requires_grad_()` is called. Arrays give arrays, and tensors give tensors.
    """

    factor: Tensor

    def __init__(
        self,
        in_features: int,
        out_features: int,
        ridge: float | Sequence[float] | None = None,
        streaming: bool = True,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self.ridge, self.streaming = ridge, streaming
        self._ridges = [
            own if own is None else not_negative("ridge", own)
            for own in one_each("ridge", ridge, out_features, "output")
        ]
        weight = torch.zeros(in_features, out_features, dtype=torch.float64)
        self.weight = nn.Parameter(weight, requires_grad=False)
        if streaming:
            self.register_buffer("factor", weight.new_zeros((in_features + out_features,) * 2))

    def solve(self, statistics: RidgeStatistics) -> Self:
        """Fit the weights to the rows that `statistics` stand for."""
        weights = {
            ridge: statistics.solve(ridge) if ridge is not None else _solve_in_own_units(statistics)
            for ridge in set(self._ridges)
        }
        columns = [weights[ridge][:, output] for output, ridge in enumerate(self._ridges)]
        self.weight.detach().copy_(torch.from_numpy(np.column_stack(columns)))
        return self

    def update(self, features: Tensor | np.ndarray, targets: Tensor | np.ndarray) -> Self:
        """Refit to all rows so far and these: (..., in_features) and (..., out_features)."""
        if not isinstance(features, Tensor):
            features, targets = np.asarray(features, float), as_float_array(targets, "The targets")
        targets = targets[..., None] if targets.shape == features.shape[:-1] else targets
        expected = (*features.shape[:-1], self.out_features)
        if features.shape[-1] != self.in_features or targets.shape != expected:
            raise InputError(
                f"The readout takes {self.in_features} features and {self.out_features} targets "
                f"a row, not shapes {tuple(features.shape)} and {tuple(targets.shape)}."
            )
        statistics = RidgeStatistics(self.in_features, self.factor.double().cpu().numpy())
        statistics.add(
            features.reshape(-1, self.in_features), targets.reshape(-1, self.out_features)
        )
        self.solve(statistics).factor.copy_(torch.from_numpy(statistics.matrix))
        return self

    def forward(self, features: Any) -> Any:
        if not isinstance(features, Tensor):
            return np.asarray(features) @ self.weight.numpy(force=True)
        return features.to(self.weight.dtype) @ self.weight


def _solve_in_own_units(statistics: RidgeStatistics) -> np.ndarray:
    """The weights under a slight ridge, on features that are each scaled to a length of 1."""
    factor, size = statistics.factor, statistics.features
    sizes = np.linalg.norm(factor[:, :size], axis=0)
    sizes = np.where(sizes > 0, sizes, 1)
    scaled = np.hstack([factor[:, :size] / sizes, factor[:, size:]])
    return RidgeStatistics(size, scaled).solve(1e-12) / sizes[:, None]
