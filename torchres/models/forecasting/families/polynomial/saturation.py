"""Telling a floor or a ceiling from a level at which the output only settled."""

from dataclasses import replace

import numpy as np

from torchres.models.forecasting.training_data import UNBOUNDED, TrainingData
from torchres.models.forecasting.validation import spread_starts
from torchres.models.series.splits import after

from .closed_loop import ClosedLoop

_STEPS, _STARTS = 30, 1000
# As a share of the output's range.
_OVERSHOOT = 0.01


def pressed_bounds(loop: ClosedLoop, data: TrainingData, history: int) -> np.ndarray:
    """The bounds that the model would run past, if let go, while the data stayed on them."""
    if not np.isfinite(loop.bounds).any():
        return loop.bounds
    steps = min(_STEPS, data.longest - history)
    starts = spread_starts(after(data.whole, history), steps, _STARTS)
    before, drive, truth = data.windows(starts, history, steps)
    free = replace(loop, bounds=np.repeat(UNBOUNDED, data.outputs, 1)).run(before, drive)[0]
    bounds, ranges = loop.bounds.copy(), np.ptp(data.scaled_extremes, axis=0)
    for side, output in np.argwhere(np.isfinite(bounds)):
        bound = bounds[side, output]
        beyond = (free[..., output] - bound)[np.isclose(truth[..., output], bound)] * (2 * side - 1)
        if len(beyond) and np.mean(~(beyond < _OVERSHOOT * ranges[output])) < 0.1:
            bounds[side, output] = UNBOUNDED[side, 0]
    return bounds


def unpassed_bounds(bounds: np.ndarray, data: TrainingData) -> np.ndarray:
    """Without those that these further rows go beyond."""
    seen = data.widened().scaled_extremes
    is_passed = (seen - bounds) * np.sign(UNBOUNDED) > _OVERSHOOT * np.ptp(
        data.scaled_extremes, axis=0
    )
    return np.where(is_passed, UNBOUNDED, bounds)
