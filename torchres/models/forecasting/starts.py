"""From the histories and drives that a user passes to the arrays that a closed loop starts from."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from torchres.errors import InputError
from torchres.io.recordings import Recordings
from torchres.signals import Series
from torchres.signals.arrays import as_float_array, is_ordinary
from torchres.signals.channels import Channels

MAX_VALUES = 2**30
"""The most numbers in one forecast: 8 GB."""


class Starts(NamedTuple):
    form: Recordings
    """Gives results the form that the histories came in."""
    history: np.ndarray
    """(members, rows, outputs + drives)"""
    drive: np.ndarray
    """(members, steps, drives)"""


class _Given(NamedTuple):
    form: Recordings
    members: Sequence[np.ndarray] | np.ndarray
    lengths: list[int]


def require_drive(drive: Any, drives: Channels) -> None:
    if drive is None and drives:
        raise InputError("This model was trained with a drive, so it needs drive=.")
    if drive is not None and not drives:
        raise InputError("This model was trained without a drive, so it cannot take one.")


def require_history(rows: int, needed: int) -> None:
    if rows < needed:
        raise InputError(f"The history has {rows} rows, but the model needs {needed}.")


def starts_of(
    history: Any, steps: int, drive: Any, targets: Channels, drives: Channels, span: int
) -> Starts:
    """The last `span` rows of each history, and the drive from there on, once they are checked."""
    require_drive(drive, drives)
    histories = _given(history, targets, "The history")
    count = len(histories.lengths)
    if (values := count * steps * (len(targets) + len(drives))) > MAX_VALUES:
        raise InputError(
            f"This forecast would hold {values:,} numbers; the limit is {MAX_VALUES:,}. "
            "Go on from its last rows in several shorter ones."
        )
    require_history(min(histories.lengths), span)
    start = _last_rows(histories, span, "The history")
    if drive is None:
        return Starts(histories.form, start, np.empty((count, steps, 0)))
    if isinstance(drive, Real):
        if not np.isfinite(float(drive)):
            raise InputError(f"The drive must be finite, not {drive}.")
        used = np.full((1, span + steps, len(drives)), float(drive))
    else:
        given = _given(drive, drives, "The drive")
        _require_match(histories.lengths, steps, given.lengths)
        used = _last_rows(given, span + steps, "The drive")
    used = np.broadcast_to(used, (count, *used.shape[1:]))
    return Starts(histories.form, np.dstack([start, used[:, :span]]), used[:, span:])


def _given(data: Any, channels: Channels, what: str) -> _Given:
    if len(getattr(data, "shape", ())) == 3 and len(data):
        # In a batch, the checks of one member hold for all.
        members = as_float_array(data, what)
        return _Given(
            Recordings.of(data[:1], what, channels), members, [members.shape[1]] * len(members)
        )
    form = Recordings.of(data, what, channels)
    return _Given(form, [own.values for own in form.series], [len(own) for own in form.series])


def _require_match(histories: list[int], steps: int, drives: list[int]) -> None:
    """One drive may serve a whole batch."""
    if len(drives) not in (1, len(histories)):
        raise InputError(f"There are {len(histories)} histories, but {len(drives)} drives.")
    for known, rows in zip(histories, drives * (len(histories) // len(drives)), strict=True):
        if rows != known + steps:
            raise InputError(
                f"The drive needs a row for each of the {known} rows of history and each of the "
                f"{steps} steps, {known + steps} in all, but has {rows}."
            )


def _last_rows(given: _Given, count: int, what: str) -> np.ndarray:
    for series in given.form.series:
        if series.breaks and series.breaks[-1] > len(series) - count:
            raise InputError(
                f"{what} has a gap before row {series.breaks[-1]}, but a forecast needs its last "
                f"{count} rows without one."
            )
    members = given.members
    is_batch = isinstance(members, np.ndarray)
    rows = np.asarray(members)[:, -count:] if is_batch else np.array([m[-count:] for m in members])
    if not is_ordinary(rows):
        for own in members if is_batch else given.form.series:
            # Rows are named as the user counts them, and only these last ones must be whole.
            series = own if isinstance(own, Series) else Series(own)
            series.require_finite(what, since=len(series) - count)
    return rows
