"""One row for each pair or group, from a segments table."""

import numpy as np
import pandas as pd

from torchres.models.trains.reads import ABSTENTIONS, SILENT, UNCERTAIN
from torchres.signals.labels import COUPLINGS


def summarise_groups(segments: pd.DataFrame) -> pd.DataFrame:
    """Each group's shares of time by label, and its main label: that with most time, `silent`
    aside. A group that is mostly `uncertain` is called so."""
    keys = ["unit", "other_unit"]
    spans = segments.assign(seconds=segments.end_s - segments.start_s)
    seconds = spans.groupby([*keys, "label"], sort=False).seconds.sum().unstack(fill_value=0)
    order = segments[keys].drop_duplicates().set_index(keys).index
    seconds = seconds.reindex(order, columns=[*COUPLINGS, *ABSTENTIONS], fill_value=0)
    firing = seconds[[*COUPLINGS, UNCERTAIN]]
    summary = seconds.div(seconds.sum(axis=1), axis=0).fillna(0).round(4).add_prefix("time_share_")
    # Units that were never observed together have one row, which is `uncertain` and takes no time.
    only = segments.drop_duplicates(keys).label.to_numpy()
    otherwise = np.where(seconds.any(axis=1), SILENT, only)
    summary.insert(0, "main_label", firing.idxmax(axis=1).where(firing.any(axis=1), otherwise))
    return summary.rename_axis(columns=None).reset_index()
