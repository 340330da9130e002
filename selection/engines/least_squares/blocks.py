"""The columns that a search step adds or removes: one block for each feature that it changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Blocks:
    """Blocks of one width, which stack into an array and so are solved together."""

    positions: np.ndarray  # (subsets,) in the batch
    columns: np.ndarray  # (subsets, width)


def blocks_by_width(owners: np.ndarray, changed: Sequence[int]) -> Iterator[Blocks]:
    """Group the `changed` features by their number of columns, leaving out those that have none.

    `owners` is the feature that each column encodes, in rising order.
    """
    starts = np.searchsorted(owners, changed)
    ends = np.searchsorted(owners, changed, side="right")
    widths = ends - starts
    for width in np.unique(widths[widths > 0]):
        positions = np.flatnonzero(widths == width)
        yield Blocks(positions, columns=starts[positions, None] + np.arange(width))
