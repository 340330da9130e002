"""Embedded data, and data too large for what is asked of them."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from helpers import refusal, write

from selection.data import embedded
from selection.data.load import load
from selection.data.spec import DataSpec


def test_embedded_data_are_generated_once(monkeypatch):
    generate = Mock(wraps=embedded.embedded_sheet)
    monkeypatch.setattr(embedded, "embedded_sheet", generate)
    dataset = load(DataSpec(source="sine"), 0)
    assert generate.call_count == 1
    assert dataset.hashes == {"path": generate("sine", 0)[1]}


@pytest.mark.slow
def test_limits_are_refused_before_any_fit():
    random = np.random.default_rng(0)
    pd.DataFrame(random.normal(size=(300, 100))).add_prefix("x").assign(y=random.normal(size=300)).to_csv(
        "d.csv", index=False
    )
    file = "data.path=d.csv", "data.target=y"
    assert "grid.degree at 1 or below" in refusal(*file, "families=[polynomial]")
    assert "fold errors, past the limit" in refusal(
        *file, "families=[ridge]", "families.ridge.grid.alpha=1..100", "cv=loo", "features=backward"
    )
    assert "past the limit of 10,000" in refusal("families=[ridge]", "families.ridge.grid.alpha=1..999999999999")
    write("wide.svm", "".join(f"{i}.5 {i + 1}:1 200000:1\n" for i in range(2000)))
    assert "dense matrix" in refusal("data.path=wide.svm", "families=[lwr]")
