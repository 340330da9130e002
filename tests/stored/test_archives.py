"""What a release stored opens, whole, in this one."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from selection.report.plots import draw_all
from selection.report.tables import StoredTables

HERE = Path(__file__).parent


@pytest.mark.slow
@pytest.mark.parametrize("fixture", sorted(HERE.glob("format_*.zip")), ids=lambda file: file.stem)
def test_what_a_release_stored_still_opens(cli, fixture, tmp_path, monkeypatch):
    zipfile.ZipFile(fixture).extractall(tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    expected = json.loads(Path("expected.json").read_text())
    assert len(cli.json("compare", *expected)["runs"]) == len(expected)
    for run_id, entry in expected.items():
        if isinstance(entry, list):  # the first archive holds only numbers
            entry = {"file": "rows.csv", "flags": [], "predictions": "\n".join(map(str, ["prediction", *entry]))}
        assert cli.json("reproduce", run_id, "tracking.enabled=false", *entry["flags"])["reproduction"]["matches"]
        printed = cli("predict", run_id, entry["file"], *entry["flags"])
        now, then = (pd.read_csv(io.StringIO(text)) for text in (printed, entry["predictions"]))
        pd.testing.assert_frame_equal(now, then, rtol=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_pickled_search_predicts_and_keeps_its_results():
    zipfile.ZipFile(HERE / "format_1_more.zip").extractall()
    rows = pd.read_csv("rows.csv")
    for search, predictions, results in pickle.loads(Path("searches.pickle").read_bytes()):
        assert search.predict(rows) == approx(predictions)
        np.testing.assert_equal(search.results_.to_dict("list"), results)
        assert search.fit(rows[["x", "z", "kind"]], rows["y"]).predict(rows) == approx(predictions)


@pytest.mark.slow
def test_plots_are_drawn_from_what_an_old_run_stored():
    zipfile.ZipFile(HERE / "format_1_more.zip").extractall()
    drawn = set()
    for place, file in enumerate(Path("mlruns").glob("*/*/artifacts/result.json")):
        draw_all(json.loads(file.read_bytes()), StoredTables(file.parent / "tables"), folder := Path(f"plots{place}"))
        drawn |= {plot.stem for plot in folder.iterdir()}
    assert drawn == {"grid", "path", "ranking", "fold_errors", "bounds"}  # it lacks the margins and the curve
