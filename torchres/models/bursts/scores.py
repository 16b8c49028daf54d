"""Marked bursts as a role for each spike, and a detector's errors against them."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from torchres.errors import InputError, listed, unknown_name
from torchres.models.bursts.baseline import max_interval
from torchres.models.bursts.roles import OUTSIDE, roles_in
from torchres.models.trains.marks import marked_spans
from torchres.signals import SpikeTrains
from torchres.signals.labels import UNMARKED

logger = logging.getLogger(__name__)

_BURST_LABELS = ("burst", "bursts", "bursting")
# Marking is taken to go on past a unit's first and last mark by this many of its longest gaps.
_MARGIN_IN_GAPS = 2


def roles_of(spikes: SpikeTrains, bursts: pd.DataFrame) -> np.ndarray:
    """Return each spike's role under a table of bursts: `unit`, `start_s` and `end_s`."""
    firsts, stops = marked_spans(spikes, bursts)
    return roles_in(len(spikes.times), firsts[stops > firsts], stops[stops > firsts] - 1)


def marked_roles(spikes: SpikeTrains, marks: pd.DataFrame, names: Sequence[str] = ()) -> np.ndarray:
    """Return each spike's role under a user's marks, or `UNMARKED` where nobody has looked.

    People often mark only some units, or only the first minutes. The rest is not free of bursts,
    unless a row with another label than `burst` says so. `names` replace `burst`.
    """
    is_burst = marks.label.isin(_burst_labels(list(marks.label.unique()), names))
    looked_at = []
    for unit, own in marks.sort_values("start_s").groupby("unit"):
        gaps = own.start_s.to_numpy()[1:] - own.end_s.cummax().to_numpy()[:-1]
        margin = _MARGIN_IN_GAPS * gaps.max(initial=0)
        looked_at.append((unit, own.start_s.min() - margin, own.end_s.max() + margin))
    known = roles_of(spikes, pd.DataFrame(looked_at, columns=["unit", "start_s", "end_s"]))
    return np.where(known != OUTSIDE, roles_of(spikes, marks[is_burst]), UNMARKED)


def _burst_labels(found: list[str], names: Sequence[str]) -> Sequence[str]:
    for name in set(names) - set(found):
        raise unknown_name("class among the marks named", name, found)
    if chosen := names or [label for label in found if label.lower() in _BURST_LABELS]:
        return chosen
    if len(found) > 1:
        raise InputError(
            f"No mark is labelled 'burst'; they are {listed(found)}. Rename those that are bursts, "
            "or name them for training in class_names=[...]."
        )
    logger.info(f"Took every mark for a burst, since all are labelled {listed(found)}.")
    return found


def errors(found: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Return the shares of spikes misjudged: of all, of those in bursts, of the others, and the
    mean of those two. A share of no spikes is left out."""
    known = truth != UNMARKED
    inside = truth[known] != OUTSIDE
    wrong = (found[known] != OUTSIDE) != inside
    groups = {"error": wrong, "false_negatives": wrong[inside], "false_positives": wrong[~inside]}
    shares = {name: float(group.mean()) for name, group in groups.items() if len(group)}
    if len(shares) == len(groups):
        shares["balanced_error"] = (shares["false_negatives"] + shares["false_positives"]) / 2
    return shares


def compared(spikes: SpikeTrains, bursts: pd.DataFrame, truth: np.ndarray) -> dict[str, float]:
    """Return the `errors` of `bursts`, then MaxInterval's under names that begin `max_interval_`."""
    baseline = errors(roles_of(spikes, max_interval(spikes)), truth)
    own = errors(roles_of(spikes, bursts), truth)
    return own | {f"max_interval_{name}": share for name, share in baseline.items()}
