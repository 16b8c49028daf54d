"""Which stages an estimator gets: MNGRC, XGBoost or the dual path, and their sizes."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from torchres.errors import InputError
from torchres.models.estimation.layouts import Blocks, LayoutSpace, oldest_lag
from torchres.models.estimation.search import (
    FOLDS,
    CrossValidation,
    ValidatedStage,
    ValidatedTrees,
    best,
)
from torchres.models.estimation.settings import EstimatorSettings
from torchres.models.estimation.trees import ESTIMATE_HISTORY, TreeSettings
from torchres.models.series.selection import select
from torchres.models.series.splits import after, consecutive_folds, count_rows
from torchres.models.series.stretches import Stretches
from torchres.nn.esn import ESN, SEARCHED
from torchres.nn.reservoir import Reservoir
from torchres.progress import progress

logger = logging.getLogger(__name__)

_MOST_FEATURES = 540
_ROWS_PER_FEATURE = 8
_LEAST_ROWS = 5 * FOLDS
# Longer data is validated on this many rows, in parts spread evenly over each fold.
_VALIDATION_ROWS, _PARTS_PER_FOLD = 24_000, 6
_TREE_COUNTS = (20, 50, 100)
# Rounds times outputs times channels: this keeps the search of a wide table to seconds.
_TREE_WORK = 2_000
# Where there is a readout, it carries the long memory.
_TREE_HISTORY = 63
# The dual path's second readout starts from a good estimate, so it can be small.
_SECOND_FEATURES = 200
_SECOND_HISTORY = 16
# Trees predict far more slowly than a readout, so each further stage must cut the error by 7%.
_WORTH_A_STAGE = 0.93
_TOO_EXACT_FOR_TREES = 0.02
# On a linear readout that explains less, trees only learn the training trajectories by heart.
_USEFUL_START = 0.5
# Out-of-fold estimates this poor tell little but their fold, which a second readout would exploit.
_USELESS = 0.9
_NEURONS, _WASHOUT = 300, 100


@dataclass(frozen=True)
class Choice:
    """The stages to fit, and the validation errors of each method that was tried."""

    first: ValidatedStage | None
    trees: ValidatedTrees | None
    second: ValidatedStage | None
    errors: dict[str, np.ndarray]
    spread: np.ndarray
    """Each target's standard deviation, which is the unit of its errors."""


def choose(
    given: EstimatorSettings,
    data: Stretches,
    first_data: Stretches,
    pilot: ValidatedTrees | None = None,
) -> Choice:
    """Validate whatever is left open. Only the dual path's second readout estimates all targets;
    the stages before it estimate those of `first_data`. Trees build on the kind of readout that
    those of any `pilot` did.
    """
    space = _space(given, data)
    layouts = space.layouts(given.delays, given.strides, given.order)
    # Delays that are given bound the trees' history too, whatever `max_history` says.
    reservoirs = _reservoirs(given, space)
    reach = max([own.warmup for own in reservoirs] or map(oldest_lag, layouts)) - space.centre
    space = replace(
        space, history=reach if given.delays or reservoirs else max(reach, space.history)
    )
    sizes = min(_SECOND_HISTORY, space.history), min(_SECOND_FEATURES, space.features)
    wider = LayoutSpace(space.channels + first_data.outputs, space.centre, *sizes)
    second_layouts = wider.layouts(given.delays, given.strides, given.order)
    on_all = _cross_validation(data, given.method, space, second_layouts)
    validation = replace(on_all, data=first_data)

    stages: list[ValidatedStage] = []
    if given.trees_on != "delays" or given.method in ("auto", "mngrc"):
        tried_each = (
            validation.stage(own, given.ridge)
            for own in progress(reservoirs, "Choosing the reservoir")
        )
        stages = (
            [best(tried_each)]
            if reservoirs
            else validation.polynomials(space, layouts, given.ridge)
        )
    first = stages[0] if stages else None
    trees = second = None
    exact = given.method == "auto" and stages[0].errors.max() < _TOO_EXACT_FOR_TREES
    if given.method != "mngrc" and not exact:
        if pilot and pilot.below:
            size = pilot.below.reservoir.out_features
            stages = [min(stages, key=lambda own: abs(own.reservoir.out_features - size))]
        trees = _best_trees(given, validation, space, stages)
    is_useful = trees and trees.errors.min() < _USELESS
    if trees and (given.method == "dual" or (given.method == "auto" and is_useful)):
        second = on_all.with_estimates(trees).polynomials(wider, second_layouts, given.ridge)[0]
        second = replace(second, penalty=max(second.penalty, trees.penalty))
    trials = {"mngrc": first, "xgboost": trees, "dual": second}
    tried = {name: trial for name, trial in trials.items() if trial}
    penalties = {name: tried[name].penalty / _WORTH_A_STAGE**k for k, name in enumerate(tried)}
    method = given.method
    if method == "auto":
        method = select(tried, lambda name: tried[name].error, penalty=penalties.__getitem__)
    if min(trial.errors.min() for trial in (first, trees) if trial) >= _USELESS:
        logger.warning(
            "On held-out rows the estimates are hardly better than a constant. The observed "
            "channels may not decide the hidden ones; or try look_ahead, or a longer max_history."
        )
    return Choice(
        trees.below if trees and method != "mngrc" else first,
        trees if method != "mngrc" else None,
        second if method == "dual" else None,
        {name: trial.errors for name, trial in tried.items()},
        on_all.spread,
    )


def _reservoirs(given: EstimatorSettings, space: LayoutSpace) -> list[Reservoir]:
    """Those that are to be tried in place of polynomials."""
    if given.reservoir != "esn":
        return [] if given.reservoir is None else [deepcopy(given.reservoir).cpu()]
    neurons, warmup = min(space.features, _NEURONS), space.centre + min(space.history, _WASHOUT)
    return [
        ESN(space.channels, neurons, radius, leak, scale, warmup=warmup, seed=given.seed)
        for radius, leak, scale in product(*SEARCHED.values())
    ]


def _space(given: EstimatorSettings, data: Stretches) -> LayoutSpace:
    lengths = np.array([max(piece.rows - given.look_ahead, 0) for piece in data.whole])
    rows, channels = int(lengths.sum()), data.stretches[0][1].shape[1]
    # Weighted by length, so that a few scraps between gaps do not shorten the memory.
    typical = int(lengths @ lengths) // max(rows, 1)
    features = max(min(_MOST_FEATURES, rows // _ROWS_PER_FEATURE), channels + 1)
    history = min(given.max_history, typical // 6)
    return LayoutSpace(channels, max(given.look_ahead, 0), history, features)


def _cross_validation(
    data: Stretches, method: str, space: LayoutSpace, second: list[Blocks]
) -> CrossValidation:
    """Only rows that every candidate can estimate, so that all are scored on the same ones."""
    context = space.centre + space.history
    if method != "mngrc":
        context += min(ESTIMATE_HISTORY, space.history)
    if method in ("auto", "dual"):
        context += max(map(oldest_lag, second))
    if (rows := count_rows(pieces := after(data.whole, context))) < _LEAST_ROWS:
        raise InputError(
            f"Too few rows to fit: each estimate needs {context} other rows of its recording, "
            f"which leaves {rows} to learn from. At least {_LEAST_ROWS} are needed."
        )
    # Neighbouring rows are too alike to validate each other.
    folds = consecutive_folds(pieces, FOLDS, _PARTS_PER_FOLD, _VALIDATION_ROWS)
    return CrossValidation(data, folds, context, space.centre)


def _best_trees(
    given: EstimatorSettings,
    validation: CrossValidation,
    space: LayoutSpace,
    stages: Sequence[ValidatedStage],
) -> ValidatedTrees:
    """Trees on a linear readout cannot run away as a polynomial can, so that is tried too."""
    outputs = validation.data.outputs
    affordable = max(_TREE_WORK / (outputs * (space.channels + outputs)), _TREE_COUNTS[0])
    counts = [given.trees] if given.trees else [k for k in _TREE_COUNTS if k <= affordable]
    history = space.history if given.trees_on == "delays" else min(space.history, _TREE_HISTORY)
    settings = TreeSettings(
        given.trees_on, space.centre, history, max(counts), given.depth, given.seed
    )
    useful = [*stages[:1], *(own for own in stages[1:] if own.errors.min() < _USEFUL_START)]
    below: Sequence[ValidatedStage | None] = [None] if given.trees_on == "delays" else useful
    return best(validation.trees(settings, counts, own) for own in below)
