"""What an Axion spike list says beside its spikes: each electrode's well, and its span."""

import logging
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from torchres.io.table import Table

logger = logging.getLogger(__name__)

_AXION_SECTION = re.compile(
    r"(?i)Actual File Section Run\W+([\d.dhms ]+) to ([\d.dhms]+(?: ?\d[\d.]*[hms])*)"
)
_AXION_ELECTRODE = re.compile(r"([A-Z]\d\d?)_\d\d")


def axion_wells(units: Sequence[str]) -> list[str] | None:
    """Each electrode's well, if they are named as Axion names them."""
    found = [_AXION_ELECTRODE.fullmatch(unit) for unit in units]
    return [own[1] for own in found if own] if all(found) else None


def axion_span(table: Table, times: np.ndarray, wells: int) -> tuple[float | None, float | None]:
    """The section of the recording that the export says it covers."""
    found = _AXION_SECTION.search("\n".join(table.top[:100]))
    if not found or not len(times):
        return None, None
    start, end = (pd.Timedelta(text.replace("d", "D")).total_seconds() for text in found.groups())
    start, end = (start, end) if times.min() >= start else (0, end - start)
    if times.min() < start or times.max() > end + 1:
        return None, None
    # Wells are separate cultures, which do not all fall silent at one instant.
    if wells > 2 and end - times.max() > 100 * np.diff(np.sort(times), prepend=start).max():
        logger.warning(
            f"{table.source} says that it runs to {end:g} s, but all its wells stop at "
            f"{times.max():g} s. It is taken to have been cut short there; span= overrides that."
        )
        return start, None
    return start, max(end, times.max())
