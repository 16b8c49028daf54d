"""A fitted polynomial, whose state is its delay line."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from torchres.models.forecasting.rule import Rule
from torchres.models.forecasting.system import LearnedMap, Trained
from torchres.models.series.ridge_path import SAVED_STATISTICS, saved_statistics
from torchres.nn.ngrc import PolynomialReservoir
from torchres.nn.ridge import RidgeReadout, RidgeStatistics

from .closed_loop import ClosedLoop
from .settings import Settings
from .system_step import advance, depth_first


class PolynomialRule(Rule):
    """The `reservoir` is over the series and then the drive, with lags from the predicted row."""

    bounds: Tensor
    statistics: RidgeStatistics
    """What an update builds on: of the one-step fit or, once refined, of the free runs."""

    def __init__(self, settings: Settings, outputs: int, drives: int) -> None:
        super().__init__(settings, outputs, drives)
        self.is_linear = settings.order == 1
        self.reservoir = PolynomialReservoir(settings.blocks(outputs, drives))
        self.readout = RidgeReadout(self.reservoir.out_features, outputs, settings.ridge, False)
        self.register_buffer("bounds", self.readout.weight.new_empty(2, outputs))

    def adopt(self, loop: ClosedLoop, statistics: RidgeStatistics) -> Self:
        self.readout.weight.detach().copy_(torch.from_numpy(loop.weights))
        self.bounds.copy_(torch.from_numpy(loop.bounds))
        self.statistics = statistics
        return self

    @property
    def loop(self) -> ClosedLoop:
        weights, bounds = (own.numpy(force=True) for own in (self.readout.weight, self.bounds))
        return ClosedLoop(
            self.reservoir.table, np.asarray(weights, float), np.asarray(bounds, float)
        )

    def start(self, history: Tensor) -> Tensor:
        return history

    def step(self, state: Tensor, drive: Tensor) -> tuple[Tensor, Tensor]:
        def with_drive(row: Tensor) -> Tensor:
            return torch.cat([row, drive.unsqueeze(-2)], -1) if self.drives else row

        # No feature reads the outputs at lag 0, so any values can stand in for them.
        window = torch.cat(
            [state, with_drive(state.new_zeros(*state.shape[:-2], 1, self.outputs))], -2
        )
        row = self.readout(self.reservoir(window)).clamp(*self.bounds)
        return torch.cat([state[..., 1:, :], with_drive(row)], -2), row.squeeze(-2)

    def run(self, history: np.ndarray, drive: np.ndarray, every: int = 1, units: Any = None) -> Any:
        return self.loop.run(history, drive, every, units)

    def as_system(self, trained: Trained) -> LearnedMap:
        loop, table, outputs = self.loop, self.reservoir.table, self.outputs
        rows = max(int(table.lag[table.channel < outputs].max()), 1)
        # A constant drive is the same variable at every lag.
        shifts = np.where(table.channel >= outputs, rows - 1, table.lag - 1) * outputs
        variables = np.append(np.tile(np.arange(outputs), rows), outputs + np.arange(self.drives))
        scaling, system = np.array(trained.scaling[:2])[:, variables], LearnedMap(trained, rows)
        system.set_step(
            advance,
            (*depth_first(table, table.channel + shifts, loop.weights), loop.bounds, scaling),
        )
        return system

    def get_extra_state(self) -> dict[str, Any]:
        return SAVED_STATISTICS.write(self.statistics)

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.statistics = saved_statistics(state, self.readout)
