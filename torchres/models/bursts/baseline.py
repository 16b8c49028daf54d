"""MaxInterval, the fixed-threshold burst detector that the trained one is measured against."""

from typing import Any

import numpy as np
import pandas as pd

from torchres import io
from torchres.checks import not_negative
from torchres.models.bursts.tables import burst_table
from torchres.nn.memristor import FlatTrains


def max_interval(spikes: Any, **settings: float) -> pd.DataFrame:
    """Return MaxInterval's bursts as a `BurstDetector` does. `max_interval_spans` has the settings."""
    trains = io.read_spikes(spikes)
    checked = {name: not_negative(name, value) for name, value in settings.items()}
    return burst_table(
        trains, *max_interval_spans(FlatTrains(trains.times, trains.run_offsets), **checked)
    )


def max_interval_spans(
    spikes: FlatTrains,
    start_interval: float = 0.17,
    end_interval: float = 0.3,
    shortest_gap: float = 0.2,
    fewest_spikes: float = 3,
    shortest_burst: float = 0.01,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of each burst's first and last spike. Settings are in seconds.

    A burst starts at an interval under `start_interval` and ends at one over `end_interval`.
    Bursts under `shortest_gap` apart merge, and then small or brief ones are dropped. The defaults
    are those of Cotterill et al. (J Neurophysiol 116:306, 2016).
    """
    times, owners = spikes.times, spikes.owners()
    following = np.diff(times, append=np.inf)
    following[:-1][owners[1:] != owners[:-1]] = np.inf
    ends = np.flatnonzero(following > end_interval)
    starts = np.flatnonzero(following < min(start_interval, end_interval))
    lasts, earliest = np.unique(ends[np.searchsorted(ends, starts)], return_index=True)
    firsts = starts[earliest]

    apart = np.ones(len(firsts) + 1, bool)
    apart[1:-1] = times[firsts[1:]] - times[lasts[:-1]] >= shortest_gap
    apart[1:-1] |= owners[firsts[1:]] != owners[lasts[:-1]]
    firsts, lasts = firsts[apart[:-1]], lasts[apart[1:]]
    kept = (lasts - firsts + 1 >= fewest_spikes) & (times[lasts] - times[firsts] >= shortest_burst)
    return firsts[kept], lasts[kept]
