"""The binary network's time loop, compiled. `MRNN.step` holds the same equations in torch."""

from typing import Any

import numpy as np

from torchres.compiled import inlined, kernel
from torchres.compiled.vectors import aligned_zeros, broadcast, load, multiply_add, store

# Forgetting shrinks one common factor, not every link. It is folded back in before it underflows.
_SMALLEST_FACTOR = 1e-30
_LANES = 64


@kernel
def advance(
    first: int,
    last: int,
    state: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    settings: np.ndarray,
    delays: np.ndarray,
    normalise: bool,
    stimulus: np.ndarray,
    begin: int,
    end: int,
    first_kept: int,
    activity: np.ndarray,
) -> None:
    """Take members `first` to `last` from step `begin` to `end`, in place, and fill `activity`.

    A member's neurons lie along the vector lanes: the links are held source by source, so only the
    rows of active sources are read or strengthened, and one network stays in the core's cache.
    """
    potentials, activators, depressants, weights, histories, quiet_steps = state
    neurons, slots = potentials.shape[1], histories.shape[1] + 1
    width = -(-neurons // _LANES) * _LANES
    # Two rows after the links hold what each neuron receives, and how its active links grow.
    links = aligned_zeros((neurons + 2) * width).reshape(neurons + 2, width)
    received, growth = neurons, neurons + 1
    ring, one = np.zeros((slots, neurons)), broadcast(np.ones(1), 0, _LANES)
    sources, counts = np.zeros((slots, neurons), np.uint32), np.zeros(slots, np.int64)
    for member in range(first, last):
        leak, inhibition, threshold, a1, b1, c1, a2, b2, c2, rate, forgetting = settings[member]
        potential, x1, x2 = potentials[member], activators[member], depressants[member]
        for i in range(neurons):
            for j in range(neurons):
                links[j, i] = weights[member, i, j]
        for age in range(1, slots):
            for i in range(neurons):
                ring[slots - age, i] = histories[member, age - 1, i]
            counts[slots - age] = _list_active(ring, sources, slots - age)
        factor, now, quiet = 1.0, 0, quiet_steps[member]
        for step in range(begin, end):
            for i in range(neurons):
                ring[now, i] = potential[i] > threshold
            count = counts[now] = _list_active(ring, sources, now)
            quiet = 0 if count else quiet + 1
            row = step - first_kept
            if row >= 0:
                for i in range(neurons):
                    activity[member, row, i] = ring[now, i] > 0

            for i in range(neurons):
                links[received, i] = 0.0
            for lane in range(0, width, _LANES):
                for k in range(count):
                    _add_lanes(links, received * width + lane, sources[now, k] * width + lane, one)
            share = factor / (count + 1) if normalise else factor
            for i in range(neurons):
                active = ring[now, i]
                synaptic = (x1[i] + x2[i]) * share * links[received, i]
                potential[i] = (1 - leak) * potential[i] + synaptic - inhibition * active
            if step < stimulus.shape[1]:
                for i in range(neurons):
                    potential[i] += stimulus[member % len(stimulus), step, i]
            for i in range(neurons):
                x1[i] = (1 - a1) * x1[i] + b1 * ring[now, i] + c1
                x2[i] = (1 - a2) * x2[i] - b2 * ring[now, i] + c2

            factor *= 1 - forgetting
            if factor < _SMALLEST_FACTOR:
                for j in range(neurons):
                    for i in range(neurons):
                        links[j, i] *= factor
                factor = 1.0
            if count and rate:
                for i in range(neurons):
                    links[growth, i] = rate / factor * ring[now, i]
                for delay in delays:
                    then = now - delay if now >= delay else now - delay + slots
                    for lane in range(0, width, _LANES):
                        for k in range(counts[then]):
                            _add_lanes(
                                links, sources[then, k] * width + lane, growth * width + lane, one
                            )
            now = now + 1 if now + 1 < slots else 0

        quiet_steps[member] = quiet
        for i in range(neurons):
            for j in range(neurons):
                weights[member, i, j] = factor * links[j, i]
            for age in range(1, slots):
                histories[member, age - 1, i] = ring[(now - age) % slots, i]


@inlined
def _list_active(ring: np.ndarray, sources: np.ndarray, slot: int) -> Any:
    count = np.uint64(0)
    for i in range(ring.shape[1]):
        # Writing first and counting after needs no branch, which would be mispredicted.
        sources[slot, count] = i
        count += np.uint64(ring[slot, i] > 0)
    return np.int64(count)


@inlined
def _add_lanes(table: np.ndarray, target: int, source: int, one: Any) -> None:
    """A loop this short would spend half its time on the checks that Numba puts around it."""
    store(
        table, target, multiply_add(load(table, source, _LANES), one, load(table, target, _LANES))
    )
