"""What a run knows of itself: which files are its own, what it read, and whether it finished."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from omegaconf import OmegaConf

from torchres.atomic import replacing
from torchres.checkpoints.files import BEST, BEST_EPOCH, LAST, RUN_RECORD
from torchres.errors import InputError
from torchres.training.trainer import EVENTS_SUFFIX

#: Every run may write these, so a folder in which they are someone else's cannot take one.
RESERVED = (RUN_RECORD, "config.yaml", "metrics.json", BEST, BEST_EPOCH, LAST)


@dataclass
class RunRecord:
    folder: Path
    finished: bool = False
    files: list[str] = field(default_factory=list)
    """Its figures and tables, each entered before it is written."""
    inputs: dict[str, str] = field(default_factory=dict)
    """For each setting that names a file, the digest of that file."""
    replaced: str | None = None
    """The folder within which the run that it overwrites is kept, until this one finishes."""
    is_complete: bool = True
    """False for a run of release 0.1, which kept no list of its files."""

    @classmethod
    def of(cls, folder: Path) -> Self | None:
        """None if `folder` holds no run, whatever its files are called."""
        try:
            if (folder / RUN_RECORD).exists():
                saved = json.loads((folder / RUN_RECORD).read_text("utf-8"))
                return cls(folder, **saved) if "finished" in saved else None
            if {"study", "overrides"} <= set(OmegaConf.load(folder / "config.yaml")):
                return cls(folder, (folder / "metrics.json").exists(), is_complete=False)
        except Exception:  # Someone else's file may be anything.
            return None
        return None

    def save(self) -> None:
        state = {key: value for key, value in asdict(self).items() if key != "folder"}
        with replacing(self.folder / RUN_RECORD) as draft:
            draft.write_text(json.dumps(state, indent=2) + "\n", "utf-8")

    def own_files(self) -> list[Path]:
        """Those that exist. An entry that leads out of the folder is no file of the run."""
        events = f"events.out.tfevents.*{EVENTS_SUFFIX * self.is_complete}"
        paths = [self.folder / name for name in (*self.files, *RESERVED[::-1])]
        paths = [*self.folder.glob(events), *self.folder.glob(f"fits/**/{events}"), *paths]
        inside = self.folder.resolve()
        return [
            own for own in paths if own.is_file() and own.parent.resolve().is_relative_to(inside)
        ]

    def claim(self, name: str) -> Path:
        """The path for a result. Where a user's file has that name, the result gets a number."""
        path, number = self.folder / name, 1
        while (own := path.relative_to(self.folder).as_posix()) not in self.files:
            if path.exists() and self.is_complete:
                path = path.with_stem(f"{Path(name).stem}_{(number := number + 1)}")
            else:
                if path.exists() and self.replaced:
                    # It is the earlier run's, which had no list to be set aside by.
                    (aside := self.folder / self.replaced / own).parent.mkdir(exist_ok=True)
                    path.rename(aside)
                self.files.append(own)
                self.save()
        return path

    def require_same_inputs(self, inputs: dict[str, str]) -> None:
        for key in (
            key for key, digest in self.inputs.items() if inputs.get(key, digest) != digest
        ):
            raise InputError(
                f"The file of {key} has changed since the run in {self.folder} began, so that run "
                "cannot resume. Start a new one."
            )
