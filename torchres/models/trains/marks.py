"""A user's own labelled spikes: matching marks to spikes, and splitting them for validation."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from torchres import checks, io
from torchres.errors import InputError, listed
from torchres.signals import SpikeTrains
from torchres.signals.labels import UNMARKED, Labelled, LabelledTrain, by_unit, joined

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

# Marks are often spike times that were rounded on their way through a spreadsheet.
_ROUNDING = 1e-6


def read_marked(source: Any, labels: Any, **reading: Any) -> "tuple[SpikeTrains, pd.DataFrame]":
    """A recording, and those of the marks that are on its units. Each may be a file or an object."""
    import pandas as pd

    if source is None or labels is None:
        raise InputError(
            "Training on your own marks needs both the spikes (data.path) and the marks "
            "(data.labels), a table of unit, start_s, end_s and label."
        )
    spikes = io.read_spikes(source, **reading)
    marks = io.read_labels(
        labels, **{key: reading.get(key) for key in ("time_unit", "sample_rate")}
    )
    path = source if isinstance(source, str | os.PathLike) else "the recording"
    labels = "the table" if isinstance(labels, pd.DataFrame) else labels
    known = marks.unit.isin(spikes.units)
    if not known.any():
        raise InputError(
            f"The labels in {labels} match no unit. They name {listed(marks.unit.unique())}, "
            f"and {path} has {listed(spikes.units)}."
        )
    if not known.all():
        strangers = listed(marks.unit[~known].unique())
        logger.warning(f"Left out the marks on {strangers}: {path} has no such units.")
    marks = marks[known].reset_index(drop=True)
    firsts, stops = marked_spans(spikes, marks)
    if (firsts == stops).all():
        raise InputError(
            f"The marks in {labels} hold no spike. They run from {marks.start_s.min():g} to "
            f"{marks.end_s.max():g} s, and the spikes from {spikes.start:g} to {spikes.end:g} s. "
            "Put the unit of time in each header, as in start_ms."
        )
    # Where a recording has been cut down, marks beyond it are no sign of another unit.
    if not spikes.is_cut and marks.end_s.max() > 50 * spikes.end > 0:
        raise InputError(
            f"The marks in {labels} run to {marks.end_s.max():g} s, and the spikes only to "
            f"{spikes.end:g} s. If they are not in seconds, put the unit in each header, as in "
            "start_ms. Otherwise end them with the recording."
        )
    return spikes, marks


def marks_in(path: Any, labels: Any, reading: Mapping[str, Any], **options: Any) -> dict[str, Any]:
    """A config's `data` node as arguments of a model's `fit`."""
    spikes, marks = read_marked(path, labels, **reading) if path or labels else (None, None)
    return {"spikes": spikes, "labels": marks, **options}


def marked_spans(spikes: SpikeTrains, marks: "pd.DataFrame") -> tuple[np.ndarray, np.ndarray]:
    """Mark `k` holds `spikes.times[firsts[k]:stops[k]]`. Both of its ends count as inside."""
    firsts, stops = np.zeros((2, len(marks)), np.int64)
    starts, ends = marks.start_s.to_numpy(), marks.end_s.to_numpy()
    rows_of = marks.groupby("unit").indices
    for offset, (unit, times) in zip(spikes.offsets, spikes.items(), strict=False):
        if (rows := rows_of.get(unit)) is not None:
            firsts[rows] = offset + np.searchsorted(times, starts[rows] - _ROUNDING)
            stops[rows] = offset + np.searchsorted(times, ends[rows] + _ROUNDING)
    return firsts, stops


def marked_trains(
    spikes: SpikeTrains, marks: "pd.DataFrame", classes: Sequence[str]
) -> dict[str, LabelledTrain]:
    """The units that have marks of `classes`. A spike under two different labels is unmarked."""
    firsts, stops = marked_spans(spikes, marks)
    codes = np.full(len(spikes.times), UNMARKED)
    claims = np.zeros(len(spikes.times), np.int8)
    for code, name in enumerate(classes):
        inside = np.zeros(len(codes), bool)
        for row in np.flatnonzero(marks.label == name):
            inside[firsts[row] : stops[row]] = True
        codes[inside] = code
        claims += inside
    codes[claims > 1] = UNMARKED
    return {unit: own for unit, own in by_unit(spikes, codes).items() if (own.codes >= 0).any()}


def share_right(spikes: SpikeTrains, given: "pd.DataFrame", marks: "pd.DataFrame") -> float:
    """The share of the marked spikes that lie under the same label in the table `given`."""
    import pandas as pd

    classes = sorted(set(marks.label))
    truth = joined(marked := marked_trains(spikes, marks, classes))[1]
    # A segment starts at the spike that ends the one before, so its own spikes are counted back.
    firsts, stops = marked_spans(spikes := spikes.select(marked), given)
    if "spike_count" in given:
        firsts = np.maximum(firsts, stops - given.spike_count.to_numpy())
    codes = np.full(len(truth), UNMARKED)
    for first, stop, code in [
        *zip(firsts, stops, pd.Index(classes).get_indexer(given.label), strict=True)
    ][::-1]:
        codes[first:stop] = code
    return float((codes == truth)[truth != UNMARKED].mean())


def split_marked(
    trains: Labelled, share: float, by: str, rng: Generator
) -> tuple[Labelled, Labelled]:
    """Trains to fit on, and about `share` of each class to validate on. No spike is in both.

    `by` is "unit", "time", or "auto": by unit if that leaves every class on both sides.
    """
    checks.one_of("data.split", by, ("auto", "unit", "time"))
    checks.share("data.validation_share", share)
    held = [] if by == "time" else _held_out_units(trains, share, rng)
    if held:
        logger.info(f"Validating on {len(held)} of {len(trains)} marked units: {listed(held)}")
        kept = {unit: train for unit, train in trains.items() if unit not in held}
        return kept, {unit: trains[unit] for unit in held}
    if by == "unit":
        raise InputError(
            "To split by unit, mark each class on two units or more. Or split by time."
        )
    logger.info(f"Validating on the last {share:.0%} of each class in each marked unit")
    sides: tuple[dict[str, LabelledTrain], ...] = ({}, {})
    for unit, train in trains.items():
        late = _late_spikes(train.codes, share)
        for piece in np.split(np.arange(len(late)), np.flatnonzero(np.diff(late)) + 1):
            name = f"{unit} from {train.times[piece[0]]:.3f} s"
            sides[int(late[piece[0]])][name] = LabelledTrain(train.times[piece], train.codes[piece])
    if not sides[1]:
        raise InputError("Too few spikes are left to validate on. Raise data.validation_share.")
    return sides[0], sides[1]


def _held_out_units(trains: Labelled, share: float, rng: Generator) -> list[str]:
    """Units in random order, each taken if a class still needs it and none is left without."""
    units = list(trains)
    classes = np.unique(np.concatenate([train.codes for train in trains.values()]))
    has = np.array([np.isin(classes[classes >= 0], trains[unit].codes) for unit in units])
    total = has.sum(axis=0)
    wanted, taken, held = np.maximum(np.rint(share * total), 1), np.zeros_like(total), []
    for row in rng.permutation(len(units)):
        if (has[row] & (taken < wanted)).any() and (taken + has[row] < total).all():
            taken += has[row]
            held.append(units[row])
    return held if taken.all() else []


def _late_spikes(codes: np.ndarray, share: float) -> np.ndarray:
    """The last `share` of each class's spikes. An unmarked spike goes with the mark before it."""
    late = np.zeros(len(codes), bool)
    for code in np.unique(codes[codes >= 0]):
        own = np.flatnonzero(codes == code)
        late[own[len(own) - int(share * len(own)) :]] = True
    return np.asarray(late[np.maximum.accumulate(np.where(codes >= 0, np.arange(len(codes)), 0))])
