"""A device fitted to a measurement."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from torch import Tensor

from torchres.models.model import Model
from torchres.nn.memristor import Memristor
from torchres.nn.memristor.waveform import Response, drive

# A quantity with a larger standard error than this is not determined.
DETERMINED_WITHIN = 0.1


class FittedDevice(Model):
    """What `fit_device` returns. Its `memristor` goes into any `MemristorReservoir`.

    Args:
        memristor: The equations, with the fitted values.
        initial_state: The state at the measurement's first sample.
        hold: The share of a sampling interval after which the next sample's voltage applies.
        estimates: Each quantity's value and standard error. Errors are relative, except that of
            the initial state.
    """

    def __init__(
        self,
        memristor: Memristor,
        initial_state: float,
        hold: float,
        estimates: Mapping[str, tuple[float, float]],
    ) -> None:
        super().__init__()
        self.memristor, self.initial_state, self.hold = memristor, initial_state, hold
        self.estimates = dict(estimates)

    @property
    def undetermined(self) -> list[str]:
        """The quantities that the measurement does not fix to within 10%."""
        return [name for name, (_, error) in self.estimates.items() if error > DETERMINED_WITHIN]

    def forward(
        self,
        time: ArrayLike | Tensor,
        voltage: ArrayLike | Tensor,
        initial_state: float | None = None,
    ) -> Response:
        """Return state and current under any voltage; from the fitted initial state by default."""
        initial = self.initial_state if initial_state is None else initial_state
        return drive(self.memristor, time, voltage, initial, self.hold)

    def predict(
        self,
        time: ArrayLike | Tensor,
        voltage: ArrayLike | Tensor,
        initial_state: float | None = None,
    ) -> np.ndarray | Tensor:
        """Return the current in amperes: a tensor for a tensor of voltages, else an array."""
        current = self(time, voltage, initial_state).current
        return current if isinstance(voltage, Tensor) else current.detach().cpu().numpy()

    def report(self) -> pd.DataFrame:
        """Return each `parameter`, its `value` and `standard_error`, and if it is `determined`."""
        rows = [
            (name, *pair, name not in self.undetermined) for name, pair in self.estimates.items()
        ]
        return pd.DataFrame(rows, columns=["parameter", "value", "standard_error", "determined"])
