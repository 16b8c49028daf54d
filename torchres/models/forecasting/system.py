"""A fitted Forecaster as a map, whose parameters are the drives."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from torchres.dynamics import simulate
from torchres.dynamics.kernel_step import LaneMap
from torchres.errors import DivergenceError, InputError
from torchres.models.series.scaling import Scaling
from torchres.signals.channels import Channels

#: The analyses work with dense Jacobians, so a larger state would take hours.
MOST_STATES = 2048


class Trained(NamedTuple):
    """What a forecaster remembers of its training data."""

    targets: Channels
    drives: Channels
    scaling: Scaling
    tail: np.ndarray
    """The last rows, with the drive's channels after the series'."""
    rows: int


class LearnedMap(LaneMap):
    """The closed loop under constant drives, in the data's units, from where training ended.

    The states are the channels' latest samples, under their own names; then the earlier of `rows`;
    then any that are `hidden`, with these values. It steps by `evaluate`, or after `set_step`.
    """

    def __init__(
        self, trained: Trained, rows: int = 1, hidden: Any = (), evaluate: Any = None
    ) -> None:
        targets, outputs, tail = trained.targets, len(trained.targets), trained.tail
        if (size := rows * outputs + len(hidden)) > MOST_STATES:
            raise InputError(
                f"This Forecaster's state holds {size:,} values; analysis takes at most "
                f"{MOST_STATES:,}. Fit a smaller one, or one with a smaller max_history."
            )
        names, drives = targets.names, trained.drives.names
        if len(drives) == 1 and not trained.drives.named:
            drives = ("drive",)
        super().__init__(
            "Forecaster",
            states=[f"{name}[-{row}]" if row else name for row in range(rows) for name in names]
            + [f"hidden[{k}]" for k in range(len(hidden))],
            parameters=dict(zip(drives, tail[-1, outputs:], strict=True)),
            start=np.append(tail[::-1][:rows, :outputs], hidden),
            dt=targets.step or 1.0,
            drive=drives[0] if len(drives) == 1 else None,
        )
        if evaluate:
            self.evaluate = evaluate  # type: ignore[method-assign]
            self.is_continuous = self._varies_smoothly()
        low, high = trained.scaling.extremes
        self.ranges = {name: (low[k], high[k]) for k, name in enumerate(drives, outputs)}
        # A fitted model has roots far from any data, which say nothing about the system.
        margin = 0.05 * (high - low)
        free = np.full(len(hidden), np.inf)
        self.domain = (
            np.append(np.tile((low - margin)[:outputs], rows), -free),
            np.append(np.tile((high + margin)[:outputs], rows), free),
        )
        units = zip((*names, *drives), (*targets.units, *trained.drives.units), strict=False)
        self.units = {name: unit for name, unit in units if unit}
        self.units["time"] = "s" if targets.step else "sample"

    def set_step(self, advance: Callable[..., None], constants: Sequence[np.ndarray]) -> None:
        super().set_step(advance, constants)
        self.is_continuous = self._varies_smoothly()

    def _varies_smoothly(self) -> bool:
        """Whether the data were samples of a flow, not iterates of a map such as Hénon's."""
        with suppress(DivergenceError), np.errstate(over="ignore"):
            values = simulate(self, 200)[:, 0]
            # Unrelated samples would differ by twice their variance.
            limit = 1.4 * values.var() + 1e-20 * values.max() ** 2
            return bool(np.mean(np.diff(values) ** 2) <= limit)
        return True
