"""Ridge regression with each row left out in turn, from one factorisation."""

from collections.abc import Iterable, Iterator

import numpy as np


def leave_one_out_path(
    features: np.ndarray, targets: np.ndarray, ridges_per_row: Iterable[float]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each ridge, the weights, and each row's error under a fit to the other rows."""
    powers, axes = np.linalg.eigh(features.T @ features)
    rotated = features @ axes
    overlaps, squares = rotated.T @ targets, rotated**2
    for ridge in ridges_per_row:
        shrink = 1 / (powers[:, None] + ridge * len(features))
        errors = (targets - rotated @ (shrink * overlaps)) / (1 - squares @ shrink)
        yield axes @ (shrink * overlaps), errors
