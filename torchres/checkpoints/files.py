"""The checkpoint format: a Lightning checkpoint of tensors and plain values."""

import logging
import os
import shlex
import zipfile
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from torch import nn

from torchres.atomic import replacing
from torchres.checkpoints.description import describe, rebuild
from torchres.checkpoints.migrations import FORMAT_VERSION, migrate
from torchres.checkpoints.size_guard import SizeGuard
from torchres.errors import InputError

# Lightning migrates checkpoints by this number, so it names the layout and not what is installed.
_LIGHTNING_LAYOUT = "2.5.0"
_PREFIX = "model."
# In a run's folder. BEST is written only once the run has its model.
BEST, BEST_EPOCH, LAST = (f"checkpoints/{name}.ckpt" for name in ("best", "best_epoch", "last"))
RUN_RECORD = "run.json"


def checkpoint_of(model: nn.Module) -> dict[str, Any]:
    """The entries that inference needs. Training adds its own beside them."""
    return {
        "format_version": FORMAT_VERSION,
        "pytorch-lightning_version": _LIGHTNING_LAYOUT,
        "hyper_parameters": {"model": describe(model)},
        "state_dict": model.state_dict(prefix=_PREFIX),
    }


def write_checkpoint(checkpoint: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Replace `path` in one step, and only with a file that will load."""
    with replacing(path) as draft:
        torch.save(checkpoint, draft)
        if unsafe := torch.serialization.get_unsafe_globals_in_checkpoint(draft):
            raise InputError(f"A checkpoint holds only tensors and plain values, not {unsafe}.")


def read_checkpoint(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Open a checkpoint file, or a run's best one, on the CPU and without running any code."""
    file = _checkpoint_file(Path(path).expanduser())
    try:
        # torch does not check the archive's sums, so a damaged weight would load silently.
        with zipfile.ZipFile(file) as archive:
            if archive.testzip():
                raise zipfile.BadZipFile
        checkpoint = torch.load(file, map_location="cpu", weights_only=True)
    except PermissionError:
        raise
    except Exception as error:  # A damaged archive or pickle can raise nearly anything.
        raise InputError(
            f"{file} is not a torchres checkpoint: it is truncated or damaged, or another program "
            "wrote it. Nothing in it was run."
        ) from error
    version = checkpoint.get("format_version") if isinstance(checkpoint, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{file} is not a torchres checkpoint: it has no format_version.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{file} has format {version}, from a newer torchres; this one reads up to format "
            f"{FORMAT_VERSION}. Upgrade torchres."
        )
    migrate(checkpoint)
    return checkpoint


def save(model: nn.Module, path: str | os.PathLike[str]) -> None:
    """Write a checkpoint with all that inference needs."""
    write_checkpoint(checkpoint_of(model), path)


def load(path: str | os.PathLike[str], classes: Iterable[type] = ()) -> Any:
    """The model in a checkpoint file or a run's folder, on the CPU and ready for inference.

    `classes` are the user's own classes that the checkpoint may name.
    """
    try:
        checkpoint = read_checkpoint(file := _checkpoint_file(Path(path).expanduser()))
        # What a user's own class makes without saving it is not ours to bound.
        with nullcontext() if (classes := list(classes)) else SizeGuard(file):
            model = rebuild(checkpoint["hyper_parameters"]["model"], classes)
            model.load_state_dict(model_state(checkpoint))
    except InputError:
        raise
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{path} does not hold a whole torchres model: {error!r}") from error
    if _is_unfinished(file.parent.parent):
        logging.getLogger(__name__).warning(f"{file} is from a run that has not finished training.")
    return model.eval()


def model_state(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """The model's own `state_dict`, without what a LightningModule keeps beside it."""
    state = checkpoint["state_dict"]
    return {key.removeprefix(_PREFIX): state[key] for key in state if key.startswith(_PREFIX)}


def _is_unfinished(run: Path) -> bool:
    record = run / RUN_RECORD
    return record.is_file() and b'"finished": false' in record.read_bytes()


def _checkpoint_file(path: Path) -> Path:
    if not path.exists():
        if path.name == "best.ckpt" and _is_unfinished(path.parent.parent):
            return _checkpoint_file(path.parent.parent)
        raise InputError(f"There is no checkpoint at {path}. Give a .ckpt file or a run's folder.")
    if not path.is_dir():
        return path
    for name in (BEST, "best.ckpt"):
        if (path / name).is_file():
            return path / name
    run = path.parent if path.name == "checkpoints" else path
    if _is_unfinished(run):
        raise InputError(
            f"The run in {run} has not finished, so it has no model yet. If it was stopped, continue "
            f"it with: torchres train {shlex.quote(f'resume={run}')}"
        )
    for name in (LAST, "last.ckpt"):
        if (path / name).is_file():
            return path / name
    runs = sorted(file.parents[1].name for file in path.glob("*/checkpoints/best.ckpt"))
    hint = f" Name one of its runs: {', '.join(runs)}." if runs else ""
    raise InputError(f"The folder {path} holds no checkpoints/best.ckpt.{hint}")
