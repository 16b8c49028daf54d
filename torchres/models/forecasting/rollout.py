"""Running a fitted forecaster, compiled or in torch, and catching it when it diverges."""

import logging
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torchres.checks import whole
from torchres.compiled import runs_in_torch, wants_gradients
from torchres.errors import DivergenceError, InputError, listed
from torchres.io.recordings import Recordings, Rows
from torchres.models.forecasting.rule import Rule
from torchres.models.forecasting.starts import MAX_VALUES, require_history, starts_of
from torchres.models.forecasting.system import Trained

logger = logging.getLogger(__name__)

# In multiples of the largest scaled value in the training data, the history or the drive.
_DIVERGED = 10
_EXTRAPOLATING = 2.5
# A step costs a GPU some 100 µs in launches, which only this many multiplications repay.
_WORK_FOR_GPU = 10_000_000


class Rollout:
    """A rule in the data's units. Working those out would cost a short forecast half its time."""

    def __init__(self, rule: Rule, trained: Trained) -> None:
        self.rule, self.trained = rule, trained
        self.span, self.outputs, self.weight_count = (
            rule.settings.history,
            rule.outputs,
            rule.weight_count,
        )
        self.offset, self.scale, extremes = trained.scaling
        self.units = np.array([self.offset, self.scale])[:, : self.outputs].copy()
        self.extent = float(np.abs((extremes - self.offset) / self.scale).max(initial=1))

    def forecast(self, history: Any, steps: int, drive: Any, strict: bool, like: Tensor) -> Rows:
        """See `Forecaster.forecast`. `like` is the model's offset, for its device and type."""
        span, outputs, steps = self.span, self.outputs, whole("steps", steps, 0, MAX_VALUES)
        form, start, ahead = starts_of(history, steps, drive, *self.trained[:2], span)
        start = (start - self.offset) / self.scale
        farthest = np.abs(start).max()
        if ahead.size:
            ahead = (ahead - self.offset[outputs:]) / self.scale[outputs:]
            farthest = max(farthest, np.abs(ahead).max())

        in_torch = any(wants_gradients(*_members(own)) for own in (history, drive))
        if in_torch:
            result = run_in_torch(
                self.rule,
                like,
                like.new_tensor(self.scale),
                _tensor(history, span),
                steps,
                _tensor(drive, span + steps),
            )
            rows, peak = result.numpy(force=True), np.full(len(start), np.inf)
        elif runs_in_torch(like.device, fills_gpu=len(start) * self.weight_count > _WORK_FOR_GPU):
            with torch.no_grad():
                scaled = self.rule(like.new_tensor(start), like.new_tensor(ahead)).numpy(force=True)
            rows, peak = self.units[0] + self.units[1] * scaled, np.full(len(start), np.inf)
        else:
            rows, peak = self.rule.run(start, ahead, units=self.units)

        if not max(peak.max(), farthest) <= _EXTRAPOLATING * self.extent:
            driven = np.abs(ahead).max((1, 2), initial=self.extent)
            lost = self._lost_steps(rows, peak, np.maximum(np.abs(start).max((1, 2)), driven))
            if lost and (strict or in_torch):
                raise DivergenceError(_divergence_message(lost, steps, form.form != "single"))
            for member, step in lost.items():
                rows[member, step:] = np.nan

        if not in_torch:
            return form.continued(rows)
        result = (result[..., 0] if form.is_flat else result).to(form.device or result.device)
        return (
            result if form.form == "batch" else result[0] if form.form == "single" else list(result)
        )

    def _lost_steps(self, rows: np.ndarray, peak: np.ndarray, seen: np.ndarray) -> dict[int, int]:
        """The step at which each member diverged, if it did. `peak` bounds its scaled magnitude."""
        # A linear model may carry a trend on at the pace that it had in training.
        limit = _DIVERGED * (1 + np.arange(rows.shape[1]) / self.trained.rows * self.rule.is_linear)
        lost, farthest = {}, seen.max()
        for member in np.flatnonzero(peak > _EXTRAPOLATING * self.extent):
            with np.errstate(all="ignore"):
                sizes = np.abs((rows[member] - self.units[0]) / self.units[1]).max(1)
            if (beyond := ~(sizes <= limit * seen[member])).any():
                lost[int(member)] = int(beyond.argmax())
            else:
                farthest = sizes.max(initial=farthest)
        if farthest > _EXTRAPOLATING * self.extent:
            logger.warning(
                f"This forecast, its history or its drive goes {farthest / self.extent:.3g} times as "
                "far as the training data did, so the model is extrapolating."
            )
        return lost


def run_in_torch(
    rule: Rule, offset: Tensor, scale: Tensor, history: Any, steps: int, drive: Tensor | None
) -> Tensor:
    """See `Forecaster.forward`."""
    span, outputs, drives, known = (
        rule.settings.history,
        rule.outputs,
        rule.drives,
        history.shape[-2],
    )
    require_history(known, span)
    start = history[..., known - span :, :].to(offset)
    inputs = start.new_empty(span + steps, 0) if drive is None else drive[..., known - span :, :]
    if inputs.shape[-1] == 1:
        inputs = inputs.expand(*inputs.shape[:-1], drives)
    if inputs.shape[-2:] != (span + steps, drives) or start.shape[-1] != outputs:
        raise InputError(
            f"The model takes a history of (time, {outputs}) and a drive of "
            f"(time + steps, {drives})."
        )
    inputs = inputs.to(offset).expand(*start.shape[:-2], -1, -1)
    start = (torch.cat([start, inputs[..., :span, :]], -1) - offset) / scale
    ahead = (inputs[..., span:, :] - offset[outputs:]) / scale[outputs:]
    return rule(start, ahead) * scale[:outputs] + offset[:outputs]


def _members(data: Any) -> Any:
    return data if isinstance(data, list | tuple) else [data]


def _tensor(data: Any, rows: int) -> Tensor | None:
    """The last rows of each member, as (members, rows, channels), still in their graph."""
    if data is None:
        return None
    if isinstance(data, Real):
        return torch.full((1, rows, 1), float(data), dtype=torch.float64)
    members = [data] if Recordings.of(data).form == "single" else data
    tensors = (m if isinstance(m, Tensor) else torch.tensor(np.asarray(m)) for m in members)
    return torch.stack([own[-rows:].reshape(rows, -1) for own in tensors])


def _divergence_message(lost: dict[int, int], steps: int, several: bool) -> str:
    where = f"at step {min(lost.values()) + 1} of {steps}"
    if several:
        where = f"in members {listed(lost)} of the batch ({len(lost)} in all), first {where}"
    return (
        f"The forecast diverged {where}. Train on data that covers this history and drive, or "
        'leave the ridge to be chosen or raise it; on_divergence="nan" keeps the rows before.'
    )
