"""What a dynamical system is, to the simulator and to every analysis."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np
import torch

from torchres.checks import positive
from torchres.dynamics.stepper import Stepper
from torchres.dynamics.torch_step import TorchStep
from torchres.errors import InputError, listed, unknown_name
from torchres.signals.arrays import as_float_array

# A step in torch costs its calls, whatever its width.
_TORCH_LANES = 512


class System:
    """Named states, named parameters, a start, and a rule that moves the state on.

    A parameter given as a 1-D array, or a start of shape (batch, states), makes a batch. Tensors
    are kept as they are, so that gradients reach them. A subclass needs only `evaluate`.

    Attributes:
        dt: The time between samples. For a map, the time that one iteration stands for.
        drive: The parameter that `simulate(drive=...)` varies in time.
        angles: States that may wind on for ever without the orbit counting as divergent.
        observables: Further named quantities, each `(weights, offset)` on the state.
        variable: The state or observable whose peaks the analyses follow unless told otherwise.
        units: The unit of "time", and of any state or parameter, for the axes of figures.
        ranges: The (lowest, highest) values of the parameters that the commands sweep by default.
        domain: For a learned system, the lowest and the highest states that it was fitted on.
    """

    #: Whether the rule gives the state's rate of change, not the next state.
    is_flow = False
    #: Whether the states vary smoothly in time, as those of a flow or of a sampled flow do.
    is_continuous = False
    #: The arrays that the compiled step reads.
    constants: tuple[np.ndarray, ...] = ()
    #: How many Lyapunov exponents are measured by default, if not all.
    leading_exponents: int | None = None
    #: The arithmetic in carrying one displacement on, if its Jacobian is not dense.
    tangent_operations: int | None = None

    def __init__(
        self,
        name: str,
        states: Sequence[str],
        parameters: Mapping[str, Any],
        start: Any,
        dt: float,
        drive: str | None = None,
        angles: Sequence[str] = (),
        observables: Mapping[str, tuple[Any, float]] | None = None,
    ) -> None:
        self.name, self.is_continuous = name, self.is_continuous or self.is_flow
        self.states = tuple(states)
        self.parameters = {key: _checked_parameter(key, value) for key, value in parameters.items()}
        self.start = self._checked_start(start)
        self.dt = positive("dt", dt)
        self.drive = drive
        self.angles = (angles,) if isinstance(angles, str) else tuple(angles)
        self.observables = dict(observables or {})
        unwound = [state for state in self.states if state not in self.angles]
        self.variable = [*self.observables, *unwound, *self.states][0]
        self.units: dict[str, str] = {} if self.is_flow or self.dt != 1 else {"time": "iteration"}
        self.ranges: dict[str, tuple[float, float]] = {}
        self.domain: tuple[Any, Any] = (-np.inf, np.inf)
        if drive is not None:
            self.parameter_index(drive)
        if strangers := set(self.angles) - set(states):
            raise unknown_name("state", strangers.pop(), self.states)

    def stepper(self, scheme: str = "rk4", tangent: bool = False) -> Stepper:
        """The step. With `tangent`, it also carries a small displacement of the state.

        Unless a subclass has a compiled one, it is made from `evaluate`.
        """
        size, scheme = len(self.states), scheme if self.is_flow else "iterate"
        step = TorchStep(self.evaluate, size, tuple(self.parameters), scheme, tangent)
        return Stepper(step, size * (1 + tangent), max(_TORCH_LANES, size))

    def evaluate(self, state: torch.Tensor, parameters: Mapping[str, Any]) -> torch.Tensor:
        """The rule on tensors of shape (..., states), with autograd."""
        raise InputError(
            f"{self.name} runs only as compiled code, which gives no gradients. "
            "Differentiate the model that it came from."
        )

    def with_parameters(self, **parameters: Any) -> Self:
        """A copy with these parameters changed."""
        changed = copy.copy(self)
        changed.parameters = dict(self.parameters)
        for name, value in parameters.items():
            self.parameter_index(name)
            changed.parameters[name] = _checked_parameter(name, value)
        return changed

    def with_start(self, start: Any) -> Self:
        """A copy that starts elsewhere."""
        changed = copy.copy(self)
        changed.start = self._checked_start(start)
        return changed

    def checked_dt(self, dt: float | None) -> float:
        """The user's `dt`, or the system's own. A map takes one only if it has none of its own."""
        if dt is None:
            return self.dt
        dt = positive("dt", dt)
        if not self.is_flow and self.dt != 1 and not np.isclose(dt, self.dt, rtol=1e-3, atol=0):
            raise InputError(f"{self.name} always steps by {self.dt:g}, so leave out dt.")
        return dt

    def parameter_index(self, name: str) -> int:
        """The position of a parameter."""
        if name not in self.parameters:
            raise unknown_name(f"parameter of {self.name} named", name, self.parameters)
        return list(self.parameters).index(name)

    def observable(self, name: str) -> tuple[np.ndarray, float]:
        """The weights and the offset that give a state or an observable from the whole state."""
        if name in self.observables:
            weights, offset = self.observables[name]
            return as_array(weights), float(offset)
        if name not in self.states:
            raise unknown_name("variable", name, [*self.observables, *self.states])
        return (np.array(self.states) == name).astype(float), 0.0

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """`()` for one system, `(members,)` for a batch."""
        shapes = {name: np.shape(value) for name, value in self.parameters.items()}
        return common_batch({"start": self.start.shape[:-1], **shapes})

    def members(self) -> tuple[np.ndarray, np.ndarray]:
        """The starts (members, states) and the parameters (members, parameters), as new arrays."""
        (count,) = self.batch_shape or (1,)
        starts = np.empty((count, len(self.states)))
        starts[:] = as_array(self.start)
        parameters = np.empty((count, len(self.parameters)))
        for column, value in zip(parameters.T, self.parameters.values(), strict=True):
            column[:] = as_array(value)
        return starts, parameters

    def with_members(self, starts: np.ndarray, parameters: np.ndarray) -> Self:
        """The inverse of `members`: a batch with these rows."""
        changed = copy.copy(self)
        changed.start = starts
        changed.parameters = dict(zip(self.parameters, parameters.T, strict=True))
        return changed

    def __repr__(self) -> str:
        values = (
            f"{name}=<{len(value)} values>" if np.ndim(value) else f"{name}={as_array(value):g}"
            for name, value in self.parameters.items()
        )
        return f"{self.name}({', '.join(values)})" if self.parameters else self.name

    def _checked_start(self, start: Any) -> Any:
        values = _finite("The start", start)
        if values.ndim == 0:
            values = values[None]
        if values.ndim > 2 or values.shape[-1] != len(self.states) or len(values) == 0:
            raise InputError(
                f"{self.name} has {len(self.states)} states ({listed(self.states)}), but the start "
                f"has shape {tuple(values.shape)}. Give one value for each state, or one such row "
                "for each member of a batch."
            )
        return values


class HasSystem(Protocol):
    """A model that runs by itself, such as a Forecaster or a SmoothMRNN."""

    def as_system(self) -> System: ...


SystemLike = System | HasSystem


def as_system(candidate: object) -> System:
    """`candidate` itself, or the system that its `as_system()` gives."""
    if isinstance(candidate, System):
        return candidate
    if isinstance(candidate, type):
        raise InputError(f"{candidate.__name__} is a class. Call it: {candidate.__name__}(...).")
    if hasattr(candidate, "as_system"):
        return candidate.as_system()
    raise InputError(
        f"This {type(candidate).__name__} is not a dynamical system. Give a system such as "
        "Lorenz(), a fitted Forecaster, a SmoothMRNN, or your function wrapped in Flow(...) or "
        "Map(...). A recorded series takes largest_exponent, peak_map and classify_regime."
    )


def as_array(values: Any) -> np.ndarray:
    """Numbers, arrays or tensors on any device as a float64 array."""
    return as_float_array(values, "A system's value")


def common_batch(shapes: Mapping[str, Sequence[int]]) -> tuple[int, ...]:
    """The batch shape that these named batch shapes share."""
    sizes = {name: shape[0] for name, shape in shapes.items() if len(shape)}
    if len(set(sizes.values()) - {1}) > 1:
        found = ", ".join(f"{name} has {size}" for name, size in sizes.items())
        raise InputError(f"The batch sizes differ: {found}. Give each one value, or as many.")
    return (max(sizes.values()),) if sizes else ()


def _finite(subject: str, values: Any) -> Any:
    try:
        kept = values if isinstance(values, torch.Tensor) else np.array(values, dtype=np.float64)
    except (TypeError, ValueError, RuntimeError):
        cure = " To vary it in time, use simulate(drive=...)." if callable(values) else ""
        raise InputError(f"{subject} must be numbers, not {values!r}.{cure}") from None
    if not np.isfinite(as_array(kept)).all():
        raise InputError(f"{subject} must be finite, not {values!r}.")
    return kept


def _checked_parameter(name: str, value: Any) -> Any:
    values = _finite(f"The parameter {name}", value)
    if values.ndim > 1 or 0 in values.shape:
        raise InputError(
            f"The parameter {name} has shape {tuple(values.shape)}. "
            "Give a number, or one number for each member of a batch."
        )
    return float(values) if isinstance(values, np.ndarray) and not values.ndim else values
