"""Writing a command's tables and figures: into a run's folder, or beside `predict`'s output."""

import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from torchres import io
from torchres.errors import InputError
from torchres.io.writing import check_table_name, write_figure, write_table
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
    """The result named "" is `output`. Others are written beside it, as `<output>_<name>`."""

    input: Path
    output: Path
    reading: dict[str, Any] = field(default_factory=dict)
    """The user's options for the reader, such as `time_unit`."""

    def __post_init__(self) -> None:
        check_table_name(self.output)
        self._path("", is_figure=False)

    def read_spikes(self) -> SpikeTrains:
        return io.read_spikes(self.input, **self.reading)

    def read_series(self) -> Series:
        return io.read_series(self.input, **self.reading)

    def _wrote(self, path: Path, content: Any) -> None:
        self.say(f"Wrote {path}" + (f" ({len(content):,} rows)" if content.ndim == 2 else ""))

    def _path(self, name: str, is_figure: bool) -> Path:
        stem = "_".join(filter(None, [self.output.stem, name]))
        path = self.output.with_name(stem + (".png" if is_figure else self.output.suffix))
        if path.exists() and self.input.exists() and path.samefile(self.input):
            raise InputError(f"Writing {path} would replace the input. Choose another output=.")
        return path
