"""`read_labels`: stretches of time that someone has marked on units."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from torchres.errors import InputError, listed
from torchres.io.clock import column_in_seconds
from torchres.io.files import existing
from torchres.io.forks import uses_polars
from torchres.io.headers import (
    END_NAMES,
    START_NAMES,
    as_time_unit,
    may_name_units,
    meaning,
    time_unit_in,
)
from torchres.io.options import Options
from torchres.io.spike_checks import ONLY_UNIT
from torchres.io.table import Table
from torchres.io.tables import open_table
from torchres.io.unit_columns import named_unit_columns, row_units, unit_columns
from torchres.signals.intervals import Intervals
from torchres.signals.labels import COUPLINGS

_LABEL_NAMES = (
    "label",
    "class",
    "pattern",
    "type",
    "category",
    "state",
    "annotation",
    "firingpattern",
)
_OWN_LABELS = (
    "tonic", "bursting", "irregular", "adapting", "transition", "burst", "silent", "uncertain",
    *COUPLINGS,
)  # fmt: skip


def read_labels(source: str | os.PathLike[str] | pd.DataFrame, **options: Any) -> pd.DataFrame:
    """A table with the columns `unit`, `start_s`, `end_s` and `label`; for pairs, `other_unit`.

    The file may give a duration in place of the end. Without a label column, every label is
    `burst`. Labels that differ only in letter case are one label. `options` are those of
    `read_spikes`.
    """
    return _marks(
        source if isinstance(source, pd.DataFrame) else existing(source), Options.of(options)
    )


def read_epochs(source: Any) -> Intervals | dict[str, Intervals]:
    """From pairs of seconds, a dict of those by unit, or a table of start, end and perhaps unit."""
    if isinstance(source, Real) or (isinstance(source, str) and source.isdecimal()):
        raise InputError(
            "epochs= takes a table of the stretches of time to keep. The length of training is "
            "trainer.max_epochs=."
        )
    if isinstance(source, Mapping):
        return {str(unit): Intervals.of(own, "The epochs") for unit, own in source.items()}
    if isinstance(source, pd.DataFrame | str | os.PathLike):
        return _epochs(source if isinstance(source, pd.DataFrame) else existing(source))
    return Intervals.of(source, "The epochs")


@uses_polars
def _epochs(source: Path | pd.DataFrame) -> Intervals | dict[str, Intervals]:
    table = open_table(source, Options())
    is_bare = (
        not table.has_header and table.columns_of("number")[:2] == [0, 1] and len(table.names) == 2
    )
    starts, ends = _times(table, *((0, 1) if is_bare else _time_columns(table)), Options())
    # An epoch's own name or number is no unit.
    naming = [k for k in named_unit_columns(table) if k not in table.columns_named(["id", "name"])]
    if not naming:
        return Intervals(starts, ends)
    codes, units = row_units(table, naming[:1], needed=np.ones(len(starts), dtype=bool))
    rows = pd.Series(codes).groupby(codes).indices
    return {unit: Intervals(starts[rows[k]], ends[rows[k]]) for k, unit in enumerate(units)}


@uses_polars
def _marks(source: Path | pd.DataFrame, settled: Options) -> pd.DataFrame:
    table = open_table(source, settled)
    partner = table.columns_named(["otherunit"])
    start, end = _time_columns(table)
    starts, ends = _times(table, start, end, settled)
    label = _label_column(table, partner, settled)
    units: Any = ONLY_UNIT
    if naming := unit_columns(table, [start, end, *label, *partner], settled):
        codes, names = row_units(table, naming, needed=np.ones(len(starts), dtype=bool))
        units = np.array(names, dtype=object)[codes]
    labels = _labels(table, label[0]) if label else "burst"
    marks = pd.DataFrame({"unit": units, "start_s": starts, "end_s": ends, "label": labels})
    for column in partner[:1]:
        codes, names = row_units(table, [column], needed=np.ones(len(starts), dtype=bool))
        marks.insert(1, "other_unit", np.array(names, dtype=object)[codes])
    return marks


def _times(table: Table, start: int, end: int, options: Options) -> tuple[np.ndarray, np.ndarray]:
    """`options` describe the recording, so a unit in either of these headers comes before them."""
    own = [as_time_unit(table.units[k] or time_unit_in(table.headers[k])) for k in (start, end)]
    units = [unit or options.time_unit or own[0] or own[1] for unit in own]
    # Marks are often whole seconds, so a sampling rate alone does not make them samples.
    rate = options.sample_rate if any(units) else None
    starts, ends = (
        column_in_seconds(table, column, replace(options, time_unit=unit, sample_rate=rate))
        for column, unit in zip((start, end), units, strict=True)
    )
    if meaning(table.headers[end]) == "duration":
        ends = starts + ends
    for row in np.flatnonzero(~(np.isfinite(starts) & np.isfinite(ends) & (starts <= ends)))[:1]:
        raise InputError(
            f"{table.source}, {table.locate(row)}: a mark needs a start and a later end, "
            f"not {starts[row]} and {ends[row]}."
        )
    return starts, ends


def _time_columns(table: Table) -> tuple[int, int]:
    if not table.has_header and len(table.columns_of("number", "date", "text")) in (3, 4):
        return 1, 2
    starts = table.columns_named(START_NAMES)
    ends = table.columns_named(END_NAMES) or table.columns_named(["duration"])
    if len(starts) != 1 or len(ends) != 1:
        raise InputError(
            f"{table.source} needs the columns unit, start_s, end_s and, for more than one class, "
            f"label; each once. It has {listed(table.names)}."
        )
    return starts[0], ends[0]


def _label_column(table: Table, taken: list[int], options: Options) -> list[int]:
    """By name; or else the text that every mark has, besides its unit. A remark is often blank."""
    if not table.has_header:
        return table.columns_of("number", "text")[3:]
    if named := next(filter(None, (table.columns_named([name]) for name in _LABEL_NAMES)), None):
        return named[:1]
    naming = (
        named_unit_columns(table)
        if options.unit_column is None
        else unit_columns(table, [], options)
    )
    texts = [
        k
        for k in table.columns_of("text")
        if k not in {*naming, *taken}
        and not may_name_units(table.headers[k])
        and (table.texts(k)[0] >= 0).all()
    ]
    if not naming and len(texts) == 1 and options.unit_column is None:
        return texts * ({_key(text) for text in table.texts(texts[0])[1]} <= set(_OWN_LABELS))
    if len(texts) > 1:
        raise table.ambiguity("the label", texts, "the name 'label' to that column, or remove it")
    return texts


def _labels(table: Table, column: int) -> np.ndarray:
    codes, texts = table.texts(column)
    for row in np.flatnonzero(codes < 0)[:1]:
        raise InputError(f"{table.source}, {table.locate(row)}: the mark has no label.")
    spellings = {label: label for label in _OWN_LABELS}
    for code in pd.unique(codes):
        spellings.setdefault(_key(texts[code]), texts[code])
    return np.array([spellings[_key(text)] for text in texts], dtype=object)[codes]


def _key(label: str) -> str:
    return re.sub(r"[\s_-]+", "_", label.casefold())
