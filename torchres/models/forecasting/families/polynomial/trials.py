"""One delay line, tried at every order and ridge from a single accumulation; and its refinement."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from math import log

import numpy as np

from torchres.compiled import on_threads
from torchres.models.forecasting.validation import Candidate, Validation
from torchres.models.series.ridge_path import all_but, ridge_path
from torchres.models.series.splits import other_folds
from torchres.nn.polynomial_kernels import LANES
from torchres.nn.ridge import RidgeStatistics

from . import one_step
from .closed_loop import ClosedLoop
from .refinement import FreeRuns, overlap, refinements
from .settings import Settings

_RIDGE_DECADES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 18, 21, 24, 27)
_MOST_REFINEMENTS = 25
_SCORED_AT_ONCE = 6


@dataclass(eq=False)
class Fit(Candidate):
    """Its ridge is for all rows."""

    one_step_error: float = np.nan
    """On the training rows, in standard deviations."""

    @property
    def penalised_score(self) -> float:
        """The score, plus enough to settle a near tie for the smaller model and larger ridge.

        The score of a nearly exact model varies more by chance, so its ties are wider. Those of
        poor models crowd together below zero, so theirs are narrower.
        """
        settings, table = self.settings, self.loops[0].table
        size = 0.015 * log(len(table)) + 0.02 * log(settings.history)
        size += 0.02 * settings.saturate + 0.005 * (settings.target == "next")
        if settings.drive_lags or settings.drive_memory:
            # A drive can take a system beyond its training range, where anything more than a
            # small cubic goes wild. Validation does not go there, so it cannot see that cost.
            products = len(table) - table.size_at(1)
            size += 0.03 * log(max(1, products / 30)) + 0.1 * log(max(1, settings.order / 3))
        width = max(0.1, min(self.score**2, 1), self.score**2 / 20)
        return self.score + width * size - 0.001 * log(settings.ridge + 1e-30)

    def is_within(self, one_step_error: float) -> bool:
        """Whether it is this close a fit, is stable, and bears that out on validation."""
        return bool(self.stable) and self.one_step_error < one_step_error and self.score < -1


class Trials:
    """Runs trials, and counts their work in `spent`: roughly nanoseconds of one core."""

    def __init__(
        self, validation: Validation, fixed_order: bool, fixed_ridge: float | None
    ) -> None:
        self.validation, self.data = validation, validation.data
        self.fixed_order, self.fixed_ridge = fixed_order, fixed_ridge
        self.spent = 0.0

    def cost(self, features: int, exact: bool) -> float:
        """Of accumulating and solving for so many features."""
        rows, turns = self.validation.rows, len(self.validation.held_out)
        solving = turns * (2e6 + features**3 / (3 if exact else 8))
        return rows * features * (features / (17 if exact else 60) + 1.5) + solving

    def cost_of_refining(self, candidate: Fit) -> float:
        """Of one step."""
        loop, outputs = candidate.loops[0], self.data.outputs
        size, taps = loop.weights.size, loop.table.size_at(1)
        per_row = outputs * size * (size / 60 + taps / 8 + 3)
        return len(candidate.loops) * (2e6 + self.validation.rows * per_row * overlap(self.data))

    def run(self, top: Settings, exact: bool) -> list[Fit]:
        """The orders up to that of `top`, at each ridge, best first.

        Without `exact`, the normal equations are used, and the smallest ridges are left out.
        """
        validation, data = self.validation, self.data
        self.spent += self.cost(len(one_step.table(top, data)), exact)
        folds = on_threads(lambda own: one_step.statistics(top, data, own, exact), validation.folds)
        turns = [all_but(folds, k) for k in validation.held_out]
        whole = turns[0] + folds[validation.held_out[0]]
        solved = cache(lambda ridge: whole.factorise(ridge * whole.rows / data.rows))

        def check(candidate: Fit) -> None:
            # The fit to every fold, since that is the one that would be handed over.
            settings, features = candidate.settings, len(candidate.loops[0].table)
            self._check(
                candidate, one_step.loop(settings, data, solved(settings.ridge).weights(features))
            )

        candidates = self._scored(self._fits(top, turns), check)
        for own in candidates:
            same_order = [c for c in candidates if c.settings.order == own.settings.order]
            own.ridge_path = sorted((c.settings.ridge, c.score) for c in same_order)
        return candidates

    def _check(self, candidate: Fit, loop: ClosedLoop) -> None:
        self.spent += _cost_of_running(loop, LANES * 3000)
        candidate.stable = self.validation.is_stable(loop)

    def _fits(self, top: Settings, turns: list[RidgeStatistics]) -> list[Fit]:
        data, table, first = self.data, one_step.table(top, self.data), turns[0]
        orders = [k for k in range(1, top.order + 1) if k < 6 or (top.order - k) % 2 == 0]
        path = ridge_path(_RIDGE_DECADES, data.rows, first.exact)

        def at(ridge: float) -> list[Fit]:
            solved = [own.factorise(ridge * own.rows / data.rows) for own in turns]
            fits = []
            for order in [top.order] if self.fixed_order else orders:
                settings = replace(top, order=order, ridge=float(f"{ridge:.12g}"))
                weights = [solution.weights(table.size_at(order)) for solution in solved]
                squares = first.squared_error(weights[0]) / self.validation.spread**2
                error = float(np.sqrt(squares.mean() / max(first.rows, 1)))
                loops = [one_step.loop(settings, data, own) for own in weights]
                fits.append(Fit(settings, loops=loops, one_step_error=error))
            return fits

        by_ridge = on_threads(at, list(path) if self.fixed_ridge is None else [self.fixed_ridge])
        return [fit for fits in zip(*by_ridge, strict=True) for fit in _distinct(fits)]

    def _scored(self, fits: list[Fit], check: Callable[[Fit], None]) -> list[Fit]:
        """Run forecasts from the closest fit on, until the rest are too far behind to win."""
        fits.sort(key=lambda fit: fit.one_step_error)
        scored: list[Fit] = []
        best = None
        while batch := fits[len(scored) : len(scored) + _SCORED_AT_ONCE]:
            if best and best.score < -0.5 and batch[0].one_step_error > 3 * best.one_step_error:
                break
            on_threads(self._score, batch)
            self.spent += sum(_cost_of_running(own.loops[0], self.validation.work) for own in batch)
            scored += batch
            for own in sorted(batch, key=lambda own: own.penalised_score):
                if best is None or own.penalised_score < best.penalised_score:
                    check(own)
                    best = own if own.stable else best
        return sorted(scored, key=lambda own: own.rank)

    def _score(self, candidate: Fit) -> None:
        candidate.score = self.validation.score(candidate.loops)

    def refined(self, start: Fit, limit: float) -> Fit | None:
        """The best along the refinement of `start`, if any is better and stable.

        It ends where `spent` passes `limit`.
        """
        validation, steps = self.validation, self._run_steps(start)
        paths = []
        for loop, fold in zip(start.loops, validation.held_out, strict=True):
            pieces = other_folds(validation.folds, fold)
            runs = FreeRuns(self.data, pieces, start.settings.history, steps, validation.spread)
            paths.append(refinements(loop, runs))
        best = latest = start
        for count in range(1, _MOST_REFINEMENTS + 1):
            loops = [next(path, loop) for path, loop in zip(paths, latest.loops, strict=True)]
            latest = replace(start, loops=loops, run_steps=steps, refinements=count)
            self._score(latest)
            self.spent += self.cost_of_refining(start)
            if latest.score < best.score - 0.003:
                self._check(latest, loops[0])
                best = latest if latest.stable else best
            if count >= best.refinements + 4 or self.spent > limit:
                break
        return None if best is start else best

    def _run_steps(self, candidate: Fit) -> int:
        """Runs end before chaos has made them unrelated to the truth."""
        errors = np.array(self.validation.describe(candidate.loops)[2])
        chaotic = errors[-len(errors) // 4 :].mean() > 0.5
        bound = 3 * errors[0] if chaotic else max(0.3, 3 * errors[0])
        held = np.logical_and.accumulate(errors < bound).sum()
        return int(min(max(held, 5), self.validation.steps, 400))


def _distinct(path: tuple[Fit, ...]) -> list[Fit]:
    """Along a falling ridge, the fits that differ enough to need forecasts of their own."""
    kept: list[Fit] = []
    previous = np.full(2, np.inf)
    for fit in path:
        marks = np.array([fit.one_step_error, np.linalg.norm(fit.loops[0].weights)])
        if not kept or (np.abs(marks - previous) > 2e-3 * marks).any():
            kept.append(fit)
            previous = marks
    return kept


def _cost_of_running(loop: ClosedLoop, steps: int) -> float:
    return 2e5 + steps * (8 + 0.1 * loop.weights.size)
