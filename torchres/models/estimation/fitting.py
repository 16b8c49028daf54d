"""Fitting an estimator: select, accumulate, merge, solve."""

from collections.abc import Callable, Sequence
from copy import copy

import numpy as np
import torch

from torchres.models.estimation.choice import Choice, choose
from torchres.models.estimation.pipeline import Pipeline
from torchres.models.estimation.settings import EstimatorSettings
from torchres.models.estimation.stage import count_levels, redundant_features
from torchres.models.estimation.trees import FEW_TARGETS, Trees, evenly_spaced
from torchres.models.series.ridge_path import accumulate, all_but, needs_qr
from torchres.models.series.scaling import Scaling, scaling_of
from torchres.models.series.splits import Piece, after, shards
from torchres.models.series.stretches import Stretch, Stretches
from torchres.nn.ridge import RidgeStatistics

_TREE_ROWS = 200_000


class EstimatorFit:
    """A closed-form job. The stages before the dual path's last estimate the targets `through`.

    The first readout is accumulated in shards. Trees cannot be, so every process grows the same.
    `keep` takes the stages, the scaling, and each method's validation RMSE by target.
    """

    def __init__(
        self,
        given: EstimatorSettings,
        stretches: Sequence[Stretch],
        through: list[int],
        keep: Callable[[Pipeline, Scaling, dict[str, dict[int, float]]], None],
    ) -> None:
        self.given, self.through, self.keep = given, through, keep
        scaling, shifted = scaling_of(stretches, given.scaling), [*map(self._shifted, stretches)]
        self.data = Stretches(shifted, scaling)
        self.first_data = self.data.of_targets(through)
        self.levels = count_levels([inputs for _, inputs in shifted])

    def _shifted(self, stretch: Stretch) -> Stretch:
        """Look-ahead is a delay of the targets. Those that it wraps round are never predicted."""
        (targets, inputs), ahead = stretch, self.given.look_ahead
        return (
            (np.roll(targets, ahead, 0), inputs)
            if ahead > 0
            else (targets[-ahead:], inputs[: ahead or None])
        )

    def select(self) -> Choice:
        given, data, pilot = self.given, self.data, None
        if given.method == "auto" and data.outputs > FEW_TARGETS:
            # A sample of the targets shows whether trees are worth growing for all of them. The dual
            # path is not tried, since its readout would have every target for an input.
            few = data.of_targets(evenly_spaced(data.outputs, FEW_TARGETS))
            given, pilot = copy(given), choose(given, few, few).trees
            given.method = "xgboost" if pilot else "mngrc"
        return choose(given, data, self.first_data, pilot)

    def shards(self, choice: Choice) -> list[list[Piece]]:
        return shards(self.data.whole, choice.first.reservoir.out_features if choice.first else 1)

    def accumulate(self, choice: Choice, shard: Sequence[Piece]) -> RidgeStatistics:
        if choice.first is None:
            return RidgeStatistics.empty(0, 1, exact=False)
        data, reservoir = self.first_data, choice.first.reservoir
        return accumulate(
            reservoir,
            lambda piece: (data.inputs(piece, reservoir.warmup), data.targets(piece), slice(None)),
            after(shard, reservoir.warmup),
            data.outputs,
            needs_qr(choice.first.ridges.min(), data.rows, 0.5),
            unused=redundant_features(reservoir, self.levels),
        )

    def solve(self, choice: Choice, statistics: RidgeStatistics) -> None:
        first = choice.first.fitted(statistics) if choice.first else None
        trees, data = None, self.first_data
        if choice.trees:
            trees = Trees(choice.trees.settings)
            trees.fit(data, data.whole, first, _TREE_ROWS, torch.get_num_threads())
        second = (
            choice.second.fitted(all_but(choice.second.by_fold, None)) if choice.second else None
        )
        scaling, errors = self.data.scaling, {}
        for method, own in choice.errors.items():
            columns = list(range(len(own))) if method == "dual" else self.through
            rmse = own * (scaling.scale[columns] * choice.spread[columns])
            errors[method] = dict(zip(columns, rmse.tolist(), strict=True))
        self.keep(Pipeline(first, trees, second), scaling, errors)
