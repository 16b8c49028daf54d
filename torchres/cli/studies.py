"""`train` and `analyze`: compose a config, then run it once or as a sweep."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from torchres.errors import InputError
from torchres.runs.configs import (
    CONFIG_MODULE,
    STUDY_GROUPS,
    compose,
    group_options,
    shortened,
)
from torchres.runs.overrides import quoted


def run_study(command: str, arguments: Sequence[str]) -> None:
    options = _parser(command).parse_intermixed_args(arguments)
    if options.config_dir and not options.config_dir.is_dir():
        raise InputError(f"There is no folder of configs at {options.config_dir}.")
    if options.multirun:
        _sweep(command, options.overrides, options.config_dir)
        return
    config = compose(command, options.overrides, options.config_dir)
    if options.cfg:
        print(OmegaConf.to_yaml(config))
        return
    from torchres.runs.launch import launch

    launch(config)


def _parser(command: str) -> argparse.ArgumentParser:
    group = STUDY_GROUPS[command]
    choices = (f"  {name:<32}{what}" for name, what in group_options(group).items())
    parser = argparse.ArgumentParser(
        f"torchres {command}",
        usage=f"%(prog)s {group}=NAME [run_dir=DIR] [seed=N] [resume=DIR] [key=value ...]",
        epilog="\n".join([f"{group}=", *choices]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="a change to the config")
    parser.add_argument("-c", "--cfg", choices=["job"], help="print the config instead of running")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep, as in seed=1,2,3")
    parser.add_argument("-cd", "--config-dir", type=Path, help="a folder of your own configs")
    return parser


def _sweep(command: str, overrides: Sequence[str], config_dir: Path | None) -> None:
    """Hydra expands the sweep and hands each job to its launcher."""
    flags = ["--multirun", *(["--config-dir", str(config_dir)] if config_dir else [])]
    argv = [sys.argv[0], *flags, *(quoted(override, sweeping=True) for override in overrides)]
    # Hydra reads sys.argv, and lets errors through only when this variable is set.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    typed, sys.argv = sys.argv, argv
    try:
        hydra.main(f"pkg://{CONFIG_MODULE}", command, version_base="1.3")(
            _Job(command, config_dir)
        )()
    except HydraException as error:
        raise shortened(error) from error
    finally:
        sys.argv = typed


class _Job:
    """One point of a sweep. It is composed as a single run is, so that it resumes as one."""

    def __init__(self, command: str, config_dir: Path | None) -> None:
        self.command = command
        self.config_dir = config_dir

    def __call__(self, config: DictConfig) -> None:
        from torchres.runs.launch import launch

        job = HydraConfig.get()
        single = compose(self.command, list(job.overrides.task), self.config_dir)
        if single.run_dir:
            single.run_dir = str(Path(single.run_dir) / str(job.job.num))
        launch(single)
