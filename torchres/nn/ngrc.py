"""Next-generation reservoirs: polynomials of a delay line (Gauthier et al. 2021)."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torchres.checks import one_each, whole
from torchres.compiled import in_parallel
from torchres.errors import InputError
from torchres.nn.monomials import MAX_FEATURES, Block, MonomialTable, monomial_table
from torchres.nn.polynomial_kernels import fill_features, run_open_loop
from torchres.nn.reservoir import Reservoir


class PolynomialReservoir(Reservoir):
    """The constant and the monomials of any `blocks`, each monomial once, lowest degree first."""

    _taps: Tensor
    _parent: Tensor
    _column: Tensor

    def __init__(self, blocks: Sequence[Block]) -> None:
        super().__init__()
        self.blocks = tuple(blocks)
        if len({len(block.lags) for block in self.blocks}) != 1:
            raise InputError("A reservoir needs one or more blocks, all over the same channels.")
        self.table = table = monomial_table(self.blocks)
        if len(table) == 1:
            raise InputError("delays must be at least 1 for some channel.")
        self.channels, self.out_features, self.warmup = (
            len(blocks[0].lags),
            len(table),
            table.warmup,
        )
        self._ends, *indices = _by_degree(table, self.channels)
        for name, own in zip(("_taps", "_parent", "_column"), indices, strict=True):
            self.register_buffer(name, torch.from_numpy(own), persistent=False)

    def forward(self, series: Tensor) -> Tensor:
        """(..., time, channels) to (..., time - warmup, out_features)."""
        self._require_shape(series.shape)
        rows = torch.arange(self.warmup, series.shape[-2], device=self._taps.device)
        line = series[..., rows[:, None] - self._taps[0], self._taps[1]]
        degrees = [torch.ones_like(line[..., :1]), line]
        for start, stop in zip(self._ends[1:], self._ends[2:], strict=False):
            parents, columns = self._parent[start:stop], self._column[start:stop]
            degrees.append(degrees[-1][..., parents] * line[..., columns])
        return torch.cat(degrees, -1)

    def features(self, series: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """(time, channels) to (time - warmup, out_features), stored by column as LAPACK likes."""
        self._require_shape(series.shape)
        out = np.empty((self.out_features, len(series) - self.warmup)) if out is None else out.T
        columns = np.ascontiguousarray(series.T, dtype=np.float64)
        fill_features(columns, self.table.parent, self.table.channel, self.table.lag, out)
        return out.T

    def evaluate(self, series: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`features(series) @ weights`, for (out_features, outputs), with no feature matrix."""
        self._require_shape(series.shape)
        if weights.ndim != 2 or len(weights) != self.out_features:
            raise InputError(f"Weights need shape ({self.out_features}, outputs): {weights.shape}.")
        samples = np.ascontiguousarray(series, dtype=np.float64)
        by_output = np.ascontiguousarray(weights.T, dtype=np.float64)
        out = np.empty((len(samples) - self.warmup, len(by_output)))
        table = self.table

        def work(start: int, stop: int) -> None:
            rows = samples[start : stop + self.warmup]
            run_open_loop(
                rows, by_output, table.families, table.channel, table.lag, out[start:stop]
            )

        in_parallel(work, len(out), grain=1 + 4_000_000 // weights.size)
        return out

    def feature_names(self, channel_names: Sequence[str] | None = None) -> list[str]:
        """Each feature in words, such as `x[t]^2 y[t-1]`."""
        names = channel_names or [f"u{channel}" for channel in range(self.channels)]
        table = self.table
        powers: list[Counter[str]] = [Counter()]
        for parent, channel, lag in zip(
            *(a[1:] for a in (table.parent, table.channel, table.lag)), strict=True
        ):
            powers.append(powers[parent] + Counter([f"{names[channel]}[t{-lag or ''}]"]))
        return [
            " ".join(name + (f"^{power}" if power > 1 else "") for name, power in own.items())
            or "1"
            for own in powers
        ]


@lru_cache(maxsize=256)
def _by_degree(table: MonomialTable, channels: int) -> tuple[Any, ...]:
    """Where each degree ends; the (lag, channel) of each tap; each feature's parent and tap."""
    ends = np.cumsum(np.bincount(table.degree)).tolist()
    taps, line = slice(1, ends[1]), table.lag * channels + table.channel
    # A parent is counted from the first feature of its own degree.
    parent = table.parent - np.array([0, 0, *ends])[table.degree]
    pairs = np.array([table.lag[taps], table.channel[taps]], np.int64)
    return ends, pairs, parent, np.searchsorted(line[taps], line)


class NGRC(PolynomialReservoir):
    """Monomials up to `order` (p) of `delays` (k) samples, `stride` (s) rows apart.

    `delays` counts the current sample. `memory` adds that many consecutive samples as linear
    features alone: a long linear memory beside a short nonlinear one. Both may differ by channel.
    """

    def __init__(
        self,
        channels: int,
        delays: int | Sequence[int] = 2,
        stride: int = 1,
        order: int = 2,
        memory: int | Sequence[int] = 0,
    ) -> None:
        channels = whole("channels", channels, 1, MAX_FEATURES)
        block = Block.evenly(channels, delays, stride, order)
        super().__init__([block, Block.evenly(channels, memory)])
        self.delays, self.stride, self.order, self.memory = delays, stride, order, memory


class MNGRC(PolynomialReservoir):
    """One NGRC block for each of `strides`, side by side; what they share is kept once.

    `delays` and `order` are shared, or given for each block. `memory` is as in `NGRC`.
    """

    def __init__(
        self,
        channels: int,
        delays: int | Sequence[int] = 2,
        strides: Sequence[int] = (1, 2),
        order: int | Sequence[int] = 2,
        memory: int | Sequence[int] = 0,
    ) -> None:
        channels = whole("channels", channels, 1, MAX_FEATURES)
        counts = one_each("delays", delays, len(strides), of="stride")
        orders = one_each("order", order, len(strides), of="stride")
        blocks = [Block.evenly(channels, *own) for own in zip(counts, strides, orders, strict=True)]
        super().__init__([*blocks, Block.evenly(channels, memory)])
        self.delays, self.strides, self.order, self.memory = delays, strides, order, memory
