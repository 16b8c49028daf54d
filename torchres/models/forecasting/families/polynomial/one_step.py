"""The ridge regression of each row on the monomials of the rows before it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from torchres.models.forecasting.training_data import UNBOUNDED, TrainingData
from torchres.models.series.ridge_path import accumulate
from torchres.models.series.splits import Piece, after
from torchres.nn.monomials import MonomialTable, monomial_table
from torchres.nn.ngrc import PolynomialReservoir
from torchres.nn.ridge import RidgeStatistics

from .closed_loop import ClosedLoop
from .settings import Settings

# Shared by all shards, and never moved or traced.
_on_cpu = lru_cache(maxsize=16)(PolynomialReservoir)


def table(settings: Settings, data: TrainingData) -> MonomialTable:
    return monomial_table(settings.blocks(data.outputs, data.drives))


def statistics(
    settings: Settings, data: TrainingData, pieces: Sequence[Piece], exact: bool
) -> RidgeStatistics:
    """For predicting each row of `pieces` that has a full delay line."""
    blocks = settings.blocks(data.outputs, data.drives)
    reservoir = _on_cpu(blocks)
    outputs, warmup = data.outputs, reservoir.warmup

    def examples(piece: Piece) -> tuple[np.ndarray, np.ndarray, np.ndarray | slice]:
        columns = data.columns(piece, warmup)
        targets = columns[:outputs, warmup:].copy()
        kept: np.ndarray | slice = slice(None)
        if settings.saturate:
            # A row on a plateau only says that the unclipped value lay beyond it.
            low, high = data.bounds[:, :, None]
            kept = ((low < targets) & (targets < high)).all(0)
        if settings.noise:
            random = np.random.default_rng([data.seed, piece.stretch, piece.start])
            columns[:outputs] += random.normal(0, settings.noise, columns[:outputs].shape)
        if settings.target == "increment":
            targets -= columns[:outputs, warmup - 1 : -1]
        return columns.T, targets.T, kept

    gpu = data.gpu_for(reservoir.out_features)
    reservoir = PolynomialReservoir(blocks) if gpu else reservoir
    return accumulate(reservoir, examples, after(pieces, warmup), outputs, exact, gpu)


def loop(settings: Settings, data: TrainingData, fitted: np.ndarray) -> ClosedLoop:
    """The closed loop of the weights `fitted` to this target."""
    weights, monomials = np.array(fitted, order="C"), table(settings, data)
    if settings.target == "increment":
        outputs = np.arange(data.outputs)
        weights[monomials.position(0, lag=1) + outputs, outputs] += 1
    unbounded = np.repeat(UNBOUNDED, data.outputs, 1)
    return ClosedLoop(monomials, weights, data.bounds if settings.saturate else unbounded)
