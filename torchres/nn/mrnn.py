"""The binary Kropotov–Pakhomov network, original and modified."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from torchres.checks import whole
from torchres.compiled import in_parallel, runs_in_torch
from torchres.errors import InputError
from torchres.nn.mrnn_kernel import advance
from torchres.nn.plasticity import BogdanovHebb
from torchres.progress import progress
from torchres.signals.arrays import as_float_array

MOST_LINKS = 2**28
MOST_ACTIVITY = 2**32
# Below this many links in the batch, launching a step on a GPU costs more than the step on a CPU.
LINKS_WORTH_A_GPU = 2**22
# A long run returns to Python about once a second, to show progress and to heed Ctrl-C.
_LINK_STEPS_AT_ONCE = 2**33
_SHARES = ("leak", "activator_decay", "depressant_decay", "forgetting")


@dataclass(frozen=True)
class Synapses:
    """A neuron's input is weighted by activator + depressant: 1 at rest, less while it fires.

    `activator' = (1 − A1)·activator + B1·N + C1` and
    `depressant' = (1 − A2)·depressant − B2·N + C2`, with A the decay, B the gain and C the supply.
    Each is a number, or one number per batch member.
    """

    activator_decay: Any = 0.4
    activator_gain: Any = 0.2
    activator_supply: Any = 0.2
    depressant_decay: Any = 0.2
    depressant_gain: Any = 0.5
    depressant_supply: Any = 0.1


class State(NamedTuple):
    """All that a network remembers. A batch adds a first axis to each part."""

    potential: Tensor
    activator: Tensor
    depressant: Tensor
    weights: Tensor
    """(target, source)"""
    history: Tensor
    """(delay, neurons): the activity of one step ago, of two steps ago, and so on."""
    quiet_steps: Tensor
    """For how many steps no neuron has fired."""


class MRNN(nn.Module):
    """Binary neurons whose links learn by the Bogdanov–Hebb rule while they run.

    A neuron fires (N = 1) while its potential is above `threshold` (h), and

        P_i' = (1 − leak)·P_i + efficacy_i·Σ_j W_ij·N_j / (Σ_j N_j + 1) − inhibition·N_i + S_i

    for a stimulus S. `leak` is α and `inhibition` β. `normalise=False` drops the division.

    These three, and the numbers in `synapses` and `plasticity`, may each be a list: the network is
    then a batch, as it is with `batch=`. The module keeps its `state` from call to call, and starts
    from zero but for `initial_weights`.
    """

    potential: Tensor
    activator: Tensor
    depressant: Tensor
    weights: Tensor
    quiet_steps: Tensor
    elapsed: Tensor

    def __init__(
        self,
        neurons: int = 64,
        leak: Any = 0.05,
        inhibition: Any = 1.0,
        threshold: Any = 0.0,
        synapses: Synapses = Synapses(),
        plasticity: BogdanovHebb = BogdanovHebb(),  # noqa: B008
        normalise: bool = True,
        initial_weights: Any = None,
        batch: int | None = None,
    ) -> None:
        super().__init__()
        self.neurons = neurons = whole("neurons", neurons)
        self.normalise, self.batch = normalise, None if batch is None else whole("batch", batch)
        self.leak, self.inhibition, self.threshold = leak, inhibition, threshold
        self.synapses, self.plasticity = synapses, plasticity
        self.initial_weights = initial_weights
        self.batch_shape = self._table().shape[:-1]
        members, delay = int(np.prod(self.batch_shape)), max(plasticity.delays)
        if members * neurons * (neurons + delay) > MOST_LINKS:
            raise InputError(
                f"{members:,} networks of {neurons:,} neurons would hold more than the limit of "
                f"{MOST_LINKS:,} links. Use fewer neurons, or run the batch in parts."
            )
        shapes = [(neurons,)] * 3 + [(neurons, neurons), (delay, neurons), ()]
        for name, shape in zip(State._fields, shapes, strict=True):
            dtype = torch.float64 if shape else torch.int64
            self.register_buffer(name, torch.zeros((*self.batch_shape, *shape), dtype=dtype))
        self.register_buffer("elapsed", torch.tensor(0))
        self.reset()

    @classmethod
    def original(cls, weights: Any, **settings: Any) -> Self:
        """Kropotov and Pakhomov's own network: fixed `weights`, and no normalisation."""
        weights = np.atleast_2d(as_float_array(weights, "weights"))
        fixed = BogdanovHebb(learning_rate=0.0, forgetting=0.0)
        return cls(
            weights.shape[-1],
            plasticity=fixed,
            normalise=False,
            initial_weights=weights,
            **settings,
        )

    @property
    def settings(self) -> dict[str, Any]:
        """Every number that may differ within a batch, by name."""
        own = {"leak": self.leak, "inhibition": self.inhibition, "threshold": self.threshold}
        rule = self.plasticity
        rates = {"learning_rate": rule.learning_rate, "forgetting": rule.forgetting}
        return own | vars(self.synapses) | rates

    @property
    def state(self) -> State:
        return State(*(getattr(self, name) for name in State._fields))

    def reset(self) -> None:
        """Return to step 0."""
        for buffer in self.buffers():
            buffer.zero_()
        if self.initial_weights is not None:
            weights = as_float_array(self.initial_weights, "initial_weights")
            shapes = {self.weights.shape, self.weights.shape[-2:]}
            if weights.shape not in shapes or not np.isfinite(weights).all():
                raise InputError(
                    f"initial_weights must be finite, of shape {tuple(self.weights.shape)}; "
                    f"these have shape {weights.shape}."
                )
            self.weights.copy_(torch.tensor(weights))

    def forward(self, stimulus: Any = None, steps: int = 0, keep: int | None = None) -> Any:
        """Run through `stimulus`, then for `steps` more without one, and return who fired when.

        `stimulus` is (time, neurons), or (batch, time, neurons) to give each member its own. The
        result is boolean, (time, neurons) for each member; `keep` limits it to the last steps. It
        is an array if the stimulus was one. A threshold has no gradient: differentiate `step`.
        """
        given = self._checked(stimulus)
        steps = given.shape[-2] + whole("steps", steps, 0)
        kept = steps if keep is None else min(whole("keep", keep, 0), steps)
        if kept * self.potential.numel() > MOST_ACTIVITY:
            raise InputError(
                f"The activity of {kept:,} steps would pass the limit of {MOST_ACTIVITY:,} values. "
                "Pass keep= to return only the last steps."
            )
        in_torch = runs_in_torch(
            self.weights.device, fills_gpu=self.weights.numel() >= LINKS_WORTH_A_GPU
        )
        run = self._run_torch if in_torch else self._run_compiled
        activity, state = run(given, steps, kept)
        for old, new in zip(self.state, state, strict=True):
            if new is not old:
                old.copy_(new)
        self.elapsed += steps
        as_array = stimulus is not None and not isinstance(stimulus, Tensor)
        return activity.cpu().numpy() if as_array else activity.to(self.weights.device)

    def step(self, state: State, stimulus: Tensor | float = 0.0) -> State:
        """The state one step on, in torch: on any device, and differentiable between switches."""
        return self._step(state, stimulus, self._columns())

    def _step(self, state: State, stimulus: Tensor | float, columns: tuple[Tensor, ...]) -> State:
        leak, inhibition, threshold, a1, b1, c1, a2, b2, c2, rate, forgetting = columns
        active = (state.potential > threshold).to(state.potential)
        count = active.sum(-1, keepdim=True)
        received = (state.weights @ active[..., None])[..., 0]
        if self.normalise:
            received = received / (count + 1)
        synaptic = (state.activator + state.depressant) * received
        recent = torch.cat([active[..., None, :], state.history], -2)
        growth = rate[..., None] * self.plasticity.coincidences(recent)
        return State(
            (1 - leak) * state.potential + synaptic - inhibition * active + stimulus,
            (1 - a1) * state.activator + b1 * active + c1,
            (1 - a2) * state.depressant - b2 * active + c2,
            (1 - forgetting[..., None]) * state.weights + growth,
            recent[..., :-1, :],
            (state.quiet_steps + 1) * (count[..., 0] == 0),
        )

    def _run_torch(self, stimulus: np.ndarray, steps: int, kept: int) -> tuple[Tensor, State]:
        state, columns = self.state, self._columns()
        given = torch.tensor(stimulus).to(self.potential).unbind(-2)
        activity = self.potential.new_empty(
            (*self.batch_shape, kept, self.neurons), dtype=torch.bool
        )
        for step in range(steps):
            if step >= steps - kept:
                activity[..., step - steps, :] = state.potential > columns[2]
            state = self._step(state, given[step] if step < len(given) else 0.0, columns)
        return activity, state

    def _run_compiled(self, stimulus: np.ndarray, steps: int, kept: int) -> tuple[Tensor, State]:
        *reals, quiet_steps = self.state
        state = State(*(part.to("cpu", torch.float64) for part in reals), quiet_steps.cpu())  # type: ignore[call-arg]
        arrays = tuple(part.numpy() if self.batch_shape else part.numpy()[None] for part in state)
        table, delays = np.atleast_2d(self._table()), np.array(self.plasticity.delays)
        given = np.require(
            stimulus if stimulus.ndim == 3 else stimulus[None], requirements=["C", "W"]
        )
        activity = np.empty((len(table), kept, self.neurons), bool)
        fixed: Any = arrays, table, delays, bool(self.normalise), given
        stretch = max(_LINK_STEPS_AT_ONCE // self.weights.numel(), 1000)
        grain = 1 + 4_000_000 // (1 + steps * self.neurons**2)
        starts = range(0, steps, stretch)
        for begin in progress(starts, "Running the network") if len(starts) > 1 else starts:
            rest: Any = *fixed, begin, min(begin + stretch, steps), steps - kept, activity
            in_parallel(lambda first, last: advance(first, last, *rest), len(table), grain)  # noqa: B023
        return torch.from_numpy(activity if self.batch_shape else activity[0]), state

    def _table(self) -> np.ndarray:
        """The checked settings: a row, or a row for each member."""
        values = {name: as_float_array(value, name) for name, value in self.settings.items()}
        lengths = {name: value.shape for name, value in values.items() if value.ndim}
        if self.batch is not None:
            lengths["batch"] = (self.batch,)
        shape, *others = set(lengths.values()) or {()}
        if others or len(shape) > 1 or 0 in shape:
            raise InputError(
                f"Settings that are lists must be flat and equally long, not {lengths}."
            )
        table = np.empty((*shape, len(values)))
        for column, (name, value) in enumerate(values.items()):
            valid = (value >= 0) & (value <= 1) if name in _SHARES else np.isfinite(value)
            if not valid.all():
                wanted = "between 0 and 1" if name in _SHARES else "finite"
                raise InputError(f"{name} must be {wanted}, not {value[~valid][0]}.")
            table[..., column] = value
        return table

    def _columns(self) -> tuple[Tensor, ...]:
        return torch.from_numpy(self._table()).to(self.potential).split(1, -1)

    def _checked(self, stimulus: Any) -> np.ndarray:
        if stimulus is None:
            return np.zeros((0, self.neurons))
        given = as_float_array(stimulus, "The stimulus")
        own_batch = given.shape[:-2] in ((), self.batch_shape)
        if given.ndim < 2 or given.shape[-1] != self.neurons or not own_batch:
            each = f", or ({self.batch_shape[0]}, time, {self.neurons})" if self.batch_shape else ""
            raise InputError(
                f"The stimulus needs a column for each neuron: shape (time, {self.neurons}){each}, "
                f"not {given.shape}."
            )
        if not np.isfinite(given.sum()):
            *_, row, neuron = np.argwhere(~np.isfinite(given))[0]
            raise InputError(f"The stimulus is not finite in row {row}, for neuron {neuron}.")
        return given
