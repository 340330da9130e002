"""A run as one file: what it holds, who can use it, and what becomes of a bad one."""

import hashlib
import io
import json
import shutil
import zipfile
from contextlib import chdir, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import LEAN, client, parent_runs, write
from samples import classes, numbers

import selection
from selection.base import limits
from selection.cli import main

pytestmark = pytest.mark.slow
RUN = "families=[logistic]", "families.logistic.grid.C=[0.1,1]", "cv.folds=3"


def printed(*arguments):
    with redirect_stdout(io.StringIO()) as out:
        assert main(list(map(str, arguments))) == 0
    return out.getvalue()


@pytest.fixture(scope="module")
def sent(_empty_store, tmp_path_factory):
    """A run with a test file of the same name as its data, exported with and without them. The sender is then gone."""
    root = tmp_path_factory.mktemp("sent")
    (home := root / "home of ann").mkdir()
    shutil.copy(_empty_store, home)
    with chdir(home), pytest.MonkeyPatch.context() as patched:
        patched.setenv("HOME", str(home))
        Path("later").mkdir()
        classes(60, seed=1).write("later/sample.csv")
        places = (
            "data.test_path=later/sample.csv",
            f"tracking.artifacts='{home}/kept'",
            f"tracking.uri='{home}/mlflow.db'",
        )
        result = selection.run([*classes().write(), *RUN, *places])
        printed("export", result["run_id"], f"output={root}/bare.zip")
        printed("export", result["run_id"][:7], f"output={root}/whole.zip", "with_data=true")
        predictions = printed("predict", result["run_id"], "sample.csv")
        run = client().get_run(result["run_id"])
        children = client().search_runs([run.info.experiment_id], f"tags.`mlflow.parentRunId` = '{run.info.run_id}'")
        for name in ("sample.csv", "later"):
            shutil.move(name, root)
    shutil.rmtree(home)
    return SimpleNamespace(**locals(), bare=root / "bare.zip", whole=root / "whole.zip")


def members(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def forged(file, changes, digests=True):
    """The file with members replaced, added or (by None) removed, and by default with a manifest to match."""
    content = {name: data for name, data in (members(file) | changes).items() if data is not None}
    content = {name: data if isinstance(data, bytes) else data.encode() for name, data in content.items()}
    if digests:
        manifest = json.loads(content.pop("export.json"))
        manifest["files"] = {name: hashlib.sha256(data).hexdigest() for name, data in content.items()}
        content["export.json"] = json.dumps(manifest)
    with zipfile.ZipFile("forged.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in content.items():
            archive.writestr(name, data)
    return "forged.zip"


def edited(file, name, old, new):
    text = members(file)[name].decode()
    assert old in text
    return {name: text.replace(old, new)}


def test_every_command_takes_the_file_without_a_store(cli, sent):
    assert "bit for bit" in cli("reproduce", sent.whole)
    assert cli("predict", sent.bare, sent.root / "sample.csv") == sent.predictions
    assert cli.json("compare", sent.bare, sent.whole)["runs"][0]["best"] == sent.result["best"]
    cli("report", sent.bare)
    assert sent.result["run_id"] in Path("report.html").read_text()
    assert [file.name for file in Path().iterdir()] == ["report.html"]


def test_it_names_no_folder_and_holds_the_data_only_if_asked(sent):
    whole, bare = members(sent.whole), members(sent.bare)
    for place in (b"home of ann", b"home%20of%20ann", bytes(sent.root), bytes(Path(selection.__file__).parents[1])):
        assert [name for name, content in whole.items() if place in content] == []
    assert whole.keys() - bare.keys() == {"data/path/sample.csv", "data/test_path/sample.csv"}
    assert whole["data/test_path/sample.csv"] == (sent.root / "later/sample.csv").read_bytes()
    assert json.loads(bare["result.json"]) == sent.result and {"report.html", "plots/grid.png"} < bare.keys()


def test_without_its_data_it_asks_for_them_and_checks_them(cli, sent):
    shutil.copy(sent.bare, "run.zip")
    assert "with_data=true" in cli.fails("reproduce", "run.zip")
    shutil.copy(sent.root / "sample.csv", ".")
    assert "data.test_path=" in cli.fails("reproduce", "run.zip") and "have changed" in cli.err
    assert "bit for bit" in cli("reproduce", "run.zip", f"data.test_path={sent.root}/later/sample.csv")


def test_an_upload_gives_the_run_that_the_sender_had_once(cli, sent, store):
    run = client().get_run(run_id := cli("upload", sent.whole).strip())
    assert (
        run.data.metrics == sent.run.data.metrics and run.info.run_name == f"{run_id[:7]}{sent.run.info.run_name[7:]}"
    )
    differing = {key for key, value in sent.run.data.params.items() if run.data.params[key] != value}
    assert differing == {"data.path", "data.test_path"}
    children = client().search_runs([run.info.experiment_id], f"tags.`mlflow.parentRunId` = '{run_id}'")
    assert [each.data.metrics for each in children] == [each.data.metrics for each in sent.children]
    assert len(client().search_logged_models([run.info.experiment_id])) == 1
    assert cli("upload", sent.bare).strip() == run_id and len(parent_runs()) == 1
    assert "bit for bit" in cli("reproduce", run_id, *LEAN)
    assert cli("predict", run_id, sent.root / "sample.csv") == sent.predictions
    replay = cli.json("reproduce", sent.whole, *LEAN)["run_id"]  # a tracking key asks for the store
    assert cli.json("compare", sent.bare, replay)["runs"][1]["paired"]["difference"] == 0
    assert "bit for bit" in cli("reproduce", replay, "tracking.enabled=false")  # which has kept the data


def test_a_file_that_was_unzipped_and_zipped_again_opens(cli, sent):
    shutil.unpack_archive(sent.whole, "opened")
    assert cli.json("compare", shutil.make_archive("again", "zip", "opened"))["runs"][0]["best"] == sent.result["best"]


def test_no_export_is_lost_to_another(cli, sent, store):
    for earlier, run in (sent.whole, "run.zip"), (sent.bare, cli.json("families=[linear]", *LEAN)["run_id"]):
        shutil.copy(earlier, "run.zip")
        assert "exists" in cli.fails("export", run) and Path("run.zip").read_bytes() == earlier.read_bytes()


def test_an_upload_plants_no_page(cli, sent, store):
    run_id = cli("upload", forged(sent.bare, {"report.html": "<script>alert(1)</script>"})).strip()
    assert "alert(1)" not in Path(client().download_artifacts(run_id, "report.html", ".")).read_text()


def test_the_rules_of_allow_hold(cli, sent):
    write("planted.py", "open('ran', 'w')")
    config = edited(sent.whole, "config.yaml", "sklearn.linear_model.LogisticRegression", "planted.Model")
    assert "--allow planted" in cli.fails("reproduce", forged(sent.whole, config))
    pickled = edited(sent.whole, "model/MLmodel", "serialization_format: skops", "serialization_format: cloudpickle")
    assert "--allow pickle" in cli.fails("predict", forged(sent.whole, pickled), sent.root / "sample.csv")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "name", ["../out.txt", "/tmp/out.txt", "data/path/../../../out.txt", "data/path/..\\out", "x.py"]
)
def test_nothing_but_a_runs_files_is_unpacked(cli, sent, name):
    assert "is no part of a run" in cli.fails("report", forged(sent.bare, {name: "text"}))


def zeros(megabytes):
    content = io.BytesIO()
    np.savez_compressed(content, zeros=np.zeros(megabytes * 2**20, np.int8))
    return content.getvalue()


def cut_short(file):
    return write("cut.zip", file.read_bytes()[:5000])


def with_a_flipped_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    return write("flipped.zip", bytes(content))


def in_bzip2(file):
    """Which Python would unpack in full, whatever size it declares."""
    with zipfile.ZipFile("bzip2.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("export.json", members(file)["export.json"])
    return "bzip2.zip"


ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(25))
BAD = {
    "There is no file": lambda file: "absent.zip",
    "is damaged: BadZipFile": cut_short,
    "is damaged": with_a_flipped_bit,
    "another method than deflate": in_bzip2,
    "no field 'best'": lambda file: forged(file, edited(file, "result.json", '"best":', '"worst":')),
    "is no exported run": lambda file: forged(file, {"export.json": None}, digests=False),
    "splits.npz is not as it was": lambda file: forged(file, {"splits.npz": None}, digests=False),
    "result.json is not as it was": lambda file: forged(file, edited(file, "result.json", "0.", "1."), digests=False),
    "it has no config.yaml": lambda file: forged(file, {"config.yaml": None}),
    "its run has no id": lambda file: forged(file, edited(file, "result.json", '"run_id": "', '"run_id": "\' or ')),
    "names a folder outside": lambda file: forged(file, edited(file, "config.yaml", " sample.csv", " /dev/zero")),
    "format 93, newer": lambda file: forged(file, edited(file, "export.json", '"format": ', '"format": 9') | {"n": ""}),
    "newer than this": lambda file: forged(file, edited(file, "result.json", '{"format": ', '{"format": 9')),
    "is too large": lambda file: forged(file, {"tables/zeros.csv": bytes(5 * 2**20)}),
    "too large: it unpacks": lambda file: forged(file, {"splits.npz": zeros(5)}),
    "with each alias": lambda file: forged(file, {"config.yaml": ALIASES}),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_gets_one_clear_error_and_makes_no_store(cli, sent, cause, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 4 * 2**20)
    file = BAD[cause](sent.bare)
    for command in ("reproduce", "upload", "compare"):
        assert cause in cli.fails(command, file) and cli.err.count("\n") == 1
    assert not Path("mlflow.db").exists()


def test_a_frame_and_a_folder_of_parts_travel_only_with_the_data(cli, store):
    sample = numbers()
    frame = pd.DataFrame({"x": sample.X[:, 0], "y": sample.y})
    for part, rows in enumerate([frame[:50], frame[50:]]):
        Path(f"parts/kind={part}").mkdir(parents=True)
        rows.to_parquet(f"parts/kind={part}/part.parquet")
    keys = ["data.target=y", "families=[linear]", *LEAN]
    results = selection.run(keys, data=frame), selection.run([*keys, "data.path=parts"])
    cli("export", results[0]["run_id"])
    assert not [name for name in members("run.zip") if "DataFrame" in name]
    for place, result in enumerate(results):
        cli("export", result["run_id"], "with_data=true", f"output={place}.zip")
    shutil.rmtree("parts")
    assert all("bit for bit" in cli("reproduce", f"{place}.zip") for place in range(2))


def test_export_overwrites_only_an_export_and_says_what_it_cannot_hide(cli, store, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    write("mine.py", "from sklearn.linear_model import Ridge\nclass Mine(Ridge): pass")
    write("conf/families/mine.yaml", "estimator: {_target_: mine.Mine}")
    run_id = cli.json("families=[mine]", f"name={tmp_path}/trial", *LEAN)["run_id"]
    write("data.zip", "precious")
    assert "exists" in cli.fails("export", run_id, "output=data.zip") and Path("data.zip").read_text() == "precious"
    assert cli("export", run_id) == cli("export", run_id) == "run.zip\n"
    assert "Send mine too" in cli.err and "name your home folder" in cli.err and "config.yaml" in cli.err
