"""What Hydra's own docs show."""

import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers import LEAN, own_module, parent_runs, refusal, untracked, write
from omegaconf import DictConfig, OmegaConf

from selection.config.compose import compose
from selection.config.folders import search_path
from selection.config.hydra_adapter import Loader, SweepLoader

QUICK = "families=[linear]", "cv.folds=3", "bootstrap=false"
UNTRACKED = *QUICK, "tracking.enabled=false"
SPY = """
import os
from hydra.experimental.callback import Callback
from sklearn.linear_model import Ridge

events, built = [], []

class Spy(Callback):
    def on_run_start(self, config, **_): events.append("run")
    def on_run_end(self, config, **_): events.append("run over")
    def on_multirun_start(self, config, **_): events.append("sweep")
    def on_multirun_end(self, config, **_): events.append("sweep over")
    def on_job_start(self, config, **_): events.append((config.seed, os.environ.get("FLAVOUR")))
    def on_job_end(self, config, job_return, **_):
        events.append(job_return.return_value if job_return.status.name == "COMPLETED" else job_return.status.name)
        with open(f"{config.hydra.runtime.output_dir}/seed.txt", "w") as file:
            file.write(str(job_return.cfg.seed))

def ridge(**arguments):
    built.append(arguments)
    return Ridge()
"""
WATCHED = "+hydra.callbacks.spy._target_=spy.Spy"


@pytest.fixture
def spy():
    return own_module("spy", SPY)


@pytest.mark.slow
def test_cfg_prints_what_is_asked_for(cli):
    named = "name=s${seed}", "tracking.uri=http://ann:s3cret@127.0.0.1"
    job, hydra, both = (yaml.safe_load(cli("--cfg", part, *named)) for part in ("job", "hydra", "all"))
    assert job["name"] == "s${seed}" and list(hydra) == ["hydra"] and both.keys() == job.keys() | {"hydra"}
    assert "s3cret" not in repr(both) + cli("--info", *named)
    for resolving in (["--cfg"], ["--cfg", "job", "--resolve"], ["-c=all", "--resolve"]):
        assert yaml.safe_load(cli(*resolving, *named))["name"] == "s0"
    assert yaml.safe_load(cli("cv=loo", "--cfg", "job", "--package", "cv"))["name"] == "loo"
    assert cli("--cfg", "-p", "cv.folds") == "10\n" and not list(Path().iterdir())


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--cfg jobs", "one of job, hydra, all"),
        ("--cfg job -p nothing", "has no nothing"),
        ("--cfg -m seed=0,1", "shows one job"),
        ("--resolve", "Add --cfg job"),
        ("--config-dir", "needs a value"),
        ("--config-dir nowhere", "nowhere, which is not a folder"),
        ("hydra.searchpath=[pkg://nowhere]", "pkg://nowhere, which is not a folder"),
        ("-cn nothing", "no nothing.yaml"),
        ("-sc", "install=bash"),
        ("--experimental-rerun x", "selection reproduce"),
        ("-m hydra/sweeper=optuna hydra.sweeper.storage=sqlite:///study.db", "Leave it out"),
        ("-m hydra/sweeper=optuna cv=glob(*)", "choice(a,b)"),
        ("-m seed=glob(*)", "options of a group"),
        ("+hydra.callbacks.a._target_=no.Such", "no.Such"),
        ("-m seed=0,1 +hydra.callbacks.a._target_=no.Such tracking.enabled=false", "no.Such"),
    ],
)
def test_a_wrong_flag_or_setting_is_named(cli, words, expected):
    assert expected in cli.fails(*words.split()) and not list(Path().iterdir())


@pytest.mark.slow
def test_info_and_hydras_help(cli):
    handlers = list(logging.getLogger().handlers)
    assert "experiments/svm_c" in cli("--info", "defaults", "experiments=svm_c")
    assert str(Path.cwd()) in cli("--info", "searchpath") and "BasicLauncher" in cli("-i", "plugins")
    assert "hydra/launcher: basic" in cli("--hydra-help") and logging.getLogger().handlers == handlers


@pytest.mark.parametrize(
    "words",
    [
        "--config-dir lab",
        "-cp lab",
        "hydra.searchpath=['file://${hydra:runtime.cwd}/lab']",
        "hydra.searchpath=[pkg://lab]",
        "-cn mine",
    ],
)
def test_configs_in_another_folder_are_read_like_the_working_folders(words, monkeypatch):
    monkeypatch.delitem(sys.modules, "lab", raising=False)
    write("lab/__init__.py", "")
    write("lab/families/own.yaml", "estimator: {_target_: sklearn.linear_model.Ridge}")
    write("lab/experiments/theirs.yaml", "families: [own]\ncv: holdout")
    write("conf/mine.yaml", "hydra: {searchpath: [file://lab]}")
    (result,) = untracked(*words.split(), "experiments=theirs", "-m")
    assert (result["best"]["family"], result["cv"]["strategy"]) == ("own", "holdout")


@pytest.mark.parametrize(
    "primary",
    [
        "data: iris\nfamilies: [knn]\nseed: 7",
        "defaults: [selection, _self_, {override data: iris}, {override families: [knn]}]\nseed: 7",
        "defaults: [parent, _self_]\nseed: 7",
        "defaults: [{data: iris}, {families: [knn]}, {cv: kfold}, _self_]\nseed: 7",
    ],
)
def test_another_primary_config(primary):
    write("lab/mine.yaml", primary)
    write("lab/parent.yaml", "data: iris\nfamilies: [knn]\nseed: 1")
    result = untracked("--config-path", "lab", "--config-name", "mine.yaml", "cv=holdout")
    assert (result["seed"], result["data"]["rows"], result["best"]["family"]) == (7, 150, "knn")
    assert result["cv"]["strategy"] == "holdout"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cv=h", "cv=holdout"),
        ("exp", "export experiments="),
        ("rep", "report reproduce"),
        ("-m experiments=mi", "experiments=mine"),
        ("-cd lab cv=the", "cv=theirs"),
        ("tracking.ar", "tracking.artifacts="),
        ("hydra/launcher=j", "hydra/launcher=joblib"),
        ("report 12", ""),
    ],
)
def test_tab_completion(cli, monkeypatch, line, expected):
    write("experiments/mine.yaml", "")
    write("lab/cv/theirs.yaml", "")
    monkeypatch.setenv("COMP_LINE", f"selection {line}")
    assert cli("-sc", "query=bash").strip() == expected


@pytest.mark.slow
def test_tab_completion_in_bash():
    script = 'eval "$(selection -sc install=bash)"; COMP_LINE="selection cv=l" COMP_CWORD=1 hydra_bash_completion'
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", f"{script}; echo $COMPREPLY"], env=os.environ | path) == b"cv=loo\n"


@pytest.mark.slow
def test_glob_and_hydras_resolvers_in_a_sweep():
    name = "name='${now:%S.%f} ${hydra:job.num} ${hydra:runtime.choices.cv}'"
    results = untracked("families=[linear]", "cv=glob([k*,h*])", "-m", name)
    times, numbers, choices = zip(*(result["name"].split() for result in results), strict=True)
    assert len(set(times)) == 1 and numbers == ("0", "1")
    assert choices == tuple(result["cv"]["strategy"] for result in results) == ("holdout", "kfold")
    assert [each["best"]["family"] for each in untracked("-m", "families=glob([ridge,knn])")] == ["knn", "ridge"]
    assert untracked(*QUICK, "name=${hydra:runtime.cwd}")["name"] == os.getcwd()


def test_callbacks_hear_of_every_job_and_keep_their_files(cli, spy):
    variable = "+hydra.job.env_set.FLAVOUR=mint", "name=${oc.env:FLAVOUR}"
    single = cli.json(*UNTRACKED, WATCHED, *variable)
    first, second = cli.lines(*UNTRACKED, WATCHED, *variable, "-m", "seed=1,2")
    errors = [each["best"]["cv_error"] for each in (single, first, second)]
    assert spy.events[:4] == ["run", (0, "mint"), errors[0], "run over"]
    assert spy.events[4:] == ["sweep", (1, "mint"), errors[1], (2, "mint"), errors[2], "sweep over"]
    assert single["name"] == first["name"] == "mint" and "FLAVOUR" not in os.environ
    assert sorted(file.read_text() for file in Path(".selection").rglob("seed.txt")) == ["0", "1", "2"]
    assert "Hydra's files are in .selection/sweeps/" in cli.err


def test_a_callback_sees_a_job_fail_and_the_sweep_goes_on(cli, spy):
    (result,) = cli.lines(*UNTRACKED, WATCHED, "-m", "cv.folds=999,3", status=1)
    assert spy.events[2::2] == ["FAILED", result["best"]["cv_error"]]


def test_hydras_settings_are_resolved_in_each_job(cli):
    own = "+hydra.job.env_set.X=job-${hydra:job.num}", "hydra.sweep.subdir=${seed}", "hydra.sweep.dir=out"
    results = untracked(*QUICK, "-m", "seed=4,5", "name=${oc.env:X}", *own)
    assert [each["name"] for each in results] == ["job-0", "job-1"] and {"4", "5"} <= set(os.listdir("out"))
    write("experiments/e.yaml", "hydra: {help: {header: x}, sweeper: {params: {+hydra.job.env_set.X: 'a,b'}}}")
    assert [each["name"] for each in cli.lines(*UNTRACKED, "experiments=e", "name=${oc.env:X}")] == ["a", "b"]
    assert "job.env_set.X=b: " in cli.err and "hydra.help.header is not honoured" in cli.err


def test_a_callback_that_logs_is_heard(cli):
    cli.json(*UNTRACKED, "+hydra.callbacks.log._target_=hydra.experimental.callbacks.LogJobReturnCallback")
    assert "Succeeded with return value" in cli.err


def test_batches_and_a_folder_of_ones_own(cli):
    settings = "hydra.sweeper.max_batch_size=2", "hydra/hydra_logging=default", "hydra.output_subdir=.hydra"
    assert len(cli.lines(*UNTRACKED, "-m", "seed=0,1,2", *settings, "hydra.sweep.dir=out")) == 3
    assert "Launching 2 jobs" in cli.err and "Launching 1 jobs" in cli.err
    assert sorted(os.listdir("out")) == ["0", "1", "2", "multirun.yaml"]
    assert yaml.safe_load(Path("out/2/.hydra/config.yaml").read_text())["seed"] == 2


def test_convert_and_recursive(spy):
    def arguments(settings):
        nested = "options: {sizes: [1], text: '\\${kept}'}, inner: {_target_: sklearn.svm.SVR}"
        write("conf/families/own.yaml", f"estimator: {{_target_: spy.ridge, {nested}, {settings}}}")
        untracked("families=[own]", "dry_run=true")
        return spy.built[-1]

    built = arguments("_convert_: all")
    assert type(built["options"]) is dict and type(built["inner"]).__name__ == "SVR"
    assert isinstance(options := arguments("_convert_: none")["options"], DictConfig) and options.text == "${kept}"
    assert arguments("_recursive_: false")["inner"]._target_ == "sklearn.svm.SVR"
    assert type(arguments("_recursive_: false, _convert_: partial")["inner"]) is dict
    assert "one of none, partial" in refusal(*QUICK, "+families.linear.estimator._convert_=some")


@pytest.mark.parametrize(
    "words",
    ["hydra/launcher=joblib", "hydra.sweeper.max_batch_size=2", "hydra.help.header=x", "hydra.run.dir=x -m"],
)
def test_a_setting_that_does_nothing_here_gets_a_notice(cli, words):
    cli(*UNTRACKED, "dry_run=true", *words.split())
    assert f"note: {words.partition('=')[0]} " in cli.err


@pytest.mark.slow
def test_chdir_under_a_launcher_loses_no_run(cli, store):
    write("lab/families/own.yaml", "estimator: {_target_: sklearn.linear_model.Ridge}")
    launcher = "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "hydra.job.chdir=true"
    results = cli.lines(
        "-m", "seed=0,1", "-cd", "lab", "families=[own]", "name=${now:%S.%f}", "cv.gap=1", *launcher, *LEAN
    )
    assert {run.info.run_id for run in parent_runs()} == {result["run_id"] for result in results}
    assert len({result["name"] for result in results}) == 1 and "chdir is not honoured" in cli.err
    assert cli.err.count("note: cv.gap is ignored") == 1  # from the workers
    assert len(list(Path("mlruns").glob("*/*/artifacts/result.json"))) == 2


def test_a_sweeps_loader_composes_what_hydras_does_whatever_it_has_composed_before():
    path = search_path()
    cached = SweepLoader(path)
    jobs = ["families=[svm] +families.svm.grid.tol=[1] cv.folds=3", "families=[svm]", "cv=loo ~seed", "cv.folds=4", ""]
    for job in map(str.split, jobs):
        ours, theirs = (compose(loader, job).config for loader in (cached, Loader(path)))
        assert OmegaConf.to_container(ours) == OmegaConf.to_container(theirs)
