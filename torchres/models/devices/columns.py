"""Finding voltage and current among the columns of a user's table."""

import logging
import re

import numpy as np

from torchres.errors import InputError, listed
from torchres.io.headers import words
from torchres.models.devices.measurement import Measurement
from torchres.signals import Series
from torchres.signals.arrays import is_missing
from torchres.signals.units import unit_factor

logger = logging.getLogger(__name__)

_UNITS = {"voltage": "V", "current": "A"}
# More amperes than any memristor passes, so a current that states no unit is in a smaller one.
_MOST_AMPERES = 0.1
_NAMES = {
    "voltage": r"volt\w*|bias|[vu]|v(in|app\w*|d|ds|meas|\d)",
    "current": r"curr\w*|amps?|i|i(d|ds|meas|\d)",
}


def measurement_in(
    series: Series,
    voltage_column: str | None = None,
    current_column: str | None = None,
    voltage_unit: str | None = None,
    current_unit: str | None = None,
) -> Measurement:
    """Find the two channels by name, by unit or by size, and convert them to SI units."""
    if voltage_column is None and current_column is None:
        voltage_column = _column(series, "voltage") or _larger_of_two(series)
    voltage_column = voltage_column or _the_other(series, "voltage", current_column)
    current_column = current_column or _the_other(series, "current", voltage_column)
    if series.position(voltage_column) == series.position(current_column):
        raise InputError(f"Column {voltage_column!r} cannot be both voltage and current.")
    voltage = in_si_units(series, "voltage", voltage_column, voltage_unit)
    current = in_si_units(series, "current", current_column, current_unit)
    time, is_known = sample_times(series), ~is_missing(np.column_stack([voltage, current])).any(1)
    if not is_known.all():
        logger.info(f"Left out {(~is_known).sum():,} rows that lack a voltage or a current.")
    time, voltage, current = time[is_known], voltage[is_known], current[is_known]
    is_reversed = voltage < -0.1 * np.abs(voltage).max(initial=0)
    if is_reversed.any() and (current >= 0).all():
        logger.info("The current is never negative, so it was given the sign of the voltage.")
        current = np.copysign(current, voltage)
    return Measurement(time, voltage, current)


def sample_times(series: Series) -> np.ndarray:
    if series.step is None:
        raise InputError("The table has no time column. Add time_column=NAME or sample_rate=HERTZ.")
    return series.stamps


def in_si_units(
    series: Series, quantity: str, column: str | None, unit: str | None = None
) -> np.ndarray:
    """Return the voltage or the current, from `unit` or else from the one in its header."""
    column = column or _column(series, quantity) or _larger_of_two(series)
    position = series.position(column)
    values, stated = series.measured[:, position], unit or series.units[position]
    scale = unit_factor(unit, _UNITS[quantity]) if unit else _scale(series, position, quantity)
    if scale is None and stated:
        raise InputError(f"Column {column!r} is in {stated!r}, no unit of {quantity}.")
    largest = np.abs(values[~is_missing(values[:, None])[:, 0]]).max(initial=0)
    if scale is None and quantity == "current" and largest > _MOST_AMPERES:
        raise InputError(
            f"Column {column!r} states no unit, and {largest:.3g} A is no memristor's current. Add "
            "data.current_unit=uA, or mA or nA; A confirms amperes. Or it is swapped with the voltage."
        )
    assumed = "" if scale else f", in {'volts' if quantity == 'voltage' else 'amperes'}"
    logger.info(f"Took column {series.names[position]!r} for the {quantity}{assumed}.")
    return values * (scale or 1)


def _scale(series: Series, position: int, quantity: str) -> float | None:
    stated = series.units[position] or "".join(
        re.split(r"[\s_/]+", series.names[position])[1:][-1:]
    )
    # No device is driven in megavolts, so the case of a header does not matter.
    return unit_factor(stated.lower(), _UNITS[quantity])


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
