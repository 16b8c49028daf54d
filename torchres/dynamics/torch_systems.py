"""Flows and maps that are written in torch alone, such as a neural ODE."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch

from torchres.dynamics.equations import described
from torchres.dynamics.system import System, as_array
from torchres.errors import InputError


class TorchMap(System):
    """`rule(state, **parameters)` gives the next state. It is a function or a module on tensors.

    It may take one state, or a batch of them along leading axes, which is faster. A module that
    is not in float64 on the CPU is copied there. The analyses run such a system step by step in
    torch, about a thousand times more slowly than a `Map` or a `Flow`, and over fewer steps.
    """

    default_dt = 1.0

    def __init__(
        self,
        rule: Callable[..., torch.Tensor],
        /,
        *,
        start: Any,
        dt: float | None = None,
        drive: str | None = None,
        states: Sequence[str] | None = None,
        angles: Sequence[str] = (),
        **parameters: Any,
    ) -> None:
        name = getattr(rule, "__name__", type(rule).__name__)
        states = states or [f"x{k + 1}" for k in range(np.atleast_1d(as_array(start)).shape[-1])]
        super().__init__(name, states, parameters, start, dt or self.default_dt, drive, angles)
        if isinstance(rule, torch.nn.Module):
            tensors = [own for own in rule.state_dict().values() if own.is_floating_point()]
            if not all(own.is_cpu and own.dtype == torch.float64 for own in tensors):
                rule = deepcopy(rule).to("cpu", torch.float64)
        self.rule, self._takes_batches = rule, True
        self._try_out()

    def evaluate(self, state: torch.Tensor, parameters: Mapping[str, Any]) -> torch.Tensor:
        if self._takes_batches:
            return self.rule(state, **parameters)
        rows = state.reshape(-1, state.shape[-1])
        each = {
            k: torch.as_tensor(v).expand(state.shape[:-1]).flatten() for k, v in parameters.items()
        }
        return torch.vmap(lambda row, own: self.rule(row, **own))(rows, each).view(
            *state.shape[:-1], -1
        )

    @torch.no_grad()
    def _try_out(self) -> None:
        """A rule for one state can mistake a batch for one, and silently: `state[0]` does."""
        size, random = len(self.states), np.random.default_rng(0)
        start, values = (
            own[0] * (1 + 0.01 * random.random((max(size, 2), own.shape[1])))
            for own in self.members()
        )
        rows = torch.from_numpy(start + 1e-6 * random.random(start.shape))
        parameters = dict(zip(self.parameters, torch.from_numpy(values).T, strict=True))
        failure: Exception
        try:
            alone = torch.stack(
                [
                    self.rule(row, **{k: v[n] for k, v in parameters.items()})
                    for n, row in enumerate(rows)
                ]
            )
        except (RuntimeError, IndexError, TypeError, ValueError) as error:
            alone, failure = None, error
        for self._takes_batches in (True, False):
            try:
                result = self.evaluate(rows, parameters)
                if result.shape == rows.shape and (
                    alone is None or torch.allclose(result, alone, equal_nan=True)
                ):
                    return
                failure = ValueError(f"it does not give one value for each of {size} states")
            except (RuntimeError, IndexError, TypeError, ValueError, AttributeError) as error:
                failure = error if alone is not None or self._takes_batches else failure
        cause = described(failure) if failure.__traceback__ else f"{failure}."
        raise InputError(f"{self.name} must take and give a float64 tensor of states, but {cause}")


class TorchFlow(TorchMap):
    """As `TorchMap`, but `rule` gives the state's rate of change."""

    is_flow = True
    default_dt = 0.01
