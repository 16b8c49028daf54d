"""A column of times, in any unit or as dates, into seconds."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from torchres.errors import InputError
from torchres.io.headers import as_time_unit, meaning, time_unit_in
from torchres.io.options import Options
from torchres.io.table import Table, holds_times

# As a fraction, since dividing by 1000 is exact where multiplying by 0.001 is not.
_SECONDS = {
    "ns": (1, 1e9), "us": (1, 1e6), "ms": (1, 1e3), "s": (1, 1),
    "min": (60, 1), "h": (3600, 1), "d": (86400, 1),
}  # fmt: skip
# Unix time in seconds stays below this for three thousand years; in milliseconds it is above.
_LATEST_SECONDS = 1e11


def in_seconds(source: str, times: np.ndarray, unit: str | None, options: Options) -> np.ndarray:
    """`times` in the user's unit, or else in `unit`, or else already in seconds."""
    options = options.for_times(times, unit)
    unit = as_time_unit(options.time_unit or unit or "s")
    if unit == "samples":
        if options.sample_rate is None:
            raise InputError(f"{source} counts time in samples. Add sample_rate=HERTZ.")
        return times / options.sample_rate
    multiplier, divisor = _SECONDS[str(unit)]
    seconds = times if unit == "s" else times * multiplier / divisor
    latest = np.max(seconds, initial=0, where=np.isfinite(seconds))
    if latest > _LATEST_SECONDS and not options.time_unit:
        raise InputError(
            f"{source}: a time of {latest:.4g} is too late to be seconds. Add time_unit=ms, us or ns."
        )
    return seconds


def stated_unit(table: Table, column: int, options: Options) -> str | None:
    """The unit of time that the header gives, if it gives one."""
    stated = table.units[column] or time_unit_in(table.headers[column])
    if not options.time_unit:
        if stated and not as_time_unit(stated):
            raise InputError(
                f"{table.source}: {stated!r}, the unit of column {table.names[column]!r}, is no known "
                "unit of time. Add time_unit=s, ms, us or samples."
            )
        if not stated and meaning(table.headers[column]) in ("date", "datetime"):
            raise InputError(
                f"{table.source}: column {table.names[column]!r} holds dates as bare numbers. Add "
                "time_unit=d for a spreadsheet's day count, or time_unit=s for Unix time."
            )
    return as_time_unit(stated)


def column_in_seconds(table: Table, column: int, options: Options) -> np.ndarray:
    """Dates count from 1970, as Unix time does. A missing time is NaN."""
    if table.kinds[column] == "date" or options.date_format:
        return _as_seconds(moments(table, [column], options), pd.Timestamp(0, tz="UTC"))
    times = table.numbers(column)
    return in_seconds(table.source, times, stated_unit(table, column, options), options)


def since_first(times: pd.Series) -> np.ndarray:
    """Seconds from the first moment: finer than a float could hold them from 1970."""
    return _as_seconds(times, times.iloc[0])


def moments(table: Table, columns: list[int], options: Options) -> pd.Series:
    """The moments in one column, or in a column of days and a column of times of day."""
    if len(columns) == 1 and (own := table.native(columns[0])) is not None and holds_times(own):
        dates = own.dt.to_timestamp() if isinstance(own.dtype, pd.PeriodDtype) else own
        return dates.dt.tz_localize("UTC") if dates.dt.tz is None else dates
    first, *rest = (table.strings(column) for column in columns)
    texts = first.str.cat(rest, sep=" ") if rest else first
    texts = texts.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True).replace("", None)
    if texts.isna().all():
        raise InputError(f"{table.source}: column {table.names[columns[0]]!r} holds no times.")
    readings = _readings(texts, options.date_format)
    failures = [(reading.isna() & texts.notna()).to_numpy() for reading in readings]
    whole = [
        reading for reading, failed in zip(readings, failures, strict=True) if not failed.any()
    ]
    if not whole:
        row = max((int(failed.argmax()) for failed in failures), default=0)
        raise InputError(
            f"{table.source}, {table.locate(row)}: cannot read {texts.iloc[row]!r} as a time. Correct "
            "it, or add date_format=, such as date_format='%d/%m/%Y %H:%M'."
        )
    whole = [reading for reading in whole if reading.is_monotonic_increasing] or whole
    if not all(
        np.array_equal(since_first(r), since_first(whole[0]), equal_nan=True) for r in whole
    ):
        raise InputError(
            f"{table.source}: dates such as {texts.dropna().iloc[-1]!r} may put the day or the month "
            "first. Add date_format=, such as date_format='%d/%m/%Y'."
        )
    return whole[0]


def _readings(texts: pd.Series, date_format: str | None) -> list[pd.Series]:
    """Every way in which the texts can be meant. A text that does not fit one is NaT there."""
    example = texts.dropna().iloc[0]
    if date_format:
        formats = [date_format]
    elif example.replace(":", "").replace(".", "").isdecimal() and ":" in example:
        # With a fraction, two fields are minutes and seconds; without, they are ambiguous.
        clocks = texts.str.replace(r"^(\d+:\d\d\.\d+)$", r"0:\1", regex=True)
        return [pd.Timestamp(0, tz="UTC") + pd.to_timedelta(clocks, errors="coerce")]
    elif re.fullmatch(r"\d{4}[- ]?[Qq][1-4]", example):
        months = texts.str.replace(
            r"[- ]?[Qq]([1-4])$", lambda q: f"-{3 * int(q[1]) - 2:02}", regex=True
        )
        texts, formats = months, ["%Y-%m"]
    elif re.fullmatch(r"(\d\d?/|[A-Za-z]+[- ])\d{4}", example):
        texts, formats = texts.str.replace("-", " "), ["%m/%Y", "%b %Y", "%B %Y"]
    elif example[:4].isdecimal():
        formats = ["ISO8601"]
    else:
        texts = texts.str.replace(r"^(\d\d?[/.]\d\d?[/.])(\d\d)\b", r"\g<1>20\2", regex=True)
        example = texts.dropna().iloc[0]
        with warnings.catch_warnings(action="ignore"):
            # Nobody puts the month first in a date with dots.
            orders = (True,) if example[:3].count(".") else (False, True)
            guesses = {guess_datetime_format(example, dayfirst=order) for order in orders}
        formats = sorted(filter(None, guesses))
    try:
        return [pd.to_datetime(texts, format=form, utc=True, errors="coerce") for form in formats]
    except ValueError as error:
        raise InputError(f"date_format={date_format!r} cannot be used: {error}") from error


def _as_seconds(times: pd.Series, origin: pd.Timestamp) -> np.ndarray:
    return ((times - origin) / pd.Timedelta(seconds=1)).to_numpy(dtype=np.float64)
