"""`train` and `analyze`: compose a config, then run it once or as a sweep."""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from torchres.errors import InputError
from torchres.runs.configs import (
    CONFIG_MODULE,
    STUDY_GROUPS,
    compose,
    group_options,
    has_several_processes,
    shortened,
    spelled_out,
)
from torchres.runs.overrides import from_keywords, quoted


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
    typed = [quoted(own, sweeping=True) for own in spelled_out(command, overrides)]
    search_path = create_config_search_path(f"pkg://{CONFIG_MODULE}")
    if config_dir:
        search_path.prepend("command-line", f"file://{config_dir.resolve()}", "schema")
    # `hydra.main` does the same, but by way of an argument parser that Python 3.14 refuses.
    version.setbase("1.3")
    try:
        sweeper = Hydra.create_main_hydra2(command, search_path)
        sweeper.multirun(command, _Job(command, config_dir), typed)
    except HydraException as error:
        raise shortened(error) from error
    finally:
        GlobalHydra.instance().clear()


class _Job:
    """One point of a sweep. It is composed as a single run is, so that it resumes as one."""

    def __init__(self, command: str, config_dir: Path | None) -> None:
        self.command = command
        self.config_dir = config_dir

    def __call__(self, config: DictConfig) -> None:
        from torchres.runs.launch import launch

        job = HydraConfig.get()
        overrides: Any = OmegaConf.to_container(job.overrides.task)
        if config.run_dir:
            overrides += from_keywords({"run_dir": Path(config.run_dir) / str(job.job.num)})
        single = compose(self.command, overrides, self.config_dir)
        if not has_several_processes(single) or "SLURM_PROCID" in os.environ:
            launch(single)
            return
        # Lightning starts its other processes by repeating the command, which must be this job's.
        folder = ["--config-dir", str(self.config_dir)] if self.config_dir else []
        status = subprocess.call(
            [sys.executable, "-m", "torchres", self.command, *folder, *overrides]
        )
        if status:
            raise InputError(f"Job {job.job.num} of the sweep failed with status {status}.")
