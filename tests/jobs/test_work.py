"""What a job does once, what it leaves out, and what its hashes cover."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import untracked, write

import selection
from selection.jobs.provenance import code_hash
from selection.search import procedure

PACKAGE = Path(selection.__file__).parent


@pytest.mark.parametrize("dry_run", ["false", "true"])
def test_the_data_are_coded_and_checked_once(monkeypatch, dry_run):
    calls = []

    def counting(name, function):
        return lambda *arguments: calls.append(name) or function(*arguments)

    for name in ("as_table", "check_feasible"):
        monkeypatch.setattr(procedure, name, counting(name, getattr(procedure, name)))
    untracked("families=[linear]", f"dry_run={dry_run}")
    assert calls == ["as_table", "check_feasible"]


def test_the_code_hash_covers_every_folder():
    copy = Path(shutil.copytree(PACKAGE, "copy", ignore=shutil.ignore_patterns("__pycache__")))
    hashes = [code_hash.__wrapped__(copy)]
    assert hashes[0] == untracked("families=[linear]")["environment"]["code"]
    for folder in {file.parent for file in copy.rglob("*.py")}:
        with (folder / "__init__.py").open("a") as file:
            file.write("\n")
        hashes.append(code_hash.__wrapped__(copy))
    assert len(set(hashes)) == len(hashes) > 10


@pytest.mark.thorough
def test_predict_and_compare_load_no_search_code(cli, store):
    ids = [each["run_id"] for each in cli.lines("-m", "families=[lwr],[polynomial]", "tracking.plots=false")]
    commands = [["predict", run_id, write("new.csv", "x\n0.5\n")] for run_id in ids] + [["compare", *ids, "plot=c.png"]]
    script = f"import sys; from selection.cli import main; assert not any(map(main, {commands})); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    loaded = done.stdout.splitlines()[-1].split()
    assert "selection.jobs.compare" in loaded
    assert [name for name in loaded if name.startswith(("selection.search", "selection.engines", "hydra"))] == []
