"""When a table's spikes were observed, as its column of trials shows."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from torchres.errors import InputError
from torchres.io.headers import REPEAT, meaning
from torchres.io.options import Options
from torchres.io.table import Table
from torchres.io.unit_columns import grouping_columns

logger = logging.getLogger(__name__)


def trial_spans(table: Table, column: int, times: np.ndarray) -> pd.DataFrame | None:
    """Each value's first and last time, and its count; None unless the values follow one another."""
    groups = table.texts(column)[0]
    spans = (
        pd.Series(times).groupby(groups).agg(["min", "max", "count"]).dropna().sort_values("min")
    )
    follows = (spans["min"].to_numpy()[1:] >= spans["max"].to_numpy()[:-1]).all()
    return spans if follows and len(spans) > 1 else None


def trial_column(
    table: Table, taken: Sequence[int], times: np.ndarray, options: Options
) -> int | None:
    """The column that cuts the recording into consecutive trials, if there is one."""
    if options.trial_column is False:
        return None
    if options.trial_column is not None:
        if trial_spans(table, column := table.column(options.trial_column), times) is None:
            raise InputError(
                f"{table.source}: the values of {table.names[column]!r} do not follow one another in "
                f"time. If each has its own clock, add unit_column={table.names[column]}+UNIT instead."
            )
        return column
    named = [k for k, name in enumerate(table.headers) if REPEAT.fullmatch(meaning(name))]
    spans = {
        k: own
        for k in named
        if k not in taken and (own := trial_spans(table, k, times)) is not None
    }
    return max(spans, key=lambda k: len(spans[k]), default=None)


def observed_in_trials(
    table: Table, column: int, units: Sequence[str], codes: np.ndarray, times: np.ndarray
) -> Any:
    """As `SpikeTrains` takes it; None if the trials run on into one another."""
    spans = trial_spans(table, column, times)
    if spans is None or not _has_pauses(spans, times):
        return None
    # The first spike comes one mean interval after the true start, on average; likewise the last.
    starts, ends = spans["min"].to_numpy(), spans["max"].to_numpy()
    margin = (ends - starts).sum() / (spans["count"] - 1).sum()
    trials = np.column_stack([starts - margin, ends + margin])
    logger.info(
        f"{table.source}: took each of the {len(trials):,} values of {table.names[column]!r} for a "
        "trial, observed from just before its first spike to just after its last. epochs= gives the "
        "true ends, and trial_column=false says that the recording ran on."
    )
    own = pd.Series(table.texts(column)[0]).groupby(codes).agg(["min", "max"])
    if len(own) < 2 or (own["min"] != own["max"]).any() or not own["min"].isin(spans.index).all():
        return trials
    return {units[code]: trials[spans.index.get_loc(trial)] for code, trial in own["min"].items()}


def require_no_hidden_trials(table: Table, taken: Sequence[int], times: np.ndarray) -> None:
    """Ask about a column whose values come in turn, with pauses that the firing does not have."""
    for column in grouping_columns(table, taken):
        spans = trial_spans(table, column, times)
        if spans is not None and spans["count"].mean() >= 3 and _has_pauses(spans, times):
            name = table.names[column]
            raise InputError(
                f"{table.source}: the spikes pause wherever {name!r} changes. Add trial_column={name} "
                "if nothing was recorded in those pauses, or trial_column=false if they are "
                f"silence. If each value has other neurons, add unit_column={name}+UNIT instead."
            )


def _has_pauses(spans: pd.DataFrame, times: np.ndarray) -> bool:
    """Whether the gaps between trials are longer than a random instant within one would lie in."""
    gaps = spans["min"].to_numpy()[1:] - spans["max"].to_numpy()[:-1]
    ordered = np.sort(times[~np.isnan(times)])
    within = np.sort(np.delete(np.diff(ordered), spans["count"].to_numpy().cumsum()[:-1] - 1))
    if not within.any():
        return False
    usual = within[within.cumsum().searchsorted(within.sum() / 2)]
    return bool(np.median(gaps) > usual * (1.5 + 4 / np.sqrt(len(gaps))))
