"""The delay lines that the search starts from, and those one change away from any other."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from torchres.analysis.measures import memory_time
from torchres.models.forecasting.validation import Validation

from .settings import Settings
from .trials import Fit

Changes = Iterable[dict[str, Any]]


def plain_lines(validation: Validation, given: Mapping[str, Any]) -> list[Settings]:
    """No delays, with the drive acting on the next row or on its own; saturating or not."""
    data = validation.data
    drives = [((1,), 2), ((0,), 2)] if data.drives else [((), 0)]
    lines = [
        Settings(drive_lags=lags, drive_memory=rows, saturate=saturate)
        for saturate in sorted({False, bool(np.isfinite(data.bounds).any())})
        for lags, rows in drives
    ]
    return [replace(line, **given) for line in lines]


def starting_points(
    plain: Settings, validation: Validation, given: Mapping[str, Any]
) -> Iterator[Settings]:
    """Delay lines that filter noise, or unfold a state that is only partly measured."""
    driven = validation.data.drives > 0
    longest = min(32, validation.history, 2 + 90 // validation.data.outputs)
    memory = {"memory": min(12, longest), "drive_memory": min(12, longest) * driven}
    stride = max(1, min(_memory_time(validation), (validation.history - 1) // 3))
    changes: list[dict[str, Any]] = [
        {"memory": longest, "drive_memory": longest * driven},
        {"delays": 2},
        {"delays": 2, **memory},
        {"delays": 3, "drive_lags": (0, 1, 2) * driven, **memory},
        {"delays": 3, "strides": (stride,), **memory},
    ]
    if validation.data.outputs < 3:
        changes += [{"delays": 4}, {"delays": 6}, {"delays": 4, "strides": (stride,), **memory}]
    return _allowed(plain, changes, validation, given)


def neighbours(leader: Fit, validation: Validation, given: Mapping[str, Any]) -> Iterator[Settings]:
    """The changes that most often help come first."""
    line = leader.settings
    longest, stride = validation.history, line.strides[-1]
    changes: list[dict[str, Any]] = [
        {"memory": min(max(2 * line.memory, 2 * line.delays, 4), longest)},
        {"delays": line.delays + 1 + line.delays // 6},
        {"delays": max(1, line.delays - 1)},
    ]
    if validation.data.drives:
        changes += _drive_changes(line, longest, _strongest_drive_lag(leader, validation))
    if line.delays > 1:
        strides = [
            (stride + 1 + stride // 2,),
            (max(1, stride * 2 // 3),),
            (line.strides[0], 2 * stride),
        ]
        changes += [{"strides": own} for own in strides]
    changes += [
        {"memory": line.memory // 2 * (line.memory // 2 > line.delays)},
        {"noise": line.noise * 4 or 1e-3},
        {"noise": line.noise / 10 * (line.noise > 2e-6)},
        {"target": "next" if line.target == "increment" else "increment"},
        {"saturate": not line.saturate and bool(np.isfinite(validation.data.bounds).any())},
    ]
    return _allowed(line, changes, validation, given)


def _drive_changes(line: Settings, longest: int, strongest: int) -> Changes:
    lags = line.drive_lags or (1,)
    yield {"drive_memory": min(max(2 * line.drive_memory, 6), longest + 1)}
    yield {"drive_lags": lags if strongest in lags else (strongest,)}
    yield {"drive_lags": (*lags, lags[-1] + 1)}
    yield {"drive_lags": (*lags, 2 * lags[-1] + 2)}
    yield {"drive_lags": tuple(sorted({max(0, lags[0] - 1), *lags}))}
    yield {"drive_lags": lags[:-1]}
    yield {"drive_lags": lags[1:]}
    yield {"drive_lags": tuple(lag + 1 for lag in lags)}
    yield {"drive_memory": max(2, line.drive_memory // 2)}


def _strongest_drive_lag(leader: Fit, validation: Validation) -> int:
    """A system with a dead time shows it in the linear weights."""
    table, weights = leader.loops[0].table, leader.loops[0].weights
    linear = (table.degree == 1) & (table.channel >= validation.data.outputs)
    return int(table.lag[np.argmax(np.abs(weights).sum(1) * linear)])


def _allowed(
    line: Settings, changes: Changes, validation: Validation, given: Mapping[str, Any]
) -> Iterator[Settings]:
    for change in changes:
        changed = replace(line, **(change | dict(given)))
        if changed.delays == 1 and "strides" not in given:
            changed = replace(changed, strides=(1,))
        if changed.history <= validation.history:
            yield changed


def _memory_time(validation: Validation) -> int:
    data = validation.data
    longest = max((p for fold in validation.folds for p in fold), key=lambda p: p.rows)
    return memory_time(data.targets(longest) / validation.spread)
