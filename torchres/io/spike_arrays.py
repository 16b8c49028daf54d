"""Spikes in named arrays: a list for each unit, a table's columns, or a structure for each unit."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from torchres.errors import InputError, listed
from torchres.io.arrays import numeric_leaves, stated_step
from torchres.io.clock import in_seconds
from torchres.io.forks import uses_polars
from torchres.io.headers import SPIKE_TIME_NAMES, may_name_units, meaning, step_from
from torchres.io.options import Options
from torchres.io.spike_checks import (
    IN_MEMORY,
    ONLY_UNIT,
    Reading,
    is_raster,
    is_signal,
    require_distinct,
    spikes_in_raster,
)
from torchres.io.spike_tables import spikes_in_table
from torchres.io.table import Table
from torchres.signals import SpikeTrains

logger = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]


def spikes_in_trains(source: str, trains: Mapping[Any, Any], options: Options) -> Reading:
    spikes = SpikeTrains(trains)
    if any(hasattr(times, "rescale") for times in trains.values()):
        return Reading(spikes, True)
    if 0 < spikes.counts.max(initial=0) <= 2 and all(
        is_raster(np.ravel(own)) for own in trains.values()
    ):
        raster = {str(unit): np.ravel(own) for unit, own in trains.items()}
        return spikes_in_raster(source, raster, options.sample_rate)
    for unit in (unit for unit, own in trains.items() if is_signal(np.ravel(own))):
        raise InputError(
            f"{source}: {str(unit)!r} rises and falls smoothly, so it is a sampled signal and no list "
            "of spike times. Read it with read_series, or name the times with time_column=."
        )
    require_distinct(source, np.array([np.size(own) for own in trains.values()]), spikes)
    times = in_seconds(source, spikes.times, None, options)
    return Reading(SpikeTrains.from_flat(spikes.units, times, spikes.offsets), False)


def spikes_in_mapping(named: Mapping[Any, Any], options: Options) -> Reading:
    """A dict is a list of times for each unit, unless it is plainly the variables of a file."""
    names = [str(name) for name in named]
    has_rate = any(step_from(str(name), 1) and np.ndim(own) == 0 for name, own in named.items())
    has_columns = any(meaning(name) in SPIKE_TIME_NAMES for name in names) and any(
        map(may_name_units, names)
    )
    if not (has_rate or has_columns):
        return spikes_in_trains(IN_MEMORY, named, options)
    return spikes_in_arrays(
        IN_MEMORY,
        dict(numeric_leaves(dict(zip(names, map(np.squeeze, named.values()), strict=True)))),
        options,
    )


def spikes_in_arrays(source: str, arrays: Arrays, options: Options) -> Reading:
    """Names are as `read_arrays` gives them, with a dot before each field and each cell."""
    if step := stated_step(arrays):
        options = replace(options, sample_rate=options.sample_rate or 1 / step)
    settings = [name for name, own in arrays.items() if stated_step({name: own})]
    records = _records(
        {k: own for k, own in arrays.items() if k not in settings}, options.time_column
    )
    if any(f"{parent}.".startswith(f"{options.time_column}.") for parent in records):
        options = replace(options, time_column=None)
    chosen = str(options.time_column).rpartition(".")[2]
    timed = {
        parent: fields
        for parent, fields in records.items()
        if any(
            own.ndim < 2 and (k == chosen or meaning(k) in SPIKE_TIME_NAMES)
            for k, own in fields.items()
        )
    }
    if timed:
        _require_one_kind(source, records, timed, chosen)
        if len(timed) == 1:
            return _from_record(source, next(iter(timed.values())), options)
        return _from_records(source, timed, options)
    arrays = {
        f"{parent}.{k}".lstrip("."): own
        for parent, fields in records.items()
        for k, own in fields.items()
    }
    # A lone whole number outside a cell is a setting, such as a duration, and not one spike.
    settings += [
        name
        for name, own in arrays.items()
        if not own.ndim and len(arrays) > 1 and not re.search(r"\d$", name) and own % 1 == 0
    ]
    if settings:
        logger.info(f"{source}: took {listed(settings)} for settings, and not for units.")
    trains = {name or ONLY_UNIT: own for name, own in arrays.items() if name not in settings}
    if (
        len(trains) == 1
        and (matrix := next(iter(trains.values()))).ndim == 2
        and min(matrix.shape) > 1
    ):
        is_wide = matrix.shape[1] > max(len(matrix), 3) and (
            len(matrix) == 2 or is_raster(matrix.ravel())
        )
        return _from_columns(source, pd.DataFrame(matrix.T if is_wide else matrix), options)
    return spikes_in_trains(source, trains, options)


def _records(arrays: Arrays, chosen: Any) -> dict[str, Arrays]:
    """The arrays by structure or cell; if one is `chosen`, or one of its fields, that one alone."""
    records: dict[str, Arrays] = defaultdict(dict)
    for name, array in arrays.items():
        parent, _, field = name.rpartition(".")
        records[parent][field] = array
    if chosen in arrays:
        return {(parent := chosen.rpartition(".")[0]): records[parent]}
    return {k: own for k, own in records.items() if f"{k}.".startswith(f"{chosen}.")} or dict(
        records
    )


def _require_one_kind(
    source: str, records: dict[str, Arrays], timed: dict[str, Arrays], chosen: str
) -> None:
    """A file may also hold a stimulus or a trace, with times of its own."""
    if any(chosen in fields for fields in timed.values()):
        return
    others = [
        parent or next(iter(fields))
        for parent, fields in records.items()
        if not any(f"{parent}.".startswith(f"{own}.") for own in timed)
        and sum(own.ndim == 1 and len(own) > 2 for own in fields.values()) > 1
    ]
    names = {re.sub(r"\.?\d+", "", parent) for parent in timed}
    if others or (len(names) > 1 and len({frozenset(fields) for fields in timed.values()}) > 1):
        places = dict.fromkeys(
            own.partition(".")[0] or next(iter(timed[own])) for own in [*others, *timed]
        )
        raise InputError(
            f"{source}: the spikes could be in any of {listed(places)}. Add time_column=NAME."
        )


@uses_polars
def _from_columns(source: str, frame: pd.DataFrame, options: Options) -> Reading:
    return spikes_in_table(Table.from_frame(source, frame), options)


def _from_record(source: str, fields: Arrays, options: Options) -> Reading:
    """The fields that are as long as the times are a table's columns."""
    chosen = str(options.time_column).rpartition(".")[2]
    lists = {name: np.atleast_1d(own) for name, own in fields.items() if own.ndim < 2}
    named = [chosen] if chosen in lists else [k for k in lists if meaning(k) in SPIKE_TIME_NAMES]
    time = max(named, key=lambda name: len(lists[name]))
    count = len(lists[time])
    columns = {name: own for name, own in lists.items() if len(own) == count}
    if (
        len(columns) == 1
        and count
        and any(len(own) > 2 for name, own in lists.items() if name != time)
    ):
        shapes = {name: array.shape for name, array in fields.items()}
        raise InputError(
            f"{source}: times and units need one entry per spike, but the shapes are {shapes}."
        )
    if not count:
        return Reading(SpikeTrains({ONLY_UNIT: ()}), False)
    frame = pd.DataFrame(
        columns if count > 2 or options.unit_column else {time: lists[time]} | _naming(columns)
    )
    unit = (
        options.unit_column.rpartition(".")[2]
        if isinstance(options.unit_column, str)
        else options.unit_column
    )
    options = replace(
        options, unit_column=unit, time_column=time if chosen in lists else options.time_column
    )
    spikes, is_stated = _from_columns(source, frame, options)
    for name, own in lists.items():
        if len(own) == 2 and re.search("(?i)range|span", name) and not spikes.has_gaps:
            start, end = in_seconds(source, own.astype(float), None, options.for_times(lists[time]))
            if start <= spikes.start and spikes.end <= end:
                return Reading(spikes.during((start, end)), is_stated)
    return Reading(spikes, is_stated)


def _naming(columns: Arrays) -> Arrays:
    """Beside one or two spikes, a unit's other numbers would pass for columns."""
    return {name: own for name, own in columns.items() if may_name_units(name)}


def _from_records(source: str, records: dict[str, Arrays], options: Options) -> Reading:
    """A structure for each unit, or for each electrode with its units."""
    trains, observed, facts, stated = {}, {}, {}, []
    for parent, fields in records.items():
        spikes, is_stated = _from_record(f"{source}, {parent}", fields, options)
        stated.append(is_stated)
        for unit in spikes:
            name = parent if len(spikes) == 1 else f"{parent}.{unit}"
            trains[name] = spikes[unit]
            facts[name] = {
                k: v.item()
                for k, v in fields.items()
                if not v.ndim and meaning(k) not in SPIKE_TIME_NAMES
            }
            if spikes.has_stated_end:
                observed[name] = spikes.intervals[unit]
    info = pd.DataFrame(facts.values(), pd.Index(facts)).rename(columns={"unit": "unit_number"})
    return Reading(SpikeTrains(trains, None, None, observed or None, info), all(stated))
