"""The compiled time loops, shared by all systems. `stepper.py` describes `handle` and `work`.

`plan` comes from `Schedule.plan`. Each loop writes the states that it names to
`out` (lanes, samples, recorded), from its second row on.
"""

from typing import Any

import numpy as np

from torchres.compiled import inlined, kernel
from torchres.dynamics.stepper import take_step

Array = np.ndarray
Plan = tuple[Array, Array, Array, Array, Array]

#: Step control gives up on an interval after this many tries.
MOST_ATTEMPTS = 2_000_000

# Rows of the step controller's memory.
_ELAPSED, _WANTED, _STEP, _ERROR, _FLOOR = range(5)
# Layers of its copies of the state.
_BEFORE, _COARSE, _EXTENT = range(3)


@inlined
def _set_drives(
    work: Array,
    size: int,
    lane: int,
    driven: Array,
    drives: Array,
    interval: int,
    begin: float,
    length: float,
) -> None:
    """Evaluate the drives for a step that covers this share of the interval."""
    count = (len(work) - size - 1) // 3
    member = min(lane, len(drives) - 1)
    for drive in range(len(driven)):
        for stage in range(3):
            share, value = begin + 0.5 * stage * length, 0.0
            for term in range(drives.shape[3] - 1, -1, -1):
                value = value * share + drives[member, interval, drive, term]
            work[size + 1 + stage * count + driven[drive], lane] = value


@inlined
def _record(work: Array, recorded: Array, out: Array, row: int) -> None:
    for column in range(len(recorded)):
        state = work[recorded[column]]
        for lane in range(len(out)):
            out[lane, row, column] = state[lane]


@kernel
def run_fixed(handle: Any, work: Array, size: int, plan: Plan, out: Array, substeps: int) -> None:
    """Cross each interval in `substeps` equal steps."""
    spans, is_sample, driven, drives, recorded = plan
    lanes, row, span = len(out), 0, 0.0
    for interval in range(len(spans)):
        if spans[interval] != span:
            span = spans[interval]
            work[size] = span / substeps
        for substep in range(substeps):
            for lane in range(lanes if len(driven) else 0):
                _set_drives(
                    work, size, lane, driven, drives, interval, substep / substeps, 1 / substeps
                )
            take_step(handle, work, lanes, 1)
        if is_sample[interval]:
            row += 1
            _record(work, recorded, out, row)


@inlined
def _judge(
    work: Array,
    lanes: int,
    control: Array,
    copies: Array,
    order: int,
    tolerance: float,
    shortest: float,
) -> None:
    """Keep or undo each lane's step, from how two half steps differ from one whole step."""
    size, gain = copies.shape[1], 1 / (2**order - 1)
    for lane in range(lanes):
        step, error, largest = control[_STEP, lane], 0.0, control[_FLOOR, lane]
        for row in range(size):
            largest = max(largest, 1e-6 * abs(work[row, lane]))
        for row in range(size):
            # Each state is judged against the largest that it has been, whatever its unit.
            extent = max(copies[_EXTENT, row, lane], abs(work[row, lane]), largest)
            gap = abs(work[row, lane] - copies[_COARSE, row, lane]) / extent
            error = max(error, gap) if np.isfinite(gap) else np.inf
        error *= gain / tolerance
        if step > 0 and (error <= 1 or step <= shortest):
            for row in range(size):
                work[row, lane] += gain * (work[row, lane] - copies[_COARSE, row, lane])
                copies[_EXTENT, row, lane] = max(copies[_EXTENT, row, lane], abs(work[row, lane]))
            control[_ELAPSED, lane] += step if error < np.inf else np.inf
            control[_FLOOR, lane] = largest
        else:
            for row in range(size):
                work[row, lane] = copies[_BEFORE, row, lane]
        if step > 0:
            # Two square roots are close enough to the fifth root, and far cheaper.
            root = np.sqrt(np.sqrt(error)) if order > 2 else error ** (1 / (order + 1))
            control[_WANTED, lane] = max(step * min(max(0.85 / root, 0.2), 4.0), shortest / 2)
        control[_ERROR, lane] = error


@kernel
def run_controlled(
    handle: Any,
    work: Array,
    size: int,
    plan: Plan,
    out: Array,
    order: int,
    tolerance: float,
    attempts: int,
    pace: Array,
) -> None:
    """Cross each interval in steps that each lane sizes for itself, by step doubling.

    A lane that is still short of an interval's end after `attempts` tries keeps the state that it
    has reached, and its later rows are NaN. The two rows of `pace` receive each lane's smallest
    kept step in the last three quarters of those tries, and the time that all of them covered.
    """
    (spans, is_sample, driven, drives, recorded), lanes, row = plan, len(out), 0
    control, copies = np.zeros((5, lanes)), np.zeros((3, size, lanes))
    is_lost = np.zeros(lanes, np.bool_)
    for lane in range(lanes):
        control[_WANTED, lane], control[_FLOOR, lane] = work[size, lane], 1e-300
    for interval in range(len(spans)):
        span = spans[interval]
        for lane in range(lanes):
            control[_ELAPSED, lane] = np.inf if is_lost[lane] else 0.0
        for attempt in range(attempts + 1):
            is_busy = False
            for lane in range(lanes):
                left, step = span - control[_ELAPSED, lane], 0.0
                if left > 1e-15 * span:
                    is_busy, step = True, left / np.ceil(left / control[_WANTED, lane])
                control[_STEP, lane] = step
                is_lost[lane] = left == -np.inf or (step > 0 and attempt == attempts)
            if not is_busy or attempt == attempts:
                break
            for part in range(3):
                # The whole step, then its two halves from the same state.
                for lane in range(lanes):
                    step = control[_STEP, lane] * (0.5 if part else 1.0)
                    work[size, lane] = step
                    if len(driven):
                        begin = (control[_ELAPSED, lane] + (step if part == 2 else 0.0)) / span
                        _set_drives(work, size, lane, driven, drives, interval, begin, step / span)
                    for state in range(size if part < 2 else 0):
                        copies[part, state, lane] = work[state, lane]
                        work[state, lane] = copies[_BEFORE, state, lane]
                take_step(handle, work, lanes, 1)
            _judge(work, lanes, control, copies, order, tolerance, 1e-13 * span)
            for lane in range(lanes if 4 * attempt >= attempts else 0):
                if control[_ERROR, lane] <= 1 and control[_STEP, lane] > 0:
                    pace[0, lane] = min(pace[0, lane], control[_STEP, lane])
                pace[1, lane] = control[_ELAPSED, lane]
        if is_sample[interval]:
            row += 1
            _record(work, recorded, out, row)
            for lane in range(lanes):
                for column in range(len(recorded) if is_lost[lane] else 0):
                    out[lane, row, column] = np.nan
