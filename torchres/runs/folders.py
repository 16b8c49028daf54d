"""Claiming a folder for a run, so that no run ever touches what is not its own."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from torchres.checkpoints.files import LAST, RUN_RECORD
from torchres.errors import InputError, listed
from torchres.runs.record import RESERVED, RunRecord


@contextmanager
def next_version(parent: Path) -> Iterator[RunRecord]:
    """A new `version_N` under `parent`. Of two runs that start together, one `mkdir` wins."""
    parent.mkdir(parents=True, exist_ok=True)
    taken = (path.name.removeprefix("version_") for path in parent.glob("version_*"))
    version = max((int(number) for number in taken if number.isdecimal()), default=-1)
    while True:
        version += 1
        with suppress(FileExistsError):
            (folder := parent / f"version_{version}").mkdir()
            break
    with _running(RunRecord(folder), is_new_folder=True) as record:
        yield record


@contextmanager
def named_folder(folder: Path, overwrite: bool) -> Iterator[RunRecord]:
    """The folder that the user named. A run that is overwritten comes back if the new one fails."""
    is_new, earlier = not folder.exists(), RunRecord.of(folder)
    folder.mkdir(parents=True, exist_ok=True)
    taken = InputError(
        f"{folder} already holds a run. Add resume=true to continue it or overwrite=true to "
        "replace it, or name another run_dir."
    )
    if earlier and not overwrite:
        raise taken
    record = RunRecord(folder, is_complete=not earlier or earlier.is_complete)
    if earlier:
        aside = Path(tempfile.mkdtemp(prefix="replaced_run_", dir=folder))
        _move(earlier.own_files(), folder, aside)
        if earlier.replaced and (older := folder / Path(earlier.replaced).name).is_dir():
            older.rename(aside / older.name)
        record.replaced = aside.name
    elif foreign := [name for name in RESERVED if (folder / name).exists()]:
        raise InputError(
            f"{folder} holds no run of torchres, and one would replace your {listed(foreign)}. "
            "Name another run_dir, such as a new folder within it."
        )
    try:
        (folder / RUN_RECORD).touch(exist_ok=False)
    except FileExistsError:
        raise taken from None
    with _running(record, is_new):
        yield record


@contextmanager
def resumed_folder(folder: Path) -> Iterator[RunRecord]:
    record = RunRecord.of(folder)
    if record is None:
        raise InputError(f"There is no run to resume in {folder}.")
    yield record
    _finish(record)


@contextmanager
def _running(record: RunRecord, is_new_folder: bool) -> Iterator[RunRecord]:
    """A run that fails before it has anything to keep leaves the folder as it was."""
    folder = record.folder
    try:
        record.save()
        yield record
    except BaseException:
        has_results = bool(record.files) or (folder / "metrics.json").exists()
        if not (folder / LAST).exists() and (record.replaced or not has_results):
            _delete(record.own_files(), folder)
            if record.replaced:
                aside = folder / record.replaced
                _move([own for own in aside.rglob("*") if own.is_file()], aside, folder)
                aside.rmdir()
            if is_new_folder:
                with suppress(OSError):
                    folder.rmdir()
        raise
    _finish(record)


def _finish(record: RunRecord) -> None:
    aside = record.replaced and record.folder / Path(record.replaced).name
    if aside and not record.is_complete:
        _delete(
            [own for own in aside.glob("*/*") if own.relative_to(aside).as_posix() in record.files],
            aside,
        )
    record.finished, record.replaced, record.is_complete = True, None, True
    record.save()
    if aside:
        _discard(aside)


def _discard(aside: Path) -> None:
    if replaced := RunRecord.of(aside):
        if replaced.replaced:
            _discard(aside / Path(replaced.replaced).name)
        _delete(replaced.own_files(), aside)
    with suppress(OSError):
        aside.rmdir()


def _move(files: list[Path], source: Path, target: Path) -> None:
    for path in files:
        (moved := target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        path.rename(moved)
    _prune(files, source)


def _delete(files: list[Path], root: Path) -> None:
    for path in files:
        path.unlink()
    _prune(files, root)


def _prune(gone: Iterable[Path], root: Path) -> None:
    """Remove the folders under `root` that only those files were in."""
    for folder in sorted(
        {own for path in gone for own in path.relative_to(root).parents[:-1]}, reverse=True
    ):
        with suppress(OSError):
            (root / folder).rmdir()
