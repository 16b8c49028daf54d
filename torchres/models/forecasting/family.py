"""A kind of forecaster: which settings it offers, and how it is fitted with them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from torchres.checkpoints.description import Serialiser
from torchres.errors import InputError
from torchres.models.forecasting.report import Report
from torchres.models.forecasting.rule import Rule
from torchres.models.forecasting.training_data import TrainingData
from torchres.models.forecasting.validation import Candidate, Validation
from torchres.models.series.splits import Piece


class Family(ABC):
    """Its settings are a frozen dataclass, whose `history` is the rows that a forecast needs."""

    rule: ClassVar[type[Rule]]
    saved_settings: ClassVar[Serialiser[Any]]

    @abstractmethod
    def search(self, validation: Validation) -> Sequence[Candidate]:
        """The candidates that were validated, best first."""

    @abstractmethod
    def solve(self, settings: Any, data: TrainingData, statistics: Any) -> Rule:
        """The model, from the sum of what `accumulate` gave for its rows."""

    def accumulate(self, settings: Any, data: TrainingData, pieces: Sequence[Piece]) -> Any:
        """What a fit needs of `pieces`, in a form that `+` merges. By default, the pieces."""
        return list(pieces)

    def shards(self, settings: Any, data: TrainingData) -> list[list[Piece]]:
        """The parts that threads and processes accumulate side by side."""
        return [data.whole]

    def least_history(self, data: TrainingData) -> int:
        """Of any candidate. This is also the place to refuse data or settings that cannot work."""
        return 1

    def settled(self, data: TrainingData) -> Any:
        """The settings, if the user has left nothing to search."""
        return None

    def refined(self, rule: Rule, candidate: Candidate, validation: Validation) -> Rule:
        """The fit to all rows, after whatever the search did to `candidate` beyond its settings."""
        return rule

    def updated(self, rule: Rule, data: TrainingData, report: Report | None) -> Rule:
        """The fit to the rows behind `rule` and to `data` together."""
        raise InputError(f"{type(self).__name__} cannot be updated. Fit it to all the recordings.")
