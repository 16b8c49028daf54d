"""A setting as the plain value that it must be, or an error that names it."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from torchres.errors import InputError


def whole(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """A whole number within bounds. `1e6`, as people type large counts, is one."""
    number = _as_float(value)
    if not least <= number <= most or number % 1 != 0:
        bounds = f"of at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")
    return int(value)


def positive(name: str, value: Any) -> float:
    if not 0 < _as_float(value) < math.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def not_negative(name: str, value: Any) -> float:
    if not 0 <= _as_float(value) < math.inf:
        raise InputError(f"{name} must be zero or a positive number, not {value!r}.")
    return float(value)


def finite(name: str, value: Any) -> float:
    if not math.isfinite(_as_float(value)):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def share(name: str, value: Any) -> float:
    if not 0 < _as_float(value) < 1:
        raise InputError(f"{name} must lie between 0 and 1, not {value!r}.")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """Text such as `no` would otherwise count as true."""
    if value not in (True, False):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def one_each(name: str, value: Any, count: int, of: str = "channel") -> list[Any]:
    """A setting that is either shared or given `count` times, as a list of `count`."""
    values = list(value) if isinstance(value, Sequence | np.ndarray) else [value] * count
    if len(values) != count:
        raise InputError(f"{name} needs one value, or one for each {of} ({count}), not {values}.")
    return values


def _as_float(value: Any) -> float:
    """NaN, which fails every comparison, for whatever is not one number."""
    is_number = hasattr(value, "__float__") and not getattr(value, "ndim", 0)
    return float(value) if is_number and not isinstance(value, str) else math.nan
