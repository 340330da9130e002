"""A quick search prints its answer before MLflow loads, and its plots are drawn meanwhile."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import COMMAND, LEAN, completed, parent_runs, running, wait_for
from troubles import is_gone

from selection.base.ahead import begin_ahead
from selection.base.errors import notice
from selection.jobs import run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]
WATCHED = """
import sys
from selection.cli import command
from selection.jobs import run

def watched(work, begin=run.begin_ahead):
    outcome = begin(work)
    print("mlflow" in sys.modules, file=sys.stderr)
    return lambda: print(bool((made := outcome()).pictures and made.model), file=sys.stderr) or made

run.begin_ahead = watched
sys.exit(command())
"""


def artifacts(run_id):
    (folder,) = Path("mlruns").glob(f"*/{run_id}/artifacts")
    files = (file for file in folder.rglob("*.*") if file.parent.name != "model")  # whose files have random ids
    return {file.relative_to(folder): file.read_bytes().replace(run_id.encode(), b"") for file in files}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_the_output_and_the_run_are_as_in_the_usual_order(cli, monkeypatch):
    done = completed([sys.executable, "-c", WATCHED, "experiments=polynomial_degree"])
    assert done.stderr.split() == ["False", "True"]
    monkeypatch.setattr(run, "_QUICKER_THAN_MLFLOW", 0)
    usual = cli("experiments=polynomial_degree")
    assert re.sub("[0-9a-f]{7,}", "", usual) == re.sub("[0-9a-f]{7,}", "", done.stdout)
    late, early = (artifacts(each.info.run_id) for each in parent_runs())
    assert late.keys() == early.keys() and Path("plots/fit.png") in early
    assert {name.name for name in late if late[name] != early[name]} <= {"report.html", "result.json", "splits.npz"}
    assert "bit for bit" in cli("reproduce", parent_runs()[1].info.run_id)


def test_test_rows_are_not_looked_at_if_no_run_can_record_it(cli):
    Path("mlflow.db").write_text("no store")
    cli.fails("families=[linear]", *LEAN)
    assert cli.out.startswith("Winner") and "could not be opened" in cli.err
    cli.fails("families=[linear]", "test.fraction=0.2", *LEAN)
    assert not cli.out


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_work_ahead_that_fails_or_has_something_to_say_is_left_to_be_done_again():
    works = [lambda: 7, lambda: 1 / 0, lambda: notice("mind this") or 7]
    assert [begin_ahead(work)() for work in works] == [7, None, None]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_copy_that_works_ahead_does_not_outlive_a_killed_process():
    script = (
        "import time; from selection.base import ahead; kept = ahead.begin_ahead(lambda: bytes(10**7)); time.sleep(600)"
    )
    with running([sys.executable, "-c", script]) as process:
        (copy,) = wait_for(process.children)
        process.kill()
    wait_for(lambda: is_gone(copy.pid), 30)


def test_a_reader_that_has_gone_does_not_cost_the_run():
    with running([*COMMAND, "families=[linear]", *LEAN], stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.wait(120) == 141
    assert [each.info.status for each in parent_runs()] == ["FINISHED"]
