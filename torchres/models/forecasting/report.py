"""What validation said of a forecaster."""

from dataclasses import dataclass

from torchres.checkpoints.description import Serialiser


@dataclass(frozen=True)
class Report:
    """How the chosen settings did on stretches that their fit had not seen."""

    valid_steps: float
    """The median valid prediction time, in rows. It cannot exceed `len(error_growth)`."""
    nrmse: float
    error_growth: list[float]
    """The median error at each row ahead, in standard deviations."""
    ridge_path: list[tuple[float, float]]
    """Each ridge that was run at the chosen order, with its closed-loop error."""
    stable: bool
    """Whether the final model stayed near the training range in long runs."""
    refinements: int
    run_steps: int
    """The steps of free-run refinement, and the length of its runs."""
    spread: list[float]
    """Each output's standard deviation, scaled."""

    def in_words(self, step: float | None) -> str:
        horizon, held = len(self.error_growth), self.valid_steps
        words = (
            f"It was refined on free runs of {self.run_steps} steps. " if self.refinements else ""
        )
        words += f"On validation it held for {'all' if held >= horizon else 'a median of'} "
        words += f"{held:,.0f} steps" + (f" ({held * step:.4g} s)" if step else "")
        words += f", with an NRMSE of {self.nrmse:.3g} over {horizon:,}."
        if not self.stable:
            words += " Some long runs left the training range, so a forecast may diverge."
        return words


SAVED_REPORT = Serialiser(
    Report, "valid_steps nrmse error_growth ridge_path stable refinements run_steps spread"
)
