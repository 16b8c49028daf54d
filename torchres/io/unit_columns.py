"""Which column of a table names the units, and each row's unit."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from torchres.errors import InputError
from torchres.io.headers import SITE, SORTED_UNIT, may_name_units, meaning, words
from torchres.io.limits import require_within_limit
from torchres.io.options import Options
from torchres.io.table import Table


def named_unit_columns(table: Table) -> list[int]:
    """Sorted units come before the sites at which they were recorded."""
    return (
        _matching(table, SORTED_UNIT)
        or _matching(table, SITE)
        or table.columns_named(["id", "name"])
    )


def unit_columns(table: Table, taken: list[int], options: Options) -> list[int]:
    """The columns that together name a row's unit: none, if the table is of one unit."""
    chosen = options.unit_column
    if chosen is False:
        return []
    if chosen is not None:
        is_one = not isinstance(chosen, str) or chosen in table.names
        return [table.column(key) for key in ([chosen] if is_one else str(chosen).split("+"))]
    named = [column for column in named_unit_columns(table) if column not in taken]
    texts = [column for column in table.columns_of("text") if column not in taken]
    whole = [
        column
        for column in ([] if named or texts else table.columns_of("number"))
        if column not in taken and holds_whole_numbers(table, column)
    ]
    candidates = named or texts or whole
    # Whole numbers under a name that we do not know may as well be amplitudes.
    if len(candidates) > 1 or (whole and table.has_header):
        cure = "unit_column=NAME, unit_column=NAME+NAME, or unit_column=false for a single unit"
        raise table.ambiguity("the unit", candidates, cure)
    return candidates


def holds_whole_numbers(table: Table, column: int) -> bool:
    return not (table.numbers(column) % 1 > 0).any()


def row_units(table: Table, columns: list[int], needed: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the units, -1 where it names none; and the units, in order.

    `needed` marks the rows that must name a unit.
    """
    codes, names = table.texts(columns[0])
    for column in columns[1:]:
        more_codes, more = table.texts(column)
        named = (codes >= 0) & (more_codes >= 0)
        pairs, codes[named] = np.unique(_paired(codes, more_codes)[named], return_inverse=True)
        codes[~named] = -1
        names = [f"{names[pair >> 32]}_{more[pair & 0xFFFFFFFF]}" for pair in pairs.tolist()]
    require_within_limit(
        f"{table.source}, column {table.names[columns[0]]!r},", len(names), "units"
    )
    for row in np.flatnonzero(needed & (codes < 0))[:1]:
        raise InputError(f"{table.source}, {table.locate(row)}: the row has a time but no unit.")
    order = sorted(range(len(names)), key=lambda k: natural_order(names[k]))
    ranks = np.append(np.argsort(order), -1).astype(np.int32)
    return ranks[codes], [names[k] for k in order]


def grouping_columns(table: Table, taken: Sequence[int]) -> list[int]:
    """Those that may sort spikes into groups."""
    return [
        column
        for column in table.columns_of("text", "number", "date")
        if column not in taken
        and not describes_a_spike(table, column)
        and (table.is_categorical(column) or table.repeats_itself(column))
    ]


def describes_a_spike(table: Table, column: int) -> bool:
    """Its amplitude, or its place in a burst, does vary within a unit."""
    return any(word.startswith(("amp", "burst")) for word in words(table.headers[column]))


def require_unmixed(
    table: Table, column: int, others: Sequence[int], codes: np.ndarray, times: np.ndarray
) -> None:
    """Refuse to merge what one of the `others` tells apart: unit 1 of two channels, or two mice."""
    for other in others:
        groups = table.texts(other)[0]
        rows = np.flatnonzero((codes >= 0) & (groups >= 0) & ~np.isnan(times))
        if len(rows) > len(codes) / 2 and _splits(
            table, column, other, codes[rows], groups[rows], times[rows]
        ):
            unit, second = table.names[column], table.names[other]
            raise InputError(
                f"{table.source}: one {unit!r} appears under several values of {second!r}. Add "
                f"unit_column={second}+{unit} to keep them apart, or unit_column={unit} to merge them."
            )


def _splits(
    table: Table, column: int, other: int, codes: np.ndarray, groups: np.ndarray, times: np.ndarray
) -> bool:
    """Whether `groups` cut some unit into trains that fire side by side."""
    trains, units = len(pd.unique(_paired(codes, groups))), len(pd.unique(codes))
    if trains == units or other in _matching(table, SITE):
        return trains > units
    by_unit, by_time = np.lexsort((times, codes)), np.argsort(times, kind="stable")
    changes = np.count_nonzero(np.diff(groups[by_unit])[np.diff(codes[by_unit]) == 0])
    # If each value has a stretch of time to itself, nothing is mixed.
    if changes <= trains - units:
        return False
    as_listed = np.argsort(codes, kind="stable")
    goes_back = (np.diff(times[as_listed]) < 0) & (np.diff(codes[as_listed]) == 0)
    restarts = (
        goes_back.any() and np.diff(groups[as_listed])[goes_back].all() and goes_back.mean() < 0.4
    )
    if may_name_units(table.headers[other]) or (restarts and trains < len(times) / 2):
        return True
    # A condition that changes over time does so for all units at once.
    is_shared = np.count_nonzero(np.diff(groups[by_time])) < 0.7 * changes
    # Few values, a count from 0 or 1, or values used about equally can name neurons. A measurement
    # has many, of which some are rare.
    uses = np.bincount(groups)
    is_label = (
        table.kinds[other] == "text"
        or trains <= 12 * units
        or uses.min() > max(uses.mean() / 3, 5)
        or column not in named_unit_columns(table)
        or not {"0", "1"}.isdisjoint(table.texts(other)[1])
    )
    return bool(is_label and not is_shared and 2 * trains <= len(times) < 50 * changes)


def unit_facts(table: Table, taken: Sequence[int], codes: np.ndarray, units: int) -> dict[str, Any]:
    """The columns that have one value for each unit."""
    others = [k for k in table.columns_of("text", "number") if k not in taken and table.headers[k]]
    if not others or (codes < 0).any():
        return {}
    firsts = np.zeros(units, int)
    firsts[codes[::-1]] = np.arange(len(codes))[::-1]
    facts = {table.names[k]: table.by_group(k, codes, firsts) for k in others}
    return {name: own for name, own in facts.items() if own is not None}


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key under which ch2 comes before ch10."""
    parts = re.split(r"(\d{1,18})", name)
    return [int(part) if k % 2 else part for k, part in enumerate(parts)], name


def _paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first.astype(np.int64) << 32) + second


def _matching(table: Table, pattern: re.Pattern[str]) -> list[int]:
    return [k for k, name in enumerate(table.headers) if pattern.fullmatch(meaning(name))]
