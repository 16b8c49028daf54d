"""The event-by-event simulation on the CPU."""

import math

import numpy as np

from torchres.compiled import inlined, kernel

# Smaller states are zero: denormal numbers would slow everything downstream.
_SMALLEST_STATE = 1e-30
_TAYLOR = tuple(1 / math.factorial(order) for order in range(13, 1, -1))


@inlined
def _expm1(x: float) -> tuple[float, float]:
    """Return exp(x) and exp(x) - 1 for x <= 0. Unlike libm's, this vectorises over devices."""
    x = max(x, -100.0)
    halvings = np.floor(x * 1.4426950408889634 + 0.5)
    rest = x - halvings * 0.6931471803691238 - halvings * 1.9082149292705877e-10
    # Odd and even terms in separate chains halve the wait for the sum.
    square, odd, even = rest * rest, 0.0, 0.0
    for term in range(0, len(_TAYLOR), 2):
        odd, even = odd * square + _TAYLOR[term], even * square + _TAYLOR[term + 1]
    excess = rest + square * (even + rest * odd)
    power = np.int64((np.int64(halvings) + 1023) << 52).view(np.float64)
    return power + power * excess, (power - 1.0) + power * excess


@inlined
def _affine_step(state: float, at_zero: float, at_one: float, duration: float) -> float:
    """Solve exactly for a rate that is ``at_zero`` in state 0 and ``at_one`` in state 1."""
    decay = at_zero - at_one
    kept, change = _expm1(-decay * duration)
    return state * kept - change * at_zero / decay


@inlined
def _is_interval(step: float, interval: float, time: float, onset: float) -> bool:
    """Tell whether ``step`` is ``interval``, to within the rounding of the times behind it."""
    return abs(step - interval) <= 5e-16 * (abs(time) + abs(onset))


@kernel
def _piecewise_step(
    state: float, rest: np.ndarray, speed: float, drive: np.ndarray, gain: float, duration: float
) -> float:
    """Solve exactly for a rate that is linear between nodes, one piece after another."""
    pieces = len(rest) - 1
    piece = min(int(math.sqrt(state) * pieces), pieces - 1)
    for _ in range(pieces + 1):
        low, high = (piece / pieces) ** 2, ((piece + 1) / pieces) ** 2
        at_low = speed * rest[piece] + gain * drive[piece]
        at_high = speed * rest[piece + 1] + gain * drive[piece + 1]
        slope = (at_high - at_low) / (high - low)
        rate = at_low + slope * (state - low)
        edge, at_edge = (high, at_high) if rate > 0 else (low, at_low)
        crossing = math.inf
        if rate * at_edge > 0:
            crossing = (edge - state) / rate
            if abs(slope * crossing) > 1e-14:
                crossing = math.log1p(slope * crossing) / slope
        if rate == 0 or not crossing < duration:
            span = math.expm1(min(slope * duration, 700.0)) / slope if slope != 0 else duration
            return min(max(state + rate * span, low), high)
        state, duration = edge, duration - crossing
        piece += 1 if rate > 0 else -1
        if piece < 0 or piece == pieces:
            break
    return state


@kernel
def follow_waveform(
    rest: np.ndarray, drive: np.ndarray, durations: np.ndarray, initial: float, out: np.ndarray
) -> None:
    """Write the state at the end of each level of a waveform, level ``i`` held ``durations[i]``."""
    state = initial
    for level in range(len(durations)):
        if len(rest) == 2:
            at_zero, at_one = rest[0] + drive[level, 0], rest[1] + drive[level, 1]
            state = _affine_step(state, at_zero, at_one, durations[level])
        else:
            state = _piecewise_step(state, rest, 1.0, drive[level], 1.0, durations[level])
        out[level] = state


@kernel
def follow_pulses(
    first: int,
    last: int,
    spikes: np.ndarray,
    spike_offsets: np.ndarray,
    cycle_factors: np.ndarray,
    reads: np.ndarray,
    read_starts: np.ndarray,
    out_offsets: np.ndarray,
    rest: np.ndarray,
    drive: np.ndarray,
    speeds: np.ndarray,
    gains: np.ndarray,
    hold: float,
    interval: float,
    states: np.ndarray,
    pulse_gains: np.ndarray,
    clocks: np.ndarray,
    out: np.ndarray,
    lone: tuple[int, ...],
) -> None:
    """Take units ``first`` to ``last`` through their spikes and reads, in order of time.

    A spike starts a pulse of ``len(drive)`` levels, each held for ``hold``, and ends any pulse
    before it. ``states``, ``pulse_gains`` and ``clocks`` (the last spike's time, and the time
    since) carry over to the next call. ``cycle_factors`` has a row for each spike, or none.
    ``lone`` has one item for a bank of one device, and none otherwise: a tuple's length is part of
    its type, so that case is compiled with no loops over devices.
    """
    devices = 1 if len(lone) else states.shape[1]
    levels, affine = len(drive), len(rest) == 2
    # Fresh arrays cannot alias the arguments, which lets the loops over devices vectorise.
    state, gain, speed, kept = (
        np.empty(devices),
        np.empty(devices),
        np.empty(devices),
        np.empty(devices),
    )
    relaxation = rest[-1]
    for unit in range(first, last):
        for d in range(devices):
            state[d], gain[d], speed[d] = states[unit, d], pulse_gains[unit, d], speeds[unit, d]
        for d in range(devices):
            kept[d] = _expm1(speed[d] * relaxation * interval)[0]
        onset, elapsed = clocks[unit, 0], clocks[unit, 1]
        level = 0
        while level < levels and (level + 1) * hold <= elapsed:
            level += 1
        spike, spike_end = spike_offsets[unit], spike_offsets[unit + 1]
        row, row_end = out_offsets[unit], out_offsets[unit + 1]
        shift = read_starts[unit] - row
        while spike < spike_end or row < row_end:
            read_time = reads[np.uint64(row + shift)] if row < row_end else math.inf
            spike_time = spikes[spike] if spike < spike_end else math.inf
            time = min(read_time, spike_time)
            goal = time - onset

            while level < levels and elapsed < goal:
                edge = (level + 1) * hold
                step = min(edge, goal) - elapsed
                if affine:
                    at_zero, at_one = drive[level, 0], drive[level, 1]
                    for d in range(devices):
                        top = speed[d] * relaxation + gain[d] * at_one
                        state[d] = _affine_step(state[d], gain[d] * at_zero, top, step)
                else:
                    for d in range(devices):
                        state[d] = _piecewise_step(
                            state[d], rest, speed[d], drive[level], gain[d], step
                        )
                elapsed = min(edge, goal)
                level += edge <= goal

            step = goal - elapsed
            if step > 0:
                if not affine:
                    for d in range(devices):
                        state[d] = _piecewise_step(state[d], rest, speed[d], drive[0], 0.0, step)
                elif _is_interval(step, interval, time, onset):
                    for d in range(devices):
                        state[d] *= kept[d]
                else:
                    for d in range(devices):
                        state[d] *= _expm1(speed[d] * relaxation * step)[0]
                elapsed = goal

            if read_time <= spike_time:
                for d in range(devices):
                    state[d] = state[d] if state[d] > _SMALLEST_STATE else 0.0
                    out[np.uint64(row), d] = state[d]
                row += 1
                # Most reads follow the last by one interval, with no pulse between them.
                while affine and level == levels and row < row_end:
                    time = reads[np.uint64(row + shift)]
                    goal = time - onset
                    if time > spike_time or not _is_interval(goal - elapsed, interval, time, onset):
                        break
                    for d in range(devices):
                        value = state[d] * kept[d]
                        out[np.uint64(row), d] = state[d] = (
                            value if value > _SMALLEST_STATE else 0.0
                        )
                    elapsed = goal
                    row += 1
            else:
                for d in range(devices):
                    gain[d] = gains[unit, d]
                if len(cycle_factors):
                    for d in range(devices):
                        gain[d] *= cycle_factors[spike, d]
                onset, elapsed, level = time, 0.0, 0
                spike += 1
        clocks[unit, 0], clocks[unit, 1] = onset, elapsed
        for d in range(devices):
            states[unit, d], pulse_gains[unit, d] = state[d], gain[d]
