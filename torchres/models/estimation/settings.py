"""A `StateEstimator`'s arguments, checked and in their plain types."""

from typing import Any

import numpy as np

from torchres.checks import not_negative, one_of, whole
from torchres.errors import InputError
from torchres.models.estimation.trees import TREE_INPUTS
from torchres.models.series.scaling import SCALINGS
from torchres.nn.monomials import MAX_ORDER
from torchres.nn.reservoir import Reservoir

METHODS = ("auto", "mngrc", "xgboost", "dual")
MAX_LOOK_AHEAD = 1_000
MAX_DELAYS = 2_500
MAX_HISTORY = 10_000


class EstimatorSettings:
    def __init__(self, **given: Any) -> None:
        def open_or_whole(name: str, most: int) -> int | None:
            return None if given[name] is None else whole(name, given[name], 1, most)

        self.method = one_of("method", given["method"], METHODS)
        self.look_ahead = whole("look_ahead", given["look_ahead"], -MAX_LOOK_AHEAD, MAX_LOOK_AHEAD)
        self.delays, self.order = (
            open_or_whole("delays", MAX_DELAYS),
            open_or_whole("order", MAX_ORDER),
        )
        self.strides = [
            whole("A stride", s, 1, MAX_HISTORY) for s in _listed(given["strides"])
        ] or None
        self.ridge = None if given["ridge"] is None else not_negative("ridge", given["ridge"])
        self.max_history = whole("max_history", given["max_history"], 0, MAX_HISTORY)
        self.trees_on = one_of("trees_on", given["trees_on"], TREE_INPUTS)
        self.trees, self.depth = (
            open_or_whole("trees", 10_000),
            whole("depth", given["depth"], 1, 20),
        )
        self.through = _listed(given["through"])
        if self.through and self.method != "dual":
            raise InputError('through belongs to the dual path: add method="dual".')
        self.reservoir = given["reservoir"]
        if not isinstance(self.reservoir, Reservoir | None):
            one_of("reservoir", self.reservoir, ["esn"])
        elif self.reservoir is not None and self.reservoir.warmup < self.look_ahead:
            raise InputError(
                f"The reservoir's warmup must be at least look_ahead, {self.look_ahead}."
            )
        if self.reservoir is not None and (self.delays or self.strides or self.order):
            raise InputError(
                "delays, strides and order are the MNGRC's: leave them or reservoir out."
            )
        self.scaling = one_of("scaling", given["scaling"], SCALINGS)
        self.seed = whole("seed", given["seed"], 0, 2**62)


def _listed(value: Any) -> list[Any]:
    return [] if value is None else np.atleast_1d(np.array(value, object)).tolist()
