"""`read_labels`: stretches of time that someone has marked on units."""

import os
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from torchres.errors import InputError, listed
from torchres.io.clock import column_in_seconds
from torchres.io.files import existing
from torchres.io.headers import END_NAMES, START_NAMES, as_time_unit, meaning, time_unit_in
from torchres.io.options import Options
from torchres.io.spike_tables import ONLY_UNIT
from torchres.io.table import Table
from torchres.io.tables import open_table
from torchres.io.unit_columns import row_units, unit_columns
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
    settled = Options.of(options)
    table = open_table(source if isinstance(source, pd.DataFrame) else existing(source), settled)
    partner = table.columns_named(["otherunit"])
    start, end, label = _columns(table)
    starts, ends = (_seconds(table, column, settled) for column in (start, end))
    if meaning(table.headers[end]) == "duration":
        ends = starts + ends
    for row in np.flatnonzero(~(np.isfinite(starts) & np.isfinite(ends) & (starts <= ends)))[:1]:
        raise InputError(
            f"{table.source}, {table.locate(row)}: a mark needs a start and a later end, "
            f"not {starts[row]} and {ends[row]}."
        )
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


def _seconds(table: Table, column: int, options: Options) -> np.ndarray:
    """`time_unit` describes the recording, so a unit in the marks' own header comes before it."""
    own = as_time_unit(table.units[column] or time_unit_in(table.headers[column]))
    return column_in_seconds(table, column, replace(options, time_unit=own or options.time_unit))


def _columns(table: Table) -> tuple[int, int, list[int]]:
    if not table.has_header and len(table.columns_of("number", "date", "text")) in (3, 4):
        return 1, 2, table.columns_of("number", "text")[3:]
    starts = table.columns_named(START_NAMES)
    ends = table.columns_named(END_NAMES) or table.columns_named(["duration"])
    if len(starts) != 1 or len(ends) != 1:
        raise InputError(
            f"{table.source} needs the columns unit, start_s, end_s and, for more than one class, "
            f"label; each once. It has {listed(table.names)}."
        )
    named = (table.columns_named([name]) for name in _LABEL_NAMES)
    label = next(filter(None, named), [])
    texts = table.columns_of("text")
    # Text under a name that we do not know may be the classes, which must not all become `burst`.
    if not label and len(texts) > 1:
        raise table.ambiguity(
            "the label", texts[1:], "the name 'label' to that column, or remove it"
        )
    return starts[0], ends[0], label[:1]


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
