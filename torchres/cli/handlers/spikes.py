"""`predict` for the spike models: a table, a summary and a raster of a file of spikes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from torchres.checks import finite
from torchres.errors import InputError
from torchres.models.bursts import BurstDetector, summarise_bursts
from torchres.models.bursts.scores import compared, marked_roles
from torchres.models.spikes import SpikeClassifier, summarise_units
from torchres.models.synchrony import summarise_groups
from torchres.models.trains.clocked import ClockedClassifier
from torchres.models.trains.groups import rows_by_group
from torchres.models.trains.marks import read_marked
from torchres.plots.raster import plot_raster
from torchres.plots.synchrony import MOST_GROUPS_DRAWN, plot_group_raster, plot_synchrony_matrix
from torchres.runs.results import Request
from torchres.signals import SpikeTrains


def label_units(
    model: SpikeClassifier,
    request: Request,
    *,
    units: Sequence[str] | str | None = None,
    start: float | None = None,
    end: float | None = None,
    reads: bool = False,
) -> None:
    """Writes the segments table, a summary of each unit (_summary) and a raster (_raster).

    units=[a,b], start= and end= (in seconds) zoom the raster; the two tables stay whole.
    reads=true also writes, for those units and times, a row for each read (_reads) and for each
    change of label (_events), as a live stream would give them.
    """
    spikes = request.read_spikes()
    shown = _zoomed(spikes, units, start, end)
    # Before anything is written, since too many reads are refused.
    live = model.predict_reads(spikes.select(shown), shown.start, shown.end) if reads else None
    segments = model.predict(spikes)
    summary = summarise_units(spikes, segments, model.classes)
    _write(request, segments, summary, live)
    request.figure("raster", plot_raster(shown, segments, request.input.name, model.classes))
    tally = Counter(summary.main_label).most_common()
    request.say("Units by main label: " + ", ".join(f"{count} {label}" for label, count in tally))


def mark_bursts(
    model: BurstDetector,
    request: Request,
    *,
    units: Sequence[str] | str | None = None,
    start: float | None = None,
    end: float | None = None,
    labels: str | None = None,
    threshold: float | None = None,
) -> None:
    """Writes a row for each burst, a summary of each unit (_summary) and a raster (_raster).

    units=[a,b], start= and end= (in seconds) zoom the raster; the two tables stay whole.
    labels=FILE also scores the detector and MaxInterval against those marks (_scores).
    threshold= replaces the model's: raise it towards 1 for fewer false positives.
    """
    if threshold is not None:
        model.threshold = threshold
    if labels:
        spikes, marks = read_marked(str(request.input), labels, **request.reading)
    else:
        spikes = request.read_spikes()
    shown = _zoomed(spikes, units, start, end)
    bursts = model.predict(spikes)
    if labels:
        scores = compared(spikes, bursts, marked_roles(spikes, marks))
        request.table(
            "scores", pd.DataFrame(scores.items(), columns=["measure", "share_of_spikes"])
        )
        request.say("\n".join(f"  {name:<30}{share:.2%}" for name, share in scores.items()))
    summary = summarise_bursts(spikes, bursts)
    request.table("", bursts)
    request.table("summary", summary)
    request.figure("raster", plot_raster(shown, bursts, request.input.name))
    share = bursts.spike_count.sum() / max(len(spikes.times), 1)
    request.say(
        f"{len(bursts):,} bursts on {(summary.burst_count > 0).sum()} of {len(spikes)} units hold "
        f"{share:.1%} of the spikes."
    )


def label_groups(
    model: ClockedClassifier,
    request: Request,
    *,
    pairs: Any = None,
    groups: Any = None,
    units: Sequence[str] | None = None,
    start: float | None = None,
    end: float | None = None,
    reads: bool = False,
) -> None:
    """Writes the segments table, a summary of each group (_summary), a matrix of the pairs
    (_matrix) and a raster of the first twelve groups (_raster).

    pairs=[a:b,a:c] or groups=[a:b:c:d] name what is labelled. Without them it is every pair of
    units=[a,b,c], or of the whole file. start= and end= (in seconds) zoom the raster.
    reads=true also writes, for those times, a row for each read (_reads) and for each change of
    label (_events), as a live stream would give them.
    A model of single units writes what a firing_patterns model does.
    """
    if model.group_sizes[0] == 1:
        if pairs is not None or groups is not None:
            raise InputError(
                "This model labels single units. For pairs, train experiment=synchrony."
            )
        label_units(model, request, units=units, start=start, end=end, reads=reads)  # type: ignore[arg-type]
        return
    spikes = request.read_spikes()
    shown = _zoomed(spikes, units, start, end)
    chosen = model.choose(shown.units, pairs, groups)
    # Before anything is written, since too many reads are refused.
    live = model.predict_reads(spikes, shown.start, shown.end, groups=chosen) if reads else None
    segments = model.predict(spikes, groups=chosen)
    summary = summarise_groups(segments)
    _write(request, segments, summary, live)
    is_pair = np.array([len(group) == 2 for group in chosen])
    if is_pair.any():
        request.figure("matrix", plot_synchrony_matrix(summary[is_pair], request.input.name))
    drawn = rows_by_group(segments, chosen[:MOST_GROUPS_DRAWN])
    request.figure("raster", plot_group_raster(shown, drawn, request.input.name))
    tally = ", ".join(f"{n} {label}" for label, n in Counter(summary.main_label).most_common())
    request.say(f"{'Pairs' if is_pair.all() else 'Groups'} by main label: {tally}")


def _write(request: Request, segments: pd.DataFrame, summary: pd.DataFrame, live: Any) -> None:
    request.table("", segments)
    request.table("summary", summary)
    if live is not None:
        request.table("reads", live.to_frame())
        request.table("events", pd.DataFrame(live.events, columns=live.event_type._fields))


def _zoomed(
    spikes: SpikeTrains, units: Sequence[str] | str | None, start: float | None, end: float | None
) -> SpikeTrains:
    for name, value in (("start", start), ("end", end)):
        if value is not None:
            finite(f"{name}=", value)
    shown = spikes.select(units) if units else spikes
    if start is None and end is None:
        return shown
    if (start is not None and start >= spikes.end) or (end is not None and end <= spikes.start):
        raise InputError(
            f"start= and end= miss the recording, which runs from {spikes.start:.10g} to "
            f"{spikes.end:.10g} s."
        )
    return shown.between(
        -float("inf") if start is None else start, float("inf") if end is None else end
    )
