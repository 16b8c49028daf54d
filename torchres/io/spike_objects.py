"""Spikes in the objects of Neo and pynapple, with their time support and their metadata."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from torchres.errors import InputError
from torchres.io.spike_checks import ONLY_UNIT
from torchres.signals import SpikeTrains
from torchres.signals.arrays import as_seconds
from torchres.signals.intervals import Intervals


def spikes_in_object(source: Any) -> SpikeTrains | None:
    """None if `source` is of neither library."""
    if isinstance(source, pd.DataFrame | pd.Series):
        return None
    if hasattr(source, "time_support"):
        group = source if isinstance(source, Mapping) else {ONLY_UNIT: source}
        trains = {unit: group[unit].t for unit in group.keys()}  # noqa: SIM118
        info = getattr(source, "metadata", None) if group is source else None
        info = None if info is None else info.drop(columns="rate", errors="ignore")
        return SpikeTrains(
            trains,
            observed=source.time_support.values if len(source.time_support) else None,
            info=info,
        )
    if hasattr(source, "segments") or hasattr(source, "spiketrains"):
        return _from_neo([own.spiketrains for own in getattr(source, "segments", [source])])
    keys = list(source) if isinstance(source, Mapping) else None
    own = [source] if hasattr(source, "t_stop") else [source[k] for k in keys] if keys else source
    is_list = isinstance(own, list | tuple) or type(own).__name__ == "SpikeTrainList"
    is_neo = is_list and len(own) and all(hasattr(train, "t_stop") for train in own)
    return _from_neo([own], keys) if is_neo else None


def _from_neo(segments: list[Any], keys: list[Any] | None = None) -> SpikeTrains:
    """Segments that follow one another are the epochs of one recording."""
    times, spans, facts = defaultdict(list), defaultdict(list), {}
    for trains in segments:
        names = keys or [train.name for train in trains]
        is_named = keys or (all(names) and len(set(names)) == len(names))
        for name, train in zip(
            map(str, names if is_named else range(len(names))), trains, strict=True
        ):
            times[name].append(as_seconds(train, "A spike train"))
            spans[name].append(
                [float(as_seconds(t, "Its ends")) for t in (train.t_start, train.t_stop)]
            )
            facts[name] = {key: own for key, own in train.annotations.items() if np.isscalar(own)}
    observed = {name: Intervals.of(own) for name, own in spans.items()}
    if any(np.diff(spans[name]).sum() > own.duration + 1e-6 for name, own in observed.items()):
        raise InputError(f"The block has {len(segments)} segments that overlap; pass one of them.")
    info = pd.DataFrame(facts.values(), pd.Index(facts)).drop(columns="unit", errors="ignore")
    return SpikeTrains(
        {name: np.concatenate(own) for name, own in times.items()}, None, None, observed, info
    )
