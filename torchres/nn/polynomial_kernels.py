"""Compiled loops over a monomial table.

A weighted sum of features is taken by Horner's rule, from the table's last family to its first:
one multiply-add a feature, and no feature is ever formed. Children go last to first, so that the
sum that is ready last is needed last. Every kernel adds in the same order, so
a member of a batch equals the same member alone, bit for bit.
"""

from typing import Any

import numpy as np

from torchres.compiled import inlined, kernel
from torchres.compiled.vectors import aligned_zeros, broadcast, clip, load, multiply_add, store

LANES = 32
"""Rows, or members of a batch, that are evaluated together."""

_OUTPUT_LANES = 4
_CHUNK = 64

Array = np.ndarray
Arrays = tuple[Array, ...]


@kernel
def fill_features(columns: Array, parent: Array, channel: Array, lag: Array, out: Array) -> None:
    """Fill `out` (features, rows) for the last rows of `columns` (channels, time)."""
    rows = out.shape[1]
    first = columns.shape[1] - rows
    out[0] = 1.0
    for j in range(1, len(parent)):
        feature, earlier = out[j], out[parent[j]]
        samples = columns[channel[j], first - lag[j] :]
        for row in range(rows):
            feature[row] = earlier[row] * samples[row]


@inlined
def _partial_sums(weights: Array) -> Array:
    """Room for Horner's rule, in which a feature without children keeps its weight throughout."""
    sums = aligned_zeros(weights.size * LANES)
    for k in range(weights.size):
        store(sums, k * LANES, broadcast(weights, k, LANES))
    return sums


def _horner_in(width: int, weight_at: Any, sample_at: Any, spacing: int) -> Any:
    """Horner's rule on `width` lanes, which share either their weights or their samples."""

    @inlined
    def horner(
        weights: Array, sums: Array, first: int, families: Array, line: Array, now: int, back: Array
    ) -> Any:
        # One flat loop: most families are too small to repay setting up a loop of their own.
        family = np.uint64(0)
        parent, eldest = first + families[0, 0], families[0, 1]
        total = weight_at(weights, parent * spacing, width)
        for child in range(len(back) - 1, 0, -1):
            samples = sample_at(line, now + back[np.uint64(child)], width)
            total = multiply_add(samples, load(sums, (first + child) * width, width), total)
            if child == eldest and child > 1:
                store(sums, parent * width, total)
                family += np.uint64(1)
                parent, eldest = first + families[family, 0], families[family, 1]
                total = weight_at(weights, parent * spacing, width)
        return total

    return horner


_horner = _horner_in(LANES, broadcast, load, 1)
_horner_across_outputs = _horner_in(_OUTPUT_LANES, load, broadcast, _OUTPUT_LANES)


@kernel
def run_open_loop(
    samples: Array, weights: Array, families: Array, channel: Array, lag: Array, out: Array
) -> None:
    """`out` (rows, outputs) for the last rows of `samples`; `weights` is (outputs, features)."""
    rows, outputs = out.shape
    warmup = len(samples) - rows
    chunk = LANES * (8 + warmup // LANES)
    length = warmup + chunk
    line = aligned_zeros(samples.shape[1] * length)
    back = np.empty(len(lag), np.int64)
    for j in range(len(lag)):
        back[j] = channel[j] * length - lag[j]
    sums, lanes = _partial_sums(weights), np.empty(LANES)
    for start in range(0, rows, chunk):
        count = min(chunk, rows - start)
        for row in range(warmup + count):
            for c in range(samples.shape[1]):
                line[c * length + row] = samples[start + row, c]
        for row in range(0, count, LANES):
            for c in range(outputs):
                total = _horner(weights, sums, c * len(lag), families, line, warmup + row, back)
                store(lanes, 0, total)
                for lane in range(min(LANES, count - row)):
                    out[start + row + lane, c] = lanes[lane]


@kernel
def run_closed_loop_together(history: Array, drive: Array, loop: Arrays, result: Arrays) -> None:
    """Feed the outputs back, for up to `LANES` members, one in each lane.

    `history` is (members, rows, outputs + drives) and `drive` (members, steps, drives). `loop` has
    `weights` (outputs, features), `families`, `back` and `bounds` (2, outputs). `back` is the distance of
    each feature's sample in a flattened history. `result` is as in `_keep`.
    """
    (members, span, channels), (weights, families, back, bounds) = history.shape, loop
    steps, outputs = drive.shape[1], len(weights)
    chunk = max(_CHUNK, span)
    line = aligned_zeros((span + chunk) * channels * LANES)
    sums, back = _partial_sums(weights), back * LANES
    for lane in range(LANES):
        for row in range(span):
            for c in range(channels):
                line[(row * channels + c) * LANES + lane] = history[lane % members, row, c]
    for start in range(0, steps, chunk):
        count = min(chunk, steps - start)
        for c in range(outputs, channels):
            for lane in range(LANES):
                own = drive[lane % members, :, c - outputs]
                for row in range(count):
                    line[((span + row) * channels + c) * LANES + lane] = own[start + row]
        for row in range(span, span + count):
            now = row * channels * LANES
            for c in range(outputs):
                total = _horner(weights, sums, c * len(back), families, line, now, back)
                low, high = broadcast(bounds, c, LANES), broadcast(bounds, outputs + c, LANES)
                store(line, now + c * LANES, clip(total, low, high))
        for lane in range(members):
            rows = line[span * channels * LANES + lane :]
            _keep(rows, LANES, channels, start, count, steps, result, lane)
        for k in range(0, span * channels * LANES, LANES):
            store(line, k, load(line, k + count * channels * LANES, LANES))


@kernel
def run_closed_loop_alone(history: Array, drive: Array, loop: Arrays, result: Arrays) -> None:
    """As `run_closed_loop_together`, but member by member, with an output in each lane."""
    (members, span, channels), (weights, families, back, bounds) = history.shape, loop
    steps, (outputs, features) = drive.shape[1], weights.shape
    chunk = max(4 * _CHUNK, span)
    groups = (outputs + _OUTPUT_LANES - 1) // _OUTPUT_LANES
    size = groups * features * _OUTPUT_LANES
    own, sums = aligned_zeros(size), aligned_zeros(size)
    for c in range(outputs):
        for j in range(features):
            k = (c // _OUTPUT_LANES * features + j) * _OUTPUT_LANES + c % _OUTPUT_LANES
            own[k] = sums[k] = weights[c, j]
    line = np.empty((span + chunk) * channels)
    for member in range(members):
        for row in range(span):
            for c in range(channels):
                line[row * channels + c] = history[member, row, c]
        for start in range(0, steps, chunk):
            count = min(chunk, steps - start)
            for row in range(count):
                now = (span + row) * channels
                for c in range(outputs, channels):
                    line[now + c] = drive[member, start + row, c - outputs]
                for first in range(0, groups * features, features):
                    total = _horner_across_outputs(own, sums, first, families, line, now, back)
                    store(sums, first * _OUTPUT_LANES, total)
                for c in range(outputs):
                    value = sums[c // _OUTPUT_LANES * features * _OUTPUT_LANES + c % _OUTPUT_LANES]
                    value = bounds[0, c] if value < bounds[0, c] else value
                    line[now + c] = bounds[1, c] if value > bounds[1, c] else value
            _keep(line[span * channels :], 1, channels, start, count, steps, result, member)
            for k in range(span * channels):
                line[k] = line[k + count * channels]


@kernel
def _keep(
    line: Array,
    lanes: int,
    channels: int,
    start: int,
    count: int,
    steps: int,
    result: Arrays,
    member: int,
) -> None:
    """Copy the kept steps of one member's chunk to `out`, and raise its `peak`.

    `out` (members, kept steps, outputs) takes the last of every so many steps, times `units[1]`
    plus `units[0]`. `peak` takes the largest magnitude before that, or infinity after a NaN.
    """
    units, out, peak = result[0], result[1][member], result[2]
    largest, total, every = peak[member], 0.0, steps // len(out)
    for kept in range(start // every, min((start + count) // every, len(out))):
        now = ((kept + 1) * every - 1 - start) * channels
        for c in range(out.shape[1]):
            value = line[(now + c) * lanes]
            out[kept, c] = units[0, c] + units[1, c] * value
            largest = max(largest, abs(value))
            total += value
    peak[member] = largest if np.isfinite(total) else np.inf
