"""Dates as a clock. Months and working days are even steps, though not in seconds."""

from dataclasses import replace

import numpy as np
import pandas as pd

from torchres.signals.clock import Clock, clock_of

_DAY, _MONTH = 86_400.0, 2_629_746.0
_EVERY_DAY = "1111111"


def clock_of_dates(labels: pd.Index, calendar: str = "", step: float | None = None) -> Clock:
    """Times count from the first row. A model's `calendar` and `step` help where rows are few."""
    dates = (
        labels.to_timestamp() if isinstance(labels, pd.PeriodIndex) else pd.DatetimeIndex(labels)
    )
    seconds = np.asarray((dates - dates[0]) / pd.Timedelta(seconds=1), float)
    wall = dates.tz_localize(None)
    if not dates.hasnans and (wall - wall.normalize()).nunique() == 1:
        found, counts, unit = _counted(wall, calendar)
        steps = np.diff(counts)
        usual = round(step / unit) if step and found == calendar else steps.min(initial=10**9)
        if len(steps) and 0 < usual <= steps.min() and (steps == usual).mean() >= 0.5:
            breaks = tuple((np.flatnonzero(steps > usual) + 1).tolist())
            return Clock(
                seconds, seconds, unit * float(usual), breaks, calendar=found, labels=labels
            )
    if len(dates) == 1:
        return Clock(seconds, seconds, step, calendar=calendar, labels=labels)
    return replace(clock_of(seconds, None if calendar else step), labels=labels)


def _counted(wall: pd.DatetimeIndex, calendar: str) -> tuple[str, np.ndarray, float]:
    """The calendar, each date's number in it, and the seconds that one of its steps stands for."""
    days = wall.to_numpy().astype("M8[D]")
    months = days.astype("M8[M]").astype(int)
    if np.diff(months).all() and (np.ptp(wall.day) <= 4 or wall.day.min() >= 26):
        return "months", months, _MONTH
    week = "".join(str(int(day in wall.day_of_week)) for day in range(7))
    is_daily = len(days) > 1 and np.median(np.diff(days).astype(int)) == 1
    if calendar.isdecimal() and np.is_busday(days, calendar).all():
        week = calendar
    elif not is_daily or np.ptp(days.astype(int)) < 14:
        week = _EVERY_DAY
    return week, np.busday_count(days[0], days, week), _DAY


def following_dates(clock: Clock, count: int) -> pd.Index:
    """The labels of the `count` rows after the clock's last."""
    labels, step, ahead = clock.labels, clock.step or 0.0, np.arange(1, count + 1)
    if isinstance(labels, pd.PeriodIndex):
        stride = int(np.diff(labels.asi8).min()) if len(labels) > 1 else 1
        return pd.PeriodIndex.from_ordinals(
            labels.asi8[-1] + stride * ahead, freq=labels.freq, name=labels.name
        )
    last, freq = labels[-1], labels.freq
    if freq is None and clock.calendar == "months":
        months = round(step / _MONTH)
        freq = pd.offsets.MonthEnd(months) if labels.is_month_end.all() else None
        if freq is None:
            dates = [last + pd.DateOffset(months=months * int(k)) for k in ahead]
            return pd.DatetimeIndex(dates, dtype=labels.dtype, name=labels.name)
    elif freq is None and clock.calendar:
        days = [int(day) for day in clock.calendar]
        freq = pd.offsets.CustomBusinessDay(round(step / _DAY), weekmask=days)
    if freq is not None:
        dates = pd.date_range(
            last, periods=count + 1, freq=freq, unit=labels.unit, name=labels.name
        )
        return dates[1:]
    dates = last + pd.to_timedelta(ahead * step, unit="s").round("ns")
    is_whole = (dates.as_unit(labels.unit) == dates).all()
    return (dates.as_unit(labels.unit) if is_whole else dates).rename(labels.name)
