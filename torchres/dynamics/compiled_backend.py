"""Run a batch through the compiled loops, a block of lanes at a time."""

from collections.abc import Callable

import numpy as np

from torchres.compiled import in_parallel
from torchres.dynamics import loops
from torchres.dynamics.schedule import Schedule
from torchres.dynamics.schemes import ORDERS
from torchres.dynamics.system import System

# A thread is worth waking for about this many steps of one state.
_WORK_PER_THREAD = 300_000


def in_blocks(run: Callable[[slice], None], members: int, width: int, cost: float) -> None:
    """Call `run` on blocks of at most `width` members, on threads if `cost` each is worth it."""

    def share(start: int, stop: int) -> None:
        for first in range(start, stop, width):
            run(slice(first, min(first + width, stop)))

    in_parallel(share, members, grain=int(_WORK_PER_THREAD / max(cost, 1)) + 1)


def run_compiled(
    system: System,
    schedule: Schedule,
    scheme: str = "rk4",
    substeps: int = 1,
    tolerance: float | None = None,
    recorded: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The `recorded` states (members, samples, recorded), and each member's last whole state.

    A member that fails has rows that are not finite. Its last state is finite only if it failed
    because step control ran out of tries.
    """
    stepper = system.stepper(scheme)
    states, parameters = system.members()
    recorded = np.arange(stepper.size) if recorded is None else recorded
    out = np.empty((len(states), np.count_nonzero(schedule.is_sample) + 1, len(recorded)))
    out[:, 0] = states[:, recorded]
    driven = [system.parameter_index(name) for name in schedule.drives]

    def run(block: slice) -> None:
        work = stepper.work(states[block], parameters[block], schedule.spans[:1].sum())
        lanes = block.stop - block.start
        arguments = (
            work,
            stepper.size,
            schedule.plan(recorded, driven, block),
            out[block],
        )
        if tolerance is None:
            stepper.run(loops.run_fixed, *arguments, substeps)
        else:
            pace = np.empty((2, lanes))
            stepper.run(
                loops.run_controlled,
                *arguments,
                ORDERS[scheme],
                tolerance,
                loops.MOST_ATTEMPTS,
                pace,
            )
        states[block] = work[: stepper.size, :lanes].T

    in_blocks(
        run,
        len(states),
        stepper.width,
        len(schedule.spans) * substeps * stepper.size * stepper.is_compiled,
    )
    return out, states
