"""Fitting a polynomial forecaster, with its settings given or searched."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from torchres.errors import InputError
from torchres.models.forecasting.family import Family
from torchres.models.forecasting.report import Report
from torchres.models.forecasting.training_data import TrainingData
from torchres.models.forecasting.validation import Candidate, Validation
from torchres.models.series.ridge_path import needs_qr
from torchres.models.series.splits import Piece, shards
from torchres.nn.monomials import MAX_FEATURES
from torchres.nn.ridge import RidgeStatistics

from . import one_step
from .refinement import FreeRuns
from .rule import PolynomialRule
from .saturation import pressed_bounds, unpassed_bounds
from .search import Search
from .settings import SAVED_SETTINGS, Settings, checked

_MOST_WEIGHTS = 2_000_000


class PolynomialFamily(Family):
    """`given` holds the settings that the user fixed."""

    rule, saved_settings = PolynomialRule, SAVED_SETTINGS

    def __init__(self, refine: bool | None = None, **given: Any) -> None:
        self.given = {name: checked(name, value) for name, value in given.items()}
        self.is_fixed = {"delays", "order", "ridge"} <= given.keys()
        self.refine = not self.is_fixed if refine is None else refine

    def _least(self, data: TrainingData) -> Settings:
        least = Settings(**self.given)
        if not (self.is_fixed and data.drives) or "drive_lags" in self.given:
            return least
        # The drive may act at once, or with any delay that the series has.
        lags = {1 + k * stride for k in range(least.delays) for stride in least.strides}
        return replace(least, drive_lags=(0, *sorted(lags)))

    def least_history(self, data: TrainingData) -> int:
        least = self._least(data)
        if not data.drives and (least.drive_lags or least.drive_memory):
            raise InputError("drive_lags and drive_memory need a drive: pass drive=.")
        # The search keeps statistics for every fold, and so takes more memory for a feature.
        features, most = len(one_step.table(least, data)), MAX_FEATURES // (2 - self.is_fixed)
        if features > most or features * data.outputs > _MOST_WEIGHTS:
            raise InputError(
                f"{features:,} features for each of {data.outputs:,} channels would not fit in "
                f"memory: the limits are {most:,} features and {_MOST_WEIGHTS:,} weights in all."
            )
        return least.history

    def settled(self, data: TrainingData) -> Settings | None:
        return self._least(data) if self.is_fixed and not self.refine else None

    def search(self, validation: Validation) -> Sequence[Candidate]:
        given = vars(self._least(validation.data)) if self.is_fixed else self.given
        return Search(validation, given, self.refine).ranked()

    def shards(self, settings: Settings, data: TrainingData) -> list[list[Piece]]:
        return shards(data.whole, len(one_step.table(settings, data)))

    def accumulate(self, settings: Settings, data: TrainingData, pieces: Sequence[Piece]) -> Any:
        size = max(1.0, np.abs(data.scaled_extremes).max()) ** (2 * settings.order)
        return one_step.statistics(
            settings, data, pieces, needs_qr(settings.ridge, data.rows, size)
        )

    def solve(self, settings: Settings, data: TrainingData, statistics: RidgeStatistics) -> Any:
        loop = one_step.loop(settings, data, statistics.solve(settings.ridge))
        return PolynomialRule(settings, data.outputs, data.drives).adopt(loop, statistics)

    def refined(self, rule: Any, candidate: Candidate, validation: Validation) -> Any:
        data, history = validation.data, rule.settings.history
        if candidate.refinements:
            runs = FreeRuns(data, data.whole, history, candidate.run_steps, validation.spread)
            rule.adopt(*runs.refined(rule.loop, candidate.refinements))
        if "saturate" not in self.given:
            loop = rule.loop
            rule.adopt(replace(loop, bounds=pressed_bounds(loop, data, history)), rule.statistics)
        return rule

    def updated(self, rule: Any, data: TrainingData, report: Report | None) -> Any:
        settings, loop, earlier = rule.settings, rule.loop, rule.statistics
        loop = replace(loop, bounds=unpassed_bounds(loop.bounds, data))
        data = replace(data, seed=data.seed + earlier.rows, known_bounds=loop.bounds)
        if report and report.refinements:
            steps, spread = (
                int(np.clip(report.run_steps, 1, data.longest - settings.history)),
                report.spread,
            )
            runs = FreeRuns(
                data, data.whole, settings.history, steps, np.array(spread), (loop, earlier)
            )
            return rule.adopt(*runs.refined(loop, report.refinements))
        merged = earlier + one_step.statistics(settings, data, data.whole, earlier.exact)
        if "ridge" not in self.given:
            # What validation chose is a ridge per row: a fixed one would slide towards the cliff.
            settings = replace(settings, ridge=settings.ridge * merged.rows / earlier.rows)
        return self.solve(settings, data, merged)
