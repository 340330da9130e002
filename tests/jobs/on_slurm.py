"""Sweeps on a real SLURM, which CI lacks: pytest tests/jobs/on_slurm.py --basetemp=FOLDER

The cluster needs accounting (sacct), and its nodes must see FOLDER. The store there is SQLite, so use one node.
"""

import signal
import subprocess

import pytest
from helpers import COMMAND, LEAN, completed, parent_runs, running, wait_for
from troubles import is_gone, signed, troubled_families

pytestmark = pytest.mark.usefixtures("store", "ctrl_c")
SWEEP = [*COMMAND, "-m", "hydra/launcher=submitit_slurm", "hydra.launcher.array_parallelism=1", "cv.folds=3", *LEAN]
SAID = {"stderr": subprocess.PIPE, "text": True}


@pytest.fixture(autouse=True)
def _families(tmp_path):
    troubled_families()
    yield
    wait_for(lambda: not queued(tmp_path.name, "PENDING,RUNNING"), 20)


def queued(name, states):
    command = ["squeue", "--noheader", "--array", f"--name={name}", f"--states={states}", "--format=%i"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


@pytest.fixture
def sweep(tmp_path):
    """The command, with a name by which its jobs are told from all others on the cluster."""
    return [*SWEEP, f"hydra.launcher.name={tmp_path.name}"]


def statuses():
    return sorted(run.info.status for run in parent_runs())


def causes(said):
    return [line.removeprefix("  - ") for line in said.splitlines() if line.startswith("  - ")]


def test_ctrl_c_cancels_the_jobs_and_marks_the_running_one(sweep):
    with running([*sweep, "families=[Sleeps]", "seed=0,1"], **SAID) as process:
        wait_for(signed)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    wait_for(lambda: all(map(is_gone, signed())), 10)  # SLURM by itself would take 30 seconds
    assert statuses() == ["KILLED"]


def test_cancelled_jobs_are_named_once_and_a_resume_queues_only_them(sweep, tmp_path):
    command = [*sweep, "families=[linear],[Sleeps],[ridge]"]
    with running(command, **SAID) as process:
        wait_for(signed)
        subprocess.run(["scancel", f"--name={tmp_path.name}"], check=True)
        said = process.communicate(timeout=300)[1]
    assert causes(said) == ["families=[Sleeps]: it was cancelled", "families=[ridge]: it was cancelled"]
    assert statuses() == ["FAILED", "FINISHED"]
    completed([*command, "hydra.sweep.dir=again"], {"PAUSE": "0"})
    assert statuses() == ["FAILED", *["FINISHED"] * 3]
    assert len(list(tmp_path.glob("again/.submitit/*/*_submitted.pkl"))) == 2


def test_a_job_past_its_time_fails_alone_and_the_warning_before_it_fails_no_fit(sweep):
    limit = "hydra.launcher.timeout_min=2", "hydra.launcher.signal_delay_s=30"
    said = completed([*sweep, *limit, "families=[Sleeps,linear],[linear]"], status=1).stderr
    assert causes(said) == ["families=[Sleeps,linear]: it ran for longer than hydra.launcher.timeout_min"]
    assert statuses() == ["FAILED", "FINISHED"]


def test_a_job_that_crashes_fails_alone(sweep):
    (cause,) = causes(completed([*sweep, "families=[Segfault],[linear]"], status=1).stderr)
    assert cause.startswith("families=[Segfault]: it died") and statuses() == ["FAILED", "FINISHED"]
