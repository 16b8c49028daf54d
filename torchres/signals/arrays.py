"""Whatever holds the user's numbers, as a float64 array."""

import os
import sys
from datetime import timedelta
from typing import Any

import numpy as np

from torchres.errors import InputError

_OVERLOAD = 1e30


def as_float_array(values: Any, what: str) -> np.ndarray:
    """`values` as float64 on the CPU, without a copy where they already are."""
    if isinstance(values, os.PathLike | str):
        raise InputError(
            f"{what} must be numbers, not a path. Read the file first: torchres.read_series."
        )
    if callable(values):
        raise InputError(f"{what} must be numbers. A stimulus gives them with .sample(rows, dt).")
    # Reading a file needs no torch, which takes over a second to import.
    if "torch" in sys.modules and isinstance(values, sys.modules["torch"].Tensor):
        values = (values if values.is_complex() else values.double()).numpy(force=True)
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    try:
        if np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        array = np.asarray(values)
        # NumPy would cast these without complaint, and lose their meaning.
        if array.dtype.kind in "cMm":
            raise TypeError(f"found {array.dtype}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of real numbers: {error}") from error


def is_missing(values: np.ndarray) -> np.ndarray:
    """NaN in (time, channels), and the likes of 9.9e37, by which an instrument marks an overload."""
    sizes = np.abs(values)
    is_huge = (sizes >= _OVERLOAD) & (sizes < np.inf)
    others = np.max(sizes, axis=0, where=sizes < _OVERLOAD, initial=-1)
    return np.isnan(values) | (is_huge & (others >= 0) & (others < 1e-10 * _OVERLOAD))


def is_ordinary(values: np.ndarray) -> bool:
    """Whether none is NaN, infinite or an overload, found without a mask the size of the data."""
    flat = values.ravel("K")
    return bool(np.vdot(flat, flat) < _OVERLOAD**2)


def as_seconds(times: Any, what: str) -> np.ndarray:
    """Numbers as they are; durations, and the quantities of Neo and Pint, from their own unit."""
    if isinstance(times, list | tuple) and times and not isinstance(times[0], int | float | str):
        times = [as_seconds(own, what) for own in times]
    try:
        if hasattr(times, "magnitude"):
            times = (getattr(times, "rescale", None) or times.to)("s").magnitude
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be in a unit of time: {error}") from error
    if isinstance(times, timedelta):
        times = times.total_seconds()
    if getattr(getattr(times, "dtype", None), "kind", "") == "m":
        times = np.asarray(times) / np.timedelta64(1, "s")
    return as_float_array(times, what)
