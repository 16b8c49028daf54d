"""The forms in which users pass series, and the way back to the same form."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
import torch

from torchres import io
from torchres.errors import InputError
from torchres.signals.arrays import as_float_array
from torchres.signals.series import Series


@dataclass(frozen=True)
class Recordings:
    """One series, a (batch, time, channels) array or a list of series, seen as a list of Series."""

    series: list[Series]
    form: Literal["single", "batch", "list"]
    device: torch.device | None
    """Where the user's tensors live; None if they passed none."""
    what: str = "The series"
    is_flat: bool = False
    """Whether one channel came without an axis of its own, and so goes back without one."""

    @classmethod
    def of(cls, data: Any, what: str = "The series") -> Self:
        """Accept arrays, tensors, DataFrames and Series. `what` names the data in errors."""
        is_list = isinstance(data, list | tuple) and all(
            hasattr(x, "shape") and x.shape for x in data
        )
        if is_list and not data:
            raise InputError(f"{what} is an empty list.")
        sample = data[0] if is_list else data
        device = sample.device if isinstance(sample, torch.Tensor) else None
        shape = sample.shape if hasattr(sample, "shape") else as_float_array(sample, what).shape
        form: Any = "list" if is_list else "batch" if len(shape) == 3 and shape[0] else "single"
        members = data if is_list else as_float_array(data, what) if form == "batch" else [data]
        series = [_as_series(member, what) for member in members]
        return cls(series, form, device, what, len(shape) < 2)._aligned()

    def _aligned(self) -> Self:
        """Give every recording the channels of the first, in the same order."""
        for index, series in enumerate(self.series):
            if series.shape[1] != self.first.shape[1]:
                raise InputError(
                    f"{self.what} has {self.first.shape[1]} channels in recording 0, "
                    f"but {series.shape[1]} in recording {index}."
                )
            if series.named and self.first.named and series.names != self.first.names:
                self.series[index] = series.select(self.first.names)
            series.require_step(self.first.step)
        return self

    @property
    def first(self) -> Series:
        """The recording whose names, units and step stand for all."""
        return self.series[0]

    def require_finite(self) -> None:
        what = self.what
        for index, series in enumerate(self.series):
            series.require_finite(what if self.form == "single" else f"{what}, recording {index},")

    def in_same_form(self, results: Sequence[np.ndarray] | np.ndarray) -> Any:
        """One result per recording, as the data came in: arrays, or tensors on their device."""
        if self.form == "list":
            return [self._as_given(result) for result in results]
        return self._as_given(np.asarray(results) if self.form == "batch" else results[0])

    def _as_given(self, result: np.ndarray) -> Any:
        return result if self.device is None else torch.as_tensor(result, device=self.device)


def unbroken(*parallel: Recordings) -> list[tuple[np.ndarray, ...]]:
    """Cut recordings that belong row for row together, such as a series and its drive, at gaps.

    Returns one tuple of views for each stretch without a gap, in order.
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
        cuts = sorted({0, lengths[0]}.union(*(series.breaks for series in group)))
        stretches += [tuple(s.values[start:stop] for s in group) for start, stop in pairwise(cuts)]
    return stretches


def _as_series(data: Any, what: str) -> Series:
    if isinstance(data, Series):
        return data
    if not hasattr(data, "columns") or not all(isinstance(name, str) for name in data.columns):
        return Series(as_float_array(data, what))
    return io.read_series(data)
