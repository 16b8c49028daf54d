"""Claiming a folder for a run, so that no run ever writes over another."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from torchres.errors import InputError

_RESULTS = ("checkpoints", "figures", "tables", "fits", "metrics.json")


@contextmanager
def next_version(parent: Path) -> Iterator[Path]:
    """A new `version_N` under `parent`. Of two runs that start together, one `mkdir` wins."""
    parent.mkdir(parents=True, exist_ok=True)
    taken = (path.name.removeprefix("version_") for path in parent.glob("version_*"))
    version = max((int(number) for number in taken if number.isdecimal()), default=-1)
    while True:
        version += 1
        with suppress(FileExistsError):
            (folder := parent / f"version_{version}").mkdir()
            break
    with _released_on_early_failure(folder):
        yield folder


@contextmanager
def named_folder(folder: Path, overwrite: bool) -> Iterator[Path]:
    """The folder that the user named. A run that is overwritten comes back if the new one fails."""
    folder.mkdir(parents=True, exist_ok=True)
    earlier = _run_files(folder)
    aside = None
    if overwrite and earlier:
        aside = Path(tempfile.mkdtemp(prefix="replaced_run_", dir=folder))
        for path in earlier:
            path.rename(aside / path.name)
    try:
        if earlier and not overwrite:
            raise FileExistsError
        (folder / "config.yaml").touch(exist_ok=False)
    except FileExistsError:
        raise InputError(
            f"{folder} already holds a run. Add resume=true to continue it or overwrite=true to "
            "replace it, or name another run_dir."
        ) from None
    try:
        with _released_on_early_failure(folder):
            yield folder
    except BaseException:
        if aside and not _run_files(folder):
            for path in earlier:
                (aside / path.name).rename(path)
            aside.rmdir()
        raise
    if aside:
        shutil.rmtree(aside)


@contextmanager
def _released_on_early_failure(folder: Path) -> Iterator[None]:
    """A mistyped path leaves nothing behind, so the corrected command can use the same folder."""
    try:
        yield
    except Exception:
        if not any((folder / name).exists() for name in _RESULTS if name != "fits"):
            shutil.rmtree(folder / "fits", ignore_errors=True)
            for path in _run_files(folder):
                path.unlink()
            with suppress(OSError):
                folder.rmdir()
        raise


def _run_files(folder: Path) -> list[Path]:
    named = [folder / name for name in ("config.yaml", *_RESULTS)]
    return [path for path in named if path.exists()] + list(folder.glob("events.out.tfevents.*"))
