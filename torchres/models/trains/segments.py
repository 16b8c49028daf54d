"""The segments table: each unit's firing, cut into patterns with the benefit of hindsight."""

from typing import TYPE_CHECKING

import numpy as np

from torchres.models.trains.decisions import (
    BRIEF,
    ENOUGH_SPIKES,
    RARE_INTERVAL,
    SHORTEST_SILENCE,
    STRAY_SPIKES,
    RecentIntervals,
    patience,
    steadiest_path,
)
from torchres.models.trains.reads import ABSTENTIONS
from torchres.progress import progress
from torchres.signals import SpikeTrains
from torchres.signals.intervals import Intervals

if TYPE_CHECKING:
    import pandas as pd

_ROW = np.dtype(
    [("start_s", "f8"), ("end_s", "f8"), ("code", "i8"), ("confidence", "f8"), ("stop", "i8")]
)
"""`stop` is the index after a segment's last spike. Its first is the `stop` of the row before."""

# A spike counts for at most 3 nats, and for less the faster it comes. So an interruption of one
# pattern by another, which costs two changes, needs about ten spikes and half a second.
_LEAST_PROBABILITY = 0.05
_FULL_WEIGHT_INTERVAL = 0.05
_CHANGE_COST = 15.0
_CHANGE_COST_AFTER_PAUSE = 4.0
_UNCERTAIN_BELOW = 0.55
_LEAST_CONFIDENCE = 0.5
_NEIGHBOURS = 16


def segments_table(
    spikes: SpikeTrains,
    probabilities: np.ndarray,
    classes: tuple[str, ...],
    steadiness: float = 1.0,
) -> "pd.DataFrame":
    """The table that `SpikeClassifier.predict` describes, from the probabilities at each spike.

    `steadiness` scales the evidence that a change of label needs.
    """
    import pandas as pd

    parts, statistics = [np.empty(0, _ROW)], [np.empty((0, 2))]
    for unit, observed in enumerate(progress(spikes.intervals.values(), "Cutting segments")):
        own = slice(*spikes.offsets[unit : unit + 2])
        times, shares = spikes.times[own], probabilities[own]
        if len(observed) > 1:
            parts.append(_rows_across_gaps(times, shares, observed, steadiness))
        elif observed:
            parts.append(
                _unit_rows(times, shares, observed.starts[0], observed.ends[0], steadiness)
            )
        else:
            parts.append(np.array([(spikes.start, spikes.start, len(classes) + 1, 0, 0)], _ROW))
        statistics.append(_counts_and_cvs(times, parts[-1]["stop"]))
    rows, (counts, cvs) = np.concatenate(parts), np.concatenate(statistics).T
    # A rate is intervals per second: a segment that begins with a spike has one spike more.
    silent = rows["code"] == len(classes)
    units = np.repeat(np.arange(len(spikes)), [len(part) for part in parts[1:]])
    first = spikes.offsets[units] + rows["stop"] - counts.astype(np.int64)
    opens = np.zeros(len(rows), bool)
    fires = ~silent & (counts > 0)
    opens[fires] = spikes.times[first[fires]] == rows["start_s"][fires]
    durations = rows["end_s"] - rows["start_s"]
    return pd.DataFrame(
        {
            "unit": np.array(spikes.units, dtype=object)[units],
            "start_s": rows["start_s"],
            "end_s": rows["end_s"],
            "label": np.array([*classes, *ABSTENTIONS], dtype=object)[rows["code"]],
            "confidence": rows["confidence"].round(3),
            "spike_count": counts.astype(np.int64),
            "rate_hz": ((counts - opens) / np.where(durations > 0, durations, np.inf)).round(3),
            "cv": np.where(silent, np.nan, cvs).round(3),
        }
    )


def _rows_across_gaps(
    times: np.ndarray, shares: np.ndarray, observed: Intervals, steadiness: float
) -> np.ndarray:
    """Segments are found with unobserved time cut out, and then split where that was."""
    moments = np.concatenate([observed.starts[:1], times, observed.ends[-1:]])
    spliced = observed.splice(moments)
    whole = _unit_rows(spliced[1:-1], shares, spliced[0], spliced[-1], steadiness)
    starts, ends = (moments[spliced.searchsorted(whole[edge])] for edge in ("start_s", "end_s"))
    row, interval = observed.overlaps(starts, ends)
    rows = whole[row]
    rows["start_s"] = np.maximum(starts[row], observed.starts[interval])
    rows["end_s"] = np.minimum(ends[row], observed.ends[interval])
    rows["stop"] = np.minimum(rows["stop"], times.searchsorted(observed.ends[interval], "right"))
    return np.asarray(
        rows[(rows["end_s"] > rows["start_s"]) | (np.diff(rows["stop"], prepend=0) > 0)]
    )


def _unit_rows(
    times: np.ndarray, shares: np.ndarray, start: float, end: float, steadiness: float
) -> np.ndarray:
    silent = shares.shape[1]
    kept = np.flatnonzero(~_lone(times))
    if len(kept) <= STRAY_SPIKES:
        return np.array([(start, end, silent, 1.0, len(times))], _ROW)
    ahead, behind = _patience(times[kept]), _patience(-times[kept][::-1])[::-1]
    runs, first, last = _runs(times[kept], shares[kept], ahead, behind, steadiness)
    runs["stop"] = kept[last] + 1

    rows = np.zeros(2 * len(runs) + 1, _ROW)
    rows[1::2] = runs
    gaps = rows[::2]
    gaps["start_s"], gaps["end_s"] = [start, *runs["end_s"]], [*runs["start_s"], end]
    gaps["code"], gaps["confidence"], gaps["stop"] = silent, 1.0, [*kept[first], len(times)]
    # At either end of the recording, a pause of ordinary length is no silence.
    ordinary = np.zeros(len(rows))
    if len(runs):
        ordinary[0], ordinary[-1] = behind[first[0]], ahead[last[-1]]
    holds_spikes = np.diff(rows["stop"], prepend=0) > 0
    return np.asarray(rows[holds_spikes | (rows["end_s"] - rows["start_s"] > ordinary)])


def _lone(times: np.ndarray) -> np.ndarray:
    """Which spikes are far from both neighbours, by the standard of the firing around them."""
    if len(times) < 2:
        return np.ones(len(times), bool)
    intervals = np.diff(times)
    totals = np.concatenate([[0], np.log(intervals).cumsum()])
    spikes = np.arange(len(times))
    low, high = np.maximum(spikes - _NEIGHBOURS, 0), np.minimum(spikes + _NEIGHBOURS, spikes[-1])
    typical = np.exp((totals[high] - totals[low]) / (high - low))
    nearest = np.minimum(np.append(intervals, np.inf), np.append(np.inf, intervals))
    return np.asarray(nearest > np.maximum(RARE_INTERVAL * typical, SHORTEST_SILENCE / 2))


def _patience(times: np.ndarray) -> np.ndarray:
    return patience(times, np.array([0, len(times)]), RecentIntervals.start(1))


def _runs(
    times: np.ndarray, shares: np.ndarray, ahead: np.ndarray, behind: np.ndarray, steadiness: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that are not silent, and the index of the first and last spike of each."""
    intervals, uncertain = np.diff(times), shares.shape[1] + 1
    # A pause is long by the firing on one side of it, and a silence by the firing on both.
    pause = intervals > np.minimum(ahead[:-1], behind[1:])
    silence = intervals > np.maximum(ahead[:-1], behind[1:])
    codes = _steady_codes(intervals, shares, pause, steadiness)
    first, last = _edges(codes, silence)
    counts = last - first + 1
    brief = (times[last] - times[first] <= BRIEF) & (len(times) >= ENOUGH_SPIKES)
    undecided = (counts < ENOUGH_SPIKES) & ~brief
    undecided |= _confidences(shares, codes, first) < _LEAST_CONFIDENCE
    codes[np.repeat(undecided, counts)] = uncertain

    first, last = _edges(codes, silence)
    runs = np.zeros(len(first), _ROW)
    runs["code"], runs["end_s"] = codes[first], times[last]
    runs["confidence"] = _confidences(shares, codes, first)
    # Where one pattern gives way to another without a pause, the second starts as the first ends.
    real = last - first >= STRAY_SPIKES
    follows = np.append(False, real[:-1] & ~pause[last[:-1]])
    runs["start_s"] = times[first - follows]
    return runs[real], first[real], last[real]


def _steady_codes(
    intervals: np.ndarray, shares: np.ndarray, pause: np.ndarray, steadiness: float
) -> np.ndarray:
    classes = shares.shape[1]
    scores = np.full((len(shares), classes + 1), np.log(_UNCERTAIN_BELOW), np.float32)
    scores[:, :classes] = np.log(np.maximum(shares, _LEAST_PROBABILITY))
    scores *= np.append(intervals / _FULL_WEIGHT_INTERVAL, 1).clip(0.2, 1)[:, None]
    # The first spikes after a pause show little but what came before it.
    onsets = np.flatnonzero(np.append(True, pause))
    scores[np.minimum(onsets[:, None] + np.arange(STRAY_SPIKES), len(scores) - 1)] *= 0.1
    codes = steadiest_path(
        scores, steadiness * np.where(pause, _CHANGE_COST_AFTER_PAUSE, _CHANGE_COST)
    )
    # The spike at which a change shows closes the old pattern, so no change precedes its cause.
    codes[1:] = np.where(pause, codes[1:], codes[:-1])
    return np.asarray(codes + (codes == classes))


def _confidences(shares: np.ndarray, codes: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The mean probability of each run's label over its spikes: zero if it is uncertain."""
    given = shares.sum(axis=1, where=np.arange(shares.shape[1]) == codes[:, None], dtype=np.float64)
    return np.asarray(np.add.reduceat(given, first) / np.diff(first, append=len(codes)))


def _edges(codes: np.ndarray, silence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cuts = np.flatnonzero(silence | (codes[1:] != codes[:-1]))
    return np.append(0, cuts + 1), np.append(cuts, len(codes) - 1)


def _counts_and_cvs(times: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """(segments, 2): the spikes of each, and the CV of the intervals between them."""
    counts = np.diff(stops, prepend=0)
    segment = np.repeat(np.arange(len(stops)), counts)
    inside = segment[1:] == segment[:-1]
    intervals, segment = np.diff(times)[inside], segment[1:][inside]
    number = np.where(counts > 2, counts - 1, np.nan)
    means = np.bincount(segment, intervals, len(stops)) / number
    variances = np.bincount(segment, (intervals - means[segment]) ** 2, len(stops)) / number
    return np.column_stack([counts, np.sqrt(variances) / means])
