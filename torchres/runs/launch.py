"""From a config to a finished run: folder, seed, study, checkpoint, summary."""

import inspect
import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from hydra.errors import InstantiationException
from hydra.utils import get_method, instantiate
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue

from torchres.atomic import replacing
from torchres.checkpoints.files import save
from torchres.checks import whole
from torchres.errors import InputError, TorchresError
from torchres.runs.configs import Folder, compose
from torchres.runs.folders import named_folder, next_version
from torchres.runs.overrides import flattened, from_keywords
from torchres.runs.run import Run

_MOST_METRICS_SHOWN = 24


def train(experiment: str, *overrides: str, config_dir: Folder = None, **settings: Any) -> Any:
    """Run an experiment as `train.py` does, and return its model (None if it trains none).

    Overrides are strings such as "model.order=3", or keywords such as `seed=1` and
    `data={"path": "scope.csv"}`. `config_dir` is a folder of your own configs.
    """
    everything = [f"experiment={experiment}", *overrides, *from_keywords(settings)]
    return launch(compose("train", everything, config_dir))


def launch(config: DictConfig) -> Any:
    """Call the config's `study` in a folder of its own, and save the model that it returns."""
    began = time.monotonic()
    settings = _resolved(config)
    config.seed = whole("seed", config.seed, 0, 2**32 - 1)
    study = get_method(config.study)
    torch.manual_seed(config.seed)
    # Before the folder is claimed: an input may lie in a run that is about to be replaced.
    arguments = _arguments(study, config)
    with _folder(config) as folder:
        with replacing(folder / "config.yaml") as draft:
            OmegaConf.save(config, draft, resolve=True)
        resumed = Path(config.run_dir).expanduser() if config.resume else None
        run = Run(folder, config.seed, _built(config.trainer), resumed)
        try:
            model = study(run, **arguments)
            if model is not None:
                save(model, folder / "checkpoints/best.ckpt")
                if not (folder / "checkpoints/last.ckpt").exists():
                    save(model, folder / "checkpoints/last.ckpt")
            run.record()
            # In one group, or these single points would bury the training curves.
            results = {f"results/{name}": value for name, value in run.metrics.items()}
            run.tensorboard.add_hparams(_hyperparameters(settings), results, run_name=".")
        finally:
            run.tensorboard.close()
        _summarise(run, config.name, time.monotonic() - began)
    return model


def _resolved(config: DictConfig) -> Any:
    try:
        return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise InputError(f"{config.name} needs a value: add {error.full_key}=...") from error


def _arguments(study: Callable[..., Any], config: DictConfig) -> dict[str, Any]:
    """A study's parameters after `run` are the config's keys of the same names."""
    names = list(inspect.signature(study).parameters)[1:]
    return {name: _built(config[name]) for name in names if name in config}


def _built(node: Any) -> Any:
    if not OmegaConf.is_config(node):
        return node
    try:
        return instantiate(node, _convert_="all")
    except InstantiationException as error:
        cause: BaseException | None = error
        while isinstance(cause, InstantiationException):
            cause = cause.__cause__
        if isinstance(cause, TorchresError | OSError):
            raise cause from None
        raise InputError(f"The config cannot be built. {error}") from error


@contextmanager
def _folder(config: DictConfig) -> Iterator[Path]:
    if _is_worker(config):
        # Every process runs the whole study; only the first one's results are kept.
        logging.getLogger("torchres").setLevel(logging.WARNING)
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
    elif config.resume:
        yield Path(config.run_dir).expanduser()
    elif config.run_dir:
        with named_folder(Path(config.run_dir).expanduser(), config.overwrite) as folder:
            yield folder
    else:
        with next_version(Path(config.log_dir).expanduser() / config.name) as folder:
            yield folder


def _is_worker(config: DictConfig) -> bool:
    ranks = (
        os.environ.get(name, "0") for name in ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    )
    return "ddp" in str(config.trainer.get("strategy")) and any(rank != "0" for rank in ranks)


def _hyperparameters(settings: dict[str, Any]) -> dict[str, Any]:
    housekeeping = ("run_dir", "log_dir", "resume", "overwrite", "overrides", "study")
    return {
        key: value if isinstance(value, int | float) else str(value)
        for key, value in flattened(settings).items()
        if key not in housekeeping and not key.endswith("_") and value is not None
    }


def _summarise(run: Run, name: str, seconds: float) -> None:
    shown = list(run.metrics.items())[:_MOST_METRICS_SHOWN]
    width = max((len(key) for key, _ in shown), default=0)
    lines = [f"\n{name} finished in {seconds:.0f} s. Its results are in {run.folder}"]
    lines += [f"  {key:<{width}}  {value:.6g}" for key, value in shown]
    if len(run.metrics) > len(shown):
        lines.append(f"  and {len(run.metrics) - len(shown)} more in metrics.json")
    run.suggest("tensorboard --logdir {run}")
    run.say("\n".join([*lines, "Next:", *(f"  {command}" for command in run.suggestions)]))
