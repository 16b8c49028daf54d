"""The smooth network: leaky tanh neurons, all connected."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from torchres.checks import whole
from torchres.compiled import inlined, kernel, runs_in_torch
from torchres.dynamics import KernelMap, simulate
from torchres.dynamics.system import common_batch
from torchres.errors import InputError
from torchres.nn.mrnn import LINKS_WORTH_A_GPU
from torchres.signals.arrays import as_float_array

MOST_NEURONS = 4096
_MEMBERS_WORTH_PRODUCTS, _STATES_WORTH_PRODUCTS = 8, 512


class SmoothMRNN(nn.Module):
    """`x' = (1 − dissipation)·x + gain·W·tanh(x) + b`, where `gain` is η and `dissipation` γ.

    Each is a number, or a list that makes the network a batch. W is `weights`, or else is drawn
    from `seed` and scaled to spectral radius 1; b starts at zero. All four are parameters that
    ask for no gradient until `requires_grad_()` is called.
    """

    start: Tensor

    def __init__(
        self,
        neurons: int = 64,
        gain: Any = 1.6,
        dissipation: Any = 0.25,
        seed: int = 6,
        weights: Any = None,
    ) -> None:
        super().__init__()
        neurons = whole("neurons", neurons, most=MOST_NEURONS)
        self.neurons, self.seed = neurons, whole("seed", seed, 0)
        generator = np.random.default_rng(self.seed)
        if weights is None:
            weights = generator.standard_normal((neurons, neurons))
            weights /= np.abs(np.linalg.eigvals(weights)).max()
        self.weights = _parameter(weights, "weights")
        self.bias = _parameter(np.zeros(neurons), "bias")
        self.gain = _parameter(gain, "gain")
        self.dissipation = _parameter(dissipation, "dissipation")
        if self.weights.shape != (neurons, neurons):
            raise InputError(
                f"{neurons} neurons need weights of shape ({neurons}, {neurons}), "
                f"not {tuple(self.weights.shape)}."
            )
        self.register_buffer("start", torch.tensor(0.1 * generator.standard_normal(neurons)))

    def step(self, state: Tensor) -> Tensor:
        """The next state, for states (..., neurons)."""
        return self._stepper()(state)

    def _stepper(self) -> Callable[[Tensor], Tensor]:
        """The step, with all that a loop need not work out again."""
        kept, bias = 1 - self.dissipation[..., None], self.bias
        if self.gain.ndim:
            gain, by_source = self.gain[:, None], self.weights.T
            return lambda x: torch.addcmul(torch.addcmul(bias, kept, x), gain, x.tanh() @ by_source)
        links = self.gain * self.weights
        return lambda x: torch.addcmul(nn.functional.linear(x.tanh(), links, bias), kept, x)

    def forward(self, start: Any = None, steps: int = 1) -> Any:
        """The `steps` states after `start`: (steps, neurons), or (batch, steps, neurons).

        The loop is compiled, unless a gradient is wanted or the batch is so wide that matrix
        products are faster.
        """
        start, steps = self.start if start is None else start, whole("steps", steps)
        if not isinstance(start, Tensor):
            with torch.no_grad():
                return self(torch.tensor(as_float_array(start, "The start")), steps).cpu().numpy()
        if start.shape[-1:] != (self.neurons,):
            raise InputError(
                f"The network has {self.neurons} states, but the start has shape {tuple(start.shape)}."
            )
        start = start.to(self.weights)
        shapes = {"gain": self.gain.shape, "dissipation": self.dissipation.shape}
        (members,) = common_batch({"the start": start.shape[-2:-1], **shapes}) or (1,)
        is_many = members >= _MEMBERS_WORTH_PRODUCTS
        fills_gpu = is_many and members * self.neurons**2 >= LINKS_WORTH_A_GPU
        if runs_in_torch(start.device, start, *self.parameters(), fills_gpu=fills_gpu):
            state, step = start, self._stepper()
            states = torch.stack([state := step(state) for _ in range(steps)], -2)
            if start.is_meta or state.isfinite().all():
                return states
        elif is_many and members * self.neurons >= _STATES_WORTH_PRODUCTS:
            rows = self._run_by_products(as_float_array(start, "The start"), steps)
            if np.isfinite(rows[..., -1, :]).all():
                return torch.from_numpy(rows).to(start)
        # A run that has diverged above comes here too, to be told where.
        rows = simulate(self.as_system(), steps + 1, start=as_float_array(start, "The start"))
        return torch.from_numpy(rows[..., 1:, :]).to(start)

    def _run_by_products(self, start: np.ndarray, steps: int) -> np.ndarray:
        """In NumPy, whose float64 tanh is several times as fast as torch's, and in place."""
        weights, bias, gain, dissipation = (
            as_float_array(part, "A parameter")
            for part in (self.weights, self.bias, self.gain[..., None], self.dissipation[..., None])
        )
        by_source = np.ascontiguousarray(weights.T * (gain if gain.size == 1 else 1))
        kept = 1 - dissipation.item() if dissipation.size == 1 else 1 - dissipation
        state = np.broadcast_arrays(start, gain, dissipation)[0].copy()
        outputs, received = np.empty_like(state), np.empty_like(state)
        rows = np.empty((*state.shape[:-1], steps, self.neurons))
        with np.errstate(over="ignore", invalid="ignore"):
            for step in range(steps):
                np.matmul(np.tanh(state, outputs), by_source, received)
                if gain.size > 1:
                    received *= gain
                state *= kept
                state += received
                state += bias
                rows[..., step, :] = state
        return rows

    def as_system(self, observables: dict[str, tuple[Any, float]] | None = None) -> KernelMap:
        """The network as a map, for `simulate` and the analyses. Its states are x1, x2 and so on."""
        arrays = {name: as_float_array(part, name) for name, part in self.state_dict().items()}
        system = KernelMap(
            _advance,
            _jacobian,
            constants=(arrays["weights"], arrays["weights"].T, arrays["bias"]),
            observables=observables,
            name="SmoothMRNN",
            states=[f"x{k + 1}" for k in range(self.neurons)],
            start=arrays["start"],
            parameters={name: arrays[name][()] for name in ("gain", "dissipation")},
        )
        system.ranges = {"gain": (0.2, 1.6), "dissipation": (0.0, 0.9)}
        return system


def _parameter(values: Any, name: str) -> nn.Parameter:
    array = as_float_array(values, name)
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite.")
    return nn.Parameter(torch.tensor(array), requires_grad=False)


@kernel
def _advance(
    state: np.ndarray,
    parameters: np.ndarray,
    out: np.ndarray,
    weights: np.ndarray,
    by_source: np.ndarray,
    bias: np.ndarray,
) -> None:
    gain, dissipation = parameters[0], parameters[1]
    for i in range(len(state)):
        out[i] = (1 - dissipation) * state[i] + bias[i]
    for j in range(len(state)):
        output = gain * _tanh(state[j])
        for i in range(len(state)):
            out[i] += by_source[j, i] * output


@kernel
def _jacobian(
    state: np.ndarray,
    parameters: np.ndarray,
    out: np.ndarray,
    weights: np.ndarray,
    by_source: np.ndarray,
    bias: np.ndarray,
) -> None:
    gain, dissipation = parameters[0], parameters[1]
    slopes = np.empty(len(state))
    for j in range(len(state)):
        slopes[j] = gain * (1 - _tanh(state[j]) ** 2)
    for i in range(len(state)):
        for j in range(len(state)):
            out[i, j] = weights[i, j] * slopes[j]
        out[i, i] += 1 - dissipation


@inlined
def _tanh(x: float) -> float:
    """The C library's is several times slower than its exp, which serves wherever it loses no digits."""
    return 1 - 2 / (math.exp(2 * x) + 1) if 0.1 < abs(x) < 20 else math.tanh(x)
