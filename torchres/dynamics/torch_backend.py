"""Simulation on tensors, on any device and with autograd."""

from typing import Any

import numpy as np
import torch

from torchres.dynamics.schedule import Schedule
from torchres.dynamics.schemes import SCHEMES, solve_in_torch
from torchres.dynamics.system import System
from torchres.errors import DivergenceError


class TorchRun:
    """A system and its schedule as float64 tensors on `device`."""

    def __init__(self, system: System, schedule: Schedule, device: torch.device) -> None:
        self.system, self.schedule, self.device = system, schedule, device
        self.start = self._tensor(system.start).expand(*(system.batch_shape or (1,)), -1)
        self.parameters = {name: self._tensor(value) for name, value in system.parameters.items()}
        self.drives = {name: self._tensor(value) for name, value in schedule.drives.items()}

    def fixed(self, scheme: str, substeps: int) -> torch.Tensor:
        """(members, samples, states) by one of the schemes that the compiled loop uses."""
        advance = SCHEMES[scheme if self.system.is_flow else "iterate"]
        state, rows = self.start, [self.start]
        for interval, span in enumerate(self.schedule.spans.tolist()):
            for substep in range(substeps):

                def rule(x: Any, stage: int, at: int = interval, done: int = substep) -> Any:
                    return self._rule(x, at, (done + stage / 2) / substeps)

                state = advance(rule, state, span / substeps, solve_in_torch)
            if self.schedule.is_sample[interval]:
                rows.append(state)
        return torch.stack(rows, 1)

    def adaptive(self, dt: float, tolerance: float) -> torch.Tensor:
        """(members, samples, states) by torchdiffeq's Dormand–Prince method."""
        # torchdiffeq imports SciPy's integrators, which compiled runs never need.
        from torchdiffeq import odeint

        spans, is_sample = self.schedule.spans, self.schedule.is_sample
        if not len(spans):
            return self.start[:, None]
        ends = np.cumsum(spans)
        ends[is_sample] = dt * np.arange(1, is_sample.sum() + 1)

        def rule(time: torch.Tensor, state: torch.Tensor) -> torch.Tensor:
            if not self.drives:
                return self.system.evaluate(state, self.parameters)
            interval = min(int(np.searchsorted(ends, time.item(), "right")), len(ends) - 1)
            return self._rule(state, interval, 1 - (ends[interval] - time) / spans[interval])

        options = {
            # Unless it is told of them, the method steps over whole pulses.
            "jump_t": self._tensor(np.union1d(ends[self.schedule.is_edge], ends[-1])),
            # The default mean over the batch would let one member's error hide among the others.
            "norm": lambda scaled: scaled.abs().max(),
        }
        times = self._tensor(np.append(0, ends[is_sample]))
        try:
            rows = odeint(
                rule, self.start, times, rtol=tolerance, atol=tolerance / 100, options=options
            )
        except AssertionError as error:
            raise DivergenceError(
                f"{self.system!r} diverged: the adaptive step shrank to nothing."
            ) from error
        return rows.transpose(0, 1)

    def _rule(self, state: torch.Tensor, interval: int, share: Any) -> torch.Tensor:
        drives = {
            name: sum(
                term * share**power if power else term
                for power, term in enumerate(terms[:, interval].T)
            )
            for name, terms in self.drives.items()
        }
        return self.system.evaluate(state, self.parameters | drives)

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.float64, device=self.device)
