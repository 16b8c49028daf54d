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

        # Unless each edge ends a solve, the method steps over whole pulses. Its own `jump_t`
        # forgets all later edges once a step happens to land on one.
        stops = np.union1d(np.flatnonzero(self.schedule.is_edge), len(ends) - 1)
        state, rows, first = self.start, [self.start[None]], 0
        extent = _Extent(self.start, tolerance)
        for last in stops.tolist():

            def rule(
                time: torch.Tensor, x: torch.Tensor, own: range = range(first, last + 1)
            ) -> Any:
                if not self.drives:
                    return self.system.evaluate(x, self.parameters)
                interval = min(
                    max(int(np.searchsorted(ends, time.item(), "right")), own[0]), own[-1]
                )
                return self._rule(x, interval, 1 - (ends[interval] - time) / spans[interval])

            rule.callback_accept_step = extent.widen  # type: ignore[attr-defined]
            inner = ends[first:last][is_sample[first:last]]
            times = self._tensor([ends[first - 1] if first else 0, *inner, ends[last]])
            extent.foresee(rule, times[0], state, spans[first])
            options = {"step_t": times[-1:], "first_step": spans[first], "norm": _largest}
            try:
                solved = odeint(
                    rule, state, times, rtol=tolerance, atol=extent.allowed, options=options
                )
            except AssertionError as error:
                raise DivergenceError(
                    f"{self.system!r} diverged: the adaptive step shrank to nothing."
                ) from error
            rows.append(solved[1:] if is_sample[last] else solved[1:-1])
            state, first = solved[-1], last + 1
        return torch.cat(rows).transpose(0, 1)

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


class _Extent:
    """The error `allowed` in each state, by the largest that it has been, whatever its unit.

    As in the compiled loop, no state counts as under a millionth of the largest of them.
    """

    def __init__(self, start: torch.Tensor, tolerance: float) -> None:
        self.share, self.allowed = tolerance / 100, torch.full_like(start.detach(), 1e-300)
        self.widen(None, start, None)

    @torch.no_grad()
    def widen(self, time: Any, state: torch.Tensor, step: Any) -> None:
        sizes = state.abs().nan_to_num(0, 0)
        sizes = sizes.maximum(1e-6 * sizes.amax(-1, keepdim=True))
        # In place, since the solver holds this tensor.
        self.allowed.data.copy_(self.allowed.maximum(self.share * sizes))

    @torch.no_grad()
    def foresee(self, rule: Any, time: torch.Tensor, state: torch.Tensor, span: float) -> None:
        """A system at rest at zero has no extent yet, so it gets that of a short step."""
        self.widen(None, 1e-3 * span * rule(time + span / 2, state), None)


def _largest(scaled: torch.Tensor) -> torch.Tensor:
    """A mean over the batch would let one member's error hide among the others."""
    return scaled.abs().max()
