"""`predict`: apply a checkpoint to a file. The model's kind decides which options there are."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from hydra.utils import get_class
from omegaconf import OmegaConf

from torchres.checks import flag
from torchres.cli.handlers import handler_of
from torchres.errors import InputError, unknown_name
from torchres.io.options import OPTION_NAMES
from torchres.runs.overrides import quoted

_USAGE = """usage: torchres predict checkpoint=FILE_OR_RUN_DIR input=FILE output=FILE.csv [key=value ...]

Reading any file: time_column=, time_unit=, sample_rate=, separator=, decimal=, header=, sheet=
Spike files: unit_column=, trial_column=, span=[START,END], epochs=FILE, select=[A1_*,quality=good]
Series with dates: date_format=.  To replace a file that is no earlier output: overwrite=true
A checkpoint that names classes of your own: classes=[your_module.YourClass]
With checkpoint= and --help, the options of that model are listed too."""


def predict(arguments: Sequence[str]) -> None:
    wants_help = not arguments or not {"-h", "--help"}.isdisjoint(arguments)
    options = _options([argument for argument in arguments if argument not in ("-h", "--help")])
    if wants_help:
        print(_USAGE)
        if "checkpoint" not in options:
            return
    for key in ("checkpoint",) if wants_help else ("checkpoint", "input", "output"):
        if not options.get(key):
            raise InputError(f"predict needs {key}=...\n{_USAGE.splitlines()[0]}")

    from torchres.checkpoints.files import load
    from torchres.runs.results import Request

    named = [
        Path(own).expanduser()
        for key, own in options.items()
        if type(own) is str and key != "output"
    ]
    model = load(options.pop("checkpoint"), _classes(options.pop("classes", [])))
    apply = handler_of(type(model))
    own = list(inspect.signature(apply).parameters.values())[2:]
    if wants_help:
        print(f"\n{inspect.getdoc(apply)}\n", *(f"\n  {p.name}={p.default}" for p in own))
        return
    source, output = (Path(options.pop(key)).expanduser() for key in ("input", "output"))
    overwrite = flag("overwrite", options.pop("overwrite", False))
    reading = {key: options.pop(key) for key in OPTION_NAMES if key in options}
    for key in options.keys() - {parameter.name for parameter in own}:
        raise unknown_name("option", key, [*(parameter.name for parameter in own), *OPTION_NAMES])
    for parameter in own:
        if isinstance(parameter.default, bool) and parameter.name in options:
            flag(parameter.name, options[parameter.name])
    request = Request(source, output, reading, apply.__name__, overwrite, named)
    apply(model, request, **options)
    request.finish()


def _options(arguments: Sequence[str]) -> dict[str, Any]:
    try:
        parsed = OverridesParser.create().parse_overrides([quoted(item) for item in arguments])
    except HydraException as error:
        raise InputError(str(error).partition("\nSee http")[0]) from error
    options = {}
    for override in parsed:
        is_list = override.is_sweep_override()
        options[override.key_or_group] = (
            list(override.sweep_iterator()) if is_list else override.value()
        )
    # Unlike a config, nothing here resolves references, so their escapes are taken off.
    return cast(dict[str, Any], OmegaConf.to_container(OmegaConf.create(options), resolve=True))


def _classes(names: str | list[str]) -> list[type]:
    try:
        return [get_class(name) for name in ([names] if isinstance(names, str) else names)]
    except (ImportError, ValueError) as error:
        raise InputError(f"classes= names something that cannot be imported: {error}") from error
