"""The step of a system that only torch can evaluate. Autograd gives its tangent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from torchres.dynamics.schemes import SCHEMES, solve_in_torch

Evaluate = Callable[[torch.Tensor, Mapping[str, Any]], torch.Tensor]


@dataclass(frozen=True)
class TorchStep:
    """Works on the array that `stepper.py` describes, as a compiled step does."""

    evaluate: Evaluate
    size: int
    parameters: Sequence[str]
    scheme: str
    tangent: bool

    def __call__(self, work: np.ndarray, lanes: int, group: int) -> None:
        size = self.size
        if not self.tangent:
            with torch.no_grad():
                columns = torch.from_numpy(work[:, :lanes])
                work[:size, :lanes] = self._advanced(columns[:size].T, columns[size:]).T.numpy()
            return
        # With a copy of each orbit for each state, one backward pass gives its whole Jacobian.
        with torch.inference_mode(False), torch.enable_grad():
            columns = torch.from_numpy(work[:, :lanes:group].repeat(size, 1))
            state = columns[:size].T.contiguous().requires_grad_()
            moved = self._advanced(state, columns[2 * size :]).reshape(-1, size, size)
            (slopes,) = torch.autograd.grad(
                moved, state, torch.eye(size).to(moved).expand_as(moved)
            )
        before = work[size : 2 * size, :lanes].reshape(size, -1, group).swapaxes(0, 1)
        after = slopes.numpy().reshape(-1, size, size) @ before
        work[size : 2 * size, :lanes] = after.swapaxes(0, 1).reshape(size, lanes)
        work[:size, :lanes] = moved[:, 0].numpy(force=True).T.repeat(group, 1)

    def _advanced(self, state: torch.Tensor, rest: torch.Tensor) -> torch.Tensor:
        """`rest` is the step size, and then the parameters at each stage."""
        step, *values = rest.unbind()
        names = self.parameters

        def rule(x: torch.Tensor, stage: int) -> torch.Tensor:
            return self.evaluate(x, dict(zip(names, values[stage * len(names) :], strict=False)))

        return SCHEMES[self.scheme](rule, state, step[:, None], solve_in_torch)
