"""The echo state network (Jaeger 2001): leaky tanh neurons with fixed, sparse, random links."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from torchres.checks import not_negative, positive, whole
from torchres.compiled import in_parallel
from torchres.compiled.vectors import aligned_zeros
from torchres.dynamics.kernel_step import LaneMap
from torchres.dynamics.system import System, as_array
from torchres.errors import InputError
from torchres.nn.esn_kernels import WIDTH, advance_lanes, fill_states, growth_rate, run_readout
from torchres.nn.monomials import MAX_FEATURES, MAX_LAG
from torchres.nn.reservoir import Reservoir

MOST_NEURONS = 10_000
#: The other exponents of a reservoir only say how fast it forgets, and each costs a tangent.
LEADING_EXPONENTS = 8
#: The settings among which a model chooses, in the constructor's order.
SEARCHED = {"spectral_radius": (0.5, 0.95), "leak": (1.0, 0.4), "input_scale": (0.3, 1.2)}
_POWER_STEPS = 200


class ESN(Reservoir):
    """`x' = (1 − leak)·x + leak·tanh(W·x + W_in·u + b)`. Its features are 1, the inputs and `x'`.

    Each neuron has so many `links`. They lie on diagonals of W that `seed` draws, as it draws
    every weight, and are scaled to `spectral_radius`, within about 1%. W_in is uniform within
    `input_scale`, and b within `bias`. The state starts at rest, and the first `warmup` rows of a
    series only wash that start out.
    """

    weights: Tensor
    """Rows of (neurons,): b, W_in for each input, and W along each diagonal."""
    offsets: Tensor

    def __init__(
        self,
        channels: int,
        neurons: int = 300,
        spectral_radius: float = 0.9,
        leak: float = 1.0,
        input_scale: float = 0.5,
        bias: float = 0.5,
        links: int = 6,
        warmup: int = 50,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.channels = channels = whole("channels", channels, 1, MAX_FEATURES - MOST_NEURONS)
        self.neurons = neurons = whole("neurons", neurons, 1, MOST_NEURONS)
        self.spectral_radius = not_negative("spectral_radius", spectral_radius)
        self.leak, self.input_scale = positive("leak", leak), positive("input_scale", input_scale)
        if self.leak > 1:
            raise InputError(
                f"leak is the share of the state that a step renews: at most 1, not {leak}."
            )
        self.bias, self.links = not_negative("bias", bias), whole("links", links, 1, 1000)
        self.warmup, self.seed = whole("warmup", warmup, 0, MAX_LAG), whole("seed", seed, 0)
        self.out_features = 1 + channels + neurons

        random = np.random.default_rng(self.seed)
        offsets = random.permutation(neurons)[: self.links]
        weights = random.uniform(-1, 1, (1 + channels + len(offsets), neurons))
        radius = growth_rate(_padded(weights), offsets, neurons, _POWER_STEPS)
        sizes = np.repeat(
            [self.bias, self.input_scale, self.spectral_radius / radius],
            [1, channels, len(offsets)],
        )
        self.register_buffer("weights", torch.from_numpy(weights * sizes[:, None]))
        self.register_buffer("offsets", torch.from_numpy(offsets))

    def _load_from_state_dict(self, *arguments: Any) -> None:
        super()._load_from_state_dict(*arguments)
        if not ((self.offsets >= 0) & (self.offsets < self.neurons)).all():
            raise ValueError("Its links lead to neurons that it does not have.")

    def step(self, state: Tensor, inputs: Tensor) -> Tensor:
        """The next state (..., neurons), under `inputs` (..., channels)."""
        bias, by_input, links = self.weights.split([1, self.channels, len(self.offsets)])
        sources = (
            torch.arange(self.neurons, device=links.device) + self.offsets[:, None]
        ) % self.neurons
        received = bias[0] + inputs @ by_input + (state[..., sources] * links).sum(-2)
        return state + self.leak * (received.tanh() - state)

    def states(self, series: Tensor) -> Tensor:
        """From rest, the state before each row of (..., time, channels), and after the last."""
        states = [self.weights.new_zeros(*series.shape[:-2], self.neurons)]
        for inputs in series.unbind(-2):
            states.append(self.step(states[-1], inputs))
        return torch.stack(states, -2)

    def forward(self, series: Tensor) -> Tensor:
        """(..., time, channels) to (..., time - warmup, out_features)."""
        self._require_shape(series.shape)
        series = series.to(self.weights.dtype)
        parts = torch.ones_like(series[..., :1]), series, self.states(series)[..., 1:, :]
        return torch.cat(parts, -1)[..., self.warmup :, :]

    def features(self, series: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        self._require_shape(series.shape)
        rows = np.empty((len(series) - self.warmup, self.out_features))
        fill_states(self._network(), np.array(series, float, order="C"), rows)
        return rows if out is None else np.positive(rows, out=out)

    def evaluate(self, series: np.ndarray, weights: np.ndarray) -> np.ndarray:
        self._require_shape(series.shape)
        return self.read_out(series[None], weights, len(series) - self.warmup)[0]

    def read_out(
        self, batch: np.ndarray, weights: np.ndarray, rows: int, fed: int = 0
    ) -> np.ndarray:
        """`features @ weights` at the last `rows` of each member of (members, time, channels).

        After the first of those rows, the `fed` leading channels are replaced by the row before's
        outputs, which closes the loop.
        """
        network, readout = self._network(), self._readout(weights)
        given, out = np.array(batch, float, order="C"), np.empty((len(batch), rows, len(readout)))

        def work(first: int, last: int) -> None:
            for member in range(first, last):
                run_readout(network, self.neurons, readout, given[member], out[member], fed)

        in_parallel(work, len(batch), 1 + 100_000 // (self.neurons * batch.shape[1] + 1))
        return out

    def as_system(self) -> System:
        """The network as a map for the analyses, whose parameters u1, u2, ... are its inputs."""
        inputs = dict.fromkeys((f"u{k + 1}" for k in range(self.channels)), 0.0)
        states, drive = (
            [f"x{k + 1}" for k in range(self.neurons)],
            "u1" if self.channels == 1 else None,
        )
        system = LaneMap("ESN", states, inputs, np.zeros(self.neurons), 1.0, drive)
        unscaled = np.array([[0.0], [1.0]]).repeat(self.channels, 1)
        self.equip(system, np.empty((self.out_features, 0)), unscaled)
        return system

    def equip(self, system: LaneMap, weights: np.ndarray, scaling: np.ndarray) -> None:
        """Give `system` the step of this network, with the readout `weights` fed back."""
        arrays = *self._network()[:2], np.array([self.leak]), self._readout(weights), scaling
        system.set_step(advance_lanes, arrays)
        system.leading_exponents, system.tangent_operations = LEADING_EXPONENTS, 40 * self.neurons

    def _network(self) -> tuple[Any, ...]:
        weights, offsets = as_array(self.weights), self.offsets.numpy(force=True)
        return _padded(weights), offsets % self.neurons, self.leak

    def _readout(self, weights: np.ndarray) -> np.ndarray:
        if weights.ndim != 2 or len(weights) != self.out_features:
            raise InputError(f"Weights need shape ({self.out_features}, outputs): {weights.shape}.")
        return _padded(weights.T, 1 + self.channels)


def _padded(rows: np.ndarray, lead: int = 0) -> np.ndarray:
    """With zeros after each row, so that all but its `lead` first entries are whole vectors."""
    shape = len(rows), rows.shape[1] + (lead - rows.shape[1]) % WIDTH
    padded = aligned_zeros(shape[0] * shape[1]).reshape(shape)
    padded[:, : rows.shape[1]] = rows
    return padded
