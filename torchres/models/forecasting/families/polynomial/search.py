"""Choosing a forecaster's settings by closed-loop validation.

The search climbs from a few delay lines to their neighbours, raises the order of the best, and
refines the most promising. Its budget counts arithmetic and not time, so the data and the seed
alone decide the result.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import log
from typing import Any

import numpy as np

from torchres.models.forecasting.validation import Validation
from torchres.nn.monomials import count_features
from torchres.progress import progress

from .neighbours import neighbours, plain_lines, starting_points
from .settings import Settings
from .trials import Fit, Trials

_HIGHEST_ORDER = 17
_EXPLORED_FEATURES = 260
_MOST_FEATURES = 2000
# The work of each stage on 10,000 rows of a few channels, in the units of `Trials.spent`.
_STAGE_BUDGET = 1.4e9
# One-step errors, in standard deviations: of a fit that cannot be bettered; of one whose delay line
# holds the whole state; and of one so rough that the normal equations lose nothing.
_ROUNDING, _EXACT, _NOISY = 1e-14, 1e-6, 5e-4


class Search:
    """`given` holds the user's settings, which are not searched."""

    def __init__(self, validation: Validation, given: Mapping[str, Any], refine: bool) -> None:
        self.validation, self.given, self.refine = validation, given, refine
        self.trials = Trials(validation, "order" in given, given.get("ridge"))
        self.results: dict[Settings, list[Fit]] = {}
        """Each trial's candidates, under its delay line at the highest order that it had."""
        long = np.clip(validation.rows / 10_000, 1, 2.5)
        wide = np.clip(validation.data.outputs / 4, 1, 5)
        self.budget = _STAGE_BUDGET * float(long * wide)
        self._bar = progress(None, "Choosing settings")

    def ranked(self) -> list[Fit]:
        """Every candidate, best first."""
        with self._bar:
            found = self._with_whole_state()
            if not any(own.is_within(_EXACT) for own in found):
                self._climb()
                found += self._raise_orders() + (self._refine_best() if self.refine else [])
        return sorted([*found, *self._candidates()], key=lambda own: own.rank)

    def _with_whole_state(self) -> list[Fit]:
        """Where one clean row tells the next, all that a model can lack is order."""
        for line in plain_lines(self.validation, self.given):
            self._explore(self._at_most(line, _EXPLORED_FEATURES))
        closest = min(self._candidates(), key=lambda own: own.one_step_error)
        order, error = closest.settings.order, closest.one_step_error
        lower = [own.one_step_error for own in self._candidates() if own.settings.order < order]
        still_falling = error < 0.3 * min(lower, default=0)
        if error > _NOISY and not still_falling:
            return []
        leader = self._leaders()[0]
        if leader.is_within(_ROUNDING):
            return [leader]
        return [leader, *self._raised(closest.settings, self.budget)]

    def _candidates(self) -> Iterator[Fit]:
        return (candidate for trial in self.results.values() for candidate in trial)

    def _leaders(self) -> list[Fit]:
        """The best of each trial, best first."""
        return sorted((trial[0] for trial in self.results.values()), key=lambda own: own.rank)

    def _least_error(self) -> float:
        return min((own.one_step_error for own in self._candidates()), default=0.0)

    def _climb(self) -> None:
        limit = self.trials.spent + self.budget
        for line in starting_points(self._leaders()[0].settings, self.validation, self.given):
            if self.trials.spent < limit:
                self._explore(self._at_most(line, _EXPLORED_FEATURES))
        misses: Counter[frozenset[tuple[str, bool]]] = Counter()
        while self.trials.spent < limit:
            leaders = self._leaders()
            moves = [
                (misses[change] + 1.5 * place, change, top)
                for place, leader in enumerate(leaders[:3])
                for line in neighbours(leader, self.validation, self.given)
                if self._is_open(top := self._at_most(line, _EXPLORED_FEATURES))
                and misses[change := _change(leader.settings, line)] < 3
            ]
            if not moves:
                return
            # A kind of change that has been no use waits until the others have had their turn.
            _, change, top = min(moves, key=lambda move: move[0])
            self._explore(top)
            gain = leaders[0].penalised_score - self._leaders()[0].penalised_score
            misses[change] = 0 if gain > 0.005 else misses[change] + 1

    def _raise_orders(self) -> list[Fit]:
        """Spend what is affordable on the delay lines whose best order was their highest."""
        limit, best, found = self.trials.spent + self.budget, self._leaders()[0], []
        for leader in self._best_of_each_length()[:3]:
            at_top = replace(leader.settings, ridge=0.0) in self.results
            if at_top and leader.score < best.score + 1:
                found += self._raised(leader.settings, limit - self.trials.spent)
        return found

    def _raised(self, line: Settings, budget: float) -> list[Fit]:
        """The trial of `line` at up to four more orders, if any is affordable."""
        exact = self._needs_qr()
        affordable = bisect(range(_MOST_FEATURES), budget, key=lambda n: self.trials.cost(n, exact))
        top = self._at_most(line, affordable)
        top = replace(top, order=min(top.order, line.order + 4))
        if top.order <= line.order or top in self.results:
            return []
        self._bar.update()
        return self.trials.run(top, exact)

    def _best_of_each_length(self) -> list[Fit]:
        leaders = self._leaders()
        best = {own.settings.delays: own for own in reversed(leaders)}
        return [own for own in leaders if own in best.values()]

    def _refine_best(self) -> list[Fit]:
        if self._least_error() < _EXACT:
            return []
        refined: list[Fit] = []
        limit, failures = self.trials.spent + self.budget, 0
        for candidate in self._worth_refining():
            if self.trials.spent > limit or failures > 1 + len(refined):
                break
            if better := self.trials.refined(candidate, limit):
                refined.append(better)
            failures += better is None
            self._bar.update()
        return refined

    def _worth_refining(self) -> list[Fit]:
        """Refinement reorders the field, so its entrants differ in delays or in order."""
        small = [
            own
            for own in self._candidates()
            if own.stable is not False and 5 * self.trials.cost_of_refining(own) < self.budget
        ]
        entrants: dict[tuple[int, int], Fit] = {}
        for own in sorted(
            small, key=lambda own: own.penalised_score + 0.1 * log(own.loops[0].weights.size)
        ):
            entrants.setdefault((own.settings.delays, own.settings.order), own)
        return list(entrants.values())[:8]

    def _is_open(self, top: Settings) -> bool:
        return top not in self.results and self._count(top) <= _MOST_FEATURES

    def _explore(self, top: Settings) -> None:
        if self._is_open(top) or not self.results:
            self.results[top] = self.trials.run(top, self._needs_qr())
            self._bar.update()

    def _needs_qr(self) -> bool:
        plain = np.abs(self.validation.data.scaled_extremes).max() <= 1.001
        small = self.given.get("ridge", np.inf) < 1e-12 * self.validation.data.rows
        return small or not plain or self._least_error() < _NOISY

    def _count(self, settings: Settings) -> int:
        data = self.validation.data
        return count_features(settings.blocks(data.outputs, data.drives))

    def _at_most(self, line: Settings, features: int) -> Settings:
        """`line` at the highest order that has no more than so many nonlinear `features`."""
        top = replace(line, order=self.given.get("order", 1), ridge=0.0)
        if "order" in self.given:
            return top
        room = features + self._count(top)
        if line.delays == 1:
            # Many channels deserve their products, if there are the rows for them.
            room = max(room, min(self._count(replace(top, order=2)), _MOST_FEATURES))
        room = min(room, self.validation.rows // 3, _MOST_FEATURES)
        while top.order < _HIGHEST_ORDER and self._count(replace(top, order=top.order + 1)) <= room:
            top = replace(top, order=top.order + 1)
        return top


def _change(before: Settings, after: Settings) -> frozenset[tuple[str, bool]]:
    """Which settings differ, and whether each rose."""
    old = vars(before)
    return frozenset(
        (name, new > old[name]) for name, new in vars(after).items() if new != old[name]
    )
