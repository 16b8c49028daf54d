"""Finding voltage and current among the columns of a user's table."""

import logging
import re

import numpy as np

from torchres.errors import InputError, listed
from torchres.io.headers import words
from torchres.models.devices.measurement import Measurement
from torchres.signals import Series

logger = logging.getLogger(__name__)

_PREFIXES = {"": 1, "k": 1e3, "m": 1e-3, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_PREFIXES |= dict.fromkeys("uµμ", 1e-6)
_UNITS = {"voltage": "v|volts?", "current": "a|amps?|amperes?"}
_NAMES = {
    "voltage": r"volt\w*|bias|[vu]|v(in|app\w*|d|ds|meas|\d)",
    "current": r"curr\w*|amps?|i|i(d|ds|meas|\d)",
}


def measurement_in(
    series: Series, voltage_column: str | None = None, current_column: str | None = None
) -> Measurement:
    """Find the two channels by name, by unit or by size, and convert them to SI units."""
    if voltage_column is None and current_column is None:
        voltage_column = _column(series, "voltage") or _larger_of_two(series)
    voltage_column = voltage_column or _the_other(series, "voltage", current_column)
    current_column = current_column or _the_other(series, "current", voltage_column)
    if series.position(voltage_column) == series.position(current_column):
        raise InputError(f"Column {voltage_column!r} cannot be both voltage and current.")
    voltage = in_si_units(series, "voltage", voltage_column)
    return Measurement(
        sample_times(series), voltage, in_si_units(series, "current", current_column)
    )


def sample_times(series: Series) -> np.ndarray:
    if series.step is None:
        raise InputError("The table has no time column. Add time_column=NAME or sample_rate=HERTZ.")
    return series.stamps


def in_si_units(series: Series, quantity: str, column: str | None) -> np.ndarray:
    """Return the voltage or the current, honouring a unit such as `mV` or `nA` in its header."""
    column = column or _column(series, quantity) or _larger_of_two(series)
    position = series.position(column)
    scale = _scale(series, position, quantity)
    if scale is None and series.units[position]:
        raise InputError(
            f"Column {column!r} is in {series.units[position]!r}, no unit of {quantity}."
        )
    assumed = "" if scale else f", in {'volts' if quantity == 'voltage' else 'amperes'}"
    logger.info(f"Took column {series.names[position]!r} for the {quantity}{assumed}.")
    return series.measured[:, position] * (scale or 1)


def _scale(series: Series, position: int, quantity: str) -> float | None:
    stated = series.units[position] or "".join(
        re.split(r"[\s_/]+", series.names[position])[1:][-1:]
    )
    found = re.fullmatch(rf"([{''.join(_PREFIXES)}]?)(?:{_UNITS[quantity]})", stated.lower())
    return _PREFIXES[found[1]] if found else None


def _column(series: Series, quantity: str) -> str | None:
    """Return the one column whose unit, or else whose name, says that it holds the quantity."""
    by_unit = [name for k, name in enumerate(series.names) if _scale(series, k, quantity)]
    by_name = [
        name for name in series.names if any(re.fullmatch(_NAMES[quantity], w) for w in words(name))
    ]
    found = by_unit or by_name
    if len(found) > 1:
        raise InputError(
            f"The {quantity} could be any of {listed(found)}. Add {quantity}_column=NAME."
        )
    return next(iter(found), None)


def _the_other(series: Series, quantity: str, taken: str | None) -> str:
    others = [name for k, name in enumerate(series.names) if k != series.position(str(taken))]
    column = _column(series, quantity) or (others[0] if len(others) == 1 else None)
    if column is None:
        raise _not_found(series, quantity)
    return column


def _larger_of_two(series: Series) -> str:
    """Return the voltage of a table that does not name it: a device has more than one ohm."""
    if current := _column(series, "current"):
        return _the_other(series, "voltage", current)
    if len(series.names) > 2:
        raise _not_found(series, "voltage")
    return series.names[int(np.nanmax(np.abs(series.values), axis=0).argmax())]


def _not_found(series: Series, quantity: str) -> InputError:
    return InputError(
        f"No column is named as the {quantity}; there are {listed(series.names)}. "
        f"Add {quantity}_column=NAME."
    )
