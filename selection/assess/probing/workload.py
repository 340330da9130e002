"""Size the work of explaining a winner, so that it stays a small share of the search that found it.

Times are counted seconds, and so the same on every machine. A very quick search gets the least useful sizes.
"""

from dataclasses import dataclass

import numpy as np

from selection.core.table import Subset

_SHARE, _LEAST_SECONDS = 0.13, 0.1  # of the search's time, or else so many. Refits get up to half
MERGED_FOLDS = 5  # and so the most refits: larger folds give more rows for each
_FOR_EVERY_FEATURE = 0.4  # seconds that may be spent before a feature is left out
_FEWEST_REPEATS, _MOST_REPEATS = 3, 10
_FEWEST_ROWS, _MOST_ROWS = 100, 5_000
_MOST_CURVE_ROWS = 1_000
_SHUFFLES_SHARE = 0.7  # of the predictions; the curves get the rest

# The leading features get a curve to draw. The others get a rough one, for its direction.
DRAWN, DRAWN_POINTS = 6, 21
ROUGH_ROWS, ROUGH_POINTS = 10, 11


@dataclass(frozen=True)
class Workload:
    features: Subset  # that are shuffled
    rows: int  # the most held-out rows
    repeats: int  # shuffles of each feature
    refits: int = 0  # of the winner, without some rows
    curve_rows: int = 0  # that a drawn curve is a mean over

    @classmethod
    def within(cls, search: float, per_fit: float, per_row: float, features: list[int], held_out: int) -> "Workload":
        """Return the sizes for a `search` of so many seconds, given those of a fit and of predicting a row.

        `per_fit` is 0 if there are models already. `features` has those first that are likeliest to matter.
        """
        seconds = max(_SHARE * search, _LEAST_SECONDS)
        refits = int(np.clip(seconds / 2 // per_fit, 1, MERGED_FOLDS)) if per_fit else 0
        predictions = max(seconds - refits * per_fit, seconds / 3) / per_row
        least_each = _FEWEST_REPEATS * min(held_out, _FEWEST_ROWS) + ROUGH_ROWS * ROUGH_POINTS
        affordable = max(predictions, _FOR_EVERY_FEATURE / per_row) - DRAWN * (DRAWN_POINTS - ROUGH_POINTS) * ROUGH_ROWS
        features = features[: max(int(affordable / least_each), 2)]
        count = max(len(features), 1)
        each = int(_SHUFFLES_SHARE * predictions / count)
        repeats = int(np.clip(each // held_out, _FEWEST_REPEATS, _MOST_REPEATS))
        rows = int(np.clip(each // repeats, _FEWEST_ROWS, _MOST_ROWS))
        left = predictions - count * (repeats * min(rows, held_out) + ROUGH_ROWS * ROUGH_POINTS)
        curve_rows = int(np.clip(left / min(count, DRAWN) / DRAWN_POINTS, ROUGH_ROWS, _MOST_CURVE_ROWS))
        return cls(tuple(features), rows, repeats, refits, curve_rows)
