"""Choosing units by name, by a pattern of names, or by what is known of them."""

import operator
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

import numpy as np

from torchres.errors import InputError, listed, unknown_name

if TYPE_CHECKING:
    import pandas as pd

_CONDITION = re.compile(r"\s*([^<>=!]+?)\s*(<=|>=|!=|==?|<|>)\s*(.*?)\s*")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def selected(info: "pd.DataFrame", wanted: Sequence[Any]) -> list[str]:
    """The units of `info` that any name or pattern matches, and that meet every condition.

    Of several `=` on one column, such as `quality=good` and `quality=mua`, any one will do.
    """
    units, named = info.index.tolist(), []
    tests: dict[Any, np.ndarray] = {}
    for item in map(str, wanted):
        if item in info.index:
            named.append(item)
        elif found := _CONDITION.fullmatch(item):
            column, sign, value = _column(info, found[1]), found[2], found[3]
            key = column if sign in ("=", "==") else item
            tests[key] = tests.get(key, False) | _holds(info[column], sign, value)
        elif matches := [unit for unit in units if fnmatchcase(unit, item)]:
            named += matches
        else:
            raise unknown_name("unit", item, units)
    passing = set(info.index[np.all([np.ones(len(units), bool), *tests.values()], axis=0)])
    chosen = [unit for unit in dict.fromkeys(named or units) if unit in passing]
    if not chosen:
        seen = (f" {key} is {listed(info[key].unique().tolist())}." for key in tests if key in info)
        raise InputError(f"No unit meets the selection {listed(wanted)}.{''.join(seen)}")
    return chosen


def conditions(facts: dict[str, Any]) -> list[str]:
    """`quality=["good", "mua"]` as the items of a selection."""
    return [f"{name}={value}" for name, values in facts.items() for value in as_items(values)]


def as_items(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _column(info: "pd.DataFrame", name: str) -> Any:
    alike = [own for own in info if str(own).casefold() == name.casefold()]
    if not alike:
        raise unknown_name("fact about the units named", name, list(map(str, info)))
    return name if name in alike else alike[0]


def _holds(values: "pd.Series", sign: str, text: str) -> np.ndarray:
    if values.dtype.kind in "iuf":
        try:
            matches = _ORDERS.get(sign, operator.eq)(values.to_numpy(float), float(text))
        except ValueError:
            raise InputError(f"{values.name!r} holds numbers, and {text!r} is none.") from None
    elif sign in _ORDERS:
        raise InputError(f"{values.name!r} holds text, so select it with = or !=, not {sign}.")
    else:
        texts = [str(value).casefold() for value in values]
        matches = [own == text.casefold() or fnmatchcase(own, text.casefold()) for own in texts]
    return np.asarray(matches) ^ (sign == "!=")
