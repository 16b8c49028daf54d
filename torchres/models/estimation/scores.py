"""An estimate beside the truth: its error over the rows that have one."""

import numpy as np

from torchres.analysis.measures import nrmse, rmse


def errors_of(estimate: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """One channel's `rmse` and `nrmse`. With no row to compare, there are none."""
    known = np.isfinite(estimate + truth)
    if not known.any():
        return {}
    pair = estimate[known], truth[known]
    return {"rmse": rmse(*pair), "nrmse": nrmse(*pair)}
