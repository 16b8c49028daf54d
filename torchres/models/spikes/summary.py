"""One row for each unit, from a segments table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from torchres import io
from torchres.errors import InputError
from torchres.models.trains.reads import ABSTENTIONS, SILENT, UNCERTAIN
from torchres.signals import SpikeTrains

if TYPE_CHECKING:
    import pandas as pd


def summarise_units(
    spikes: Any, segments: "pd.DataFrame", classes: Sequence[str] = ()
) -> "pd.DataFrame":
    """Each unit's main label, spike count and rate, and its shares of time and spikes by label.

    The main label is the pattern with most time, or an abstention if there is none. Each of
    `classes` gets its columns even if no unit shows it. Rows of other units are left out.
    """
    import pandas as pd

    spikes, segments = with_own_rows(spikes, segments)
    patterns = [
        name for name in dict.fromkeys([*classes, *segments.label]) if name not in ABSTENTIONS
    ]
    labels = [*patterns, *ABSTENTIONS]
    cells = (
        pd.Index(spikes.units).get_indexer(segments.unit),
        pd.Index(labels).get_indexer(segments.label),
    )
    seconds, counts = np.zeros((2, len(spikes), len(labels)))
    np.add.at(seconds, cells, (segments.end_s - segments.start_s).to_numpy())
    np.add.at(counts, cells, segments.spike_count.to_numpy())
    # A recording of one instant is silent throughout. Of a unit never observed, nothing is known.
    seconds[~seconds.any(axis=1), labels.index(UNCERTAIN if spikes.has_gaps else SILENT)] = 1

    decided = seconds[:, : len(patterns)]
    main = np.where(seconds[:, -1] > 0, UNCERTAIN, SILENT).astype(object)
    for unit in np.flatnonzero(decided.any(axis=1)):
        main[unit] = patterns[decided[unit].argmax()]
    table = {
        "unit": spikes.units,
        "main_label": main,
        "spike_count": spikes.counts,
        "rate_hz": spikes.info.rate_hz.to_numpy().round(4),
    }
    for name, amounts in (("time", seconds), ("spike", counts)):
        shares = amounts / np.maximum(amounts.sum(axis=1, keepdims=True), 1e-300)
        table |= {f"{name}_share_{label}": shares[:, k].round(4) for k, label in enumerate(labels)}
    return with_info(pd.DataFrame(table), spikes)


def with_info(summary: "pd.DataFrame", spikes: SpikeTrains) -> "pd.DataFrame":
    """A row for each unit, followed by the rest of what is known of it."""
    info = spikes.info.round({"observed_s": 6, "refractory_violations": 4}).reset_index(drop=True)
    return summary.join(info.drop(columns=summary.columns, errors="ignore"))


def with_own_rows(spikes: Any, table: "pd.DataFrame") -> "tuple[SpikeTrains, pd.DataFrame]":
    """The spikes, and those rows of a model's table that are on their units."""
    if not {"unit", "start_s", "end_s", "spike_count"} <= set(getattr(table, "columns", ())):
        raise InputError("A summary takes the spikes, and then the table that predict gave.")
    trains = io.read_spikes(spikes)
    # A table read back with pandas has numbers for names such as "6".
    rows = table.assign(unit=table.unit.astype(str))
    return trains, rows[rows.unit.isin(trains.units)]
