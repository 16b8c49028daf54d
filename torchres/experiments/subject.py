"""What a study analyses: a written system, a trained model or a recorded series."""

import runpy
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torchres.checkpoints.files import load
from torchres.dynamics import Flow, Map, System, SystemLike, as_system
from torchres.dynamics.equations import described
from torchres.errors import InputError, listed, unknown_name
from torchres.io.series import read_series
from torchres.signals import Series


class Subject:
    """One of `system`, `checkpoint` and `path`; or a checkpoint with the system that it learned.

    `drive` and `parameters` change the system's parameters, and `reading` goes to `read_series`.

    Attributes:
        source: The system or the series.
        truth: The written system, if a learned one is to be compared with it.
    """

    def __init__(
        self,
        system: SystemLike | None = None,
        checkpoint: str | None = None,
        path: str | None = None,
        reading: Mapping[str, Any] | None = None,
        drive: float | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        systems = [as_system(load(checkpoint))] if checkpoint else []
        systems += [] if system is None else [as_system(system)]
        if bool(systems) == bool(path):
            raise InputError("Say what to analyse, with one of system=, checkpoint= and input=.")
        self.source: System | Series
        self.truth: System | None = None
        if path:
            if drive is not None or parameters:
                raise InputError(
                    "drive= and parameters go with system= or checkpoint=, not input=."
                )
            self.source = series = read_series(path, **(reading or {}))
            self.title = Path(path).name
            self.units = dict(zip(series.names, series.units, strict=True))
            self.units["time"] = "s" if series.step else "sample"
            return
        systems = [_changed(each, drive, parameters or {}) for each in systems]
        self.source, self.truth = systems[0], systems[1] if len(systems) > 1 else None
        if self.truth and self.truth.states == self.source.states[: len(self.truth.states)]:
            # Where two attractors coexist, both must head for the same one.
            self.truth = self.truth.with_start(self.source.start[: len(self.truth.states)])
        self.title = repr(self.source)
        self.units = systems[-1].units | systems[0].units

    @property
    def system(self) -> System:
        """The system, for an analysis that a series cannot have."""
        if not isinstance(self.source, System):
            raise InputError(
                "This analysis varies a parameter, so it needs system= or checkpoint=. To use a "
                "recording, first train on it: experiment=forecast data.path=FILE data.drives=[...]."
            )
        return self.source

    def variables(self, variable: str | None) -> tuple[str | None, str | None]:
        """The variable to follow in the source, and its match in the truth: by name, or by place."""
        if self.truth is None:
            return variable, None
        if variable is None and self.system.observables:
            return self.system.variable, self.truth.variable
        own, true = self.system.states, self.truth.states
        variable = variable or (self.truth.variable if self.truth.variable in own else own[0])
        is_matched_by_place = variable not in true and variable in own[: len(true)]
        return variable, true[own.index(variable)] if is_matched_by_place else variable


def _changed(system: System, drive: float | None, parameters: Mapping[str, Any]) -> System:
    if drive is not None:
        if system.drive is None:
            raise InputError(
                f"{system.name} has no single drive. Use +parameters.NAME=VALUE; its parameters "
                f"are: {listed(system.parameters) or 'none'}."
            )
        parameters = {system.drive: drive, **parameters}
    return system.with_parameters(**parameters)


def from_file(path: str, function: str | None, is_flow: bool, **settings: Any) -> System:
    """Run the user's Python file, and wrap the `function` in it as a flow or a map.

    `function` may be left out if the file defines only one. It may also name a ready-made system.
    """
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no Python file at {file}.")
    sys.path.insert(0, str(file.parent))
    try:
        scope = runpy.run_path(str(file), run_name=file.stem)
    except Exception as error:
        raise InputError(f"{file} does not run: {described(error)}") from error
    finally:
        sys.path.remove(str(file.parent))
    own = {
        name: value
        for name, value in scope.items()
        if isinstance(value, System) or getattr(value, "__module__", None) == file.stem
    }
    if function is None and len(own) != 1:
        raise InputError(f"Add system.function=NAME. {file} defines: {listed(own) or 'nothing'}.")
    if function is not None and function not in own:
        raise unknown_name(f"function in {file} named", function, own)
    chosen = own[function or next(iter(own))]
    settings = {name: value for name, value in settings.items() if value is not None}
    if not isinstance(chosen, System):
        return (Flow if is_flow else Map)(chosen, **settings)
    return chosen.with_start(settings.pop("start", chosen.start)).with_parameters(**settings)
