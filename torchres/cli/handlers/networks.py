"""`predict` for the two MRNNs."""

import numpy as np
import pandas as pd

from torchres.analysis import peak_map
from torchres.analysis.activity import FEWEST_STEPS, activity_regime
from torchres.checks import whole
from torchres.datasets.peaks import one_channel
from torchres.errors import InputError
from torchres.models.networks import BinaryNetwork, PeakMapEmulator
from torchres.plots.activity import plot_activity
from torchres.plots.emulation import plot_learned_map
from torchres.runs.results import Request


def predict_peaks(
    model: PeakMapEmulator,
    request: Request,
    *,
    steps: int = 0,
    channel: str | None = None,
    prominence: float | None = None,
) -> None:
    """Finds the peaks of `channel` that stand out by `prominence`, predicts each from the one
    before, and then runs free for `steps` peaks.
    """
    steps, prominence = whole("steps", steps, 0), prominence or model.prominence
    series = request.read_series()
    if channel is None and len(series.names) > 1:
        channel = model.channel
    series = one_channel(series, channel, "channel")
    found = peak_map(series, prominence=prominence)
    predicted = np.concatenate(
        [np.append(np.nan, model(run[:-1])) for run in found.sequences if len(run)]
    )
    low, high = model.span.tolist()
    outside = np.abs(found.peaks - (low + high) / 2) > 0.55 * (high - low)
    learned = f"{low:.6g} to {high:.6g}, the range that the emulator learned"
    if outside.mean() > 0.5:
        raise InputError(
            f"Most peaks of {found.variable!r} lie outside {learned}. Check channel= and the unit, or "
            "train on this signal with experiment=mrnn_peak_map data.path=FILE."
        )
    predicted[1:][outside[:-1]] = np.nan
    if outside.any():
        request.say(
            f"{outside.sum():,} peaks lie outside {learned}. Nothing is predicted from them."
        )
    clock = "time_s" if series.step else "row"
    table = pd.DataFrame(
        {clock: series.times[0] + found.times, "peak": found.peaks, "predicted": predicted}
    )
    misses = (table["predicted"] - table["peak"]).abs()
    request.say(
        f"{len(table):,} peaks, each predicted from the one before: mean error {misses.mean():.3g}"
    )
    if steps and outside[-1]:
        raise InputError(
            f"The last peak, {found.peaks[-1]:.6g}, lies outside {learned}: it cannot start a free run."
        )
    if steps:
        table = pd.concat(
            [table, pd.DataFrame({"predicted": model.forecast(found.peaks[-1], steps)})]
        )
    request.table("", table)
    request.figure("", plot_learned_map(found, model, series.units[0]))


def stimulate(model: BinaryNetwork, request: Request, *, steps: int = 0) -> None:
    """Takes a stimulus with a column for each neuron, runs on through it and for `steps` more, and
    writes who fired when.
    """
    steps = whole("steps", steps, 0)
    series, first_step, names = request.read_series(), int(model.elapsed), model.member_names
    if series.breaks:
        raise InputError(
            f"The stimulus has a gap before row {series.breaks[0]}: give a row for every step."
        )
    activity = model.members()(series.values, steps)
    members, rows, neurons = activity.shape
    table = pd.DataFrame(activity.reshape(-1, neurons).view(np.uint8)).add_prefix("neuron_")
    table.insert(0, "step", np.tile(first_step + np.arange(rows), members))
    if model.batch_shape:
        table.insert(0, "member", np.repeat(np.arange(members), rows))
    request.table("", table)
    if steps >= 2 * FEWEST_STEPS:
        for name, fired in zip(names, activity, strict=True):
            request.say(f"{name or 'The network'}: {activity_regime(fired[-(steps // 2) :])}")
    request.figure("", plot_activity(activity, names, first_step))
