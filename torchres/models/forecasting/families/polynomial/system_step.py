"""A polynomial's step for `torchres.dynamics`: many lanes at once, with its exact derivative."""

import numpy as np

from torchres.compiled import kernel
from torchres.compiled.vectors import broadcast, load, multiply_add, store
from torchres.nn.monomials import MAX_ORDER, MonomialTable

#: The lanes that are evaluated at once.
VECTOR = 8


def depth_first(
    table: MonomialTable, variables: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Reorder the monomials so that each comes after its parent and before its parent's next child.

    Returns each one's degree and last variable, and the weights in threes: (trios, monomials, 3).
    """
    paths: list[tuple[int, ...]] = [()]
    for monomial, parent in enumerate(table.parent[1:], 1):
        paths.append((*paths[parent], monomial))
    order = sorted(range(len(paths)), key=paths.__getitem__)
    padded = np.pad(weight[order], ((0, 0), (0, -weight.shape[1] % 3)))
    trios = padded.reshape(len(order), -1, 3).swapaxes(0, 1)
    return np.column_stack([table.degree, variables])[order], trios


@kernel
def advance(
    work: np.ndarray,
    lanes: int,
    group: int,
    size: int,
    rows: int,
    walk: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    scaling: np.ndarray,
) -> None:
    """A `LaneMap`'s step. `walk` and `weights` are those of `depth_first`.

    The polynomial's variables are the states and then the drives. `scaling` has the offset and the
    scale of each.
    """
    outputs = bounds.shape[1]
    # Each entry is a vector of values followed by a vector of their derivatives.
    scaled, results = np.zeros((scaling.shape[1], 2, VECTOR)), np.empty((outputs + 2, 2, VECTOR))
    stack = np.zeros((MAX_ORDER + 1, 2, VECTOR))
    stack[0, 0] = 1.0
    for first in range(0, lanes, VECTOR):
        count = min(VECTOR, lanes - first)
        for k in range(len(scaled)):
            row = k if k < size else rows + 1 + k - size
            for lane in range(count):
                scaled[k, 0, lane] = (work[row, first + lane] - scaling[0, k]) / scaling[1, k]
                if size + k < rows:
                    scaled[k, 1, lane] = work[size + k, first + lane] / scaling[1, k]
        for trio in range(len(weights)):
            _polynomial(scaled, walk, weights[trio], rows > size, stack, results[3 * trio :])
        for row in range(rows - 1, -1, -1):
            part, k = divmod(row, size)
            for lane in range(count):
                if k >= outputs:
                    work[row, first + lane] = work[row - outputs, first + lane]
                    continue
                value = results[k, 0, lane]
                held = bounds[0, k] if value < bounds[0, k] else min(value, bounds[1, k])
                slope = results[k, 1, lane] if held == value else 0.0
                work[row, first + lane] = (
                    scaling[1, k] * slope if part else scaling[0, k] + scaling[1, k] * held
                )


@kernel
def _polynomial(
    scaled: np.ndarray,
    walk: np.ndarray,
    weights: np.ndarray,
    with_slopes: bool,
    stack: np.ndarray,
    results: np.ndarray,
) -> None:
    """Three outputs. Depth first, only one monomial of each degree is kept, in the L1 cache."""
    entry = 2 * VECTOR
    zero = load(stack, VECTOR, VECTOR)
    a, b, c = (
        broadcast(weights, 0, VECTOR),
        broadcast(weights, 1, VECTOR),
        broadcast(weights, 2, VECTOR),
    )
    da = db = dc = zero
    for k in range(1, len(walk)):
        place, source = entry * walk[k, 0], entry * walk[k, 1]
        parent, factor = load(stack, place - entry, VECTOR), load(scaled, source, VECTOR)
        value = multiply_add(parent, factor, zero)
        store(stack, place, value)
        u, v = broadcast(weights, 3 * k, VECTOR), broadcast(weights, 3 * k + 1, VECTOR)
        w = broadcast(weights, 3 * k + 2, VECTOR)
        a, b, c = multiply_add(u, value, a), multiply_add(v, value, b), multiply_add(w, value, c)
        if with_slopes:
            slope = multiply_add(parent, load(scaled, source + VECTOR, VECTOR), zero)
            slope = multiply_add(load(stack, place - VECTOR, VECTOR), factor, slope)
            store(stack, place + VECTOR, slope)
            da, db = multiply_add(u, slope, da), multiply_add(v, slope, db)
            dc = multiply_add(w, slope, dc)
    for part, total in enumerate((a, da, b, db, c, dc)):
        store(results, part * VECTOR, total)
