"""Levenberg–Marquardt on the free-run error, over many short runs (multiple shooting).

A ridge fit minimises the error one step ahead of noisy rows, which biases it. Here the model runs
on its own outputs, and the exact derivative of each run by every weight is carried along.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from torchres.compiled import kernel, on_threads
from torchres.models.forecasting.training_data import TrainingData
from torchres.models.series.splits import Piece, after
from torchres.nn.polynomial_kernels import fill_features
from torchres.nn.ridge import RidgeStatistics

from .closed_loop import ClosedLoop

_MOST_ROWS = 300_000
_SHARES = 4
_FIRST_DAMPING = 1e-3
_LEAST_DAMPING = 1e-14
# A run this many standard deviations off has lost the truth, and its derivative means nothing.
_LOST = 1.5

Array = np.ndarray


class FreeRuns:
    """Runs of `steps` rows that cover `pieces`, each from the measured rows before it.

    `earlier` stands for rows that are no longer at hand: a loop, and their problem linearised there.
    """

    def __init__(
        self,
        data: TrainingData,
        pieces: Sequence[Piece],
        history: int,
        steps: int,
        spread: Array,
        earlier: tuple[ClosedLoop, RidgeStatistics] | None = None,
    ) -> None:
        hop = max(1, steps // overlap(data))
        starts = [
            (stretch, row)
            for stretch, start, stop in after(pieces, history)
            if (room := stop - steps - start) >= 0
            for row in np.linspace(start, stop - steps, 1 + -(-room // hop)).astype(int)
        ]
        starts = starts[:: 1 + len(starts) * steps // _MOST_ROWS]
        self.count, self.weight, self.earlier = len(starts), 1 / spread, earlier
        self.windows = data.windows(starts, history, steps) if starts else None

    def loss(self, loop: ClosedLoop) -> float:
        """The sum of squared errors, in standard deviations."""
        assert self.windows is not None
        own = self._errors(loop)[1].sum() * self.windows.truth[0].size
        return own + sum(before.matrix[-1, -1] for before in self._earlier_at(loop))

    def refined(self, loop: ClosedLoop, steps: int) -> tuple[ClosedLoop, RidgeStatistics]:
        """`loop` after so many steps of refinement, and the problem linearised there."""
        *_, loop = loop, *islice(refinements(loop, self), steps)
        return loop, self.linearised(loop)

    def _earlier_at(self, loop: ClosedLoop) -> list[RidgeStatistics]:
        if self.earlier is None:
            return []
        centre, statistics = self.earlier
        shift = np.eye(len(statistics.matrix))
        shift[:-1, -1] = (centre.weights - loop.weights).T.ravel()
        return [replace(statistics, matrix=shift.T @ statistics.matrix @ shift)]

    def _errors(self, loop: ClosedLoop) -> tuple[Array, Array]:
        """Each run's rows, and its mean squared error, which is capped once the run is lost."""
        assert self.windows is not None
        rows, _ = loop.run(self.windows.history, self.windows.drive)
        with np.errstate(all="ignore"):
            squares = np.square(rows - self.windows.truth).mean(1) @ self.weight**2
        return rows, np.fmin(squares / len(self.weight), _LOST**2)

    def linearised(self, loop: ClosedLoop) -> RidgeStatistics:
        """The least-squares problem for a change of the weights, output by output."""
        assert self.windows is not None
        (history, drive, truth), table = self.windows, loop.table
        rows, errors = self._errors(loop)
        lines = np.concatenate([history[:, -table.warmup :], np.dstack([rows, drive])], 1)
        weights = np.array(loop.weights.T, order="C")
        per_run = truth[0].size

        def accumulate(members: Array) -> RidgeStatistics:
            statistics = RidgeStatistics.empty(weights.size, 1, exact=False)
            group = 1 + statistics.block_rows // per_run
            for start in range(0, len(members), group):
                own = members[start : start + group]
                block = np.zeros((len(own), *truth.shape[1:], weights.size + 1))
                _sensitivities(
                    lines[own], weights, table.parent, table.channel, table.lag, loop.bounds, block
                )
                block[..., -1] = truth[own] - rows[own]
                block *= self.weight[:, None]
                statistics.add_block(block.reshape(-1, weights.size + 1), len(own) * per_run)
            return statistics

        shares = np.array_split(np.flatnonzero(errors < _LOST**2), _SHARES)
        return RidgeStatistics.merged(on_threads(accumulate, shares) + self._earlier_at(loop))


def overlap(data: TrainingData) -> int:
    """A run weighs its last rows most, so where it is affordable each row lies in several."""
    return int(np.clip(10_000 // (data.rows * data.outputs), 1, 4))


def refinements(loop: ClosedLoop, runs: FreeRuns) -> Iterator[ClosedLoop]:
    """Ever closer fits to `runs`, until no step helps. Stopping early keeps them regular."""
    if not runs.count:
        return
    loss, damping = runs.loss(loop), _FIRST_DAMPING
    while True:
        statistics = runs.linearised(loop)
        size = statistics.matrix.diagonal()[:-1].mean()
        if not 0 < size < 1e200:
            return
        while True:
            trial = _moved(loop, statistics.solve(damping * size))
            if (trial_loss := runs.loss(trial)) < loss:
                break
            if (damping := damping * 8) > 10:
                return
        loop, loss, damping = trial, trial_loss, max(damping / 8, _LEAST_DAMPING)
        yield loop


def _moved(loop: ClosedLoop, change: Array) -> ClosedLoop:
    """`loop` after a solution of its linearised problem."""
    return replace(loop, weights=loop.weights + change.reshape(loop.weights.shape[::-1]).T)


@kernel
def _sensitivities(
    lines: Array,
    weights: Array,
    parent: Array,
    channel: Array,
    lag: Array,
    bounds: Array,
    out: Array,
) -> None:
    """Add to `out` (runs, steps, outputs, weights + 1) each output's derivative by each weight.

    `lines` holds each run's history and then its own rows, with the drive's channels last.
    """
    runs, steps, outputs, _ = out.shape
    size, span = len(parent), lines.shape[1] - steps
    monomials, adjoint = np.empty((size, steps)), np.empty(size)
    slopes = np.empty((span + 1, lines.shape[2]))
    for run in range(runs):
        fill_features(np.ascontiguousarray(lines[run].T), parent, channel, lag, monomials)
        for step in range(steps):
            now, features = span + step, monomials[:, step]
            for c in range(outputs):
                if not bounds[0, c] < lines[run, now, c] < bounds[1, c]:
                    continue
                own = out[run, step, c]
                for j in range(size):
                    own[c * size + j], adjoint[j] = features[j], weights[c, j]
                slopes.fill(0.0)
                for j in range(size - 1, 0, -1):
                    slopes[lag[j], channel[j]] += adjoint[j] * features[parent[j]]
                    adjoint[parent[j]] += adjoint[j] * lines[run, now - lag[j], channel[j]]
                for back in range(1, min(span, step) + 1):
                    for source in range(outputs):
                        slope, earlier = slopes[back, source], out[run, step - back, source]
                        if slope != 0:
                            for k in range(len(own)):
                                own[k] += slope * earlier[k]
