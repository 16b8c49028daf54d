"""What a spike model says at each tick of its read clock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from torchres.errors import unknown_name
from torchres.models.trains.groups import Group, group_name, is_list, unit_columns

if TYPE_CHECKING:
    import pandas as pd

SILENT, UNCERTAIN = "silent", "uncertain"
ABSTENTIONS = (SILENT, UNCERTAIN)


class Change(NamedTuple):
    """From the read at `time_s` on, `unit` has `label` in place of `previous`."""

    unit: str
    time_s: float
    label: str
    previous: str


class GroupChange(NamedTuple):
    """From the read at `time_s` on, the group has `label` in place of `previous`."""

    unit: str
    other_unit: str
    time_s: float
    label: str
    previous: str


@dataclass(frozen=True, eq=False)
class Reads:
    """Probabilities and labels at `times`. As an array it is `probabilities`."""

    groups: Sequence[Group]
    """Each row's unit, or its group of units."""
    times: np.ndarray
    classes: tuple[str, ...]
    """The model's patterns, then `silent`."""
    probabilities: np.ndarray
    """(units, reads, classes). They sum to one, and are NaN in unobserved time."""
    codes: np.ndarray
    """(units, reads): each label's index in `classes`; one past the end is `uncertain`."""
    earlier_codes: np.ndarray
    """(units,): the codes in force before these reads."""

    def __len__(self) -> int:
        return len(self.times)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.probabilities, dtype=dtype, copy=copy)

    def __getitem__(self, unit: Any) -> np.ndarray:
        """One row's probabilities, (reads, classes). `reads["a", "b"]` takes any order."""
        members = set(map(str, unit)) if is_list(unit) else None
        unit = next((group_name(own) for own in self.groups if set(own) == members), unit)
        if str(unit) not in self.units:
            raise unknown_name("unit", unit, self.units)
        return np.asarray(self.probabilities[self.units.index(str(unit))])

    def __repr__(self) -> str:
        return f"Reads({len(self.units):,} units, {len(self):,} reads, classes={self.classes})"

    @cached_property
    def units(self) -> tuple[str, ...]:
        """Each row's name."""
        return tuple(map(group_name, self.groups))

    @property
    def event_type(self) -> Any:
        return GroupChange if len(self.groups[0]) > 1 else Change

    @property
    def shape(self) -> tuple[int, ...]:
        return self.probabilities.shape

    @property
    def label_names(self) -> tuple[str, ...]:
        return (*self.classes, UNCERTAIN)

    @cached_property
    def labels(self) -> np.ndarray:
        """(units, reads), as text. A label is steadier than the likeliest class of each read."""
        return np.asarray(np.array(self.label_names, dtype=object)[self.codes])

    @cached_property
    def events(self) -> list[Change | GroupChange]:
        """Every change of label, in order of time. Each unit starts as `silent`."""
        before = np.column_stack([self.earlier_codes, self.codes])[:, :-1]
        names = self.label_names
        return [
            self.event_type(
                *unit_columns(self.groups[row]),
                self.times.item(read),
                names[self.codes[row, read]],
                names[before[row, read]],
            )
            for read, row in np.argwhere((self.codes != before).T).tolist()
        ]

    def after(self, start: float | None) -> "Reads":
        """Those that come after `start`, if that is given."""
        first = 0 if start is None else np.searchsorted(self.times, start, side="right")
        return replace(
            self,
            times=self.times[first:],
            probabilities=self.probabilities[:, first:],
            codes=self.codes[:, first:],
            earlier_codes=self.codes[:, first - 1] if first else self.earlier_codes,
        )

    def to_frame(self) -> "pd.DataFrame":
        """A row for each read of each row: unit (and other_unit), time_s, label, and `p_<class>`."""
        import pandas as pd

        rows = np.arange(len(self.groups), dtype=np.int32).repeat(len(self))
        keys = zip(
            ("unit", "other_unit"), zip(*map(unit_columns, self.groups), strict=True), strict=False
        )
        columns = {
            key: pd.Categorical(own, list(dict.fromkeys(own))).take(rows) for key, own in keys
        } | {
            "time_s": np.tile(self.times, len(self.groups)),
            "label": pd.Categorical.from_codes(self.codes.ravel(), pd.Index(self.label_names)),
        }
        shares = {
            f"p_{name}": self.probabilities[..., k].ravel() for k, name in enumerate(self.classes)
        }
        return pd.DataFrame(columns | shares, copy=False)
