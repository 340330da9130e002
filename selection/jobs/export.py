"""Hand a run over as one file that names none of the sender's folders, and add such a file to a store."""

import json
import re
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

import yaml

from selection.base.errors import SelectionError, listing, log, notice, one_line
from selection.base.paths import copy_files
from selection.data import frames
from selection.data.formats.arrow import find_parts
from selection.data.spec import PATH_KEYS
from selection.jobs.data_files import data_files
from selection.jobs.provenance import USER_CODE
from selection.jobs.report import stored_document
from selection.report.compare.runs import comparable_key
from selection.report.terminal.summary import markdown_summary
from selection.report.text import SHORT_ID
from selection.tracking import names, record
from selection.tracking.exported import DATA, ExportedRun
from selection.tracking.stored import ESSENTIAL, StoredRun

if TYPE_CHECKING:
    from selection.tracking.store import Store


def export(run: StoredRun, output: Path, with_data: bool, paths: Mapping[str, str]) -> None:
    """Write the run to `output`. `paths` name data files that have moved."""
    if output.exists() and not _may_replace(output, run, with_data):
        raise SelectionError(f"output={output} exists, and holds what this export would not. Name another file.")
    data = data_files(run, paths) if with_data else {}
    hide = _folder_hider(run)
    copy = ExportedRun(hide(run.name))
    try:
        for name in (*ESSENTIAL, *filter(run.has, ("draws.json", "plots", "model"))):
            copy_files(run.artifact(name), copy.folder / name)
        _remove_places(run, copy.folder, hide)
        for key, path in data.items():
            _copy_data(Path(path), key, copy)
        _write_pages(copy)
        copy.write(output)
    except OSError as error:
        raise SelectionError(f"output={output} cannot be written ({error.strerror}). Name another place.") from None
    _say_what_it_holds(run, copy, with_data)


def _may_replace(output: Path, run: StoredRun, with_data: bool) -> bool:
    """Whether the file is an earlier export of this run, with no more in it than the new one."""
    try:
        earlier = ExportedRun.read(output)
    except SelectionError:
        return False
    return earlier.id == run.id and (with_data or not _has_data(earlier))


def _has_data(run: StoredRun) -> bool:
    return run.has(DATA) or run.has(frames.FOLDER)


def _copy_data(source: Path, key: str, copy: ExportedRun) -> None:
    name = copy.config["data"][key]
    target = copy.folder / (name if name == frames.ARTIFACT else f"{DATA}/{key}/{name}")
    for file in find_parts(source, f"data.{key}") if source.is_dir() else [source]:
        copy_files(file, target / file.relative_to(source))


def _folder_hider(run: StoredRun) -> Callable[[str], str]:
    """Return a function that replaces, in any text, the folders of the run's store, data and user by "…"."""
    files = filter(None, (run.config["data"][key] for key in PATH_KEYS))
    known = [run.reading["folder"], run.reading["store_folder"], run.config["tracking"].get("artifacts")]
    known += [str(Path.home()), *(file.removesuffix(PureWindowsPath(file).name)[:-1] for file in files)]
    folders = {each for each in known if each and PureWindowsPath(each).root and PureWindowsPath(each).name}
    anywhere = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    return lambda text: re.sub(rf"(?<![\w.])({anywhere})(?![\w-])", "…", text) if folders else text


def _remove_places(run: StoredRun, folder: Path, hide: Callable[[str], str]) -> None:
    """Rewrite the files that say where the run was made: its data's folders, its store, and its installation."""
    data = {key: _file_name(run.config["data"][key]) for key in PATH_KEYS}
    places = {key: None for key in ("uri", "artifacts") if key in run.config["tracking"]}
    config = run.config | {"data": run.config["data"] | data, "tracking": run.config["tracking"] | places, "dask": None}
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), encoding="utf-8")
    _write_json(folder / "reading.json", run.reading | {"folder": None, "store_folder": None})
    _write_json(folder / "result.json", {**run.result_as_stored, "notices": list(map(hide, run.result["notices"]))})
    for file in (*folder.glob("model/requirements.txt"), *folder.glob("model/conda.yaml")):
        file.write_bytes(re.sub(rb"file://\S+", b"file:///path/to/selection", file.read_bytes()))


def _file_name(path: str | None) -> str | None:
    """Return the last part of a path from any system. A DataFrame's is a name within the run already."""
    return PureWindowsPath(path).name if path and path != frames.ARTIFACT else path


def _write_json(file: Path, content: Mapping[str, Any]) -> None:
    file.write_text(json.dumps(content), encoding="utf-8")


def _write_pages(run: ExportedRun) -> None:
    """Write the report and the summary from the result, so that they hold nothing that it does not."""
    report = stored_document([run], run.result["delta"], ["svg"])
    (run.folder / "report.html").write_text(report.html(), encoding="utf-8")
    (run.folder / "summary.md").write_text(markdown_summary(run.result), encoding="utf-8")


def _say_what_it_holds(run: StoredRun, copy: ExportedRun, with_data: bool) -> None:
    if not with_data and run.config["data"]["path"]:
        log.info(
            "It holds no data file, which a replay needs: with_data=true adds that. "
            "Its tables do hold each row's target, and models such as knn, lwr and svm keep training rows."
        )
    versions = run.result["environment"]["versions"]
    if own := [module for module, version in versions.items() if version.startswith(USER_CODE)]:
        notice(f"The file holds no code. Send {listing(own)} too, which the receiver must trust with --allow.")
    home = Path.home()
    if home.name and (naming := [name for name, file in copy.files().items() if bytes(home) in file.read_bytes()]):
        notice(f"Your own settings or data name your home folder, and so do these in the file: {listing(naming)}.")


def add_to_store(run: ExportedRun, store: "Store") -> str:
    """Store an exported run under a new id, and return that. If the store has the run already, return its id there.

    All that MLflow shows is made anew from the result, so the file can plant no tag, link or script in the store.
    """
    from selection.tracking import upload
    from selection.tracking.views import ensure_view

    if known := _id_in(store, run.id):
        data = " To use the file's data, give the file itself to reproduce." if _has_data(run) else ""
        notice(f"This store has that run already, as {known}, so nothing is added.{data}")
        return known
    name = run.name.removeprefix(f"{run.id[:SHORT_ID]} ")
    start: record.Start = {
        "experiment": run.result["name"],
        "name": name[: names.LONGEST_NAME],
        "params": names.setting_params(run.config),
        "tags": {names.FORMAT_TAG: str(run.result["format"]), names.EXPORTED_TAG: run.id},
        "is_named_by_id": name != run.name,
    }
    is_selection = not run.result["evaluates"]
    fold_errors = run.tables().fold_errors(run.result["candidates"], range(record.MOST_STEPS)) if is_selection else []
    experiment = store.experiment(start["experiment"])
    run_id = store.start(experiment, start)
    try:
        copy = ExportedRun(name)
        copy_files(run.folder, copy.folder)
        _write_json(copy.folder / "result.json", {**run.result_as_stored, "run_id": run_id})
        _write_pages(copy)
        with tempfile.TemporaryDirectory(prefix="selection-") as staged:
            copy_files(copy.folder, Path(staged, "artifacts"))
            record.stage(copy.result, fold_errors, start, Path(staged))
            upload.upload(store, Path(staged))
    except BaseException as error:
        store.abandon(run_id, "FAILED", one_line(error))
        raise
    if is_selection:
        ensure_view(store, experiment, comparable_key(run.result))
    log.info(f"Run {run.id} is stored under a new id, as MLflow gives each: {store.location.link(experiment, run_id)}")
    return run_id


def _id_in(store: "Store", run_id: str) -> str | None:
    """Return the id under which the store has this run: its own, or that which an earlier upload gave it."""
    itself = store.run(run_id)
    is_usable = itself and (itself.info.status, itself.info.lifecycle_stage) == ("FINISHED", "active")
    found = [itself] if is_usable else store.finished(names.EXPORTED_TAG, run_id)
    return str(found[0].info.run_id) if found else None
