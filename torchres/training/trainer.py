"""Where and how a Lightning fit runs. Lightning is imported only once one does."""

import signal
import threading
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import torch

from torchres.checkpoints.files import BEST_EPOCH, LAST, model_state, read_checkpoint

EVENTS_SUFFIX = ".torchres"
"""It tells a run's own TensorBoard files from any others."""
_QUIET: dict[str, Any] = {"num_sanity_val_steps": 0, "enable_model_summary": False}


@dataclass(frozen=True)
class Trainer:
    """`settings` are arguments of Lightning's Trainer. Without a `folder`, no file is kept."""

    settings: dict[str, Any] = field(default_factory=lambda: {"accelerator": "cpu", "devices": 1})
    seed: int = 0
    folder: Path | None = None
    """For TensorBoard's events and, if it `keeps_checkpoints`, for `checkpoints/`."""
    keeps_checkpoints: bool = True
    resume_from: Path | None = None

    @classmethod
    def on(cls, device: torch.device, seed: int = 0) -> Self:
        """One process, on this device."""
        devices = [device.index or 0] if device.type == "cuda" else 1
        return cls({"accelerator": device.type, "devices": devices}, seed)

    def aside(self, name: str | None) -> Self:
        """For a side model of the same run: it logs under `name`, and keeps no checkpoint."""
        folder = self.folder and self.folder / "fits" / str(name)
        side = replace(self, folder=folder, keeps_checkpoints=False, resume_from=None)
        return side if name else self

    def fit(
        self,
        module: Any,
        data: Any = None,
        *,
        monitor: str | None = None,
        mode: str = "min",
        **changes: Any,
    ) -> Any:
        """Train a `ModelModule`, and leave it with its best epoch's weights (or last, unmonitored).

        `changes` add to or replace `settings`. Returns Lightning's Trainer.
        """
        import lightning

        from torchres.training import plugins

        settings = _QUIET | self.settings | changes
        callbacks = [plugins.SeedEachEpoch(self.seed), *settings.pop("callbacks", [])]
        if settings.get("enable_progress_bar", True):
            callbacks.append(plugins.OneProgressBar())
        events = self.folder and plugins.EventsLogger(
            self.folder, "", "", default_hp_metric=False, filename_suffix=EVENTS_SUFFIX
        )
        kept = self.folder / "checkpoints" if self.folder and self.keeps_checkpoints else None
        plugins.silence_advice()
        with nullcontext(kept) if kept else TemporaryDirectory() as place:
            best = (
                [plugins.Saver(Path(place), Path(BEST_EPOCH).stem, monitor, mode)]
                if monitor
                else []
            )
            # In this order, so that `last` never records a best epoch that has not been written.
            savers = best + ([plugins.Saver(kept, Path(LAST).stem, None, mode)] if kept else [])
            trainer = lightning.Trainer(
                callbacks=callbacks + savers,
                logger=events or False,
                plugins=[plugins.AtomicCheckpoints()],
                default_root_dir=self.folder or place,
                enable_checkpointing=bool(savers),
                **settings,
            )
            on_interrupt = signal.getsignal(signal.SIGINT)
            try:
                trainer.fit(module, data, ckpt_path=self.resume_from)
            except SystemExit as stop:
                # Lightning exits with 0 on SIGTERM. On Ctrl-C it exits too, and ignores the next one.
                if trainer.received_sigterm:
                    raise SystemExit(128 + signal.SIGTERM) from None
                if not isinstance(stop.__context__, KeyboardInterrupt):
                    raise
                if threading.current_thread() is threading.main_thread():
                    signal.signal(signal.SIGINT, on_interrupt)
                raise KeyboardInterrupt from None
            trainer.strategy.barrier()
            if best and best[0].best_model_path:
                module.model.load_state_dict(model_state(read_checkpoint(best[0].best_model_path)))
                trainer.strategy.barrier()
        module.model.eval()
        return trainer
