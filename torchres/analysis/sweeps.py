"""Where behaviour changes: bifurcation diagrams over one parameter, and regime maps over two."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from torchres.analysis.ensemble import Ensemble, Length, affordable_steps, one_system
from torchres.analysis.regimes import LONGEST_PERIOD, TOLERANCE, judge
from torchres.analysis.sampling import collect
from torchres.checks import positive, whole
from torchres.dynamics.system import System, SystemLike, as_array
from torchres.errors import InputError
from torchres.progress import progress

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class RegimeMap:
    """The regime in each cell of a grid, whose array axes follow the order of `axes`.

    Attributes:
        axes: Each swept parameter's values.
        regimes: Names from `REGIMES`. A cell whose orbit is unbounded is "diverged".
        periods: Peaks in one cycle, or 0 where there is none.
        exponents: The largest Lyapunov exponent, or NaN where the orbit diverged.
    """

    axes: dict[str, np.ndarray]
    regimes: np.ndarray
    periods: np.ndarray
    exponents: np.ndarray

    def to_frame(self) -> "pd.DataFrame":
        """One row for each cell."""
        import pandas as pd

        return pd.DataFrame(_cells(self.axes)).assign(
            regime=self.regimes.ravel(),
            period=pd.Series(self.periods.ravel(), dtype="Int64").replace(0, pd.NA),
            exponent=self.exponents.ravel(),
        )


@dataclass(frozen=True)
class BifurcationDiagram:
    """The peaks of `variable` at each of the parameter's `values`.

    Attributes:
        peaks: (values, count), padded with NaN. A steady cell holds its one resting value.
        diverged: Whether each cell's orbit is unbounded. Such a cell has no peaks.
        regimes: Each cell's regime and exponent, unless they were not asked for.
        is_continuous: False for a map, whose successive values stand in for peaks.
    """

    parameter: str
    values: np.ndarray
    variable: str
    peaks: np.ndarray
    diverged: np.ndarray
    regimes: RegimeMap | None
    is_continuous: bool

    @property
    def points(self) -> np.ndarray:
        """Rows of (parameter, peak)."""
        cells, columns = np.nonzero(~np.isnan(self.peaks))
        return np.column_stack([self.values[cells], self.peaks[cells, columns]])


def bifurcation_diagram(
    system: SystemLike,
    parameter: str,
    values: Any,
    variable: str | None = None,
    *,
    count: int = 128,
    classify: bool = True,
    duration: float | None = None,
    transient: float | None = None,
    dt: float | None = None,
) -> BifurcationDiagram:
    """`count` peaks at each value of one parameter. For a Forecaster, that is its drive.

    Every cell starts from the system's start and runs for `transient`. With `classify`, its largest
    exponent is then measured over `duration`, and its regime named as by `classify_regime`. Both
    times default to 100,000 steps for a flow, and fewer for a map.
    """
    sweep = _Sweep(one_system(system, "bifurcation_diagram"), {parameter: values}, variable)
    count = whole("count", count, 3)
    if classify:
        regimes, peaks = sweep.classified(count, duration, transient, dt)
        diverged = regimes.regimes == "diverged"
    else:
        found = [collect(part, sweep.variable, count) for part in sweep.parts(transient, dt)]
        regimes, peaks = None, np.concatenate([part.shown(part.at_rest) for part in found])
        diverged = np.isnan(peaks[:, 0])
    values = sweep.axes[parameter]
    return BifurcationDiagram(
        parameter, values, sweep.variable, peaks, diverged, regimes, sweep.system.is_continuous
    )


def regime_map(
    system: SystemLike,
    axes: Mapping[str, Any],
    variable: str | None = None,
    *,
    longest: int = LONGEST_PERIOD,
    tolerance: float = TOLERANCE,
    duration: float | None = None,
    transient: float | None = None,
    dt: float | None = None,
) -> RegimeMap:
    """`classify_regime` in every cell of a grid such as `{"rho": [...], "sigma": [...]}`.

    `duration` and `transient` each default to 100,000 steps for a flow, and fewer for a map.
    """
    sweep = _Sweep(one_system(system, "regime_map"), axes, variable)
    limits = whole("longest", longest), positive("tolerance", tolerance)
    return sweep.classified(3 * limits[0], duration, transient, dt, *limits)[0]


class _Sweep:
    def __init__(self, system: System, axes: Mapping[str, Any], variable: str | None) -> None:
        self.axes = {name: np.atleast_1d(as_array(values)) for name, values in axes.items()}
        self.shape = tuple(len(values) for values in self.axes.values())
        if not self.axes or np.prod(self.shape, dtype=float) > MOST_CELLS:
            raise InputError(f"A sweep has from 1 to {MOST_CELLS:,} cells, not {self.shape}.")
        for name, values in self.axes.items():
            system.with_parameters(**{name: values})
        self.system = system.with_parameters(**_cells(self.axes))
        self.variable = variable or system.variable
        self.steps = (
            max(affordable_steps(system) // 20, 20_000)
            if system.is_continuous
            else max(affordable_steps(system) // 50, 2000)
        )

    def parts(self, transient: float | None, dt: float | None) -> Iterator[Ensemble]:
        """The cells past their transient, few enough at a time for progress to show."""
        starts, parameters = self.system.members()
        size = 64 if self.system.constants else 512
        for first in progress(range(0, len(starts), size), "Sweeping"):
            part = slice(first, first + size)
            ensemble = Ensemble(self.system.with_members(starts[part], parameters[part]), dt)
            ensemble.skip(Length(transient, self.steps))
            yield ensemble

    def classified(
        self,
        count: int,
        duration: float | None,
        transient: float | None,
        dt: float | None,
        *limits: Any,
    ) -> tuple[RegimeMap, np.ndarray]:
        """The regimes, and the peaks of each cell."""
        length, parts = Length(duration, self.steps), self.parts(transient, dt)
        columns = [judge(part, self.variable, length, count, *limits) for part in parts]
        *grids, peaks = map(np.concatenate, zip(*columns, strict=True))
        return RegimeMap(self.axes, *(grid.reshape(self.shape) for grid in grids)), peaks


def _cells(axes: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    grids = np.meshgrid(*axes.values(), indexing="ij")
    return {name: grid.ravel() for name, grid in zip(axes, grids, strict=True)}
