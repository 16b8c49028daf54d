"""From a config to a finished run: folder, seed, study, checkpoint, summary."""

import inspect
import logging
import os
import shlex
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from hydra.utils import get_method, get_object
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue

from torchres.atomic import replacing
from torchres.checkpoints.files import BEST, BEST_EPOCH, LAST, save
from torchres.checks import whole
from torchres.errors import InputError, TorchresError
from torchres.runs.configs import Folder, compose, has_several_processes
from torchres.runs.folders import named_folder, next_version, resumed_folder
from torchres.runs.outputs import digest
from torchres.runs.overrides import as_text, flattened, from_keywords
from torchres.runs.record import RunRecord
from torchres.runs.run import Run, as_started

_MOST_METRICS_SHOWN = 24
_HYDRA_KEYS = ("_target_", "_partial_", "_args_", "_recursive_", "_convert_")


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
    inputs = _input_digests(settings)
    with _stoppable(), _resume_advised(config) as claimed, _folder(config) as record:
        folder = record.folder
        claimed.append(folder)
        record.require_same_inputs(inputs)
        record.inputs = inputs
        record.save()
        with replacing(folder / "config.yaml") as draft:
            OmegaConf.save(as_text(settings), draft)
        resumed = Path(config.run_dir).expanduser() if config.resume else None
        if resumed and (folder / BEST).exists() and not (folder / BEST_EPOCH).exists():
            shutil.copyfile(folder / BEST, folder / BEST_EPOCH)
        run = Run(record, config.seed, _built(config.trainer), resumed)
        try:
            model = study(run, **arguments)
            run.record()
            run.log_results(_hyperparameters(settings))
            if model is not None:
                if not (folder / LAST).exists():
                    save(model, folder / LAST)
                save(model, folder / BEST)
            (folder / BEST_EPOCH).unlink(missing_ok=True)
        finally:
            run.tensorboard.close()
        _summarise(run, config.name, time.monotonic() - began)
    return model


@contextmanager
def _stoppable() -> Iterator[None]:
    """SIGTERM, as a cluster sends it, unwinds the run as an error does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.getsignal(signal.SIGTERM)
    if before == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)


@contextmanager
def _resume_advised(config: DictConfig) -> Iterator[list[Path]]:
    """If the run is stopped, and the folder that is put in the list is kept, say how to go on."""
    claimed: list[Path] = []
    try:
        yield claimed
    except (KeyboardInterrupt, SystemExit):
        for folder in claimed:
            if (record := RunRecord.of(folder)) and not record.finished:
                name = (
                    "analyze"
                    if any(o.startswith("analysis=") for o in config.overrides)
                    else "train"
                )
                command = f"{as_started(name)} {shlex.quote(f'resume={folder}')}"
                logging.getLogger(__name__).warning(
                    f"\nThe run has not finished. Continue it with: {command}"
                )
        raise


def _input_digests(settings: dict[str, Any]) -> dict[str, str]:
    paths = {
        key: Path(value).expanduser()
        for key, value in flattened(settings).items()
        if isinstance(value, str)
        and key.rpartition(".")[2] in ("path", "labels", "epochs", "input")
    }
    return {key: digest(path) for key, path in paths.items() if path.is_file()}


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
    return (
        _instantiated(OmegaConf.to_container(node, resolve=True))
        if OmegaConf.is_config(node)
        else node
    )


def _instantiated(node: Any) -> Any:
    """Hydra is not shown the arguments, since it would resolve a `${...}` in a user's name again."""
    if not isinstance(node, dict):
        return [*map(_instantiated, node)] if isinstance(node, list) else node
    is_deep = node.get("_recursive_", True)
    arguments = {
        k: _instantiated(v) if is_deep else v for k, v in node.items() if k not in _HYDRA_KEYS
    }
    if "_target_" not in node:
        return arguments
    try:
        make = partial(
            get_object(node["_target_"]), *_instantiated(node.get("_args_", [])), **arguments
        )
        return make if node.get("_partial_") else make()
    except (TorchresError, OSError):
        raise
    except Exception as error:
        raise InputError(f"The config cannot be built. {node['_target_']}: {error!r}") from error


@contextmanager
def _folder(config: DictConfig) -> Iterator[RunRecord]:
    if _is_worker(config):
        # Every process runs the whole study; only the first one's results are kept.
        logging.getLogger("torchres").setLevel(logging.WARNING)
        with tempfile.TemporaryDirectory() as scratch:
            yield RunRecord(Path(scratch))
    elif config.resume:
        with resumed_folder(Path(config.run_dir).expanduser()) as record:
            yield record
    elif config.run_dir:
        with named_folder(Path(config.run_dir).expanduser(), config.overwrite) as record:
            yield record
    else:
        with next_version(Path(config.log_dir).expanduser() / config.name) as record:
            yield record


def _is_worker(config: DictConfig) -> bool:
    ranks = (
        os.environ.get(name, "0") for name in ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    )
    return has_several_processes(config) and any(rank != "0" for rank in ranks)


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
