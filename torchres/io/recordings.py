"""The forms in which users pass series, and the way back to the same form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np
import torch

from torchres import io
from torchres.errors import InputError
from torchres.io.headers import bracketed_unit
from torchres.signals.arrays import as_float_array
from torchres.signals.channels import Channels
from torchres.signals.series import Series, spans_of

if TYPE_CHECKING:
    import pandas as pd

Rows: TypeAlias = "np.ndarray | torch.Tensor | pd.DataFrame | pd.Series | list[Any]"
"""A result in the form of its input."""


@dataclass
class Recordings:
    """One series, a (batch, time, channels) array or a list of series, seen as a list of Series."""

    series: list[Series]
    form: Literal["single", "batch", "list"]
    given: Sequence[Any]
    """Each recording as it came."""
    what: str
    factors: dict[int, np.ndarray]
    """For a recording that came in other units, what its channels were multiplied by."""

    @classmethod
    def of(cls, data: Any, what: str = "The series", channels: Channels | None = None) -> Self:
        """Accept arrays, tensors, tables and signals. `what` names the data in errors.

        Each recording gets the `channels` of a model, or else those of the first recording.
        """
        is_list = isinstance(data, list | tuple) and all(getattr(x, "shape", ()) for x in data)
        if is_list and not data:
            raise InputError(f"{what} is an empty list.")
        data = data if is_list or hasattr(data, "shape") else as_float_array(data, what)
        form: Any = (
            "list" if is_list else "batch" if len(data.shape) == 3 and len(data) else "single"
        )
        given = [data] if form == "single" else data
        members = as_float_array(data, what) if form == "batch" else given
        recordings = cls([_as_series(member, what) for member in members], form, given, what, {})
        for index, series in enumerate(recordings.series):
            if channels is not None or (index and form == "list"):
                recordings._conform(index, channels or Channels.of(recordings.first), series)
        return recordings

    def _conform(self, index: int, channels: Channels, series: Series) -> None:
        series = channels.pick(series, self.what + f", recording {index}," * (self.form == "list"))
        if series.units != channels.units:
            self.factors[index] = factors = channels.factors(series)
            series = series.scaled(factors, channels.units)
        self.series[index] = series

    @property
    def first(self) -> Series:
        """The recording whose names, units and step stand for all."""
        return self.series[0]

    @property
    def is_flat(self) -> bool:
        """Whether one channel came without an axis of its own, and so goes back without one."""
        return len(self.given[0].shape) < 2

    @property
    def device(self) -> torch.device | None:
        """Where the user's tensors live; None if they passed none."""
        return self.given[0].device if isinstance(self.given[0], torch.Tensor) else None

    def require_finite(self, missing: bool = True) -> None:
        """Refuse infinities; and missing values too, unless they may be `missing`."""
        for index, series in enumerate(self.series):
            series.require_finite(
                self.what + f", recording {index}," * (self.form != "single"), missing
            )

    def in_same_form(
        self, results: Sequence[np.ndarray] | np.ndarray, names: Sequence[Any] = ()
    ) -> Rows:
        """One result for each recording, row for row. A table's columns get `names`, or its own."""
        return self._formed(results, names, goes_on=False)

    def continued(self, results: np.ndarray) -> Rows:
        """The rows that follow each recording, in its own units and on its own clock."""
        for index, factors in self.factors.items():
            results[index] /= factors
        return self._formed(results[..., 0] if self.is_flat else results, (), goes_on=True)

    def _formed(self, results: Any, names: Sequence[Any], goes_on: bool) -> Rows:
        if self.form == "batch":
            return self._as_given(0, np.asarray(results), names, goes_on)
        each = [self._as_given(k, own, names, goes_on) for k, own in enumerate(results)]
        return each if self.form == "list" else each[0]

    def _as_given(self, index: int, result: np.ndarray, names: Sequence[Any], goes_on: bool) -> Any:
        given, series = self.given[index], self.series[index]
        if isinstance(given, torch.Tensor):
            return torch.as_tensor(result, device=given.device)
        if not _is_table(given):
            return result
        from torchres.io.frames import following_index, in_frame

        if goes_on:
            return in_frame(
                given,
                result,
                _own_names(given, series),
                following_index(given, series, len(result)),
            )
        if series.clock:
            result = series.clock.resampled(result.reshape(len(result), -1), back=True).reshape(
                result.shape
            )
        return in_frame(given, result, names or _own_names(given, series), None)


def unbroken(*parallel: Recordings) -> list[tuple[np.ndarray, ...]]:
    """Cut recordings that belong row for row together, such as a series and its drive, at gaps.

    Returns one tuple of views for each stretch without a gap or a missing value, in order.
    """
    counts = [len(recordings.series) for recordings in parallel]
    subjects = " and ".join(recordings.what.lower() for recordings in parallel).capitalize()
    if len(set(counts)) > 1:
        raise InputError(f"{subjects} must pair up one to one, but have {counts} recordings.")
    stretches = []
    for index, group in enumerate(zip(*(r.series for r in parallel), strict=True)):
        lengths = [len(series) for series in group]
        if len(set(lengths)) > 1:
            raise InputError(
                f"{subjects} must match row for row, but recording {index} has {lengths} rows."
            )
        # Rows that have no times of their own were taken at those of their partner.
        jittered = next((own.clock for own in group if own.clock and own.clock.jitters), None)
        timed = [
            own if own.clock or not jittered else Series(own.values, times=jittered)
            for own in group
        ]
        stretches += [tuple(own.values[a:b] for own in timed) for a, b in spans_of(timed)]
    for recordings in () if stretches else parallel:
        recordings.require_finite(missing=False)
    return stretches


def _is_table(data: Any) -> bool:
    return any(kind.__module__.startswith(("pandas", "polars")) for kind in type(data).__mro__)


def _as_series(data: Any, what: str) -> Series:
    if isinstance(data, Series):
        return data
    if type(data) is np.ndarray or isinstance(data, torch.Tensor):
        return Series(as_float_array(data, what))
    if not _is_table(data):
        is_signal = hasattr(data, "time_support") or hasattr(data, "magnitude")
        return io.read_series(data) if is_signal else Series(as_float_array(data, what))
    from torchres.io.frames import as_frame, without_row_labels

    if (frame := as_frame(data)) is None or frame.empty:
        return Series(as_float_array(data, what))
    is_named = all(isinstance(name, str) for name in frame.columns)
    # One column is the signal, whatever its name; so is each of several that have only numbers.
    header = frame.columns if is_named and frame.shape[1] > 1 else range(frame.shape[1])
    series = io.read_series(without_row_labels(frame).set_axis([*map(str, header)], axis=1))
    if is_named and frame.shape[1] == 1:
        series.names, series.units = (frame.columns[0],), (bracketed_unit(frame.columns[0]),)
    series.named = is_named and len(data.shape) == 2
    return series


def _own_names(table: Any, series: Series) -> Sequence[Any]:
    if len(table.shape) < 2:
        return [table.name]
    if not series.named:
        return list(table.columns)
    typed = {name.strip(): name for name in table.columns}
    return [typed.get(name, name) for name in series.names]
