"""A run: the folder, metrics and TensorBoard log that a study reports into."""

import json
import os
import shlex
import sys
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from torchres.atomic import replacing
from torchres.checkpoints.files import LAST
from torchres.errors import InputError
from torchres.runs.record import RunRecord
from torchres.runs.results import Results
from torchres.training.trainer import EVENTS_SUFFIX, Trainer

if TYPE_CHECKING:
    from torch.utils.tensorboard import SummaryWriter


class Run(Results):
    """What a study is given: its seed and device, a trainer, and places for its results.

    `table` writes `tables/<name>.csv`. `figure` writes `figures/<name>.png`, also to TensorBoard.
    """

    def __init__(
        self, record: RunRecord, seed: int, trainer: Mapping[str, Any], resumed: Path | None = None
    ) -> None:
        self._record, self.seed = record, seed
        self.folder = folder = record.folder
        last = resumed and resumed / LAST
        self.trainer = Trainer(
            dict(trainer), seed, folder, resume_from=last if last and last.exists() else None
        )
        """For a model's `fit`. Its settings are the config's `trainer` node."""
        self.device = _device(trainer.get("accelerator", "cpu"))
        self.metrics: dict[str, float] = {}
        self.suggestions: list[str] = []

    @cached_property
    def tensorboard(self) -> "SummaryWriter":
        from torch.utils.tensorboard import SummaryWriter

        return SummaryWriter(str(self.folder), filename_suffix=EVENTS_SUFFIX)

    def fit(self, module: Any, data: Any = None, *, name: str | None = None, **options: Any) -> Any:
        """`Trainer.fit` for a LightningModule. A study gives each of its side models a `name`."""
        return self.trainer.aside(name).fit(module, data, **options)

    def train(self, model: Any, **arguments: Any) -> None:
        """Call a spike model's `fit` with this run's device, seed, epochs and trainer."""
        epochs = self.trainer.settings["max_epochs"]
        model.to(self.device).fit(seed=self.seed, trainer=self.trainer, epochs=epochs, **arguments)

    def record(self, metrics: Any = (), pattern: str = "{}", /, **more: Any) -> None:
        """Add numbers to `metrics.json`, each under `pattern` with its key in place of the last `{}`.

        One that is not finite is recorded too, as NaN or Infinity.
        """
        for key, value in dict(metrics, **more).items():
            name = str(key).join(pattern.rsplit("{}", 1))
            number = value if isinstance(value, int) else float(value)
            self.metrics[name] = number + 0  # Turns a bool into 0 or 1.
        with replacing(self.folder / "metrics.json") as draft:
            draft.write_text(json.dumps(self.metrics, indent=2) + "\n")

    def _path(self, name: str, is_figure: bool) -> Path:
        return self._record.claim(f"figures/{name}.png" if is_figure else f"tables/{name}.csv")

    def _wrote(self, path: Path, content: Any) -> None:
        if content.ndim == 3:
            self.tensorboard.add_image(f"figures/{path.stem}", content, dataformats="HWC")

    def log_results(self, hyperparameters: dict[str, Any]) -> None:
        """As TensorBoard's `add_hparams`, which would write a file that is not marked as ours."""
        from torch.utils.tensorboard.summary import hparams

        # In one group, or these single points would bury the training curves.
        results = {f"results/{name}": value for name, value in self.metrics.items()}
        for summary in hparams(hyperparameters, results):
            self.tensorboard._get_file_writer().add_summary(summary)
        for name, value in results.items():
            self.tensorboard.add_scalar(name, value)

    def curve(self, name: str, values: Iterable[float]) -> None:
        """Show `values` against their position in TensorBoard."""
        for step, value in enumerate(values):
            self.tensorboard.add_scalar(name, value, step)

    def suggest(self, command: str, model: torch.nn.Module | None = None) -> None:
        """Add a next step to the summary, such as "predict checkpoint={run} input=FILE".

        `{run}` becomes this run's folder, and the first word the command as the user started it.
        A checkpoint imports no code, so the user's own classes in `model` are added as `classes=`.
        """
        if model is not None and (classes := own_classes(model)):
            command += " " + shlex.quote(f"classes=[{','.join(classes)}]")
        name, _, arguments = command.partition(" ")
        name = as_started(name) if name in ("train", "predict", "analyze") else name
        self.suggestions.append(
            f"{name} {arguments}".replace("{run}", shlex.quote(str(self.folder)))
        )


def as_started(command: str) -> str:
    """One of the three commands, in the form in which the user started this one."""
    script = Path(sys.argv[0]).with_name(f"{command}.py") if sys.argv[0].endswith(".py") else None
    return f"python {script}" if script and script.exists() else f"torchres {command}"


def own_classes(model: torch.nn.Module) -> list[str]:
    """The parts of `model` whose classes are the user's own, each as `module.Class`."""
    names = {f"{type(part).__module__}.{type(part).__name__}" for part in model.modules()}
    return sorted(name for name in names if not name.startswith(("torch.", "torchres.")))


def _device(accelerator: str) -> torch.device:
    if accelerator in ("gpu", "cuda") and not torch.cuda.is_available():
        raise InputError("trainer=gpu needs a CUDA device, and torch finds none. Use trainer=cpu.")
    if accelerator == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    # Each process of a distributed run has its own card, unless it is shown only that one.
    rank = int(os.environ.get("LOCAL_RANK") or os.environ.get("SLURM_LOCALID") or 0)
    return torch.device("cuda", rank % torch.cuda.device_count())
