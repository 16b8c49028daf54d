"""The members of a batch on their way along their orbits: step sizes, transients and escapes."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from torchres.analysis.linearisation import Linearisation
from torchres.checks import not_negative, one_of
from torchres.dynamics import loops
from torchres.dynamics.compiled_backend import in_blocks, run_compiled
from torchres.dynamics.schedule import Schedule
from torchres.dynamics.schemes import ORDERS
from torchres.dynamics.system import System, SystemLike, as_system
from torchres.errors import DivergenceError, InputError

MOST_STEPS = 10_000_000_000

# A pilot run under step control, this long and this strict, shows which fixed step a flow needs.
_PILOT_TRIES = 2000
_PILOT_TOLERANCE = 3e-7
# A step this share of the fastest time constant gives exponents to one part in 10,000.
_STEP_IN_TIME_CONSTANTS = 0.3
# An orbit this many times larger than its start is taken as unbounded.
_ESCAPE = 1e15
_STEPS_IN_TORCH = 20_000


@dataclass(frozen=True)
class Length:
    """A stretch of an orbit: the user's time, or else a count of steps, which suits any unit."""

    time: float | None
    default_steps: int

    def __post_init__(self) -> None:
        if self.time is not None:
            not_negative("A duration or a transient", self.time)

    def steps(self, step: float) -> int:
        steps = self.default_steps if self.time is None else round(self.time / step)
        if steps > MOST_STEPS:
            raise InputError(
                f"A time of {self.time:g} takes {steps:.3g} steps of {step:g}; the limit is "
                f"{MOST_STEPS:.0e}. Shorten it."
            )
        return steps


class Ensemble:
    """Each member's current state, its fixed step, and whether it has diverged.

    Unless `dt` is given, each member of a flow gets the power of two that its own orbit needs.
    """

    def __init__(self, system: SystemLike, dt: float | None = None, method: str = "rk4") -> None:
        self.system: System = as_system(system)
        self.method = one_of("method", method, ORDERS)
        self.states, self.parameters = self.system.members()
        self.diverged = np.zeros(len(self.states), bool)
        self.step = np.full(len(self.states), self.system.checked_dt(dt))
        self._bounded = ~np.isin(self.system.states, self.system.angles)
        self._bound = _ESCAPE * np.maximum(self._extent(self.states), 1)
        self._sizes_steps = self.system.is_flow and dt is None
        if self._sizes_steps:
            self._pilot(np.arange(len(self.states)), _PILOT_TRIES)

    def part(self, members: np.ndarray) -> "Ensemble":
        """These members alone, from where they stand."""
        part = copy.copy(self)
        for name in ("states", "parameters", "diverged", "step", "_bound"):
            setattr(part, name, getattr(self, name)[members])
        return part

    def groups(self) -> Iterator[tuple[float, np.ndarray]]:
        """Each step size in use, with the members that have it and have not diverged."""
        for step in np.unique(self.step[~self.diverged]).tolist():
            yield step, np.flatnonzero((self.step == step) & ~self.diverged)

    def in_blocks(self, run: Callable[[float, np.ndarray], None], width: int) -> None:
        """Call `run(step, members)` for at most `width` members at a time, on all threads."""
        is_compiled = self.system.stepper(self.method).is_compiled
        for step, members in self.groups():

            def run_block(block: slice, step: float = step, members: np.ndarray = members) -> None:
                run(step, members[block])

            in_blocks(run_block, len(members), width, cost=1e5 * is_compiled)

    def hops(self, members: np.ndarray, steps: int, count: int) -> np.ndarray:
        """These members' states now, and after each of `count` hops of `steps` steps."""
        batch = self.system.with_members(self.states[members], self.parameters[members])
        schedule = Schedule.even(count, steps * self.step[members[0]])
        return run_compiled(batch, schedule, self.method, steps)[0]

    def move(self, members: np.ndarray, states: np.ndarray) -> None:
        """Put these members at new states, or mark them as diverged."""
        is_kept = np.isfinite(states).all(-1) & (self._extent(states) < self._bound[members])
        self.states[members[is_kept]] = states[is_kept]
        self.diverged[members] = ~is_kept

    def skip(self, transient: Length) -> None:
        """Run the transient."""
        for step, members in list(self.groups()):
            if not (steps := transient.steps(step)):
                continue
            self.move(members, self.hops(members, steps, 1)[:, -1])
            if self._sizes_steps:
                # The attractor may need a finer step than the start did, or less fine a one.
                self._pilot(members[self.diverged[members]], max(steps, _PILOT_TRIES))
                self._pilot(members[~self.diverged[members]], _PILOT_TRIES)

    def mark_drifters(self, covered: Length) -> None:
        """Mark the members that grow without bound, but too slowly to have overflowed."""
        for step, members in list(self.groups()):
            hop = max(covered.steps(step) // 128, 1)
            extents = self._extent(self.hops(members, hop, 8))
            suspects = members[(np.diff(extents) > 1e-4 * extents[:, 1:]).all(1)]
            if len(suspects):
                extents = self._extent(self.hops(suspects, 64 * hop, 16))
                grows = (np.diff(extents) > 1e-2 * extents[:, 1:]).all(1)
                self.diverged[suspects] = grows | ~np.isfinite(extents[:, -1])

    def require_bounded(self) -> None:
        """Raise an error if there is one system and it has diverged. In a batch, a mark will do."""
        if self.system.batch_shape or not self.diverged[0]:
            return
        cure = "Start it elsewhere, or change its parameters."
        if self.system.is_flow:
            cure += " A state that is a phase or a time belongs in angles=."
            cure += "" if self._sizes_steps else " dt may be too long: leave it out."
        raise DivergenceError(f"The orbit of {self.system!r} diverges. {cure}")

    def _extent(self, states: np.ndarray) -> np.ndarray:
        return np.abs(states[..., self._bounded]).max(-1, initial=0)

    def _pilot(self, members: np.ndarray, tries: int) -> None:
        """Move these members on under step control, and give each the step that it needed."""
        if not len(members):
            return
        stepper, linearised = self.system.stepper("rk4"), Linearisation(self.system)
        states, parameters = self.states[members], self.parameters[members]
        rate = np.median(linearised.fastest_rate(states, parameters))
        first = 0.1 / rate if rate else self.system.dt
        schedule, pace = Schedule.even(1, 1e7 * first), np.empty((2, len(members)))

        def run(block: slice) -> None:
            lanes, work = (
                block.stop - block.start,
                stepper.work(states[block], parameters[block], first),
            )
            own, plan = (
                np.full((2, lanes), np.inf),
                (stepper.size, schedule.plan(), np.empty((lanes, 2, 0))),
            )
            stepper.run(loops.run_controlled, work, *plan, 4, _PILOT_TOLERANCE, tries, own)
            states[block], pace[:, block] = work[: stepper.size, :lanes].T, own

        in_blocks(
            run, len(members), stepper.width, cost=10 * tries * stepper.size * stepper.is_compiled
        )
        self.move(members, states)
        # The tiny steps that cross a jump in the equations must not set the pace.
        needed = np.maximum(pace[0], pace[1] / tries / 32)
        rates = linearised.fastest_rate(self.states[members], parameters)
        with np.errstate(divide="ignore"):
            step = np.minimum(needed, _STEP_IN_TIME_CONSTANTS / rates)
        self.step[members] = 2 ** np.floor(np.log2(np.where(np.isfinite(step), step, first)))


def one_system(candidate: SystemLike, analysis: str) -> System:
    """The system, once it is known not to be a batch."""
    system = as_system(candidate)
    if system.batch_shape:
        raise InputError(
            f"{analysis} takes one system, but {system!r} is a batch. Give one start and one "
            "value for each parameter, or use bifurcation_diagram or regime_map."
        )
    return system


def affordable_steps(system: System, vectors: int = 1) -> int:
    """A count of tangent steps that takes about a second, or in torch ten, at any size."""
    if not system.stepper().is_compiled:
        return _STEPS_IN_TORCH
    operations = len(system.states) ** 2 * (vectors + 8) + sum(a.size for a in system.constants)
    if system.tangent_operations:
        operations = system.tangent_operations * (1 + vectors)
    return int(np.clip(2e9 / operations, 10_000, 2_000_000))
