"""A column's distribution as a few shares: those of its levels, or those that are missing, or beyond a quartile."""

from dataclasses import dataclass, replace

import numpy as np

from selection.base.numbers import as_given

_MOST_ROWS = 20_000


@dataclass(frozen=True)
class ColumnShares:
    """A run stores its fields as JSON, so that later rows can be set beside the training rows without their file."""

    name: str
    levels: list[str] | None  # of a category
    cuts: list[float]  # a number's quartiles
    shares: list[float]  # one for each of the `events`
    units: int  # the independent rows or groups that they are of

    @classmethod
    def of(cls, name: str, values: np.ndarray, levels: list[str] | None, units: int) -> "ColumnShares":
        sample = _thinned(values)
        known = sample[~np.isnan(sample)]
        cuts = np.quantile(known, [0.25, 0.5, 0.75], method="lower").tolist() if len(known) and not levels else []
        return cls(name, levels, cuts, [], units).in_rows(values, levels, units)

    def in_rows(self, values: np.ndarray, levels: list[str] | None, units: int) -> "ColumnShares":
        """Return the same shares in other rows, whose `levels` may go on beyond these."""
        values, cuts = _thinned(values), np.array(self.cuts)[:, None]
        if levels:
            shares = np.bincount(values.astype(int), minlength=len(levels)) / len(values)
        else:
            shares = np.mean([np.isnan(values), *(values < cuts), *(values > cuts)], axis=1)
        return replace(self, levels=levels, shares=shares.tolist(), units=units)

    @property
    def events(self) -> list[str]:
        if self.levels:
            return [repr(level) if level else "missing" for level in self.levels]
        return ["missing", *(f"{side} {as_given(cut)}" for side in ("below", "above") for cut in self.cuts)]


def _thinned(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + len(values) // _MOST_ROWS]
