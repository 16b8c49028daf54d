"""`predict` for a fitted device."""

import pandas as pd

from torchres.models.devices import FittedDevice
from torchres.models.devices.columns import in_si_units, sample_times
from torchres.plots.devices import Trace, plot_fit
from torchres.runs.results import Request


def drive_device(
    model: FittedDevice,
    request: Request,
    *,
    voltage_column: str | None = None,
    voltage_unit: str | None = None,
    initial_state: float | None = None,
) -> None:
    """Apply the file's voltage to the device, and write its state and current.

    The device starts in the state fitted for its measurement; initial_state=0 starts it at rest.
    """
    series = request.read_series()
    time, voltage = (
        sample_times(series),
        in_si_units(series, "voltage", voltage_column, voltage_unit),
    )
    state, current = (values.numpy() for values in model(time, voltage, initial_state))
    request.say(f"The device starts in state {state[0]:.3g}; initial_state= changes that.")
    columns = {"time_s": time, "voltage_V": voltage, "state": state, "current_A": current}
    request.table("", pd.DataFrame(columns))
    request.figure("", plot_fit(Trace(time, voltage, current)))
