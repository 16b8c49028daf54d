"""The XGBoost stage, and what its trees are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import nn

from torchres.checkpoints.description import Serialiser
from torchres.errors import InputError
from torchres.models.estimation.stage import Stage, last, side_by_side
from torchres.models.series.splits import Piece, after, chunks, count_rows
from torchres.models.series.stretches import Stretches
from torchres.progress import progress

TREE_INPUTS = ("residual", "delays", "features")
# The rows of MNGRC's own estimate, before the current one, that trees on its residual see.
ESTIMATE_HISTORY = 15
_CHUNK_ROWS = 16_384
_BINS = 128
#: Every target has trees of its own, so if each saw every target's estimate the cost would be square.
FEW_TARGETS = 8


@dataclass(frozen=True)
class TreeSettings:
    """`inputs` is one of `TREE_INPUTS`; `centre` and `history` are as in `LayoutSpace`."""

    inputs: str
    centre: int
    history: int
    count: int
    depth: int
    seed: int


SAVED_TREE_SETTINGS = Serialiser(TreeSettings, "inputs centre history count depth seed")


class Trees(nn.Module):
    """Gradient-boosted trees, which need a `Stage` unless they work on delays alone."""

    def __init__(self, settings: TreeSettings) -> None:
        super().__init__()
        self.settings = settings
        self.booster: Any = None
        self._shown: int | None = FEW_TARGETS

    def warmup(self, readout: Stage | None) -> int:
        history = self.settings.history
        own = self.settings.centre + sum(_widths(history))
        if readout is None:
            return own
        if self.settings.inputs == "features":
            return readout.warmup
        return max(own, readout.warmup + sum(_widths(min(ESTIMATE_HISTORY, history))))

    def fit(
        self,
        data: Stretches,
        pieces: Sequence[Piece],
        readout: Stage | None,
        most_rows: int,
        threads: int,
    ) -> "Trees":
        """Grow the trees on at most `most_rows` rows, evenly spaced."""
        import xgboost

        warmup = self.warmup(readout)
        pieces = after(pieces, warmup)
        every = ceil(count_rows(pieces) / most_rows)
        columns, labels = [], []
        for chunk in chunks(pieces, _CHUNK_ROWS):
            shown, start = self._view(data.inputs(chunk, warmup), readout)
            columns.append(shown[::every].astype(np.float32))
            labels.append((data.targets(chunk) - start)[::every])
        # XGBoost ignores gains under a fixed threshold, so small residuals are magnified.
        label = np.concatenate(labels)
        scale = float(label.std()) or 1.0
        table = xgboost.QuantileDMatrix(
            np.concatenate(columns), label / scale, max_bin=_BINS, nthread=threads
        )
        options = {"eta": 0.15, "colsample_bynode": 0.5, "max_bin": _BINS, "nthread": threads}
        options |= {"max_depth": self.settings.depth, "seed": self.settings.seed}
        self.booster = xgboost.Booster(options, [table])
        for count in progress(range(self.settings.count), "Growing trees"):
            self.booster.update(table, count)
        self.booster = self.booster.reset()
        self.booster.set_attr(scale=repr(scale), shown=str(self._shown))
        return self

    def estimate(self, inputs: np.ndarray, readout: Stage | None, count: int = 0) -> np.ndarray:
        """The estimate of the first `count` trees, or of all."""
        warmup, scale = self.warmup(readout), float(self.booster.attr("scale"))
        parts = []
        for first in range(0, len(inputs) - warmup, _CHUNK_ROWS):
            shown, start = self._view(inputs[first : first + _CHUNK_ROWS + warmup], readout)
            if shown.shape[1] != self.booster.num_features():
                raise InputError("These trees were grown with other settings than the model has.")
            leaves = self.booster.inplace_predict(shown, iteration_range=(0, count))
            parts.append(start + scale * leaves.reshape(len(shown), -1).astype(np.float64))
        return np.concatenate(parts)

    def _view(self, inputs: np.ndarray, readout: Stage | None) -> tuple[np.ndarray, Any]:
        """The trees' columns, and the estimate that they start from."""
        centre, history = self.settings.centre, self.settings.history
        if readout is None:
            return _summaries(inputs, centre, history), 0.0
        if self.settings.inputs == "features":
            return readout.reservoir.features(inputs)[:, 1:], 0.0
        start = readout.estimate(inputs)
        few = start[:, evenly_spaced(start.shape[1], self._shown)]
        recent = _summaries(few, 0, min(ESTIMATE_HISTORY, history))
        # How far the estimate stands from its own recent means: in a quiet stretch, its noise.
        means = recent.reshape(len(recent), -1, few.shape[1])[:, ::2]
        jitter = (means[:, :1] - means[:, 1:]).reshape(len(recent), -1)
        shown = side_by_side(_summaries(inputs, centre, history), recent, jitter)
        return shown, last(start, len(shown))

    def get_extra_state(self) -> torch.Tensor:
        return torch.frombuffer(self.booster.save_raw("ubj"), dtype=torch.uint8)

    def set_extra_state(self, state: torch.Tensor) -> None:
        import xgboost

        self.booster = xgboost.Booster(model_file=bytearray(state.cpu().numpy()))
        self._shown = int(self.booster.attr("shown") or 0) or None
        self.booster.set_param("nthread", torch.get_num_threads())

    def __str__(self) -> str:
        source = {"residual": "its residual", "features": "its features", "delays": "delays"}
        return f"{self.settings.count} XGBoost trees on {source[self.settings.inputs]}"


def evenly_spaced(count: int, most: int | None) -> list[int]:
    """At most so many of `range(count)`."""
    kept = min(count, most or count)
    return [k * count // kept for k in range(kept)]


def _widths(history: int) -> list[int]:
    """Doubling widths, of which two windows fit in `history` rows and the current one."""
    return [2**k for k in range((history + 1).bit_length() - 1)]


def _summaries(series: np.ndarray, centre: int, history: int) -> np.ndarray:
    """The delay line as means over windows of doubling width, and steps between such windows.

    A tree splits on one column at a time, so it can neither average noise nor take a difference.
    """
    if not history:
        return series[: len(series) - centre]
    widths = _widths(history)
    rows = len(series) - centre - sum(widths)

    def back(means: np.ndarray, lag: int) -> np.ndarray:
        return last(means[: len(means) - lag], rows)

    columns, means = [], series
    for width in widths:
        here = back(means, centre)
        columns += [here, here - back(means, centre + width)]
        if width <= centre:
            ahead = back(means, centre - width)
            columns += [ahead, ahead - here]
        means = (means[width:] + means[:-width]) / 2
    return np.hstack(columns)
