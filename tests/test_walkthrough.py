"""docs/walkthrough.md shows what its commands print and draw. `SELECTION_REDRAW=1` renews its plots."""

import os
import re
import shlex
import shutil

import numpy as np
import pytest
from helpers import LEAN, ROOT
from pages import artifacts_of
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from selection.data.embedded import embedded_sheet

PAGE = (ROOT / "docs/walkthrough.md").read_text(encoding="utf-8")
SECTIONS = re.split(r"^## \d\. ", PAGE, flags=re.MULTILINE)[1:]


def steps_in(section):
    """Each command's arguments, the lines shown as its output, and the plots shown before the next command."""
    for step in re.split(r"^\$ selection ", section, flags=re.MULTILINE)[1:]:
        command, *shown = step.partition("```")[0].strip().splitlines()
        yield shlex.split(command), shown, re.findall(r"\]\((walkthrough/\w+-(\w+\.png))\)", step)


def assert_printed(shown, output):
    """The lines were printed in this order, where … stands for any text."""
    printed = iter(output.splitlines())
    for line in shown:
        pattern = ".*".join(map(re.escape, line.split("…")))
        assert any(re.fullmatch(pattern, each) for each in printed), f"{line}\nis not in\n{output}"


@pytest.mark.slow
@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.splitlines()[0])
def test_a_section(cli, store, section):
    run_ids, steps = [], list(steps_in(section))
    assert steps
    for arguments, shown, plots in steps:
        is_run = arguments[0] not in ("bounds", "compare", "reproduce")
        unseen = LEAN if is_run and not plots else []
        output = cli(*(run_ids[-1] if each == "RUN_ID" else each for each in arguments), *unseen)
        assert_printed(shown, output)
        run_ids += re.findall(r"\b[0-9a-f]{32}\b", output)
        for in_docs, name in plots:
            stored = artifacts_of({"run_id": run_ids[-1]}) / "plots" / name
            if os.environ.get("SELECTION_REDRAW"):
                shutil.copy(stored, ROOT / "docs" / in_docs)
            assert stored.is_file() and (ROOT / "docs" / in_docs).is_file()


def test_a_filter_outside_the_folds_finds_a_model_in_the_noise():
    *columns, y = embedded_sheet("noise", seed=0)[0].columns
    X, y = np.column_stack(columns), np.asarray(y)
    leaked = SelectKBest(k=100).fit_transform(X, y)
    assert 1 - cross_val_score(LogisticRegression(), leaked, y, cv=10).mean() < 0.05
