"""Writing a command's tables and figures: into a run's folder, or beside `predict`'s output."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from torchres import io
from torchres.errors import InputError
from torchres.io.writing import check_table_name, write_figure, write_table
from torchres.runs.outputs import is_earlier_output, note_output
from torchres.signals import Series, SpikeTrains

logger = logging.getLogger(__name__)


class Results(ABC):
    """A subclass says where each result goes."""

    def table(self, name: str, table: pd.DataFrame) -> None:
        write_table(table, path := self._path(name, is_figure=False))
        self._wrote(path, table)

    def figure(self, name: str, figure: Figure) -> None:
        self._wrote(path := self._path(name, is_figure=True), write_figure(figure, path))

    def say(self, text: str) -> None:
        logger.info(text)

    @abstractmethod
    def _path(self, name: str, is_figure: bool) -> Path: ...

    @abstractmethod
    def _wrote(self, path: Path, content: pd.DataFrame | np.ndarray) -> None:
        """`content` is the table, or the figure's pixels."""


@dataclass(frozen=True)
class Request(Results):
    """The result named "" is `output`. Others are written beside it, as `<output>_<name>`.

    Nothing is written before `finish`, so a result that is refused leaves every file as it was.
    """

    input: Path
    output: Path
    reading: dict[str, Any] = field(default_factory=dict)
    """The user's options for the reader, such as `time_unit`."""
    kind: str = ""
    """Only an earlier output of the same kind is replaced, unless `overwrite`."""
    overwrite: bool = False
    also_read: Sequence[Path] = ()
    _waiting: list[Callable[[], None]] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_table_name(self.output)
        self._path("", is_figure=False)

    def read_spikes(self) -> SpikeTrains:
        return io.read_spikes(self.input, **self.reading)

    def read_series(self) -> Series:
        return io.read_series(self.input, **self.reading)

    def table(self, name: str, table: pd.DataFrame) -> None:
        self._path(name, is_figure=False)
        self._waiting.append(partial(super().table, name, table))

    def figure(self, name: str, figure: Figure) -> None:
        self._path(name, is_figure=True)
        self._waiting.append(partial(super().figure, name, figure))

    def finish(self) -> None:
        while self._waiting:
            self._waiting.pop(0)()

    def _wrote(self, path: Path, content: Any) -> None:
        note_output(path, self.kind)
        self.say(f"Wrote {path}" + (f" ({len(content):,} rows)" if content.ndim == 2 else ""))

    def _path(self, name: str, is_figure: bool) -> Path:
        stem = "_".join(filter(None, [self.output.stem, name]))
        path = self.output.with_name(stem + (".png" if is_figure else self.output.suffix))
        if not path.exists():
            return path
        # A sorter's folder is read as a whole, whichever of its files is named.
        is_sorters = path.name.startswith("cluster_") and path.with_name("spike_times.npy").exists()
        if is_sorters or any(
            own.exists() and path.samefile(own) for own in (self.input, *self.also_read)
        ):
            raise InputError(f"Writing {path} would replace the input. Choose another output=.")
        if not (self.overwrite or is_earlier_output(path, self.kind)):
            raise InputError(
                f"{path} exists, and is not an unchanged output of this kind of model. Choose another "
                "output=, or add overwrite=true to replace it."
            )
        return path
