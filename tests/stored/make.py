"""Write this format's archive, once: python tests/stored/make.py"""

import contextlib
import io
import json
import shutil
import sqlite3
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import selection
from selection.cli import main
from selection.report.text import FORMAT

RUNS = [
    ["families=[polynomial]", "families.polynomial.grid.degree=1..2", "features=forward", "cv@outer=holdout"],
    ["families=[lwr]", "families.lwr.grid.tau=[2,1]", "features=mutual_info", "test.fraction=0.2"],
]


def neutral(folder):
    """Leave nothing of this machine in the archive."""
    for file in Path("mlruns").rglob("*"):
        if file.name in ("config.yaml", "reading.json"):
            file.write_text(file.read_text().replace(folder, "/project"))
    with contextlib.closing(sqlite3.connect("mlflow.db", isolation_level=None)) as database:
        database.execute(
            "UPDATE experiments SET artifact_location = replace(artifact_location, ?, '/project')", [folder]
        )
        database.execute("UPDATE runs SET artifact_uri = replace(artifact_uri, ?, '/project')", [folder])
        database.execute("UPDATE params SET value = replace(value, ?, '/project')", [folder])
        database.execute("UPDATE tags SET value = 'host 1 1' WHERE key = 'selection.process'")
        database.execute("VACUUM")
    shutil.rmtree(".selection")
    Path("mlflow.db.lock").unlink(missing_ok=True)


if __name__ == "__main__":
    archive = Path(__file__).absolute().with_name(f"format_{FORMAT}")
    assert not archive.with_suffix(".zip").exists(), "a released archive is never written again"
    requirement = mock.patch("selection.tracking.model._own_requirement", lambda: "selection @ file:///selection")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), requirement:
        random = np.random.default_rng(0)
        rows = pd.DataFrame({"x": random.normal(size=40).round(3), "kind": random.choice(list("pqr"), 40)})
        rows["y"] = (rows["x"] ** 2 + 2 * (rows["kind"] == "q") + random.normal(0, 0.1, 40)).round(3)
        rows.loc[3, "x"] = np.nan
        rows.to_csv("rows.csv", index=False)
        expected = {}
        for overrides in RUNS:
            common = ["data.path=rows.csv", "data.target=y", "cv.folds=3", "tracking.plots=false"]
            run_id = selection.run([*common, *overrides])["run_id"]
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                main(["predict", run_id, "rows.csv"])
            expected[run_id] = [float(line) for line in printed.getvalue().split()[1:]]
        Path("expected.json").write_text(json.dumps(expected))
        neutral(folder)
        shutil.make_archive(str(archive), "zip")
