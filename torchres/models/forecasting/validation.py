"""Closed-loop validation: forecasts over held-out stretches, and long runs for stability."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from torchres.analysis.measures import error_growth, valid_prediction_time
from torchres.compiled import kernel
from torchres.errors import InputError
from torchres.models.forecasting.rule import Loop
from torchres.models.forecasting.training_data import TrainingData, Windows
from torchres.models.series.splits import Piece, after, count_rows, cut_evenly, rotating_folds
from torchres.nn.polynomial_kernels import LANES

FOLDS = 5
FEWEST_ROWS = 20
MOST_ROWS = 70_000
"""Settings are chosen on a sample of this many rows; the final fit takes them all."""

_LONGEST_PIECE = 2500
# Errors below this are rounding, and must not decide between models.
_ERROR_FLOOR = 1e-13
# A run that goes this far beyond the training range has left the attractor.
_STABLE_EXTENT = 2.5
_STABLE_FINALISTS = 3


@dataclass(eq=False)
class Candidate:
    """Settings, with the model that each held-out fold was given."""

    settings: Any
    score: float = np.nan
    loops: list[Any] = field(default_factory=list)
    stable: bool | None = None
    """None until it has been checked."""
    run_steps: int = 0
    refinements: int = 0
    ridge_path: list[tuple[float, float]] = field(default_factory=list)
    """(ridge, score) with the other settings as they are."""

    @property
    def penalised_score(self) -> float:
        """The score plus a complexity penalty, if the family has one."""
        return self.score

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """Sorts the stable first and the unstable last."""
        return not self.stable, self.stable is False, self.penalised_score


class Validation:
    """The data dealt into folds, with forecast windows in those that are held out in turn.

    The first to be held out has the last piece, where a model that cannot follow a drift shows it.
    """

    def __init__(self, data: TrainingData, history: int, needed: int) -> None:
        """Windows offer up to `history` rows to start from, and at least `needed`."""
        self.data = data
        # Little data gives a noisy verdict but a cheap one, so more folds take their turn.
        turns = int(np.clip(12_000 // data.rows, 1, FOLDS))
        # A fold that is the only one to be held out has at least two pieces, far apart.
        count = FOLDS if turns > 1 else 2 * FOLDS
        pieces = cut_evenly(data.whole, min(-(-data.rows // count), _LONGEST_PIECE))
        self.folds = rotating_folds(pieces, FOLDS, count, MOST_ROWS)
        self.rows = sum(map(count_rows, self.folds))
        typical = _typical(data.whole)
        self.history = max(needed, min(history, max(typical // 10, min(typical // 4, 4))))
        usable = [after(fold, self.history) for fold in self.folds]
        pieces = [piece for fold in usable for piece in fold]
        if data.rows < FEWEST_ROWS or not pieces:
            raise InputError(
                f"Recordings of at most {data.longest} rows are too short to validate on: "
                f"that takes {FEWEST_ROWS} rows in all, and {self.history + 1} in one piece. Give "
                "more rows, or set delays, order and ridge so that nothing is searched. A series "
                "is (time, channels)."
            )
        self.steps = max(1, _typical(pieces) * 2 // 3)
        by_fold = [spread_starts(fold, self.steps, LANES) for fold in usable]
        self.held_out = [fold for fold in (0, 2, 3, 1, 4) if by_fold[fold]][:turns]
        self.windows = [data.windows(by_fold[k], self.history, self.steps) for k in self.held_out]
        self._scored = [
            (turn, own, _checkpoints(self.steps)) for turn, own in enumerate(self.windows)
        ]
        if not data.drives and turns == 1 and self.steps > 20:
            # Chaos is judged by its first steps, and long windows all begin close together.
            short = self.steps // 3
            starts = spread_starts(usable[self.held_out[0]], short, 3 * LANES)
            self._scored.append((0, data.windows(starts, self.history, short), _checkpoints(short)))
        self.work = sum(own.truth[..., 0].size for _, own, _ in self._scored)
        """The steps that one score takes."""
        self.spread = data.spread([piece for fold in self.folds for piece in fold])

    def score(self, loops: Sequence[Loop]) -> float:
        """The log of the error in standard deviations, averaged over short and long horizons.

        For chaos this falls as the valid time rises; for a stable system it follows the free-run
        error. `loops` has one model for each held-out fold.
        """
        scores = [
            _mean_log_error(loops[turn].run(history, drive)[0], truth, 1 / self.spread, checkpoints)
            for turn, (history, drive, truth), checkpoints in self._scored
        ]
        return float(np.mean(scores))

    def ranked(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Scored candidates, best first, once the best few that are stable have been found."""
        if not candidates:
            raise InputError(
                f"The family offers no settings within {self.history} rows of history."
            )
        stable = 0
        for candidate in sorted(candidates, key=lambda own: own.penalised_score):
            if stable < _STABLE_FINALISTS:
                candidate.stable = self.is_stable(candidate.loops[0])
                stable += candidate.stable
        return sorted(candidates, key=lambda own: own.rank)

    def describe(self, loops: Sequence[Loop]) -> tuple[float, float, list[float]]:
        """Medians over the forecasts: the valid steps, the NRMSE, and the error at each step."""
        forecast = np.concatenate(
            [loop.run(*own[:2])[0] for loop, own in zip(loops, self.windows, strict=True)]
        )
        truth = np.concatenate([windows.truth for windows in self.windows])
        errors = np.nan_to_num(error_growth(forecast, truth, self.spread), nan=1e3).clip(max=1e3)
        return (
            float(np.median(valid_prediction_time(forecast, truth, scale=self.spread))),
            float(np.median(np.sqrt(np.square(errors).mean(1)))),
            np.median(errors, 0).tolist(),
        )

    def is_stable(self, loop: Loop, thorough: bool = False) -> bool:
        """Whether long runs from all over the data, half of them nudged, stay near its range."""
        history, drive, _ = self._long_runs[thorough]
        if thorough:
            members = LANES * int(np.clip(16_000 // loop.weight_count, 1, len(history) // LANES))
            history, drive = history[:members], drive[:members]
        allowed = _STABLE_EXTENT * max(np.abs(self.data.scaled_extremes).max(), 1.0)
        if loop.is_linear and not self.data.drives:
            # A linear model cannot blow up. It may carry on a trend or a growth, for a while.
            drive, allowed = drive[:, : self.data.longest // 2], 4 * allowed
        _, peak = loop.run(history, drive, every=5 if drive.shape[1] > 100 else 1)
        return bool(peak.max() <= allowed)

    @cached_property
    def _long_runs(self) -> list[Windows]:
        return [self._runs(LANES, 3000), self._runs(8 * LANES, 20_000)]

    def _runs(self, members: int, steps: int) -> Windows:
        data = self.data
        whole = after(data.whole, self.history)
        # A driven run lasts only as long as there is a drive to follow.
        ahead = min(steps, 5000, max(1, _typical(whole) // 2)) if data.drives else 1
        random = np.random.default_rng(data.seed)
        starts = random.permutation(spread_starts(whole, ahead, members)).tolist()
        history, drive, truth = data.windows(starts, self.history, ahead)
        nudged = history[::2, :, : data.outputs]
        nudged += 1e-4 * self.spread * random.standard_normal(nudged.shape)
        return Windows(history, drive if data.drives else np.empty((members, steps, 0)), truth)


def _checkpoints(steps: int) -> np.ndarray:
    """The horizons that are scored, closer together at first."""
    return np.unique(np.ceil(np.linspace(0.1, 1, 10) ** 2 * steps).astype(np.int64))


def _typical(pieces: Sequence[Piece]) -> int:
    """The length of the piece that the median row lies in."""
    ordered = np.sort([piece.rows for piece in pieces])
    return int(ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)])


def spread_starts(pieces: Sequence[Piece], steps: int, count: int) -> list[tuple[int, int]]:
    """`count` evenly spread starts of windows that fit in `pieces`; none if none fits."""
    room = np.array([max(0, piece.rows - steps + 1) for piece in pieces], int)
    if not room.sum():
        return []
    ends = np.cumsum(room)
    places = np.linspace(0, ends[-1] - 1, count).astype(int)
    owners = np.searchsorted(ends, places, side="right")
    return [
        (pieces[k].stretch, pieces[k].start + int(place - ends[k] + room[k]))
        for k, place in zip(owners, places, strict=True)
    ]


@kernel
def _mean_log_error(
    forecast: np.ndarray, truth: np.ndarray, weight: np.ndarray, checkpoints: np.ndarray
) -> float:
    """Of each member's NRMSE up to each checkpoint. Past 1, a forecast is simply lost."""
    members, _, outputs = truth.shape
    score = 0.0
    for member in range(members):
        total, done = 0.0, 0
        for checkpoint in checkpoints:
            for row in range(done, checkpoint):
                for c in range(outputs):
                    total += ((forecast[member, row, c] - truth[member, row, c]) * weight[c]) ** 2
            done = checkpoint
            error = np.sqrt(total / (done * outputs))
            score += np.log(error + _ERROR_FLOOR) if error < 1 else 0.0
    return score / (members * len(checkpoints))
