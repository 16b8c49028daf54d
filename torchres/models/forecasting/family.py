"""A kind of forecaster: which settings it offers, and how it is fitted with them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from torchres.checkpoints.description import Serialiser
from torchres.errors import InputError
from torchres.models.forecasting.report import Report
from torchres.models.forecasting.rule import Rule
from torchres.models.forecasting.training_data import TrainingData
from torchres.models.forecasting.validation import Candidate, Validation
from torchres.models.series.splits import Piece, after, other_folds
from torchres.progress import progress


class Family(ABC):
    """Its settings are a frozen dataclass, whose `history` is the rows that a forecast needs."""

    rule: ClassVar[type[Rule]]
    saved_settings: ClassVar[Serialiser[Any]]

    def candidates(self, data: TrainingData, history: int) -> Iterable[Any]:
        """The settings to try, none of which needs more rows of `history`."""
        raise NotImplementedError

    def search(self, validation: Validation) -> Sequence[Candidate]:
        """The candidates, validated, best first. A family that can do better replaces this."""
        data, found = validation.data, []
        turns = [other_folds(validation.folds, fold) for fold in validation.held_out]
        for settings in progress(self.candidates(data, validation.history), "Choosing settings"):
            rules = [
                self.solve(settings, data, self.accumulate(settings, data, own)) for own in turns
            ]
            found.append(Candidate(settings, validation.score(rules), rules))
        return validation.ranked(found)

    @abstractmethod
    def solve(self, settings: Any, data: TrainingData, statistics: Any) -> Rule:
        """The model, from the sum of what `accumulate` gave for its rows."""

    def accumulate(self, settings: Any, data: TrainingData, pieces: Sequence[Piece]) -> Any:
        """What a fit needs of `pieces`, in a form that `+` merges. By default, their rows that
        have a full history."""
        return after(pieces, settings.history)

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
