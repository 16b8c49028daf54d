"""Channels that were not measured, estimated from those that were."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
import torch
from torch import Tensor

from torchres.analysis.measures import r_squared
from torchres.compiled import wants_gradients
from torchres.errors import InputError
from torchres.io.recordings import Recordings, Rows
from torchres.models.estimation.fitting import EstimatorFit
from torchres.models.estimation.pipeline import Pipeline
from torchres.models.estimation.settings import EstimatorSettings
from torchres.models.series.model import SeriesModel
from torchres.models.series.scaling import Scaling
from torchres.models.series.stretches import stretches_of
from torchres.nn.reservoir import Reservoir
from torchres.signals import Series
from torchres.signals.channels import Channels
from torchres.training.closed_form import fit_in_closed_form
from torchres.training.trainer import Trainer

if TYPE_CHECKING:
    from matplotlib.figure import Figure


logger = logging.getLogger(__name__)

# A value this share of the training range beyond it is worth a warning.
_FAR_OUTSIDE = 0.5


class StateEstimator(SeriesModel):
    """Estimates hidden channels from observed ones, row by row.

    Whatever is left as None, and the `method` if it is "auto", is chosen by cross-validation over
    stretches of the training data.

    Args:
        method: "mngrc", a ridge readout of polynomials of a window; "xgboost"; or "dual", in
            which XGBoost's estimate joins the observed channels as the input of an MNGRC.
        look_ahead: How many later rows an estimate may use. At 0 it is causal, and at -1 it is a
            prediction one row ahead.
        delays: The samples in each delay line (k), the current one included.
        strides: The rows between those samples (s), one stride for each block.
        order: The highest degree of the monomials (p).
        ridge: The readout's penalty (γ), on channels scaled by `scaling`.
        max_history: How many earlier rows the search may give the first stage.
        trees_on: What XGBoost works on: MNGRC's "residual", the "delays" alone, or MNGRC's
            "features".
        trees: The rounds of boosting, each a tree of `depth` levels for each hidden channel.
        through: The hidden channels, by name or number, that the dual path's trees estimate.
            All of them, unless given.
        scaling: "symmetric" is [-1, 1], and "unit" the paper's [0, 1]; or "standard" or "none".
        seed: Of the columns that each split of a tree may choose from, and of "esn".
        reservoir: What takes the MNGRC's place in the first stage: "esn", whose settings are
            searched, or any `torchres.nn.Reservoir`, which is given the scaled inputs.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        look_ahead: int = 0,
        delays: int | None = None,
        strides: Sequence[int] | None = None,
        order: int | None = None,
        ridge: float | None = None,
        max_history: int = 256,
        trees_on: str = "residual",
        trees: int | None = None,
        depth: int = 6,
        through: Sequence[str | int] | None = None,
        scaling: str = "symmetric",
        seed: int = 0,
        reservoir: str | Reservoir | None = None,
    ) -> None:
        super().__init__()
        self.method, self.look_ahead, self.delays, self.strides = (
            method,
            look_ahead,
            delays,
            strides,
        )
        self.order, self.ridge, self.max_history, self.trees_on = (
            order,
            ridge,
            max_history,
            trees_on,
        )
        self.trees, self.depth, self.through, self.scaling, self.seed = (
            trees,
            depth,
            through,
            scaling,
            seed,
        )
        self.reservoir, self.pipeline = reservoir, Pipeline()
        self._validation: dict[str, dict[str, float]] = {}
        self._is_flat, self._ahead = False, self._check_arguments().look_ahead

    def fit(self, observed: Any, hidden: Any, *, trainer: Trainer | None = None) -> Self:
        """Learn from series that match row for row: arrays, tensors or tables, or lists of them.

        With a `trainer`, the same fit runs under Lightning, on all of its processes.
        """
        given, inputs = self._check_arguments(), Recordings.of(observed, "The observed series")
        targets = Recordings.of(hidden, "The hidden series")
        stretches, names = stretches_of(targets, inputs), targets.first.names
        through = sorted({targets.first.position(str(name)) for name in given.through or names})

        def keep(pipeline: Pipeline, scaling: Scaling, errors: dict[str, dict[int, float]]) -> None:
            self.inputs, self.targets = Channels.of(inputs.first), Channels.of(targets.first)
            self._remember(**scaling._asdict())
            self.pipeline = pipeline.to(self.offset.device)
            self._is_flat, self._ahead = targets.is_flat, given.look_ahead
            self._validation = {
                m: {names[k]: e for k, e in own.items()} for m, own in errors.items()
            }
            logger.info(self.summary())

        fit_in_closed_form(self, EstimatorFit(given, stretches, through, keep), trainer)
        return self

    @overload
    def predict(self, observed: Series | np.ndarray) -> np.ndarray: ...
    @overload
    def predict(self, observed: Tensor) -> Tensor: ...
    @overload
    def predict(self, observed: object) -> Rows: ...
    def predict(self, observed: object) -> Rows:
        """A row of hidden channels for each row of `observed`, in the same form.

        The first `warmup` and the last `look_ahead` rows, of each recording and on each side of a
        gap, are NaN. A DataFrame gives a DataFrame on the same index.
        """
        self._require_fit()
        recordings = Recordings.of(observed, "The observed series", self.inputs)
        recordings.require_finite()
        estimates = [self._estimate(series) for series in recordings.series]
        return recordings.in_same_form(
            [e[:, 0] if self._is_flat else e for e in estimates], self._columns
        )

    def score(self, observed: Any, hidden: Any) -> float:
        """R² over the rows that have an estimate, as a mean over the hidden channels."""
        pairs = [np.hstack(own[1:]) for own in self._beside_truth(observed, hidden)]
        rows = np.vstack(pairs)
        return r_squared(*np.hsplit(rows[np.isfinite(rows).all(1)], 2))

    def plot(self, observed: Any, hidden: Any = None, title: str = "") -> "Figure":
        """The estimate for one recording, over the `hidden` truth if that is given."""
        from torchres.plots.series import plot_estimate

        series, estimate, truth = self._beside_truth(observed, hidden)[0]
        return plot_estimate(estimate, truth, series, self.targets, title)

    def _beside_truth(self, observed: Any, hidden: Any) -> list[tuple[Series, np.ndarray, Any]]:
        """Each recording, its estimate, and the truth."""
        self._require_fit()
        inputs = Recordings.of(observed, "The observed series", self.inputs)
        truths: list[Any] = [None] * len(inputs.series)
        if hidden is not None:
            targets = Recordings.of(hidden, "The hidden series", self.targets)
            stretches_of(targets, inputs)
            truths = [own.values for own in targets.series]
        return list(zip(inputs.series, map(self._estimate, inputs.series), truths, strict=True))

    def forward(self, observed: Tensor) -> Tensor:
        """`predict` for (..., time, inputs) in torch, with gradients. Trees have none to give."""
        if self.pipeline.method != "mngrc" or self.pipeline.first is None:
            if self.targets and wants_gradients(observed):
                raise InputError(
                    "This estimator has trees, which give no gradient. Fit one with "
                    'method="mngrc", or detach the input.'
                )
            return self.predict(observed)
        offset, scale, split = self.offset, self.scale, len(self.targets)
        used = observed[..., : observed.shape[-2] + min(self._ahead, 0), :]
        estimate = self.pipeline.first((used - offset[split:]) / scale[split:])
        margins = (0, 0, self.warmup, max(self._ahead, 0))
        estimate = estimate * scale[:split] + offset[:split]
        return torch.nn.functional.pad(estimate, margins, value=torch.nan)

    @property
    def warmup(self) -> int:
        """The rows at the start of a recording that have too little history for an estimate."""
        return self.pipeline.warmup - self._ahead

    @property
    def validation_rmse(self) -> dict[str, float]:
        """Each hidden channel's error, in its own units, on training rows that were held out."""
        self._require_fit()
        return self._validation[self.pipeline.method]

    def summary(self) -> str:
        """What was chosen, and how each method that was tried did on validation."""
        self._require_fit()
        lines = [f"Method {self.pipeline.method}: {self.pipeline}."]
        for method, errors in self._validation.items():
            each = ", ".join(f"{name}: {error:.3g}" for name, error in errors.items())
            lines.append(f"  Validation RMSE of {method} ({each})")
        if len(self._validation) > 1:
            lines.append(
                "  The choice also weighs each one's size, and its error on unseen states."
            )
        margins = f"the first {self.warmup} and the last {max(self._ahead, 0)}"
        return "\n".join([*lines, f"  Rows without an estimate: {margins}."])

    def get_extra_state(self) -> dict[str, Any]:
        return (channels := super().get_extra_state()) and channels | {
            "flat": self._is_flat,
            "validation": self._validation,
            "pipeline": self.pipeline.described(),
        }

    def set_extra_state(self, state: dict[str, Any]) -> None:
        super().set_extra_state(state)
        if state:
            self._is_flat, self._validation = state["flat"], state["validation"]
            self.pipeline = Pipeline.rebuilt(state["pipeline"], [type(self.reservoir)]).to(
                self.offset.device
            )

    def _check_arguments(self) -> EstimatorSettings:
        return EstimatorSettings(**self.get_params())

    @property
    def _columns(self) -> Sequence[Any]:
        """Targets that had no names are numbered."""
        numbers = range(len(self.targets))
        return numbers if self.targets.names == tuple(map(str, numbers)) else self.targets.names

    def _estimate(self, series: Series) -> np.ndarray:
        split, ahead = len(self.targets), max(self._ahead, 0)
        needed = (warmup := self.warmup) + ahead + 1
        edges = series.spans
        stretches = [(start, stop) for start, stop in edges if stop - start >= needed]
        if not stretches:
            raise InputError(
                f"An estimate needs {needed} consecutive rows, but the series has {len(series)}"
                + (", cut by gaps." if edges != [(0, len(series))] else ".")
            )
        offset, scale, trained = self._scaling
        # Channel by channel, since NumPy is slow along a short last axis.
        parts = [series.values[a : b + min(self._ahead, 0)].T.copy() for a, b in stretches]
        seen = np.array([(own.min(1), own.max(1)) for own in parts])
        self._warn_outside(np.array([seen[:, 0].min(0), seen[:, 1].max(0)]), trained[:, split:])
        estimate = np.full((len(series), len(self.targets)), np.nan)
        for (start, stop), columns in zip(stretches, parts, strict=True):
            columns -= offset[split:, None]
            columns /= scale[split:, None]
            scaled = self.pipeline.estimate(columns.T)
            rows = estimate[start + warmup : stop - ahead]
            np.multiply(scaled, scale[:split], out=rows)
            rows += offset[:split]
        return estimate

    def _warn_outside(self, seen: np.ndarray, trained: np.ndarray) -> None:
        limits = zip(self.inputs.names, *seen.tolist(), *trained.tolist(), strict=True)
        for name, low, high, lowest, highest in limits:
            margin = _FAR_OUTSIDE * (highest - lowest)
            if low < lowest - margin or high > highest + margin:
                logger.warning(
                    f"Channel {name!r} spans {low:.4g} to {high:.4g}, but {lowest:.4g} to "
                    f"{highest:.4g} in training. Estimates that far outside are extrapolated."
                )
