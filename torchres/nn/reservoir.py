"""What turns a sampled series into features for a linear readout."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from torchres.errors import InputError


class Reservoir(nn.Module):
    """`forward` takes (..., time, channels) to (..., time - warmup, out_features): no padding.

    The first feature is the constant 1. `forward` is differentiable and runs on any device. A
    subclass may replace `features` and `evaluate`, which work on arrays, with compiled loops.
    """

    channels: int
    out_features: int
    warmup: int

    @torch.no_grad()
    def features(self, series: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """`forward` for (time, channels), written into `out` if that is given."""
        return np.positive(self(torch.tensor(series)).numpy(), out=out)

    def evaluate(self, series: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`features(series) @ weights`, for (out_features, outputs)."""
        return self.features(series) @ weights

    def extra_repr(self) -> str:
        return f"channels={self.channels}, out_features={self.out_features}, warmup={self.warmup}"

    def _require_shape(self, shape: Sequence[int]) -> None:
        if len(shape) < 2 or shape[-1] != self.channels:
            raise InputError(f"The reservoir takes (time, {self.channels}), not {tuple(shape)}.")
        if shape[-2] <= self.warmup:
            raise InputError(f"The reservoir needs {self.warmup + 1} rows, but got {shape[-2]}.")
