"""What the formats that name their columns and store their types have in common."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa

from selection.base.errors import SelectionError
from selection.data.cells import is_text
from selection.data.sheet import Cells, Declared, Sheet, count_unnamed, default_name, tidy


def typed_sheet(
    label: str,
    names: Sequence[str],
    columns: Sequence[Cells],
    *,
    categories: Iterable[str] = (),
    index: Iterable[str] = (),
    value_labels: Mapping[str, Mapping[str, str]] | None = None,
) -> Sheet:
    if not columns or not len(columns[0]):
        raise SelectionError(f"{label} has no rows of data. Export the data again.")
    unnamed = count_unnamed(names)
    names = [tidy(name) or default_name(place) for place, name in enumerate(names)]
    columns = [cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells for cells in columns]
    declared = Declared(
        categories=set(map(tidy, categories)),
        texts={name for name, cells in zip(names, columns, strict=True) if is_text(cells.type)},
        index=set(map(tidy, index)),
        value_labels={tidy(name): labels for name, labels in (value_labels or {}).items()},
    )
    row_numbers = 1 + np.arange(len(columns[0]))
    return Sheet(label, names, columns, row_numbers, declared=declared, unnamed=unnamed)
