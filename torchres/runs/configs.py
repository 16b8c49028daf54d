"""Composing a command's config with Hydra, with short messages for the usual mistakes."""

import os
import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from hydra.initialize import get_gh_backup, restore_gh_from_backup
from omegaconf import DictConfig, OmegaConf

from torchres.errors import InputError, unknown_name
from torchres.io.options import OPTION_NAMES
from torchres.runs.overrides import as_text, flattened, from_keywords, key_of, quoted

CONFIG_MODULE = "torchres.conf"
STUDY_GROUPS = {"train": "experiment", "analyze": "analysis"}

# The readers' messages say "add time_unit=ms", so that short form works in every command.
_READING = {"train": "data.reading.", "analyze": "reading."}

_PLACE = ("run_dir", "resume", "overwrite")

Folder = str | os.PathLike[str] | None


def group_options(group: str, config_dir: Folder = None) -> dict[str, str]:
    """Each option of a config group, with the comment that opens its file."""
    options = {}
    for root in (Path(str(files(CONFIG_MODULE))), *([Path(config_dir)] if config_dir else [])):
        for path in sorted((root / group).rglob("*.yaml"), key=lambda p: (len(p.parts), p)):
            comment = re.search(r"^# (?!@package)(.*)", path.read_text("utf-8"), re.MULTILINE)
            name = path.relative_to(root / group).with_suffix("").as_posix()
            options[name] = comment[1] if comment else ""
    return options


def spelled_out(command: str, overrides: Sequence[str]) -> list[str]:
    return [_READING[command] * (key_of(own) in OPTION_NAMES) + own for own in overrides]


def compose(command: str, overrides: Sequence[str], config_dir: Folder = None) -> DictConfig:
    """The config of `command` under the user's overrides; for a resumed run, under its own too."""
    given = {key_of(own): quoted(own) for own in spelled_out(command, overrides)}
    if config_dir:
        place = {"hydra.searchpath": [f"file://{Path(config_dir).resolve()}"]}
        given["hydra.searchpath"] = next(from_keywords(place))
    earlier = None
    if given.get("resume", "resume=false") not in ("resume=false", "resume=null"):
        earlier, given = _with_earlier_overrides(command, given)
    group = STUDY_GROUPS[command]
    if group not in given:
        raise InputError(f"Add {group}=NAME, one of: {', '.join(group_options(group, config_dir))}")
    config = _hydra_config(command, given, config_dir)
    config.name = given[group].partition("=")[2].strip("'\"")
    config.overrides = as_text([given[key] for key in given if key not in _PLACE])
    if earlier and any(earlier.get(key) != given[key] for key in given.keys() - _PLACE):
        _require_same_settings(_hydra_config(command, earlier, config_dir), config)
    return config


def has_several_processes(config: DictConfig) -> bool:
    devices, trainer = config.trainer.get("devices", 1), config.trainer
    count = len(devices) if OmegaConf.is_list(devices) else devices
    return "ddp" in str(trainer.get("strategy")) or count != 1 or trainer.get("num_nodes", 1) != 1


def _require_same_settings(before: DictConfig, now: DictConfig) -> None:
    """Where it runs, and for how many epochs, may change. What it learns from may not."""
    old, new = (flattened(OmegaConf.to_container(own)) for own in (before, now))  # type: ignore[arg-type]
    for key in sorted(old.keys() | new.keys()):
        is_free = key.partition(".")[0] in (*_PLACE, "trainer", "name", "overrides", "log_dir")
        if old.get(key) != new.get(key) and not is_free:
            raise InputError(
                f"The run in {now.run_dir} began with {key}={old.get(key)}, so it cannot resume with "
                f"{key}={new.get(key)}. Start a new run instead."
            )


def _with_earlier_overrides(command: str, given: dict[str, str]) -> tuple[dict[str, str], ...]:
    """The run's own overrides; and those together with the `given`."""
    parsed = OverridesParser.create().parse_overrides(
        [given[key] for key in _PLACE if key in given]
    )
    places = OmegaConf.create({own.key_or_group: own.value() for own in parsed})
    folder = places.get("run_dir") if places.resume is True else places.resume
    from torchres.runs.record import RunRecord  # It imports torch, which --help does not need.

    if not folder:
        raise InputError("Say which run to continue: resume=lightning_logs/NAME/version_N.")
    folder = Path(str(folder)).expanduser()
    folder = folder.parents[1] if folder.suffix == ".ckpt" else folder
    saved = folder / "config.yaml"
    if not saved.is_file():
        raise InputError(f"There is no run to resume in {folder}: it has no config.yaml.")
    if RunRecord.of(folder) is None:
        raise InputError(
            f"There is no run to resume in {folder}: its config.yaml is not one of ours."
        )
    config = OmegaConf.load(saved)
    earlier = {
        key_of(override): override for override in OmegaConf.select(config, "overrides", default=[])
    }
    group = STUDY_GROUPS[command]
    if given.get(group, earlier.get(group)) != earlier.get(group, given.get(group)):
        raise InputError(
            f"{folder} is a run of {earlier[group]}, so it cannot resume as {given[group]}."
        )
    place = from_keywords({"run_dir": folder, "resume": True})
    return earlier, earlier | given | {key_of(override): override for override in place}


def _hydra_config(command: str, given: dict[str, str], config_dir: Folder) -> DictConfig:
    # The caller may be a Hydra application itself.
    backup = get_gh_backup()
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_module(CONFIG_MODULE, version_base="1.3"):
            try:
                return hydra.compose(command, list(given.values()))
            except HydraException as error:
                raise _explained(error, command, given, config_dir) from error
    finally:
        restore_gh_from_backup(backup)


def _explained(
    error: HydraException, command: str, given: dict[str, str], config_dir: Folder
) -> InputError:
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.partition("/")
        if group in given:
            return unknown_name(group, name, group_options(group, config_dir))
    if key := re.match(r"Could not override '([^']+)'", str(error)):
        study = [
            given[name]
            for name in (STUDY_GROUPS[command], "system", "hydra.searchpath")
            if name in given
        ]
        known = flattened(OmegaConf.to_container(hydra.compose(command, study)))  # type: ignore[arg-type]
        section = key[1].partition(".")[0] + "."
        if section == "system." and "system.path" in known:
            return InputError(f"A parameter of your own system takes a plus: +{given[key[1]]}")
        near = [name for name in known if name.startswith(section)] or list(known)
        return unknown_name("setting", key[1], (name for name in near if not name.endswith("_")))
    return shortened(error)


def shortened(error: HydraException) -> InputError:
    """Hydra's own message, without the list of places in which it looked."""
    return InputError(str(error).strip().partition("\n\nConfig search path")[0])
