"""`read_series`: sampled channels from whatever holds them."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from torchres.errors import InputError, listed
from torchres.io.arrays import ARRAY_SUFFIXES, read_arrays, stated_step
from torchres.io.clock import column_in_seconds, moments, stated_unit
from torchres.io.files import existing
from torchres.io.forks import uses_polars
from torchres.io.frames import as_frame
from torchres.io.headers import TIME_NAMES, as_time_unit, meaning, mentions_time, step_from
from torchres.io.limits import require_within_limit
from torchres.io.options import SPIKE_OPTIONS, Options
from torchres.io.table import Table
from torchres.io.tables import TABLE_SUFFIXES, open_table
from torchres.io.vendors import read_vendor_file
from torchres.signals import Series
from torchres.signals.calendars import clock_of_dates
from torchres.signals.clock import Clock, StampError, clock_of

logger = logging.getLogger(__name__)

# The years 2000 to 2050, as a spreadsheet shows dates that have lost their format.
_SPREADSHEET_DAYS = (36526, 54789)


def read_series(source: Any, **options: Any) -> Series:
    """Named channels, with the sampling step where the source gives one.

    `source` is a table (text, gzip, Excel, Parquet), a .npy, .npz or .mat file, a recording that Neo
    reads, such as ABF; or a pandas or Polars DataFrame, a Neo or pynapple signal, or an array.
    A time column is no channel: it gives `times`,
    `step`, and the `breaks` after gaps. `options` settle what is ambiguous: `time_column`,
    `time_unit`, `sample_rate`, and the others of `torchres.io.options.Options`.
    """
    if isinstance(source, Series):
        return source
    settled = Options.of(options)
    if misplaced := [name for name in SPIKE_OPTIONS if options.get(name) is not None]:
        raise InputError(f"{misplaced[0]}= is an option for spikes, and this is a sampled series.")
    if not isinstance(source, str | os.PathLike):
        return _from_memory(source, settled)
    series = _from_file(existing(source), settled)
    text = f"{source}: {len(series):,} rows of {listed(series.names)}"
    text += f", every {series.step:.6g} s" if series.step else ", with no sampling step"
    text += ", resampled because its times jitter" * (series.measured is not series.values)
    logger.info(f"{text}{_gaps_in_words(series)}.")
    return series


def _from_memory(source: Any, options: Options) -> Series:
    if (frame := as_frame(source)) is not None:
        return _in_table(frame, options)
    if hasattr(source, "time_support"):
        names = getattr(source, "columns", None)
        is_named = names is not None and all(isinstance(name, str) for name in names)
        return Series(source.values, list(names) if is_named else None, times=source.t)  # type: ignore[arg-type]
    if not hasattr(source, "magnitude"):
        return _from_arrays("The data", {"": np.asarray(source)}, options)
    # A quantity; if it is one of Neo's signals, with its clock.
    values = np.asarray(source.magnitude)
    unit = getattr(source.dimensionality, "string", None) or f"{source.units:~}"
    units = [unit.replace("dimensionless", "")] * (values.shape[1] if values.ndim > 1 else 1)
    names = [*map(str, getattr(source, "array_annotations", {}).get("channel_names", ()))]
    step = getattr(source, "sampling_period", options.sample_rate and 1 / options.sample_rate)
    is_named = len(set(names)) == len(units)
    return Series(values, names if is_named else None, step, units, getattr(source, "times", None))


def _gaps_in_words(series: Series) -> str:
    breaks = np.array(series.breaks)
    if not len(breaks):
        return ""
    # A gap before row after row is no loss of samples, but a slower clock.
    slow = breaks[:-1][np.diff(breaks) == 1]
    if len(slow) > max(len(breaks) / 2, 2):
        step = np.median(series.times[slow] - series.times[slow - 1])
        return f"; the sampling rate changes at row {slow[0]:,}, to a step of {step:.3g} s"
    if len(breaks) == 1:
        return f"; a gap splits it before row {breaks[0]:,}"
    return f"; {len(breaks):,} gaps split it, the first before row {breaks[0]:,}"


def _from_file(path: Path, options: Options) -> Series:
    suffix = path.suffix.lower()
    if suffix in ARRAY_SUFFIXES:
        return _from_arrays(str(path), read_arrays(path), options)
    recording = None if suffix in TABLE_SUFFIXES else read_vendor_file(path)
    return _in_table(path, options) if recording is None else recording


@uses_polars
def _in_table(source: Path | pd.DataFrame, options: Options) -> Series:
    return _from_table(open_table(source, options), options)


def _from_table(table: Table, options: Options) -> Series:
    clock = _time_columns(table, options)
    channels = [column for column in table.columns_of("number") if column not in clock]
    if not channels:
        raise InputError(
            f"{table.source} has no channel of numbers; its columns are {listed(table.names)}."
        )
    if texts := [table.names[column] for column in table.columns_of("text")]:
        logger.info(f"{table.source}: left out {listed(texts)}, which hold text.")
    values = np.stack([table.numbers(column) for column in channels], axis=1)
    step = options.sample_rate and 1 / options.sample_rate
    # A setting typed into the first row of a column of its own.
    for position, column in reversed(list(enumerate(channels))):
        setting = step_from(table.headers[column], values[0, position])
        if setting and len(values) > 1 and np.isnan(values[1:, position]).all():
            step, values = step or setting, np.delete(values, position, axis=1)
            channels.remove(column)
    if len(table.blank_rows) and not clock:
        # With no time to show the gap, the row must keep its place.
        values = np.insert(values, table.blank_rows, np.nan, axis=0)
    names = [table.names[column] for column in channels]
    units = [table.units[column] for column in channels]
    times = _clock(table, clock, options) if clock else None
    return Series(
        values, names if table.has_header or clock else None, None if clock else step, units, times
    )


def _time_columns(table: Table, options: Options) -> list[int]:
    """The column of times; or a column of days, one of times of day, and one of fractions."""
    if options.time_column is False:
        return []
    if options.time_column is not None:
        return [table.column(options.time_column)]
    numeric = table.columns_of("number")
    # A capital T is as often a temperature.
    named = [
        k
        for k in table.columns_named(TIME_NAMES)
        if k in numeric and (table.headers[k][:2].strip() != "T" or _rises(table, k))
    ]
    dates = table.columns_of("date")
    if len(dates) == 2 and ":" not in table.strings(dates[0]).iloc[0] and not named:
        return dates + table.columns_named(["fractional", "fraction"])
    likely = [
        k
        for k in ([] if named or dates else numeric)
        if (mentions_time(table.headers[k]) or as_time_unit(table.units[k])) and _rises(table, k)
    ]
    candidates = named or dates or likely
    if len(candidates) > 1:
        raise table.ambiguity("the time", candidates, "time_column=NAME")
    if not table.has_header and not candidates and len(numeric) > 1 and _rises(table, numeric[0]):
        logger.info(
            f"{table.source}: took the first column for time; time_column=false keeps it as a channel."
        )
        return numeric[:1]
    return candidates


def _rises(table: Table, column: int) -> bool:
    """A coarse clock repeats its stamps, but only a header can vouch for one."""
    intervals = np.diff(table.numbers(column))
    return bool(
        (intervals > 0).all()
        or (
            table.has_header
            and table.headers[column] != "T"
            and (intervals >= 0).all()
            and intervals.mean() > 0
        )
    )


def _clock(table: Table, columns: list[int], options: Options) -> Clock:
    name, own = table.names[columns[0]], table.native(columns[0])
    try:
        if table.kinds[columns[0]] != "date" and not options.date_format:
            labels = pd.Index(table.numbers(columns[0]) if own is None else own, name=name)
            return replace(clock_of(_seconds(table, columns[0], options)), labels=labels)
        if own is not None and len(columns) == 1:
            return clock_of_dates(pd.Index(own, name=name))
        dates = pd.DatetimeIndex(moments(table, columns[:2], options), name=name).tz_localize(None)
        fractions = pd.to_timedelta(table.numbers(columns[2]), "s") if columns[2:] else None
        return clock_of_dates(dates if fractions is None else dates + fractions)
    except StampError as error:
        cause = (
            f"{name!r} does not increase here. Sort the rows, keep each recording in a file of its "
            "own, or add time_column=false and sample_rate=HERTZ."
        )
        cause = "the row has no time." if "has no time" in str(error) else cause
        raise InputError(f"{table.source}, {table.locate(error.row)}: {cause}") from None


def _seconds(table: Table, column: int, options: Options) -> np.ndarray:
    times = column_in_seconds(table, column, options)
    is_bare = not (options.time_unit or options.sample_rate) and not stated_unit(
        table, column, options
    )
    if (
        is_bare
        and _SPREADSHEET_DAYS[0] < times[0] < _SPREADSHEET_DAYS[1]
        and table.native(column) is None
    ):
        raise InputError(
            f"{table.source}: a first time of {times[0]:g} may be seconds, or a spreadsheet's "
            "count of days. Add time_unit=s or time_unit=d."
        )
    return times


def _from_arrays(source: str, arrays: dict[str, np.ndarray], options: Options) -> Series:
    """The longest arrays are the channels; a lone number such as `fs` or `dt` gives the step."""
    step = 1 / options.sample_rate if options.sample_rate else stated_step(arrays)
    if list(arrays) == [""] and (options.time_column is None or options.time_column is False):
        series = Series(arrays[""], step=step)
        require_within_limit(f"{source}, read as (time, channels),", series.shape[1], "columns")
        return series
    rows = max((max(array.shape, default=0) for array in arrays.values()), default=0)
    columns: dict[str, np.ndarray] = {}
    for name, array in arrays.items():
        if array.ndim == 1 and len(array) == rows:
            field = name.rpartition(".")[2]
            is_time = meaning(field) in TIME_NAMES and field not in {*arrays, *columns}
            columns[field if is_time and options.time_column is None else name] = array
        elif array.ndim == 2 and rows in array.shape:
            channels = array.T if len(array) == rows else array
            columns |= {f"{name}_{k}".lstrip("_"): channel for k, channel in enumerate(channels)}
        elif array.size > 1:
            logger.info(
                f"{source}: left out {name!r} of shape {array.shape}; the series has {rows:,} rows."
            )
    series = _from_table(Table.from_frame(source, pd.DataFrame(columns)), options)
    series.step = series.step or step
    return series
