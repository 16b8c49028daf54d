"""Cross-validation of an estimator's stages, on the training rows alone.

An error is each output's root mean square over the held-out rows, in its standard deviations.
"""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import TypeVar

import numpy as np

from torchres.compiled import on_threads
from torchres.errors import InputError
from torchres.models.estimation.layouts import Blocks, LayoutSpace
from torchres.models.estimation.stage import (
    Stage,
    count_levels,
    last,
    redundant_features,
)
from torchres.models.estimation.trees import Trees, TreeSettings
from torchres.models.series.ridge_path import all_but, ridge_path
from torchres.models.series.scaling import scaling_of
from torchres.models.series.selection import select
from torchres.models.series.splits import Folds, Piece, after, count_rows, other_folds
from torchres.models.series.stretches import Stretches
from torchres.nn.monomials import count_features
from torchres.nn.ngrc import PolynomialReservoir
from torchres.nn.reservoir import Reservoir
from torchres.nn.ridge import RidgeStatistics
from torchres.progress import progress

FOLDS = 4
# Validation holds some thirty square matrices of this side, 50 MB each.
MAX_FEATURES = 2_500
# Up to this many features QR is cheap, and reaches the tiny ridges that exact relations want.
_QR_FEATURES = 100
_RIDGE_DECADES = range(1, 17)
_RIDGE_TOLERANCE = 1.02
# Errors below this are all as good as exact, and the smallest model that gets there wins.
_NEGLIGIBLE = 1e-3
# Held-out rows resemble the training rows more than new data will, which flatters large models.
# Ten times the features must therefore cut the error by 29%.
_SIZE_PENALTY = 0.15
# For each degree of a product of different instants, which can learn one trajectory by heart.
_MIXING_PENALTY = 1.5
_CLUSTERS = 16
_REGION_WEIGHT = 0.25
_TREE_LABELS = 12_000


@dataclass(frozen=True)
class Validated:
    errors: np.ndarray
    penalty: float
    """A factor on the error, for complexity and for doing worse on unseen states."""

    @property
    def error(self) -> float:
        return _geometric_mean(self.errors + _NEGLIGIBLE)


@dataclass(frozen=True)
class ValidatedStage(Validated):
    reservoir: Reservoir
    ridges: np.ndarray
    by_fold: list[RidgeStatistics]

    def fitted(self, statistics: RidgeStatistics) -> Stage:
        stage = Stage(self.reservoir, self.ridges.tolist())
        stage.readout.solve(statistics)
        return stage


@dataclass(frozen=True)
class ValidatedTrees(Validated):
    settings: TreeSettings
    below: ValidatedStage | None
    estimates: list[np.ndarray]
    """For each piece, the estimates of trees that never saw its fold."""


Entrant = TypeVar("Entrant", bound=Validated)


def best(entrants: Iterable[Entrant]) -> Entrant:
    return select(entrants, attrgetter("error"), penalty=attrgetter("penalty"))


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Every row of `folds` has `context` rows before it. Targets lag the inputs by `centre` rows."""

    data: Stretches
    folds: Folds
    context: int
    centre: int

    @cached_property
    def pieces(self) -> list[Piece]:
        return [piece for fold in self.folds for piece in fold]

    @cached_property
    def spread(self) -> np.ndarray:
        return self.data.spread(self.pieces)

    def polynomials(
        self, space: LayoutSpace, layouts: Sequence[Blocks], ridge: float | None
    ) -> list[ValidatedStage]:
        """The best of `layouts`; then the best linear one, if another."""
        tried: dict[Blocks, ValidatedStage] = {}
        for layout in progress(layouts, "Choosing the features"):
            # One that would lose even with no error is not tried.
            floor = _NEGLIGIBLE * _complexity_penalty(count_features(layout), layout)
            if all(own.error * own.penalty > floor for own in tried.values()):
                _require_size(count_features(layout))
                tried[layout] = self.stage(PolynomialReservoir(layout), ridge)
        winner, linear = best(tried.values()), [tried[own] for own in tried if own[0].order == 1]
        linear = linear and [best(linear)]
        if linear and linear[0].reservoir.warmup > winner.reservoir.warmup:
            both = _blocks(winner.reservoir) + _blocks(linear[0].reservoir)
            if replace(space, features=2 * space.features).allows(both):
                winner = best([winner, self.stage(PolynomialReservoir(both), ridge)])
        return [winner, *(own for own in linear if own is not winner)]

    def stage(self, reservoir: Reservoir, ridge: float | None) -> ValidatedStage:
        """Validate one reservoir along the ridge path, or at the `ridge` given.

        Under a repeated stimulus every stretch of time has a twin, and memorising would pass for
        learning. So regions of the state space are held out as well, wherever in time they occur.
        """
        _require_size(reservoir.out_features)
        exact, unused = (
            reservoir.out_features <= _QR_FEATURES,
            redundant_features(reservoir, self._levels),
        )
        by_region = partial(self._by_region, reservoir, unused, exact)
        cells = on_threads(by_region, list(zip(self.folds, self._regions, strict=True)))
        folds, regions = (
            [*map(RidgeStatistics.merged, own)] for own in (cells, zip(*cells, strict=True))
        )
        rows = sum(part.rows for part in folds)
        path = ridge_path(_RIDGE_DECADES, rows, exact) if ridge is None else np.array([ridge])
        in_time, in_space = (_path_errors(parts, path) / self.spread for parts in (folds, regions))
        transfer = ((in_space + _NEGLIGIBLE) / (in_time + _NEGLIGIBLE)) ** _REGION_WEIGHT
        # Of the ridges that validate equally well, the largest, which is first, is the safest.
        places = [
            select(range(len(path)), own.item, within=_RIDGE_TOLERANCE, negligible=_NEGLIGIBLE / 10)
            for own in ((in_time + _NEGLIGIBLE) * transfer).T
        ]
        chosen = places, np.arange(len(places))
        penalty = _complexity_penalty(reservoir.out_features, _blocks(reservoir))
        penalty *= _geometric_mean(transfer[chosen])
        return ValidatedStage(in_time[chosen], penalty, reservoir, path[places], folds)

    def trees(
        self, settings: TreeSettings, counts: Sequence[int], below: ValidatedStage | None
    ) -> ValidatedTrees:
        """The best of `counts` trees. The stage `below` them is refitted for each fold."""
        data, most_rows = self.data, _TREE_LABELS // self.data.outputs + 1000

        def out_of_fold(fold: int) -> list[list[np.ndarray]]:
            stage = below.fitted(all_but(below.by_fold, fold)) if below else None
            trees = Trees(settings).fit(data, other_folds(self.folds, fold), stage, most_rows, 1)
            inputs = (data.inputs(piece, self.context) for piece in self.folds[fold])
            return [[trees.estimate(own, stage, count) for count in counts] for own in inputs]

        by_piece = (own for fold in on_threads(out_of_fold, range(FOLDS)) for own in fold)
        targets, validated = np.concatenate([data.targets(own) for own in self.pieces]), []
        for count, *estimates in zip(counts, *by_piece, strict=True):
            scored = np.concatenate(
                [last(own, p.rows) for own, p in zip(estimates, self.pieces, strict=True)]
            )
            errors = np.sqrt(np.square(scored - targets).mean(0)) / self.spread
            own, penalty = replace(settings, count=count), below.penalty if below else 1.0
            validated.append(ValidatedTrees(errors, penalty, own, below, estimates))
        return best(validated)

    def with_estimates(self, trees: ValidatedTrees) -> "CrossValidation":
        """With the trees' out-of-fold estimates as further inputs, and each piece as a stretch.

        A readout trained on the true states would differentiate the steps that trees make.
        """
        context, stretches = len(trees.estimates[0]) - self.pieces[0].rows, []
        for piece, estimate in zip(self.pieces, trees.estimates, strict=True):
            rows = np.hstack([self.data.columns(piece, context).T, estimate])
            stretches.append(tuple(np.hsplit(rows, [self.data.outputs])))
        data = Stretches(stretches, scaling_of(stretches, "none"))
        pieces = iter(after(data.whole, context))
        folds = [[next(pieces) for _ in fold] for fold in self.folds]
        return CrossValidation(data, folds, context, self.centre)

    @cached_property
    def _levels(self) -> list[int]:
        return count_levels([self.data.inputs(piece, self.context) for piece in self.pieces])

    @cached_property
    def _regions(self) -> list[np.ndarray]:
        """For each fold's rows, which of `FOLDS` sets of clusters the state belongs to."""
        from scipy.cluster.vq import kmeans2, vq

        data, centre = self.data, self.centre
        states = np.vstack(
            [np.hstack([data.inputs(p, centre)[: p.rows], data.targets(p)]) for p in self.pieces]
        )
        states = states / (np.ptp(states, axis=0) + 1e-12)
        random = np.random.default_rng(0)
        # Data with few distinct states leaves clusters empty, which does no harm.
        with warnings.catch_warnings(action="ignore"):
            jittered = states + random.normal(0, 1e-6, states.shape)
            centres, _ = kmeans2(jittered, _CLUSTERS, minit="++", seed=random)
        return np.split(
            vq(states, centres)[0] % FOLDS, np.cumsum([*map(count_rows, self.folds)])[:-1]
        )

    def _by_region(
        self,
        reservoir: Reservoir,
        unused: list[int],
        exact: bool,
        fold: tuple[list[Piece], np.ndarray],
    ) -> list[RidgeStatistics]:
        (pieces, region), data = fold, self.data
        features = np.concatenate(
            [reservoir.features(data.inputs(p, reservoir.warmup)) for p in pieces]
        )
        features[:, unused], targets = 0, np.concatenate([data.targets(own) for own in pieces])
        empty = partial(RidgeStatistics.empty, reservoir.out_features, data.outputs, exact)
        return [empty().add(features[region == k], targets[region == k]) for k in range(FOLDS)]


def _require_size(features: int) -> None:
    if features > MAX_FEATURES:
        raise InputError(
            f"These settings make {features:,} features; an estimator takes at "
            f"most {MAX_FEATURES:,}. Lower the order, the delays or the neurons."
        )


def _blocks(reservoir: Reservoir) -> Blocks:
    return reservoir.blocks if isinstance(reservoir, PolynomialReservoir) else ()


def _complexity_penalty(features: int, layout: Blocks) -> float:
    mixing = max((block.order - 1 for block in layout if len(block.lags[0]) > 1), default=0)
    return features**_SIZE_PENALTY * _MIXING_PENALTY**mixing


def _path_errors(parts: Sequence[RidgeStatistics], path: np.ndarray) -> np.ndarray:
    """(ridges, targets), with each of `parts` held out in turn."""

    def squares(held_out: int) -> list[np.ndarray]:
        rest = all_but(parts, held_out)
        return [parts[held_out].squared_error(rest.solve(ridge)) for ridge in path]

    return np.sqrt(np.sum(on_threads(squares, range(FOLDS)), 0) / sum(own.rows for own in parts))


def _geometric_mean(values: np.ndarray) -> float:
    """Halving the error of any one output counts the same."""
    return float(np.exp(np.log(values).mean()))
