"""Spikes in a table: a row per spike, a column or a line per unit, a raster, or a bare list."""

import numpy as np
import pandas as pd

from torchres.errors import InputError, listed
from torchres.io.axion import axion_span, axion_wells
from torchres.io.clock import column_in_seconds, in_seconds, stated_unit
from torchres.io.headers import (
    SPIKE_TIME_NAMES,
    TIME_NAMES,
    as_time_unit,
    may_name_units,
    mentions_time,
    time_unit_in,
)
from torchres.io.options import Options
from torchres.io.spike_checks import (
    ONLY_UNIT,
    Reading,
    is_raster,
    is_sampled,
    require_distinct,
    spikes_in_raster,
)
from torchres.io.table import Table
from torchres.io.trials import (
    observed_in_trials,
    require_no_hidden_trials,
    trial_column,
)
from torchres.io.unit_columns import (
    describes_a_spike,
    grouping_columns,
    holds_whole_numbers,
    named_unit_columns,
    require_unmixed,
    row_units,
    unit_columns,
    unit_facts,
)
from torchres.signals import SpikeTrains


def spikes_in_table(table: Table, options: Options) -> Reading:
    if raster := _raster(table, options):
        return raster
    if trains := _line_per_unit(table, options):
        return trains
    column = _time_column(table, options)
    return (
        _column_per_unit(table, options)
        if column is None
        else _row_per_spike(table, column, options)
    )


def _row_per_spike(table: Table, column: int, options: Options) -> Reading:
    times = column_in_seconds(table, column, options)
    fired = ~np.isnan(times)
    for row in np.flatnonzero(np.isinf(times))[:1]:
        raise InputError(f"{table.source}, {table.locate(row)}: a spike time of {times[row]}.")
    is_stated = table.kinds[column] == "date" or bool(stated_unit(table, column, options))
    trial = trial_column(table, [column], times, options)
    taken = [column] if trial is None else [column, trial]
    if options.unit_column is None and _is_trace(table, taken, times):
        raise InputError(
            f"{table.source}: its times are evenly spaced, so it is a sampled signal and no list "
            "of spikes. Read it with read_series; or, if each row is a spike, add unit_column=false."
        )
    naming = unit_columns(table, taken, options)
    codes, units = (
        row_units(table, naming, fired) if naming else (np.zeros(len(times), int), [ONLY_UNIT])
    )
    facts = (
        unit_facts(table, [column, *naming[: len(naming) == 1]], codes, len(units))
        if naming
        else {}
    )
    known = [*taken, *naming, *(k for k, name in enumerate(table.names) if name in facts)]
    if naming and options.unit_column is None:
        others = grouping_columns(table, known)
        require_unmixed(
            table, naming[0], [k for k in others if not _follows(table, k, trial)], codes, times
        )
    observed = None
    if options.epochs is None and trial is not None:
        observed = observed_in_trials(table, trial, units, codes, times)
    elif options.epochs is None and options.trial_column is None:
        require_no_hidden_trials(table, known, times)
    # A row with no time lists a silent unit. For a unit that does fire, it is a spike gone missing.
    if not fired.all():
        for row in np.flatnonzero(~fired & np.isin(codes, codes[fired]) & bool(naming))[:1]:
            raise InputError(
                f"{table.source}, {table.locate(row)}: a spike of unit {units[codes[row]]!r} has no "
                "time. Fill it in or delete the row."
            )
        codes, times = codes[fired], times[fired]
    if wells := axion_wells(units):
        facts.setdefault("well", wells)
    span = axion_span(table, times, len(set(wells or ())))
    info = pd.DataFrame(facts, units).rename(columns={"unit": "unit_number"}) if facts else None
    spikes = SpikeTrains.from_events(units, codes, times, *span, observed, info)
    if len(spikes.times) < len(times):
        require_distinct(table.source, np.bincount(codes, minlength=len(units)), spikes)
    return Reading(spikes, is_stated)


def _is_trace(table: Table, taken: list[int], times: np.ndarray) -> bool:
    signals = [
        k for k in table.columns_of("number") if k not in taken and not describes_a_spike(table, k)
    ]
    has_units = table.columns_of("text") or any(
        table.is_categorical(k) or table.repeats_itself(k) for k in named_unit_columns(table)
    )
    return bool(signals) and not has_units and is_sampled(times)


def _follows(table: Table, column: int, trial: int | None) -> bool:
    """Whether it has one value in each trial, as a stimulus does."""
    if trial is None:
        return False
    return bool(
        (pd.Series(table.texts(column)[0]).groupby(table.texts(trial)[0]).nunique() == 1).all()
    )


def _raster(table: Table, options: Options) -> Reading | None:
    """A column of 0 and 1 for each unit, and perhaps one of evenly spaced times."""
    columns = table.columns_of("number")
    if options.unit_column is not None or table.columns_of("text") or not columns:
        return None
    clock = [
        k for k in columns if not table.is_categorical(k) or k in table.columns_named(TIME_NAMES)
    ]
    units = [k for k in columns if k not in clock]
    if len(clock) > 1 or not units or (clock and len(units) == 1 and not _is_flag(table, units[0])):
        return None
    raster = {}
    for column in units:
        raster[table.names[column]] = values = table.numbers(column)
        if not is_raster(values):
            return None
    if not clock:
        return spikes_in_raster(table.source, raster, options.sample_rate)
    times = column_in_seconds(table, clock[0], options)
    return spikes_in_raster(table.source, raster, None, times) if is_sampled(times) else None


def _is_flag(table: Table, column: int) -> bool:
    """A lone column of 0 and 1 may as well number two units."""
    return table.has_header and not may_name_units(table.headers[column])


def _line_per_unit(table: Table, options: Options) -> Reading | None:
    """A table with no header that is wider than long, or ragged, and rises along each line."""
    columns = table.columns_of("number")
    if table.has_header or len(columns) < 4 or options.time_column is not None:
        return None
    lines = np.column_stack([table.numbers(k) for k in columns])
    naming = table.columns_of("text")[:1]
    if not naming and len(lines) > 1 and table.is_categorical(columns[0]) and (lines % 1 > 0).any():
        naming, lines = columns[:1], lines[:, 1:]
    is_blank = np.isnan(lines).astype(int)
    fits_lines = (np.diff(is_blank) >= 0).all() and not (np.diff(lines) < 0).any()
    fits_columns = (np.diff(is_blank, axis=0) >= 0).all() and not (np.diff(lines, axis=0) < 0).any()
    if not fits_lines or (fits_columns and not naming and len(lines) >= len(columns)):
        return None
    names = [str(row) for row in range(len(lines))]
    if naming:
        codes, texts = row_units(table, naming, np.ones(len(lines), bool))
        names = [texts[code] for code in codes]
    times = in_seconds(table.source, lines[is_blank == 0], None, options)
    return Reading(
        SpikeTrains.from_flat(names, times, np.cumsum([0, *(1 - is_blank).sum(1)])), False
    )


def _time_column(table: Table, options: Options) -> int | None:
    """The column of a table with a row per spike; None if the table has no such column."""
    if options.time_column is not None:
        return table.column(options.time_column)
    values = table.columns_of("number", "date")
    lists_units = bool(
        named_unit_columns(table) or table.columns_of("text") or options.unit_column is not None
    )
    candidates = table.columns_named(SPIKE_TIME_NAMES)
    if not candidates and lists_units:
        names = {k: table.headers[k] for k in values if k not in named_unit_columns(table)}
        candidates = [k for k, name in names.items() if mentions_time(name) or time_unit_in(name)]
    if not table.has_header:
        candidates = _unnamed_time_column(table, values, options)
    if len(candidates) > 1:
        raise table.ambiguity("the spike time", candidates, "time_column=NAME")
    # Beside several columns of numbers, text under an unknown name is only remarks.
    if not candidates and lists_units and (named_unit_columns(table) or len(values) < 2):
        raise _no_time_column(table)
    return candidates[0] if candidates else None


def _unnamed_time_column(table: Table, values: list[int], options: Options) -> list[int]:
    if options.unit_column is not None and options.unit_column is not False:
        values = [k for k in values if k != table.column(options.unit_column)]
    if len(values) == 1:
        return values
    fractional = [column for column in values if not holds_whole_numbers(table, column)]
    if len(values) == 2 and len(fractional) == 1:
        return fractional
    return values if len(fractional) < len(values) or table.columns_of("text") else []


def _column_per_unit(table: Table, options: Options) -> Reading:
    columns = [
        k
        for k in table.columns_of("number", "missing")
        if table.headers[k] or table.kinds[k] == "number"
    ]
    if not columns:
        raise _no_time_column(table)
    trains = {}
    stated = []
    for column in columns:
        cells = table.numbers(column)
        times = cells[~np.isnan(cells)]
        # Only their order tells columns of spike times from columns of anything else.
        if (np.diff(times) < 0).any():
            raise _no_time_column(
                table, f", and column {table.names[column]!r} is not in order of time"
            )
        if table.headers[column] and table.headers.count(table.headers[column]) > 1:
            raise InputError(f"{table.source} has two columns named {table.headers[column]!r}.")
        # The ending of a unit's own name, as in `cell_d`, is no unit of time.
        suffix = time_unit_in(table.headers[column])
        unit = as_time_unit(table.units[column] or (suffix if suffix in ("ms", "us") else ""))
        stated.append(unit)
        trains[table.names[column]] = in_seconds(table.source, times, unit, options)
    spikes = SpikeTrains(trains)
    require_distinct(table.source, np.array([*map(len, trains.values())]), spikes)
    return Reading(spikes, all(stated))


def _no_time_column(table: Table, reason: str = "") -> InputError:
    return InputError(
        f"{table.source} has no time column: its columns are {listed(table.names)}{reason}. "
        "Name the spike times 'time', or add time_column=NAME."
    )
