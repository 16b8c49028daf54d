"""Follow an ensemble and collect one variable's peaks; for a map, its successive values."""

from dataclasses import dataclass

import numpy as np

from torchres.analysis.angles import TURN, Angles, wrapped
from torchres.analysis.ensemble import Ensemble, Length
from torchres.analysis.peaks import Scan
from torchres.dynamics import loops
from torchres.dynamics.schedule import Schedule
from torchres.errors import InputError

MOST_PEAKS = 200_000_000

_STEPS_PER_PIECE = 1024
# A member is left once it has gone this many steps without a peak.
_PATIENCE_OF_FLOWS, _PATIENCE_OF_MAPS = 1_000_000, 50_000
# Changes below this share of a value are rounding.
_ROUNDING = 1e-10


@dataclass(frozen=True)
class Samples:
    """One row for each member.

    Attributes:
        times: (members, count), from where the ensemble stood; NaN after the member's last peak.
        values: The peaks, likewise.
        span: The range that the variable covered.
        last: Its final value.
        winds: Whether it is an angle that went all the way round.
        at_rest: Whether the whole state had stopped moving.
    """

    times: np.ndarray
    values: np.ndarray
    span: np.ndarray
    last: np.ndarray
    winds: np.ndarray
    at_rest: np.ndarray

    def shown(self, is_steady: np.ndarray) -> np.ndarray:
        """The peaks, with the resting value alone for a member that is steady or never peaks."""
        is_steady = is_steady | np.isnan(self.values[:, 0])
        peaks = np.where(is_steady[:, None], np.nan, self.values)
        peaks[is_steady, 0] = self.last[is_steady]
        return peaks


def collect(ensemble: Ensemble, variable: str, count: int, prominence: float = 0.0) -> Samples:
    """The next `count` peaks of each member, or as many as it gives. The ensemble moves on."""
    members = len(ensemble.states)
    if members * count > MOST_PEAKS:
        raise InputError(f"{members * count:,} peaks are over the limit of {MOST_PEAKS:,}.")
    collector = _Collector(ensemble, variable, count, prominence)
    ensemble.in_blocks(collector.follow, collector.stepper.width)
    ensemble.mark_drifters(Length(None, collector.most_steps))
    found, ranges = collector.scan.found, collector.ranges
    found[ensemble.diverged] = ranges[ensemble.diverged] = np.nan
    weights, offset = ensemble.system.observable(variable)
    span = ranges[:, 1] - ranges[:, 0]
    is_angle = bool(Angles(ensemble.system).is_angle[weights != 0].any())
    last = np.where(ensemble.diverged, np.nan, ensemble.states @ weights + offset)
    return Samples(
        # The first sample that was read came after one step.
        times=(found[:, 0] + 1) * ensemble.step[:, None],
        values=wrapped(found[:, 1]) if is_angle else found[:, 1],
        span=np.minimum(span, TURN) if is_angle else span,
        last=wrapped(last) if is_angle else last,
        winds=is_angle & (span > TURN),
        at_rest=collector.at_rest & ~ensemble.diverged,
    )


class _Collector:
    def __init__(self, ensemble: Ensemble, variable: str, count: int, prominence: float) -> None:
        system, members = ensemble.system, len(ensemble.states)
        self.ensemble, self.count, self.prominence = ensemble, count, prominence
        self.stepper = system.stepper(ensemble.method)
        weights, self.offset = system.observable(variable)
        self.recorded = np.flatnonzero(weights)
        self.weights = weights[self.recorded]
        self.patience = _PATIENCE_OF_FLOWS if system.is_flow else _PATIENCE_OF_MAPS
        self.patience //= 1 if self.stepper.is_compiled else 50
        self.piece = _STEPS_PER_PIECE if system.is_continuous else min(count, _STEPS_PER_PIECE)
        self.scan = Scan(members, count)
        self.ranges = np.tile([np.inf, -np.inf], (members, 1))
        self.at_rest = np.zeros(members, bool)
        self.most_steps = 0

    def follow(self, step: float, members: np.ndarray) -> None:
        """Run these members in pieces, dropping each as soon as it has nothing more to give."""
        stepper, ensemble, counts = self.stepper, self.ensemble, self.scan.counts
        plan = Schedule.even(self.piece, step).plan(self.recorded)
        work = stepper.work(ensemble.states[members], ensemble.parameters[members], step)
        out = np.empty((len(members), self.piece + 1, len(self.recorded)))
        done, waited = 0, np.zeros(len(members), int)
        while lanes := len(members):
            before, known = ensemble.states[members], counts[members]
            stepper.run(loops.run_fixed, work, stepper.size, plan, out[:lanes], 1)
            states = work[: stepper.size, :lanes].T
            ensemble.move(members, states)
            with np.errstate(over="ignore", invalid="ignore"):
                self._read(out[:lanes, 1:], members, before, done)
            done += self.piece
            waited = np.where(counts[members] > known, 0, waited + self.piece)
            is_over = ensemble.diverged[members] | (counts[members] == self.count)
            is_over |= (waited >= self.patience) | (
                self.at_rest[members] & ensemble.system.is_continuous
            )
            if is_over.any():
                members, waited = members[~is_over], waited[~is_over]
                work[:, : len(members)] = work[:, :lanes][:, ~is_over]
        self.most_steps = max(self.most_steps, done)

    def _read(self, piece: np.ndarray, members: np.ndarray, before: np.ndarray, done: int) -> None:
        is_state = len(self.weights) == 1 and self.weights[0] == 1 and not self.offset
        values = piece[..., 0] if is_state else piece @ self.weights + self.offset
        low, high = values.min(1), values.max(1)
        self.ranges[members, 0] = np.minimum(self.ranges[members, 0], low)
        self.ranges[members, 1] = np.maximum(self.ranges[members, 1], high)
        states = self.ensemble.states[members]
        rounding = _ROUNDING * np.abs(states).max(1) + 1e-100
        moved = np.maximum(np.abs(states - before).max(1), high - low)
        self.at_rest[members] = moved <= rounding
        if self.ensemble.system.is_continuous:
            floor = _ROUNDING * np.maximum(np.abs(low), np.abs(high))
            self.scan.read(values, members, np.maximum(floor, self.prominence))
        else:
            rows = np.arange(done, min(done + self.piece, self.count))
            self.scan.found[members, 0, done : done + self.piece] = rows
            self.scan.found[members, 1, done : done + self.piece] = values[:, : len(rows)]
            self.scan.counts[members] += len(rows)
