"""Ridge regression on a reservoir's features: accumulating rows, and which ridges to try."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from torchres.checkpoints.description import Serialiser
from torchres.checkpoints.size_guard import require_shapes
from torchres.models.series.splits import Piece, chunks
from torchres.nn.reservoir import Reservoir
from torchres.nn.ridge import RidgeReadout, RidgeStatistics

# Normal equations lose about 1e-15 a row of features near 1; a ridge far above that hides the loss.
_SAFE_RIDGE_PER_ROW = 1e-13

SAVED_STATISTICS = Serialiser(RidgeStatistics, "features matrix exact rows")

Examples = Callable[[Piece], tuple[np.ndarray, np.ndarray, np.ndarray | slice]]
"""For a piece: the reservoir's input, warm-up included; the targets; and which rows count."""


def needs_qr(ridge: float, rows: int, size: float = 1.0) -> bool:
    """Whether the normal equations would lose too much, for squared features of this `size`."""
    return bool(ridge < _SAFE_RIDGE_PER_ROW * rows * size)


def ridge_path(decades: Sequence[int], rows: int, exact: bool) -> np.ndarray:
    """Ridges of ten to minus these `decades` for each row; unless `exact`, the safe ones alone."""
    per_row = 10.0 ** -np.array(decades)
    return per_row[exact | (per_row > _SAFE_RIDGE_PER_ROW / 2)] * rows


def all_but(parts: Sequence[RidgeStatistics], held_out: int | None) -> RidgeStatistics:
    return RidgeStatistics.merged(part for k, part in enumerate(parts) if k != held_out)


def accumulate(
    reservoir: Reservoir,
    examples: Examples,
    pieces: Sequence[Piece],
    outputs: int,
    exact: bool,
    gpu: torch.device | None = None,
    unused: Sequence[int] = (),
) -> RidgeStatistics:
    """What a ridge solve needs of `pieces`, with a few rows of features at a time.

    On the CPU, the features numbered `unused` are taken for zero, and so get no weight.
    """
    size, statistics = (
        reservoir.out_features,
        RidgeStatistics.empty(reservoir.out_features, outputs, exact),
    )
    for chunk in chunks(pieces, statistics.block_rows * (16 if gpu else 1)):
        series, targets, kept = examples(chunk)
        if gpu:
            statistics.add(reservoir.to(gpu)(torch.from_numpy(series).to(gpu))[kept], targets[kept])
            continue
        block = np.empty((chunk.rows, size + outputs), order="F")
        reservoir.features(series, out=block[:, :size])
        block[:, size:] = targets
        if unused:
            block[:, list(unused)] = 0
        statistics.add_block(rows := block[kept], len(rows))
    return statistics


def saved_statistics(state: dict[str, Any], readout: RidgeReadout) -> RidgeStatistics:
    """What `SAVED_STATISTICS` wrote, if it belongs to this readout. Those of free runs have all
    its weights for features, and one target."""
    statistics, (features, outputs) = SAVED_STATISTICS.read(state), readout.weight.shape
    targets = {features * outputs: 1, features: outputs}.get(statistics.features, -1)
    require_shapes(statistics, matrix=(statistics.features + targets,) * 2)
    return statistics
