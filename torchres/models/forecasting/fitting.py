"""Fitting a forecaster of any family: select, accumulate, merge, solve."""

from collections.abc import Callable
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from torchres.models.forecasting.family import Family
from torchres.models.forecasting.report import Report
from torchres.models.forecasting.rule import Rule
from torchres.models.forecasting.training_data import TrainingData
from torchres.models.forecasting.validation import Candidate, Validation
from torchres.models.series.splits import Piece
from torchres.training.closed_form import accumulate_all

# Near neighbours fail alike, so the fallbacks are taken ever further down the ranking.
_FINALISTS = (0, 1, 2, 4, 7, 11, 16, 23, 32, 45)


class ForecasterFit:
    """A closed-form job. A choice is a list of candidates, best first; `keep` takes the result."""

    def __init__(
        self,
        family: Family,
        data: TrainingData,
        max_history: int,
        keep: Callable[[Rule, Report | None], None],
    ) -> None:
        self.family, self.data, self.max_history, self.keep = family, data, max_history, keep
        self.least_history = family.least_history(data)
        data.require_history(self.least_history)

    @cached_property
    def validation(self) -> Validation:
        return Validation(self.data, self.max_history, self.least_history)

    def select(self) -> list[Candidate]:
        if settings := self.family.settled(self.data):
            return [Candidate(settings)]
        best, *others = self.family.search(self.validation)
        # A model that forecasts nothing is no cure for one that diverges once in a while.
        stable = [best, *(own for own in others if own.stable and own.score < best.score / 2)]
        return [stable[k] for k in sorted({min(k, len(stable) - 1) for k in _FINALISTS})]

    def shards(self, choice: list[Candidate]) -> list[list[Piece]]:
        return self.family.shards(choice[0].settings, self.data)

    def accumulate(self, choice: list[Candidate], shard: list[Piece]) -> Any:
        return self.family.accumulate(choice[0].settings, self.data, shard)

    def solve(self, choice: list[Candidate], statistics: Any) -> None:
        """Fit the best candidate to all rows. If that proves unstable, go on to the next."""
        if not choice[0].loops:
            return self.keep(self.family.solve(choice[0].settings, self.data, statistics), None)
        fallbacks = (self._final(own, accumulate_all(self, [own])) for own in choice[1:])
        first = self._final(choice[0], statistics)
        return self.keep(*next((own for own in chain([first], fallbacks) if own[1].stable), first))

    def _final(self, candidate: Candidate, statistics: Any) -> tuple[Rule, Report]:
        validation = self.validation
        rule = self.family.solve(candidate.settings, self.data, statistics)
        rule = self.family.refined(rule, candidate, validation)
        return rule, Report(
            *validation.describe(candidate.loops),
            [(ridge, float(np.exp(score))) for ridge, score in candidate.ridge_path],
            validation.is_stable(rule, thorough=True),
            candidate.refinements,
            candidate.run_steps,
            validation.spread.tolist(),
        )
