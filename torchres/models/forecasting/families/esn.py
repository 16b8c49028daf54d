"""An echo state network under a ridge readout, which is fed the series and the drive."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torchres.checkpoints.description import Serialiser
from torchres.checks import not_negative, whole
from torchres.compiled import on_threads
from torchres.dynamics.system import as_array
from torchres.models.forecasting.family import Family
from torchres.models.forecasting.report import Report
from torchres.models.forecasting.rule import Rule
from torchres.models.forecasting.system import LearnedMap, Trained
from torchres.models.forecasting.training_data import TrainingData
from torchres.models.forecasting.validation import Candidate, Validation
from torchres.models.series.ridge_path import (
    SAVED_STATISTICS,
    accumulate,
    all_but,
    needs_qr,
    ridge_path,
    saved_statistics,
)
from torchres.models.series.splits import Piece, after, shards
from torchres.nn.esn import ESN, SEARCHED
from torchres.nn.ridge import RidgeReadout, RidgeStatistics
from torchres.progress import progress

_RIDGE_DECADES = (3, 5, 7, 9, 11, 13)
_NEURONS, _ROWS_PER_NEURON = 300, 5


@dataclass(frozen=True)
class ESNSettings:
    neurons: int
    spectral_radius: float
    leak: float
    input_scale: float
    history: int
    seed: int
    ridge: float = 0.0

    def reservoir(self, channels: int) -> ESN:
        sizes = self.neurons, self.spectral_radius, self.leak, self.input_scale
        return ESN(channels, *sizes, warmup=self.history - 1, seed=self.seed)

    def __str__(self) -> str:
        shown = (f"{name}={value:.5g}" for name, value in vars(self).items() if name != "seed")
        return ", ".join(["family='esn'", *shown])


class ESNRule(Rule):
    """Its state is the latest row, and then the neurons that gave it."""

    statistics: RidgeStatistics

    def __init__(self, settings: ESNSettings, outputs: int, drives: int) -> None:
        super().__init__(settings, outputs, drives)
        self.reservoir = settings.reservoir(outputs + drives)
        self.readout = RidgeReadout(self.reservoir.out_features, outputs, settings.ridge, False)

    def start(self, history: Tensor) -> Tensor:
        inputs = torch.cat(
            [history[..., :-1, : self.outputs], history[..., 1:, self.outputs :]], -1
        )
        return torch.cat(
            [history[..., -1, : self.outputs], self.reservoir.states(inputs)[..., -1, :]], -1
        )

    def step(self, state: Tensor, drive: Tensor) -> tuple[Tensor, Tensor]:
        inputs = torch.cat([state[..., : self.outputs], drive], -1)
        neurons = self.reservoir.step(state[..., self.outputs :], inputs)
        row = self.readout(torch.cat([torch.ones_like(inputs[..., :1]), inputs, neurons], -1))
        return torch.cat([row, neurons], -1), row

    def rows(self, history: np.ndarray, drive: np.ndarray) -> np.ndarray:
        span, outputs, steps = self.settings.history, self.outputs, drive.shape[1]
        inputs = np.zeros((len(history), span + steps, history.shape[2]))
        inputs[:, :span, :outputs] = history[:, -span:, :outputs]
        inputs[:, :-1, outputs:] = np.hstack([history[:, -span:, outputs:][:, 1:], drive])
        return self.reservoir.read_out(
            inputs[:, :-1], as_array(self.readout.weight), steps, outputs
        )

    def as_system(self, trained: Trained) -> LearnedMap:
        system = LearnedMap(trained, hidden=self.state_after(trained)[self.outputs :])
        self.reservoir.equip(system, as_array(self.readout.weight), np.array(trained.scaling[:2]))
        return system

    def get_extra_state(self) -> dict[str, Any]:
        return SAVED_STATISTICS.write(self.statistics)

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.statistics = saved_statistics(state, self.readout)


class ESNFamily(Family):
    """`Forecaster(family="esn")`, with some of its settings given. The rest are searched.

    The first four are those of `torchres.nn.ESN`. `history` is the rows that a forecast starts
    from, which wash out the network's state of rest. With all six given, nothing is searched.
    """

    rule = ESNRule
    saved_settings = Serialiser(
        ESNSettings, "neurons spectral_radius leak input_scale history seed ridge"
    )

    def __init__(
        self,
        neurons: int | None = None,
        spectral_radius: float | None = None,
        leak: float | None = None,
        input_scale: float | None = None,
        history: int | None = None,
        ridge: float | None = None,
    ) -> None:
        self.neurons = None if neurons is None else whole("neurons", neurons)
        self.history = None if history is None else whole("history", history)
        self.spectral_radius, self.leak, self.input_scale, self.ridge = (
            None if value is None else not_negative(name, value)
            for name, value in zip(
                (*SEARCHED, "ridge"), (spectral_radius, leak, input_scale, ridge), strict=True
            )
        )

    def least_history(self, data: TrainingData) -> int:
        return self.history or 1

    def settled(self, data: TrainingData) -> ESNSettings | None:
        return None if None in vars(self).values() else ESNSettings(**vars(self), seed=data.seed)

    def candidates(self, data: TrainingData, history: int) -> Iterator[ESNSettings]:
        """Each reservoir. Its ridges are tried together, from one pass over the rows."""
        neurons = self.neurons or min(_NEURONS, max(data.rows // _ROWS_PER_NEURON, 8))
        given = (getattr(self, name) for name in SEARCHED)
        choices = (
            usual if own is None else [own]
            for own, usual in zip(given, SEARCHED.values(), strict=True)
        )
        for radius, leak, scale in product(*choices):
            yield ESNSettings(neurons, radius, leak, scale, self.history or history, data.seed)

    def search(self, validation: Validation) -> Sequence[Candidate]:
        data, found = validation.data, []
        path = (
            [self.ridge]
            if self.ridge is not None
            else ridge_path(_RIDGE_DECADES, data.rows, False).tolist()
        )
        for settings in progress(
            list(self.candidates(data, validation.history)), "Choosing settings"
        ):
            least = replace(settings, ridge=min(path))
            folds = on_threads(partial(self.accumulate, least, data), validation.folds)
            turns = [all_but(folds, fold) for fold in validation.held_out]
            scored = []
            for ridge in path:
                rules = [
                    self.solve(replace(settings, ridge=ridge * own.rows / data.rows), data, own)
                    for own in turns
                ]
                for rule in rules:
                    del rule.statistics  # Each is a square of the features, and no run needs it.
                scored.append(
                    Candidate(replace(settings, ridge=ridge), validation.score(rules), rules)
                )
            for own in scored:
                own.ridge_path = sorted((each.settings.ridge, each.score) for each in scored)
            found += scored
        return validation.ranked(found)

    def shards(self, settings: ESNSettings, data: TrainingData) -> list[list[Piece]]:
        return shards(data.whole, settings.neurons)

    def accumulate(
        self, settings: ESNSettings, data: TrainingData, pieces: Sequence[Piece]
    ) -> RidgeStatistics:
        outputs, span = data.outputs, settings.history

        def examples(piece: Piece) -> tuple[np.ndarray, np.ndarray, slice]:
            series, drive = np.hsplit(data.columns(piece, span).T, [outputs])
            return (
                np.hstack([series[:-1], drive[1:]]),
                np.diff(series[span - 1 :], axis=0),
                slice(None),
            )

        reservoir, exact = (
            settings.reservoir(outputs + data.drives),
            needs_qr(settings.ridge, data.rows, 0.5),
        )
        return accumulate(reservoir, examples, after(pieces, span), outputs, exact)

    def solve(
        self, settings: ESNSettings, data: TrainingData, statistics: RidgeStatistics
    ) -> ESNRule:
        rule = ESNRule(settings, data.outputs, data.drives)
        # What was fitted is the increment.
        rule.readout.solve(statistics).weight[1 : 1 + data.outputs] += torch.eye(data.outputs)
        rule.statistics = statistics
        return rule

    def updated(self, rule: Any, data: TrainingData, report: Report | None) -> ESNRule:
        settings = rule.settings
        merged = rule.statistics + self.accumulate(settings, data, data.whole)
        growth = merged.rows / rule.statistics.rows if self.ridge is None else 1
        return self.solve(replace(settings, ridge=settings.ridge * growth), data, merged)


FAMILY = ESNFamily
