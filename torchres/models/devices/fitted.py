"""A device fitted to a measurement."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from torch import Tensor

from torchres.analysis.measures import r_squared
from torchres.errors import InputError
from torchres.models.devices.fitting import search_device
from torchres.models.devices.measurement import Measurement
from torchres.models.model import Model
from torchres.nn.memristor import Memristor, VolatileMemristor
from torchres.nn.memristor.waveform import Response, drive
from torchres.signals.arrays import as_float_array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


# A quantity with a larger standard error than this is not determined.
DETERMINED_WITHIN = 0.1


class FittedDevice(Model):
    """A memristor fitted to a measurement. Its `memristor` goes into any `MemristorReservoir`.

    Args:
        memristor: The equations, with the fitted values.
        initial_state: The state at the measurement's first sample.
        hold: The share of a sampling interval after which the next sample's voltage applies.
        estimates: Each quantity's value and standard error. Errors are relative, except that of
            the initial state.
    """

    def __init__(
        self,
        memristor: Memristor | None = None,
        initial_state: float = 0.0,
        hold: float = 1.0,
        estimates: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        super().__init__()
        self.memristor = VolatileMemristor() if memristor is None else memristor
        self.initial_state, self.hold = initial_state, hold
        self.estimates = dict(estimates or {})

    def fit(
        self,
        time: ArrayLike,
        voltage: ArrayLike,
        current: ArrayLike,
        starts: int = 8,
        seed: int = 0,
    ) -> Self:
        """Fit the equations of `memristor`, as `fit_device` describes."""
        columns = (as_float_array(column, "A measurement") for column in (time, voltage, current))
        found = search_device(Measurement(*map(np.ravel, columns)), self.memristor, starts, seed)
        self.memristor, self.initial_state, self.hold, self.estimates = found
        return self

    @property
    def undetermined(self) -> list[str]:
        """The quantities that the measurement does not fix to within 10%."""
        return [
            name for name, (_, error) in self._require_fit().items() if error > DETERMINED_WITHIN
        ]

    def forward(
        self,
        time: ArrayLike | Tensor,
        voltage: ArrayLike | Tensor,
        initial_state: float | None = None,
    ) -> Response:
        """Return state and current under any voltage; from the fitted initial state by default."""
        self._require_fit()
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

    def score(self, time: ArrayLike, voltage: ArrayLike, current: ArrayLike) -> float:
        """Return R² of the current."""
        return r_squared(self.predict(time, voltage), current)

    def plot(
        self, time: ArrayLike, voltage: ArrayLike, current: ArrayLike | None = None
    ) -> "Figure":
        """Return the model's current and conductance, over any measured `current`."""
        from torchres.plots.devices import Trace, plot_fit

        columns = time, voltage, self.predict(time, voltage)
        modelled = Trace(*(as_float_array(column, "A measurement") for column in columns))
        return plot_fit(modelled, None if current is None else as_float_array(current, "A current"))

    def summary(self) -> str:
        """Return each quantity with its standard error, and which are not determined."""
        lines = ["Fitted values in SI units, with standard errors:"]
        for name, (value, error) in self._require_fit().items():
            spread = f"± {error:.3f}" if name == "initial_state" else f"± {100 * error:.2g}%"
            if error > 1:
                spread = "any"
            verdict = "not determined" if name in self.undetermined else ""
            lines.append(f"  {name:<18}{value:<12.4g}{spread:<12}{verdict}".rstrip())
        if self.undetermined:
            lines.append(
                f"This measurement cannot determine {', '.join(self.undetermined)}: other values fit "
                "as well. Pulses of several heights, a read of each relaxation, and a sweep fix more."
            )
        return "\n".join(lines)

    def _require_fit(self) -> dict[str, tuple[float, float]]:
        if not self.estimates:
            raise InputError("This FittedDevice has not been fitted. Call fit first.")
        return self.estimates

    def report(self) -> pd.DataFrame:
        """Return each `parameter`, its `value` and `standard_error`, and if it is `determined`."""
        rows = [
            (name, *pair, name not in self.undetermined)
            for name, pair in self._require_fit().items()
        ]
        return pd.DataFrame(rows, columns=["parameter", "value", "standard_error", "determined"])


def fit_device(
    time: ArrayLike,
    voltage: ArrayLike,
    current: ArrayLike,
    memristor: Memristor | None = None,
    starts: int = 8,
    seed: int = 0,
) -> FittedDevice:
    """Fit a device to samples in seconds, volts and amperes, by weighted least squares.

    Args:
        time, voltage, current: One value for each sample. Steps may be uneven.
        memristor: The equations. The volatile model, which is the default, starts from the
            data's own scales; your own class starts from around its parameters' values.
        starts: How many searches to run.
        seed: For the random candidates.
    """
    return FittedDevice(memristor).fit(time, voltage, current, starts, seed)
