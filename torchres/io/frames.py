"""DataFrames in and out: a result goes back with its names and its time index."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from torchres.io.headers import heads_a_time_column, mentions_time
from torchres.io.table import holds_times
from torchres.signals import Series
from torchres.signals.calendars import following_dates


def as_frame(source: Any) -> pd.DataFrame | None:
    """A pandas or Polars table or column as a pandas DataFrame; None for anything else."""
    if isinstance(source, pd.DataFrame | pd.Series):
        return source if source.ndim == 2 else source.to_frame()
    if not type(source).__module__.startswith("polars"):
        return None
    columns = source.get_columns() if hasattr(source, "columns") else [source]
    return pd.DataFrame(
        {c.name: list(c.to_numpy()) if c.dtype.is_nested() else c.to_numpy() for c in columns}
    )


def without_row_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that is not time only names the rows, and is no channel."""
    name = str(frame.index.name)
    is_time = holds_times(frame.index) or heads_a_time_column(name) or mentions_time(name)
    return frame if is_time or not any(frame.index.names) else frame.reset_index(drop=True)


def in_frame(like: Any, values: np.ndarray, names: Sequence[Any], index: pd.Index | None) -> Any:
    """A table of the same library as `like`, on `index` or else on its rows; a column, if flat."""
    if isinstance(like, pd.DataFrame | pd.Series):
        index = like.index if index is None else index
        if values.ndim == 1:
            return pd.Series(values, index, name=names[0])
        return pd.DataFrame(values, index, list(names))
    import polars as pl

    if values.ndim == 1:
        return pl.Series(str(names[0]), values)
    times = {} if index is None or index.name is None else {index.name: index.to_numpy()}
    return pl.DataFrame(times | dict(zip(map(str, names), values.T, strict=True)))


def following_index(like: Any, series: Series, count: int) -> pd.Index:
    """The labels of the `count` rows after those of `like`, from which `series` was read."""
    own = like.index if isinstance(like, pd.DataFrame | pd.Series) else pd.RangeIndex(len(series))
    clock, ahead = series.clock, np.arange(1, count + 1)
    labels = own if clock is None or clock.labels is None else clock.labels
    # An index that had no name got one on its way through the reader.
    name = own.name if labels.dtype == own.dtype and labels.equals(own) else labels.name
    if clock and holds_times(labels):
        if labels.dtype.kind == "m":
            ends = labels[-1] + pd.to_timedelta(ahead * (clock.step or 0.0), unit="s").round("ns")
            return ends.rename(name)
        exact = own if name == own.name and own.dtype == labels.dtype else labels
        return following_dates(replace(clock, labels=exact), count).rename(name)
    if labels.dtype.kind not in "iuf" or not (labels.is_monotonic_increasing or clock):
        return pd.RangeIndex(len(series), len(series) + count)
    values = labels.to_numpy(float)
    step = np.median(np.diff(values)) if len(values) > 1 else 1.0
    if clock and clock.step:
        farthest = np.abs(clock.stamps).argmax()
        step = clock.step * (values[farthest] / clock.stamps[farthest] if values[farthest] else 1)
    if labels.dtype.kind in "iu" and round(step) and abs(step - round(step)) < 1e-6:
        return pd.RangeIndex(
            labels[-1], labels[-1] + (count + 1) * round(step), round(step), name=name
        )[1:]
    return pd.Index(values[-1] + step * ahead, name=name)
