"""Train the burst detector, on generated trains or on the user's own marks."""

from typing import Any

import numpy as np
import pandas as pd

from torchres.models.bursts import BurstDetector, summarise_bursts
from torchres.models.bursts.readout import STEADY
from torchres.models.bursts.roles import OUTSIDE
from torchres.models.bursts.scores import compared
from torchres.models.trains.marks import marks_in
from torchres.plots.raster import plot_raster
from torchres.runs.run import Run
from torchres.signals import SpikeTrains
from torchres.signals.labels import UNMARKED, Labelled, joined

_SHOWN_UNITS, _SHOWN_BURSTS = 12, 15


def bursts(
    run: Run, model: BurstDetector, data: dict[str, Any], training: dict[str, Any]
) -> BurstDetector:
    run.train(model, **marks_in(**data), **training.pop("with_marks"), **training)
    run.say("Errors are shares of the spikes held out for validation.")
    spikes, roles = joined(model.held_out)
    found = model.predict(spikes)
    run.record(compared(spikes, found, np.where(roles == STEADY, OUTSIDE, roles)))
    run.table("units", summarise_bursts(spikes, found))
    _show(run, model.held_out, found)
    run.suggest("predict checkpoint={run} input=YOUR_SPIKES.csv output=bursts.csv", model)
    return model


def _show(run: Run, held_out: Labelled, found: pd.DataFrame) -> None:
    """Draw the first bursts of some validation units, each from its own first held-out spike."""
    kept = {unit: times[roles != UNMARKED] for unit, (times, roles) in held_out.items()}
    origins = dict([(unit, times[0]) for unit, times in kept.items() if len(times)][:_SHOWN_UNITS])
    shown = {unit: kept[unit] - origin for unit, origin in origins.items()}
    rows = found[found.unit.isin(list(shown))]
    shift = rows.unit.map(origins).astype(float)
    rows = rows.assign(start_s=rows.start_s - shift, end_s=rows.end_s - shift)
    ends = rows[rows.start_s >= 0].groupby("unit").head(_SHOWN_BURSTS).groupby("unit").end_s.max()
    excerpt = SpikeTrains(shown).between(0, ends.median() if len(ends) else np.inf)
    run.figure("bursts", plot_raster(excerpt, rows, "Bursts found on validation spikes"))
