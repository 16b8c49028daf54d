"""Flows and maps, each given by one plain function."""

import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from torchres.dynamics.functions import portable
from torchres.dynamics.stepper import Stepper
from torchres.dynamics.system import System, as_array
from torchres.errors import InputError, listed, unknown_name

#: Compile time grows with the count of states. A network this large belongs in a `KernelMap`.
MOST_STATES = 256


class Equations(System):
    """A system written as `def f(state, ..., parameter, ...)`, returning one value for each state.

    The arguments that get a value, here or as a default, are the parameters. Those before them are
    the states. A function of `*state` needs their names in `states`.
    """

    default_dt = 1.0

    def __init__(
        self,
        equations: Callable[..., Any],
        /,
        *,
        start: Any = None,
        dt: float | None = None,
        drive: str | None = None,
        states: Sequence[str] | None = None,
        angles: Sequence[str] = (),
        **parameters: Any,
    ) -> None:
        self.equations = equations
        name = getattr(equations, "__name__", "equations")
        if type(self).__base__ is not Equations:
            name = type(self).__name__
        states, parameters = _split_arguments(name, equations, states, parameters)
        if start is None:
            # Unequal, because equal states often lie on an invariant line.
            start = np.linspace(0.1, 0.2, len(states))
        dt = self.default_dt if dt is None else dt
        super().__init__(name, states, parameters, start, dt, drive, angles)

    def stepper(self, scheme: str = "rk4", tangent: bool = False) -> Stepper:
        # SymPy takes longer to import than the rest of the package.
        from torchres.dynamics import tracing

        scheme = scheme if self.is_flow else "iterate"
        size, names = len(self.states), tuple(self.parameters)
        rule = tracing.trace(
            lambda state, values: self.call(state, dict(zip(names, values, strict=True))),
            size,
            len(names),
        )
        if rule is not None:
            return tracing.traced_stepper(rule, len(names), scheme, tangent)
        try:
            self._try_on_numbers()
            return tracing.untraced_stepper(self.equations, size, names, scheme, tangent)
        except InputError:
            # Equations that call on torch itself, or on a module, run there.
            with suppress(Exception):
                starts, values = map(torch.from_numpy, self.members())
                # Equations that index a state would take a batch for it, but fail on one member.
                for count in (1, 2):
                    own = dict(zip(names, values[:1].repeat(count, 1).T, strict=True))
                    self.evaluate(starts[:1].repeat(count, 1), own)
                return super().stepper(scheme, tangent)
            raise

    def evaluate(self, state: torch.Tensor, parameters: Mapping[str, Any]) -> torch.Tensor:
        try:
            values = self.call(state.unbind(-1), parameters)
        except (TypeError, RuntimeError) as error:
            raise InputError(
                f"{self.name} does not run on tensors ({error}). Return a tuple, and use "
                "torchres.dynamics.where in place of `if`."
            ) from error
        like = state[..., 0]
        columns = (
            value if isinstance(value, torch.Tensor) else like.new_tensor(value) for value in values
        )
        return torch.stack(torch.broadcast_tensors(like, *columns)[1:], -1)

    def call(self, state: Sequence[Any], parameters: Mapping[str, Any]) -> Sequence[Any]:
        """The equations on numbers, tensors or symbols: always one value for each state."""
        values = portable(self.equations)(*state, **parameters)
        if not isinstance(values, tuple | list | np.ndarray):
            values = () if values is None else (values,)
        if len(values) != len(self.states):
            raise InputError(
                f"{self.name} must return one value for each of its {len(self.states)} states "
                f"({listed(self.states)}), but returns {len(values)}. An argument is a parameter "
                "only if it is given a value."
            )
        return values

    def _try_on_numbers(self) -> None:
        """A mistake in the equations reads better from Python than from the compiler."""
        values = {name: as_array(value).flat[0] for name, value in self.parameters.items()}
        try:
            self.call(list(as_array(self.start).flat[: len(self.states)]), values)
        except (TypeError, AttributeError, LookupError, NameError) as error:
            cure = (
                " It must take each state as an argument of its own, and no time, as in "
                "`def lorenz(x, y, z, sigma, rho, beta)`."
            ) * isinstance(error, TypeError | IndexError)
            raise InputError(f"{self.name} fails at its start: {described(error)}{cure}") from error


class Flow(Equations):
    """A differential equation: the function returns each state's rate of change.

    >>> def van_der_pol(x, v, damping):
    ...     return v, damping * (1 - x**2) * v - x
    >>> system = Flow(van_der_pol, damping=2.0, start=(1, 0))
    """

    is_flow = is_continuous = True
    default_dt = 0.01


class Map(Equations):
    """An iterated map: the function returns the next state.

    >>> system = Map(lambda x, r: r * x * (1 - x), r=3.7, start=0.3)
    """


def described(error: Exception) -> str:
    """A fault in the user's own code, with its line, as a sentence."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if isinstance(error, SyntaxError) else f" ({frame.filename}, line {frame.lineno})"
    return f"{type(error).__name__}: {str(error).rstrip('.')}{place}."


def _split_arguments(
    name: str,
    equations: Callable[..., Any],
    states: Sequence[str] | None,
    given: Mapping[str, Any],
) -> tuple[Sequence[str], dict[str, Any]]:
    if not callable(equations):
        raise InputError(f"The equations must be a function, not {equations!r}.")
    arguments = {
        key: argument
        for key, argument in inspect.signature(equations).parameters.items()
        if argument.kind is not argument.VAR_POSITIONAL
    }
    parameters = {
        key: given.get(key, argument.default)
        for key, argument in arguments.items()
        if key in given or (argument.default is not argument.empty)
        if argument.kind is not argument.VAR_KEYWORD
    }
    if any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values()):
        parameters |= given
    elif strangers := given.keys() - arguments.keys():
        raise unknown_name(f"argument of {name} named", strangers.pop(), arguments)
    if states is None:
        states = [key for key in arguments if key not in parameters]
        if late := [key for key in list(arguments)[len(states) :] if key in states]:
            raise InputError(f"The parameter {late[0]!r} of {name} needs a value: {late[0]}=...")
    if not 0 < len(states) <= MOST_STATES:
        raise InputError(
            f"{name} has {len(states)} states; between 1 and {MOST_STATES} are supported. "
            "The states are the leading arguments that have no value, or those named in states=."
        )
    return states, parameters
