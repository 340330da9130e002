"""A new loss, feature method, CV strategy or engine takes one module, one line and its YAML.

This adds a toy one of each to a copy of the project in just that way, and uses them as a user would.
"""

import json
import re
import shutil
import sys

import numpy as np
import pytest
from helpers import COMMAND, ROOT, bound, completed, write
from pytest import approx
from sklearn.datasets import load_diabetes
from sklearn.dummy import DummyRegressor
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import PredefinedSplit, cross_val_score

pytestmark = pytest.mark.slow

ENTRIES = {
    "core/losses": "pinball.Pinball",
    "search/methods": "single.BestSingle",
    "core/strategies": "stripes.Stripes",
    "engines": "mean.Mean",
}
YAML = {
    "features/toy_single": "name: toy_single",
    "cv/toy_stripes": "name: toy_stripes",
    "families/constant": "estimator: {_target_: sklearn.dummy.DummyRegressor}",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    for folder in ("selection", "conf", "experiments", "tests"):
        shutil.copytree(ROOT / folder, root / folder)
    shutil.copy(ROOT / "pyproject.toml", root)
    for folder, entry in ENTRIES.items():
        package = root / "selection" / folder
        shutil.copy(ROOT / "tests/toys" / f"{entry.split('.')[0]}.py", package)
        registry = package / "__init__.py"
        text, added = re.subn(r"(?m)^    \],$", f'        "{entry}",\n    ],', registry.read_text(encoding="utf-8"))
        assert added == 1
        write(registry, text)
    for name, text in YAML.items():
        write(root / "conf" / f"{name}.yaml", text)
    return root


def output_of(command, project, folder=None):
    return completed(command, {"PYTHONPATH": str(project)}, cwd=folder or ".").stdout


def test_a_run_uses_all_four_and_is_cautious_where_they_are_silent(project, store):
    toys = "loss=toy_pinball", "features=toy_single", "cv=toy_stripes", "families=[constant,linear]"
    keys = "data=diabetes", "cv.stripes=4", "features.stride=2", "tracking.model=false", "format=json"
    result = json.loads(output_of([*COMMAND, *toys, *keys], project))

    X, y = load_diabetes(return_X_y=True)
    plain = {"cv": PredefinedSplit(np.arange(len(y)) % 4), "scoring": make_scorer(mean_pinball_loss, alpha=0.75)}
    quartile = cross_val_score(DummyRegressor(strategy="quantile", quantile=0.75), X, y, **plain).mean()
    assert result["baseline"]["cv_error"] == approx(quartile, rel=1e-3)  # scikit-learn interpolates its quantile
    assert result["candidates"][0]["cv_error"] == approx(cross_val_score(DummyRegressor(), X, y, **plain).mean())
    assert [each["engine"] for each in result["engines"]] == ["toy_mean", "least_squares"]
    assert result["best"]["features"] in (["bmi"], ["s5"])

    assert bound(result, "cv_normal")["k"] == 10 * 2 and result["bootstrap"] is None  # taken to be adaptive
    assert [each["name"] for each in result["bounds"] if each["value"] is not None] == ["cv_normal"]
    assert not any("could not be stored" in notice for notice in result["notices"])
    audit = "reproduce", result["run_id"], "engine=refit", "tracking.enabled=false"
    assert "is reproduced" in output_of([*COMMAND, *audit], project)


@pytest.mark.thorough
def test_the_contract_tests_find_them_unlisted(project):
    contracts = sorted(project.glob("tests/*/test_*_contract.py"))
    command = [sys.executable, "-m", "pytest", "-v", "-k", "toy_ and not (kernel or logistic or local)", *contracts]
    passed = [line for line in output_of(command, project, project).splitlines() if " PASSED" in line]
    for kind, toy in [("loss", "pinball"), ("method", "single"), ("strategy", "stripes"), ("engine", "mean")]:
        assert any(f"test_{kind}_contract" in line and f"toy_{toy}" in line for line in passed)
