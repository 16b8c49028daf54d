"""Groups of units: how users name them, and how results name them back."""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

from torchres.errors import InputError, listed, unknown_name

if TYPE_CHECKING:
    import pandas as pd

Group = tuple[str, ...]

MOST_GROUPS = 100_000
_SEPARATOR = ":"


def choose_groups(units: Sequence[str], sizes: range, named: Any = None) -> list[Group]:
    """The `named` groups, checked, or else every group of the smallest of `sizes`.

    A group is a sequence of unit names or a text such as "a:b". One named twice is kept once.
    """
    if named is None:
        count = math.comb(len(units), sizes[0])
        if not count:
            raise InputError(f"This model needs {sizes[0]} or more units, but got {len(units)}.")
        _check_count(count)
        return list(combinations(units, sizes[0]))
    known = set(units)
    items = list(named) if is_list(named) else [named]
    if items and all(not is_list(item) and str(item) in known for item in items) and sizes[0] > 1:
        items = [items]
    groups: dict[frozenset[str], Group] = {}
    for item in items:
        group = tuple(map(str, item)) if is_list(item) else _split(str(item), known)
        for unit in set(group) - known:
            raise unknown_name("unit", unit, units)
        if len(group) not in sizes or len(set(group)) < len(group):
            size = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else sizes[0]
            raise InputError(f"A group needs {size} different units, but got: {listed(group)}.")
        groups.setdefault(frozenset(group), group)
    if not groups:
        raise InputError("No pair or group was named. Leave the option out to label them all.")
    _check_count(len(groups))
    return list(groups.values())


def marked_groups(marks: "pd.DataFrame", units: Sequence[str], sizes: range) -> list[Group]:
    """Each mark's group: its `unit`, and the members in its `other_unit`."""
    if sizes[0] > 1 and "other_unit" not in marks:
        raise InputError("Marks of pairs or groups need the columns unit and other_unit.")
    names = marks.unit if sizes[0] == 1 else marks.unit + _SEPARATOR + marks.other_unit
    groups = {name: choose_groups(units, sizes, [name])[0] for name in names.unique()}
    return [groups[name] for name in names]


def unit_columns(group: Group) -> tuple[str, ...]:
    """A group as `unit` and, if it has other members, `other_unit`, which holds them all."""
    return (group[0], group_name(group[1:])) if group[1:] else group


def rows_by_group(segments: "pd.DataFrame", groups: Sequence[Group]) -> "dict[Group, pd.DataFrame]":
    keys = segments[["unit", "other_unit"]]
    return {group: segments[(keys == list(unit_columns(group))).all(axis=1)] for group in groups}


def group_name(group: Iterable[str]) -> str:
    return _SEPARATOR.join(group)


def is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _split(text: str, known: set[str]) -> Group:
    """A unit's own name may hold the separator, so the longest known name is taken first."""
    parts = text.split(_SEPARATOR)
    ends = (end for end in range(len(parts), 0, -1) if group_name(parts[:end]) in known)
    end = next(ends, 1)
    rest = _split(group_name(parts[end:]), known) if parts[end:] else ()
    return group_name(parts[:end]), *rest


def _check_count(count: int) -> None:
    if count > MOST_GROUPS:
        raise InputError(
            f"{count:,} groups of units are over the limit of {MOST_GROUPS:,}. "
            "Name the pairs or groups that you want, or take fewer units."
        )
