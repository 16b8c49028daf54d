"""An echo state network's time loops, compiled. `ESN.step` holds the same equations in torch.

A `network` is (weights, offsets, leak). The rows of `weights` are the bias, one for each input, and
one for each diagonal of links; each is padded with zeros to whole vectors. Along diagonal k, neuron
i listens to neuron i + `offsets[k]`, round a ring. The `ring` holds the state twice over, so that
every diagonal reads consecutive values and no index is looked up.
"""

from typing import Any

import numpy as np

from torchres.compiled import inlined, kernel
from torchres.compiled.vectors import aligned_zeros, broadcast, load, multiply_add, store

WIDTH = 16

Array = np.ndarray


@inlined
def _tanh(x: float) -> float:
    """To rounding, in arithmetic alone, which vectorises where a call to the C library does not.

    Lambert's continued fraction gives tanh(x/8) as p/q, and the doubling formula does the rest.
    """
    y = 0.125 * (20.0 if x > 20.0 else -20.0 if x < -20.0 else x)
    s = y * y
    p = y * (135135.0 + s * (17325.0 + s * (378.0 + s)))
    q = 135135.0 + s * (62370.0 + s * (3150.0 + s * 28.0))
    p, q = 2 * p * q, p * p + q * q
    p, q = 2 * p * q, p * p + q * q
    return 2 * p * q / (p * p + q * q)


@inlined
def _receive(weights: Array, offsets: Array, inputs: Array, ring: Array, received: Array) -> None:
    """`inputs` begins with the factor on the bias."""
    padded = weights.shape[1]
    zero = load(ring, len(ring) - WIDTH, WIDTH)
    for first in range(0, padded, WIDTH):
        total = zero
        for k in range(len(inputs)):
            total = multiply_add(
                broadcast(inputs, k, WIDTH), load(weights, k * padded + first, WIDTH), total
            )
        for k in range(len(offsets)):
            links = load(weights, (len(inputs) + k) * padded + first, WIDTH)
            total = multiply_add(links, load(ring, first + offsets[k], WIDTH), total)
        store(received, first, total)


@inlined
def _step(network: Any, neurons: int, inputs: Array, ring: Array, outputs: Array) -> None:
    """Move `ring` on, and leave each neuron's tanh in `outputs`."""
    weights, offsets, leak = network
    _receive(weights, offsets, inputs, ring, outputs)
    for i in range(len(outputs)):
        outputs[i] = _tanh(outputs[i])
    state, again = ring[:neurons], ring[neurons:]
    for i in range(neurons):
        state[i] += leak * (outputs[i] - state[i])
    for i in range(neurons):
        again[i] = state[i]


@inlined
def _at_rest(weights: Array, offsets: Array) -> tuple[Array, Array, Array]:
    """The inputs, the ring, and room for the neurons' outputs."""
    padded = weights.shape[1]
    return (
        np.ones(len(weights) - len(offsets)),
        aligned_zeros(2 * padded + WIDTH),
        aligned_zeros(padded),
    )


@inlined
def _read(readout: Array, output: int, inputs: Array, ring: Array, lanes: Array) -> float:
    """A row of `readout` has the weights of the inputs, then those of the neurons, padded."""
    total, first = load(ring, len(ring) - WIDTH, WIDTH), output * readout.shape[1] + len(inputs)
    for k in range(0, readout.shape[1] - len(inputs), WIDTH):
        total = multiply_add(load(readout, first + k, WIDTH), load(ring, k, WIDTH), total)
    store(lanes, 0, total)
    value = 0.0
    for k in range(4):
        value += (lanes[k] + lanes[k + 4]) + (lanes[k + 8] + lanes[k + 12])
    for k in range(len(inputs)):
        value += readout[output, k] * inputs[k]
    return value


@kernel
def fill_states(network: Any, series: Array, out: Array) -> None:
    """From rest, run through `series`. `out` gets 1, the inputs and the state for its last rows."""
    inputs, ring, outputs = _at_rest(network[0], network[1])
    neurons, warmup = out.shape[1] - len(inputs), len(series) - len(out)
    for row in range(len(series)):
        for k in range(1, len(inputs)):
            inputs[k] = series[row, k - 1]
        _step(network, neurons, inputs, ring, outputs)
        if row >= warmup:
            features, states = out[row - warmup], out[row - warmup, len(inputs) :]
            for k in range(len(inputs)):
                features[k] = inputs[k]
            for i in range(neurons):
                states[i] = ring[i]


@kernel
def run_readout(
    network: Any, neurons: int, readout: Array, given: Array, out: Array, fed: int
) -> None:
    """From rest, run through the inputs `given`, and read out at their last rows.

    From the first row read, the `fed` leading inputs are the row before's own outputs.
    """
    inputs, ring, outputs = _at_rest(network[0], network[1])
    warmup, lanes = len(given) - len(out), np.empty(WIDTH)
    for row in range(len(given)):
        for k in range(given.shape[1]):
            inputs[1 + k] = out[row - warmup - 1, k] if k < fed and row > warmup else given[row, k]
        _step(network, neurons, inputs, ring, outputs)
        for output in range(len(readout) if row >= warmup else 0):
            out[row - warmup, output] = _read(readout, output, inputs, ring, lanes)


@kernel
def growth_rate(weights: Array, offsets: Array, neurons: int, steps: int) -> float:
    """The spectral radius of the links, by the power method, which at this size is far the faster."""
    inputs, ring, received = _at_rest(weights, offsets)
    inputs[:], ring[: 2 * neurons], logarithm = 0.0, 1.0, 0.0
    for step in range(2 * steps):
        _receive(weights, offsets, inputs, ring, received)
        size = np.sqrt(received @ received)
        for i in range(neurons):
            ring[i] = ring[neurons + i] = received[i] / size
        logarithm += np.log(size) if step >= steps else 0.0
    return np.exp(logarithm / steps)


@kernel
def advance_lanes(
    work: Array,
    lanes: int,
    group: int,
    size: int,
    rows: int,
    weights: Array,
    offsets: Array,
    leak: Array,
    readout: Array,
    scaling: Array,
) -> None:
    """A `LaneMap`'s step. Its state is the outputs that are fed back, and then the neurons.

    The parameters are the other inputs. `scaling` has each input's offset and scale.
    """
    fed, (inputs, ring, outputs) = len(readout), _at_rest(weights, offsets)
    neurons, sums, (nudges, nudged, received) = (
        size - fed,
        np.empty(WIDTH),
        _at_rest(weights, offsets),
    )
    nudges[:] = 0.0
    for first in range(0, lanes, group):
        for k in range(len(inputs) - 1):
            inputs[1 + k] = (
                work[k if k < fed else rows + 1 + k - fed, first] - scaling[0, k]
            ) / scaling[1, k]
        for i in range(neurons):
            ring[i] = ring[neurons + i] = work[fed + i, first]
        _step((weights, offsets, leak[0]), neurons, inputs, ring, outputs)
        for k in range(fed):
            work[k, first] = scaling[0, k] + scaling[1, k] * _read(readout, k, inputs, ring, sums)
        for i in range(neurons):
            work[fed + i, first] = ring[i]
        for lane in range(first, first + group * (rows > size)):
            for k in range(fed):
                nudges[1 + k] = work[size + k, lane] / scaling[1, k]
            for i in range(neurons):
                nudged[i] = nudged[neurons + i] = work[size + fed + i, lane]
            _receive(weights, offsets, nudges, nudged, received)
            for i in range(neurons):
                nudged[i] += leak[0] * ((1 - outputs[i] ** 2) * received[i] - nudged[i])
                work[size + fed + i, lane] = nudged[i]
            for k in range(fed):
                work[size + k, lane] = scaling[1, k] * _read(readout, k, nudges, nudged, sums)
