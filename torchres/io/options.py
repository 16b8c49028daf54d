"""What a user can say to settle an ambiguous file."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from torchres.checks import positive
from torchres.errors import InputError, unknown_name
from torchres.io.headers import TIME_UNITS, as_time_unit

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Options:
    """The keyword arguments of the three readers. None leaves a choice to the file."""

    unit_column: str | int | None = None
    """By name or by position from 0. `"channel+unit"` joins two; False makes the file one unit."""
    time_column: str | int | None = None
    """By name or by position from 0. False says that a series has none."""
    time_unit: str | None = None
    """ns, us, ms, s, min, h, d, or samples (with `sample_rate`). It overrides the header's."""
    sample_rate: float | None = None
    """In hertz: for times in samples, and for a series with no time column."""
    date_format: str | None = None
    """As for `strptime`, such as `%d/%m/%Y %H:%M`."""
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    """Whether the first row holds names, where they look like numbers."""
    sheet: str | None = None
    """Of a workbook; or the path of a units table in an NWB file."""
    trial_column: str | int | None = None
    """Its values are trials, between which nothing was recorded. False says that none is."""
    span: Any = None
    """When the recording began and ended, as `(start, end)` in seconds; or its length."""
    epochs: Any = None
    """The stretches to keep: pairs of seconds, or a table of start and end, and perhaps unit."""
    select: Any = None
    """The units to keep, as `SpikeTrains.select` takes them."""

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        for name in given.keys() - OPTION_NAMES:
            raise unknown_name("reading option", name, OPTION_NAMES)
        separator, unit = given.get("separator"), given.get("time_unit")
        if unit is not None and not as_time_unit(str(unit)):
            raise unknown_name("time_unit", unit, dict.fromkeys(TIME_UNITS.values()))
        spelled: dict[str, Any] = {"separator": _SEPARATOR_NAMES.get(str(separator), separator)}
        return cls(**given | spelled)

    def for_times(self, times: np.ndarray, stated: str | None = None) -> Self:
        """Beside a sampling rate, whole numbers that state no unit are samples."""
        if not self.sample_rate or self.time_unit or stated:
            return self
        return (
            replace(self, sample_rate=None)
            if (times % 1 > 0).any()
            else replace(self, time_unit="samples")
        )

    def __post_init__(self) -> None:
        if self.sample_rate is not None:
            positive("sample_rate", self.sample_rate)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal is '.' or ',', not {self.decimal!r}.")
        if self.separator is not None and len(str(self.separator)) != 1:
            raise InputError(
                f"separator is one character, 'tab' or 'space', not {self.separator!r}."
            )


OPTION_NAMES = tuple(field.name for field in fields(Options))
SPIKE_OPTIONS = ("trial_column", "span", "epochs", "select")
