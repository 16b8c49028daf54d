"""One sampled recording with named channels."""

import copy
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from torchres.checks import positive
from torchres.errors import InputError, UnknownNameError, unknown_name
from torchres.signals.arrays import as_float_array, as_seconds, is_missing, is_ordinary
from torchres.signals.clock import Clock, clock_of

if TYPE_CHECKING:
    import pandas as pd


class Series:
    """`values` of shape (time, channels), in float64, with what is known about them.

    `names` are the channels' names, and `named` is False where they were only numbered. `units`
    has an empty string for a unit that is unknown. `step` is the sampling step in seconds, or None.
    `times` are seconds, durations or dates. They give the step, and the `breaks`: the rows that
    follow a gap. Where they jitter, `values` and `times` are resampled evenly, and `measured` and
    `stamps` keep what was given. A missing value is NaN, and a model takes its row for a gap.

    `series["x"]` is one channel as an array; `series[["x", "y"]]` and `series[10:20]` are Series.
    """

    def __init__(
        self,
        values: Any,
        names: Sequence[str] | None = None,
        step: Any = None,
        units: Sequence[str] | None = None,
        times: Any = None,
    ) -> None:
        array = as_float_array(values, "A series")
        if array.ndim not in (1, 2):
            raise InputError(f"A series has shape (time, channels), not {array.shape}.")
        self.measured = self.values = array[:, None] if array.ndim == 1 else array
        channels = self.values.shape[1]
        self.named = names is not None
        self.names = tuple(map(str, range(channels) if names is None else names))
        self.units = ("",) * channels if units is None else tuple(units)
        if not len(set(self.names)) == len(self.names) == len(self.units) == channels:
            raise InputError(
                f"{channels} channels need {channels} distinct names and as many units, "
                f"not {list(self.names)} and {list(self.units)}."
            )
        if step is not None:
            is_plain = isinstance(step, int | float | str)
            step = positive("The sampling step", step if is_plain else as_seconds(step, "A step"))
        self.step: float | None = step
        self.clock: Clock | None = None
        if times is not None:
            self._set_clock(times if isinstance(times, Clock) else _clock(times, len(self), step))

    def _set_clock(self, clock: Clock) -> None:
        self.clock, self.step, self.values = clock, clock.step, clock.resampled(self.measured)

    @property
    def times(self) -> np.ndarray:
        """Each row's time in seconds; its number, where the step is unknown."""
        return self.clock.times if self.clock else np.arange(len(self)) * (self.step or 1.0)

    @property
    def stamps(self) -> np.ndarray:
        """The times of the `measured` rows."""
        return self.clock.stamps if self.clock and self.clock.jitters else self.times

    @property
    def breaks(self) -> tuple[int, ...]:
        return self.clock.breaks if self.clock else ()

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The (start, stop) of each run of rows with no gap and no missing value."""
        return spans_of([self])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        step = f", step {self.step:.6g} s" if self.step else ""
        gaps = f", {len(self.breaks)} gaps" if self.breaks else ""
        return f"Series({len(self):,} rows of {list(self.names)}{step}{gaps})"

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self.values[:, self.position(key)]
        if isinstance(key, slice):
            return self.rows(key)
        return self.select(key) if isinstance(key, list) else self.values[key]

    def position(self, name: str) -> int:
        """The column of `name`. Its unit may be left off, and a word may be in any case."""
        wanted = str(name)
        if wanted in self.names:
            return self.names.index(wanted)
        alike = [k for k, own in enumerate(self.names) if _plain(wanted) in self._spellings(own, k)]
        if len(alike) != 1:
            raise unknown_name("column", wanted, self.names)
        return alike[0]

    def _spellings(self, name: str, column: int) -> set[str]:
        unit = self.units[column]
        bare = {name, _without_unit(name, unit)}
        # A field of a structure, such as rec.v, also goes by its own name.
        return {*map(_plain, bare | set(re.findall(r"\w\.([^\W\d]\w*)$", name)))}

    def select(self, names: Iterable[str]) -> "Series":
        """The named channels, in the order given."""
        columns = [self.position(name) for name in ([names] if isinstance(names, str) else names)]
        part = self._viewed((slice(None), columns))
        part.names, part.units = (
            tuple(own[k] for k in columns) for own in (self.names, self.units)
        )
        if len(set(columns)) < len(columns):
            raise InputError(f"A channel is named twice in {list(part.names)}.")
        part.named = True
        return part

    def rows(self, rows: slice) -> "Series":
        """A stretch of rows, as a Series."""
        part = self._viewed(rows)
        part.step, part.clock = (
            self.step and self.step * abs(rows.step or 1),
            self.clock and self.clock.rows(rows),
        )
        return part

    def _viewed(self, key: Any) -> "Series":
        part = copy.copy(self)
        part.values = self.values[key]
        part.measured = part.values if self.measured is self.values else self.measured[key]
        return part

    def matching(self, names: Sequence[str], units: Sequence[str]) -> "Series":
        """The channels of these `names`, though they state other units: `V (V)` for `V (mV)`."""

        def own_name(name: str, unit: str) -> str:
            try:
                return self.names[self.position(name)]
            except UnknownNameError:
                bare = _plain(_without_unit(name, unit))
                stated = (k for k, own in enumerate(self.units) if own)
                alike = [k for k in stated if bare in self._spellings(self.names[k], k)]
                if len(alike) != 1:
                    raise
                return self.names[alike[0]]

        return self if tuple(names) == self.names else self.select(map(own_name, names, units))

    def scaled(self, factors: np.ndarray, units: Sequence[str]) -> "Series":
        """In other `units`."""
        if (factors == 1).all():
            return self
        other = copy.copy(self)
        other.values, other.measured, other.units = (
            self.values * factors,
            self.measured * factors,
            tuple(units),
        )
        return other

    def at_step(self, step: float | None, calendar: str = "") -> "Series":
        """On a model's clock, which a few rows may show badly; an error if they show another."""
        clock, other = self.clock, self
        if step and clock and (clock.breaks or (clock.step, clock.calendar) != (step, calendar)):
            if calendar and _holds_dates(clock.labels):
                from torchres.signals.calendars import clock_of_dates

                (other := copy.copy(self))._set_clock(clock_of_dates(clock.labels, calendar, step))
            elif (
                (clock.jitters or len(self) < 1000)
                and not clock.calendar
                and clock.could_have(step)
            ):
                fitted = clock_of(clock.stamps, step)
                (other := copy.copy(self))._set_clock(replace(fitted, labels=clock.labels))
        if step and other.step and abs(other.step - step) > 0.01 * step:
            raise InputError(
                f"The data is sampled every {other.step:.6g} s, but the model was trained at a step "
                f"of {step:.6g} s. Resample the data to the model's rate, or train at this one."
            )
        return other

    def require_finite(
        self, what: str = "The series", missing: bool = False, since: int = 0
    ) -> None:
        """Name the first infinity by row and channel; or the first missing value, unless allowed."""
        if is_ordinary(self.values):
            return
        is_wrong = np.isinf(self.values) | (is_missing(self.values) & (not missing))
        for row, column in np.argwhere(is_wrong[since:])[:1] + np.array([since, 0]):
            raise InputError(
                f"{what} has {self.values[row, column]} in row {row}, channel "
                f"{self.names[column]!r} (rows count from 0). Fill it in, or leave those rows out."
            )

    def to_frame(self) -> "pd.DataFrame":
        """A table of the channels, after a `time_s` column where the step is known."""
        import pandas as pd

        frame = pd.DataFrame(self.values, columns=list(self.names))
        if self.step and "time_s" not in self.names:
            frame.insert(0, "time_s", self.times)
        return frame


def _without_unit(name: str, unit: str) -> str:
    # The micro sign and the Greek mu look alike, and headers have both.
    name, unit = (unicodedata.normalize("NFKC", own) for own in (name, unit))
    return name.removesuffix(f"({unit})").removesuffix(f"[{unit}]")


def _plain(name: str) -> str:
    """Without spaces or case; but a symbol keeps its case, since V and v are two quantities."""
    text = "".join(name.split())
    return text if len(text) == 1 else text.casefold()


def spans_of(parallel: Sequence[Series]) -> list[tuple[int, int]]:
    """The runs of rows in which none of these equally long series has a gap or a missing value."""
    rows, cuts = len(parallel[0]), {row for own in parallel for row in own.breaks}
    flawed = [is_missing(own.values).any(1) for own in parallel if not is_ordinary(own.values)]
    if not flawed:
        return list(pairwise(sorted({0, rows, *cuts})))
    is_lost = np.any(flawed, axis=0)
    edges = sorted({0, rows, *cuts, *(np.flatnonzero(np.diff(is_lost)) + 1).tolist()})
    return [(start, stop) for start, stop in pairwise(edges) if not is_lost[start]]


def _holds_dates(times: Any) -> bool:
    kind = getattr(times, "dtype", None)
    return getattr(kind, "kind", "") == "M" or str(kind).startswith("period")


def _clock(times: Any, rows: int, step: float | None) -> Clock:
    if np.shape(times) != (rows,):
        raise InputError(f"{rows} rows need as many times, not {np.shape(times)}.")
    if not _holds_dates(times):
        return clock_of(as_seconds(times, "Sample times"), step)
    import pandas as pd

    from torchres.signals.calendars import clock_of_dates

    return clock_of_dates(pd.Index(times), step=step)
