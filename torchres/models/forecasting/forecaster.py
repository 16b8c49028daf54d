"""The model that users hold: fit it to a series, then forecast."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from torch import Tensor

from torchres.analysis.measures import r_squared
from torchres.checkpoints.size_guard import require_shapes
from torchres.checks import one_of, whole
from torchres.compiled.thread_limits import single_threaded_blas
from torchres.dynamics.system import System, as_array
from torchres.errors import listed
from torchres.io.recordings import Recordings, Rows
from torchres.models.forecasting.families import family_of
from torchres.models.forecasting.family import Family
from torchres.models.forecasting.fitting import ForecasterFit
from torchres.models.forecasting.free_run import FreeRun
from torchres.models.forecasting.report import SAVED_REPORT, Report
from torchres.models.forecasting.rollout import Rollout, run_in_torch
from torchres.models.forecasting.rule import Rule
from torchres.models.forecasting.starts import require_drive
from torchres.models.forecasting.system import Trained
from torchres.models.forecasting.training_data import TrainingData
from torchres.models.forecasting.validation import FEWEST_ROWS, Validation, spread_starts
from torchres.models.series.model import SeriesModel
from torchres.models.series.scaling import SCALINGS, scaling_of
from torchres.models.series.splits import after
from torchres.models.series.stretches import Stretch, stretches_of
from torchres.signals import Series
from torchres.signals.channels import Channels
from torchres.training.closed_form import fit_in_closed_form
from torchres.training.trainer import Trainer

if TYPE_CHECKING:
    from matplotlib.figure import Figure


logger = logging.getLogger(__name__)

_SCORED_STARTS = 256
# The arguments that go to the family.
_SETTINGS = (
    "delays", "strides", "order", "ridge", "memory", "drive_lags", "drive_memory", "noise",
    "target", "saturate", "refine",
)  # fmt: skip


class Forecaster(SeriesModel):
    """Predicts a series' next row, and is fed its own predictions. By default an NGRC or MNGRC.

    What is left unset is chosen by closed-loop validation on the training data. Give `delays`,
    `order` and `ridge` together and nothing is searched: the rest take their plain values.

    Args:
        delays: Samples of the series in the delay line, the current one included (k).
        strides: Rows between those samples (s). Each stride is one block of monomials.
        order: The highest degree of a monomial (p).
        ridge: The penalty on the weights (γ), not divided by the number of rows.
        memory: Consecutive samples of the series that enter linearly.
        drive_lags: The drive's samples in the monomials; 0 is the predicted row's own.
        drive_memory: Consecutive samples of the drive that enter linearly, from lag 0.
        noise: The spread of the noise added to the scaled series in training.
        target: What the ridge fit predicts: the "increment" or the "next" row.
        saturate: Whether an output is held at an extreme at which it rested in training.
        refine: Whether the free-run error is minimised afterwards, where validation gains by it.
        scaling: To [-1, 1] ("symmetric"), to [0, 1] ("unit"), "standard" or "none".
        max_history: The most rows that a searched model may need to start from.
        seed: Decides the training noise, and an echo state network's weights.
        family: The kind of model: "polynomial", which is the default; "esn"; or a `Family`.
            The settings from `delays` to `refine` are the polynomial's; "esn" takes `ridge` too.

    After `fit`, `settings` holds what was chosen, `report` how it did on validation, and
    `history_rows` how many rows a forecast starts from.
    """

    family: str | Family | None
    rule: Rule
    tail: Tensor
    """The last training rows, with the drive's channels after the series'."""

    def __init__(
        self,
        delays: int | None = None,
        strides: int | Sequence[int] | None = None,
        order: int | None = None,
        ridge: float | None = None,
        *,
        memory: int | None = None,
        drive_lags: int | Sequence[int] | None = None,
        drive_memory: int | None = None,
        noise: float | None = None,
        target: str | None = None,
        saturate: bool | None = None,
        refine: bool | None = None,
        scaling: str = "symmetric",
        max_history: int = 50,
        seed: int = 0,
        family: str | Family | None = None,
    ) -> None:
        super().__init__("tail")
        given = locals()
        # Past torch's own assignment, which would take as long as a small fit's arithmetic.
        vars(self).update({name: given[name] for name in (*_SETTINGS, "family")})
        self.scaling, self.max_history, self.seed = scaling, max_history, seed
        self.report: Report | None = None
        self._rows = 0
        self._check_arguments()

    def fit(self, series: Any, drive: Any = None, *, trainer: Trainer | None = None) -> Self:
        """Learn from (time, channels), a batch, or a list of recordings; forget any earlier fit.

        Row t of `drive` belongs to the same instant as row t of `series`. With a `trainer`, the
        same fit runs under Lightning, on all of its processes.
        """
        fit_in_closed_form(self, self._job(series, drive), trainer)
        return self

    def update(self, series: Any, drive: Any = None) -> Self:
        """Learn from further recordings too, with the settings and the scaling of the first fit.

        Rows that are too few to fill a history of their own go on from the last rows learned.
        """
        if not self.targets:
            return self.fit(series, drive)
        history, report = self.history_rows, self.report
        stretches = self._known_stretches(series, drive)
        if len(stretches) == 1 and len(stretches[0][0]) <= history:
            # Too few rows to stand alone are those that came next.
            earlier = np.hsplit(as_array(self.tail), [len(self.targets)])
            stretches = [tuple(map(np.vstack, zip(earlier, stretches[0], strict=False)))]
        data = TrainingData(stretches, self._scaling, int(self.seed), self.offset.device)
        data.require_history(history)
        with single_threaded_blas():
            rule, data = self._family().updated(self.rule, data, report), data.widened()
            if report and data.longest >= FEWEST_ROWS * history:
                stable = Validation(data, history, history).is_stable(rule, thorough=True)
                report = replace(report, stable=stable)
        self._keep(rule, report, data, self._rows + data.rows)
        return self

    def validate(self, series: Any, drive: Any = None) -> float:
        """The best closed-loop error that these settings reach on held-out stretches.

        It is in standard deviations, averaged over short and long horizons, and at most 1. An
        unstable model scores 1. The model itself is left as it is.
        """
        job = self._job(series, drive)
        with single_threaded_blas():
            best = job.family.search(job.validation)[0]
        return min(float(np.exp(best.score)), 1.0) if best.stable else 1.0

    @overload
    def forecast(
        self, history: Series | np.ndarray, steps: int, drive: Any = ..., on_divergence: str = ...
    ) -> np.ndarray: ...
    @overload
    def forecast(
        self, history: Tensor, steps: int, drive: Any = ..., on_divergence: str = ...
    ) -> Tensor: ...
    @overload
    def forecast(
        self, history: object, steps: int, drive: Any = ..., on_divergence: str = ...
    ) -> Rows: ...
    def forecast(
        self, history: object, steps: int, drive: Any = None, on_divergence: str = "raise"
    ) -> Rows:
        """The `steps` rows that follow `history`, in its form: one series, a batch or a list.

        A DataFrame gives a DataFrame, whose time index goes on.
        `drive` has `len(history) + steps` rows; a number stands for a constant one. A forecast that
        blows up raises `DivergenceError`, or with `on_divergence="nan"` turns to NaN from there.
        Tensors that require gradients get them.
        """
        strict = one_of("on_divergence", on_divergence, ("raise", "nan")) == "raise"
        return self._rollout.forecast(history, steps, drive, strict, self.offset)

    def forward(self, history: Tensor, steps: int, drive: Tensor | None = None) -> Tensor:
        """As `forecast` for (..., time, channels), in torch alone, differentiable, and unchecked."""
        self._require_fit()
        return run_in_torch(self.rule, self.offset, self.scale, history, steps, drive)

    def score(self, series: Any, drive: Any = None, steps: int = 20) -> float:
        """R² of forecasts of `steps` rows from all along `series`; minus infinity if one diverges."""
        span, steps = self.history_rows, whole("steps", steps)
        stretches = self._known_stretches(series, drive)
        data = TrainingData(stretches, self._scaling, 0, self.offset.device)
        data.require_history(span)
        steps = min(steps, data.longest - span)
        starts = spread_starts(after(data.whole, span), steps, _SCORED_STARTS)
        history, ahead, truth = data.windows(starts, span, steps)
        rows, peak = self.rule.run(history, ahead)
        return r_squared(rows, truth) if peak.max() < 1e100 else -np.inf

    def plot(
        self, history: Any = None, steps: int = 200, drive: Any = None, truth: Any = None
    ) -> "Figure":
        """The forecast from one `history`, or from the end of training, over any `truth` of it."""
        if history is None:
            rows, held = np.hsplit(self._rollout.trained.tail, [len(self.targets)])
            history = Series(rows, self.targets.names, self.targets.step, self.targets.units)
            if drive is None and self.inputs:
                drive = held[-1:].repeat(len(rows) + whole("steps", steps), 0)
        known = self.targets.pick(Recordings.of(history, "The history").first)
        if not isinstance(drive, Real | None):
            drive = Recordings.of(drive, "The drive", self.inputs).first
        run = FreeRun(self, known, drive, len(known), steps, on_divergence="nan")
        if truth is not None:
            true = Recordings.of(truth, "The truth", Channels.of(known)).first.values[:steps]
            run.true[: len(true)] = true
        return run.plot("Forecast")

    def as_system(self) -> System:
        """This model as a map for `torchres.analysis`, whose parameter is the drive."""
        return self._rollout.rule.as_system(self._rollout.trained)

    @property
    def settings(self) -> Any:
        """What the fit chose, in a dataclass of the family's own."""
        return self._rollout.rule.settings

    @property
    def history_rows(self) -> int:
        return self._rollout.span

    @property
    def weight(self) -> Tensor:
        """The readout's parameter, (features, channels)."""
        return self._rollout.rule.get_parameter("readout.weight")

    def summary(self) -> str:
        """What was chosen, and how far ahead it held on validation."""
        features = self._rollout.weight_count // len(self.targets)
        chosen = f"Forecaster({self.settings}) has {features:,} features."
        return f"{chosen} {self.report.in_words(self.targets.step)}" if self.report else chosen

    def extra_repr(self) -> str:
        return str(self.settings) if self.targets else "not fitted"

    def get_extra_state(self) -> dict[str, Any]:
        return (channels := super().get_extra_state()) and channels | {
            "settings": self._family().saved_settings.write(self.settings),
            "report": self.report and SAVED_REPORT.write(self.report),
            "rows": self._rows,
        }

    def set_extra_state(self, state: dict[str, Any]) -> None:
        super().set_extra_state(state)
        if state:
            family = self._family()
            settings = family.saved_settings.read(state["settings"])
            require_shapes(self, tail=(settings.history, len(self.targets) + len(self.inputs)))
            rule = family.rule(settings, len(self.targets), len(self.inputs))
            self._adopt(rule, state["report"] and SAVED_REPORT.read(state["report"]), state["rows"])

    def _check_arguments(self) -> Family:
        one_of("scaling", self.scaling, SCALINGS)
        whole("max_history", self.max_history, 1)
        whole("seed", self.seed, 0)
        return self._family()

    def _family(self) -> Family:
        given = {name: value for name in _SETTINGS if (value := getattr(self, name)) is not None}
        return family_of(self.family or "polynomial", given)

    @cached_property
    def _rollout(self) -> Rollout:
        trained = Trained(self.targets, self.inputs, self._scaling, as_array(self.tail), self._rows)
        return Rollout(self.rule, trained)

    def _known_stretches(self, series: Any, drive: Any) -> list[Stretch]:
        require_drive(drive, self.inputs)
        recordings = Recordings.of(series, "The series", self.targets)
        return stretches_of(recordings, _drives(drive, recordings, self.inputs))

    def _job(self, series: Any, drive: Any) -> ForecasterFit:
        """The steps of `fit`. The model changes only at the last."""
        family, recordings = self._check_arguments(), Recordings.of(series)
        drives = _drives(drive, recordings)
        stretches = stretches_of(recordings, drives)
        scaling = scaling_of(stretches, self.scaling)
        data = TrainingData(stretches, scaling, int(self.seed), self.offset.device)
        if drives and (flat := np.ptp(scaling.extremes[:, data.outputs :], axis=0) == 0).any():
            names = listed(np.array(drives.first.names)[flat].tolist())
            logger.warning(f"The drive {names} never varies, so the model cannot learn its effect.")

        def keep(rule: Rule, report: Report | None) -> None:
            self.targets = Channels.of(recordings.first)
            self.inputs = Channels.of(drives.first) if drives else Channels()
            self._keep(rule, report, data, data.rows)

        return ForecasterFit(family, data, int(self.max_history), keep)

    def _keep(self, rule: Rule, report: Report | None, data: TrainingData, rows: int) -> None:
        history = rule.settings.history
        last = next(own for own in reversed(data.stretches) if len(own[0]) > history)
        self._remember(**data.scaling._asdict(), tail=np.hstack([own[-history:] for own in last]))
        self._adopt(rule, report, rows)
        if report:
            logger.log(logging.INFO if report.stable else logging.WARNING, self.summary())

    def _adopt(self, rule: Rule, report: Report | None, rows: int) -> None:
        vars(self).pop("_rollout", None)
        self.rule = (rule if self.offset.is_cpu else rule.to(self.offset.device)).requires_grad_()
        self.report, self._rows = report, rows


def _drives(drive: Any, series: Recordings, known: Channels | None = None) -> Recordings | None:
    if isinstance(drive, Real):
        width = len(known) if known else 1
        drive = [np.full((len(own), width), float(drive)) for own in series.series]
    return None if drive is None else Recordings.of(drive, "The drive", known)
