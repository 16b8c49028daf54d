"""Spikes in a table with a row for each unit, whose cells are lists: NWB's, and its like."""

from typing import Any

import numpy as np
import pandas as pd

from torchres.errors import InputError, listed, unknown_name
from torchres.io.clock import in_seconds
from torchres.io.headers import (
    SORTED_UNIT,
    SPIKE_TIME_NAMES,
    as_time_unit,
    bracketed_unit,
    meaning,
    time_unit_in,
)
from torchres.io.options import Options
from torchres.io.spike_checks import Reading
from torchres.signals import SpikeTrains


def list_columns(frame: Any, options: Options) -> list[Any]:
    """Those that may be the units' times: none in a table with a row for each spike."""
    lists = [name for name, own in frame.items() if own.dtype == object and _holds_lists(own)]
    if options.time_column is not None:
        return [name for name in lists if name == options.time_column]
    named = [name for name in frame if meaning(str(name)) in SPIKE_TIME_NAMES]
    return [name for name in lists if name in named or not named]


def spikes_in_unit_table(source: str, frame: pd.DataFrame, options: Options) -> Reading:
    time, *others = list_columns(frame, options)
    if others:
        raise InputError(
            f"{source}: the spike times could be any of {listed([time, *others])}. Add time_column=NAME."
        )
    unit = as_time_unit(bracketed_unit(str(time)) or time_unit_in(str(time)))
    names = _names(
        source,
        frame.reset_index(drop=not any(frame.index.names) or frame.index.name in frame),
        options,
    )
    names = names or list(frame.index)
    trains = [np.asarray(own if np.ndim(own) else (), float) for own in frame[time]]
    times = np.concatenate([np.empty(0), *trains])
    options = options.for_times(times, unit)
    observed = {
        name: in_seconds(source, np.array([*own], float), unit, options)
        for name, own in zip(names, frame.get("obs_intervals", ()), strict=False)
        if np.ndim(own) and len(own)
    }
    plain = [
        k
        for k, own in frame.items()
        if k != "unit" and (own.dtype != object or own.dropna().map(np.isscalar).all())
    ]
    spikes = SpikeTrains.from_flat(
        names,
        in_seconds(source, times, unit, options),
        np.cumsum([0, *map(len, trains)]),
        observed=observed or None,
        info=frame[plain].set_axis(list(map(str, names))),
    )
    return Reading(spikes, bool(unit))


def _holds_lists(column: pd.Series) -> bool:
    return any(isinstance(cell, list | tuple | np.ndarray) for cell in column.iloc[:100])


def _names(source: str, frame: pd.DataFrame, options: Options) -> list[str]:
    """From the user's columns, or else the first that names units and tells all rows apart."""
    if options.unit_column:
        chosen = str(options.unit_column)
        keys = [chosen] if chosen in frame else chosen.split("+")
        for key in set(keys) - set(frame):
            raise unknown_name(f"column in {source} named", key, map(str, frame))
        return ["_".join(map(str, row)) for row in frame[keys].itertuples(index=False)]
    for name, own in frame.items():
        plain = meaning(str(name))
        if (plain in ("id", "name") or SORTED_UNIT.fullmatch(plain)) and not _holds_lists(own):
            if not own.is_unique:
                raise InputError(
                    f"{source}: several rows have the same {name!r}. Add unit_column=NAME+{name}."
                )
            return list(map(str, own))
    return []
