"""Bursts as tables: a row for each burst, and a row for each unit."""

from typing import Any

import numpy as np
import pandas as pd

from torchres.models.spikes.summary import with_info, with_own_rows
from torchres.signals import SpikeTrains


def burst_table(
    spikes: SpikeTrains, firsts: np.ndarray, lasts: np.ndarray, confidence: np.ndarray | float = 1.0
) -> pd.DataFrame:
    """Return the bursts that run between these positions in `spikes.times`, ends included."""
    owners = np.searchsorted(spikes.offsets, firsts, side="right") - 1
    starts, ends = spikes.times[firsts], spikes.times[lasts]
    return pd.DataFrame(
        {
            "unit": np.array(spikes.units, dtype=object)[owners],
            "start_s": starts,
            "end_s": ends,
            "label": "burst",
            "confidence": np.round(confidence, 3),
            "spike_count": lasts - firsts + 1,
            "rate_hz": ((lasts - firsts) / (ends - starts)).round(3),
        }
    )


def summarise_bursts(spikes: Any, bursts: pd.DataFrame) -> pd.DataFrame:
    """Return each unit's burst rate, mean burst duration and size, and share of spikes in bursts.

    Rates are over observed time. A unit with no burst has no means. Bursts of other units
    are left out.
    """
    spikes, bursts = with_own_rows(spikes, bursts)
    owners = pd.Index(spikes.units).get_indexer(bursts.unit)
    count = np.bincount(owners, minlength=len(spikes))
    seconds = np.bincount(owners, bursts.end_s - bursts.start_s, len(spikes))
    inside = np.bincount(owners, bursts.spike_count, len(spikes))
    duration = spikes.info.observed_s.replace(0, np.nan if spikes.has_gaps else np.inf).to_numpy()
    divisor = np.where(count > 0, count, np.nan)
    summary = {
        "unit": spikes.units,
        "spike_count": spikes.counts,
        "rate_hz": spikes.counts / duration,
        "burst_count": count,
        "bursts_per_minute": 60 * count / duration,
        "mean_duration_s": seconds / divisor,
        "mean_spikes_per_burst": inside / divisor,
        "spike_share_in_bursts": inside / spikes.counts.clip(1),
    }
    return with_info(pd.DataFrame(summary).round(5), spikes)
